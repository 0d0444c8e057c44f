kshot_add_part(eval TORCH USES episodes model comm stats)
