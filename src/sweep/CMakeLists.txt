kshot_add_part(sweep USES store LIBRARIES tomlplusplus::tomlplusplus Boost::headers)
