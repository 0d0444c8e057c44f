# kshot_add_part() and the two precompiled headers that the parts share.

add_library(kshot_plain INTERFACE)
target_include_directories(kshot_plain INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src> $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_compile_options(kshot_plain INTERFACE
  "$<BUILD_INTERFACE:$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>>")
target_link_libraries(kshot_plain INTERFACE fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)

add_library(kshot_torch INTERFACE)
target_link_libraries(kshot_torch INTERFACE kshot_plain torch)
# From release 18 on, Clang gives some of libtorch's templates other names than GCC did.
target_compile_options(kshot_torch INTERFACE $<$<COMPILE_LANG_AND_ID:CXX,Clang>:-fclang-abi-compat=17>)
# The PyTorch wheel's libtorch.so exports its own std::filesystem, whose remove_all crashes, so the real one comes first.
target_link_options(kshot_torch INTERFACE "LINKER:--push-state,--no-as-needed,-lstdc++,--pop-state")

# Compiles a target with one of the precompiled headers. OpenMP's flag must match the header's, so it is private.
function(kshot_use_headers target kind)
  target_precompile_headers(${target} REUSE_FROM kshot_${kind}_headers)
  if(kind STREQUAL torch)
    target_link_libraries(${target} PRIVATE OpenMP::OpenMP_CXX)
  endif()
endfunction()

set(plain_headers <algorithm> <chrono> <filesystem> <fstream> <functional> <map> <memory> <optional> <ranges>
                  <set> <span> <string> <variant> <vector> <fmt/format.h> <fmt/ranges.h> <fmt/std.h>
                  <nlohmann/json.hpp>)
set(torch_headers ${plain_headers} <ATen/ATen.h> <torch/csrc/autograd/custom_function.h>)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "")
foreach(kind plain torch)
  add_library(kshot_${kind}_headers OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
  target_link_libraries(kshot_${kind}_headers PRIVATE kshot_${kind})
  list(TRANSFORM ${kind}_headers REPLACE "^<(.*)>$" "$<$<COMPILE_LANGUAGE:CXX>:<\\1$<ANGLE-R>>")
  target_precompile_headers(kshot_${kind}_headers PRIVATE ${${kind}_headers})
endforeach()
target_link_libraries(kshot_torch_headers PRIVATE OpenMP::OpenMP_CXX)

# Links a part and all that it uses. Object files are linked whole, so that components can register themselves.
function(kshot_link_part target part)
  get_target_property(closure kshot_${part} KSHOT_CLOSURE)
  get_target_property(kind kshot_${part} KSHOT_KIND)
  target_link_libraries(${target} PRIVATE ${closure})
  kshot_use_headers(${target} ${kind})
endfunction()

# kshot_add_part(NAME [TORCH] [USES part...] [LIBRARIES target...] [TEST_LIBRARIES target...])
# Builds the .cpp files of the calling folder as kshot_NAME, and those of tests/NAME as test_NAME.
function(kshot_add_part name)
  cmake_parse_arguments(part "TORCH" "" "USES;LIBRARIES;TEST_LIBRARIES" ${ARGN})
  set(kind plain)
  if(part_TORCH)
    set(kind torch)
  endif()
  list(TRANSFORM part_USES PREPEND kshot_)
  set(closure kshot_${name})
  foreach(used ${part_USES})
    get_target_property(inherited ${used} KSHOT_CLOSURE)
    list(APPEND closure ${inherited})
  endforeach()
  list(REMOVE_DUPLICATES closure)

  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(kshot_${name} OBJECT ${sources})
  set_target_properties(kshot_${name} PROPERTIES KSHOT_CLOSURE "${closure}" KSHOT_KIND ${kind})
  target_link_libraries(kshot_${name} PUBLIC kshot_${kind} ${part_USES} PRIVATE ${part_LIBRARIES})
  kshot_use_headers(kshot_${name} ${kind})

  file(GLOB tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${name}/*.cpp)
  if(KSHOT_TESTS AND tests)
    add_executable(test_${name} ${tests})
    kshot_link_part(test_${name} ${name})
    target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_link_libraries(test_${name} PRIVATE GTest::gtest_main ${part_TEST_LIBRARIES})
    add_test(NAME ${name} COMMAND test_${name})
  endif()
endfunction()
