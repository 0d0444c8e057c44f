kshot_add_part(nn TORCH USES ops formats)
file(GLOB backbones CONFIGURE_DEPENDS backbones/*.cpp)
target_sources(kshot_nn PRIVATE ${backbones})
