find_package(CURL REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
kshot_add_part(preprocess USES store LIBRARIES CURL::libcurl OpenSSL::Crypto Boost::headers)
