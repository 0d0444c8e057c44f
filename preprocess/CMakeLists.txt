kshot_add_part(preprocess USES store LIBRARIES CURL::libcurl OpenSSL::Crypto Boost::headers)
file(GLOB readers CONFIGURE_DEPENDS sources/*.cpp text/*.cpp features/*.cpp)
target_sources(kshot_preprocess PRIVATE ${readers})
