kshot_add_part(ops TORCH USES core)
