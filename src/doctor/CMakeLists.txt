kshot_add_part(doctor TORCH USES comm ops)
