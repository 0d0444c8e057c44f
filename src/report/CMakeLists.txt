kshot_add_part(report USES store stats)
