kshot_add_part(stats USES core LIBRARIES Boost::headers)
