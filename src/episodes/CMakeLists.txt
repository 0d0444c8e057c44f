kshot_add_part(episodes TORCH USES store ops)
