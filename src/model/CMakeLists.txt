kshot_add_part(model TORCH USES ops formats)
file(GLOB components CONFIGURE_DEPENDS backbones/*.cpp heads/*.cpp methods/*.cpp)
target_sources(kshot_model PRIVATE ${components})
