kshot_add_part(predict TORCH USES eval regions)
