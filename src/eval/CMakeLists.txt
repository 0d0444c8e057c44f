kshot_add_part(eval TORCH USES data methods run stats)
