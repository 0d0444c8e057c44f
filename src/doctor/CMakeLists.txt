kshot_add_part(doctor TORCH USES comm ops LIBRARIES Boost::headers)
