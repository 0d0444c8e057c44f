kshot_add_part(run TORCH USES store runtime nn)
