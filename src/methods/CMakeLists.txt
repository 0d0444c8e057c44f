kshot_add_part(methods TORCH USES nn)
file(GLOB heads CONFIGURE_DEPENDS heads/*.cpp)
target_sources(kshot_methods PRIVATE ${heads})

if(KSHOT_TESTS)
  # The example is the one transductive method.
  target_sources(test_methods PRIVATE ${PROJECT_SOURCE_DIR}/examples/two-phases/refined.cpp)
endif()
