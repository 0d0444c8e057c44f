kshot_add_part(data TORCH USES store runtime)
