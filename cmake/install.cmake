# Installs the program, and the library and headers that find_package(kshot) gives to an outside program.
include(CMakePackageConfigHelpers)

get_target_property(parts kshot_cli KSHOT_CLOSURE)
add_library(kshot_archive STATIC src/cli/outside/source_hash.cpp)
target_link_libraries(kshot_archive PUBLIC ${parts})
set_target_properties(kshot_archive PROPERTIES OUTPUT_NAME kshot)
add_library(kshot_main STATIC src/cli/main.cpp)
target_link_libraries(kshot_main PRIVATE kshot_plain)
set_target_properties(kshot_main PROPERTIES EXPORT_NAME main)
# The launcher builds only the program, and its build folder can be installed.
add_dependencies(kshot kshot_archive kshot_main)

# Recipes and templates are compiled in.
install(TARGETS kshot DESTINATION bin)
install(TARGETS kshot-whole DESTINATION libexec)

install(TARGETS kshot_archive kshot_main ${parts} kshot_plain kshot_torch EXPORT kshot-targets ARCHIVE DESTINATION lib)
install(DIRECTORY include/kshot DESTINATION include)
install(EXPORT kshot-targets NAMESPACE kshot:: DESTINATION lib/cmake/kshot)
configure_file(cmake/kshot-config.cmake.in package/kshot-config.cmake @ONLY)
write_basic_package_version_file(package/kshot-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/dependencies.cmake cmake/torch.cmake ${PROJECT_BINARY_DIR}/package/kshot-config.cmake
              ${PROJECT_BINARY_DIR}/package/kshot-config-version.cmake
        DESTINATION lib/cmake/kshot)
