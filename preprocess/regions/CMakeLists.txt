kshot_add_part(regions TORCH USES preprocess nn runtime LIBRARIES OpenSSL::Crypto)
