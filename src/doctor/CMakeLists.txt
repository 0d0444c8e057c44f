kshot_add_part(doctor TORCH USES runtime ops LIBRARIES Boost::headers)
