cmake_minimum_required(VERSION 3.25)
project(two_phases LANGUAGES CXX)

find_package(kshot REQUIRED)
add_executable(my-kshot refined.cpp)
target_link_libraries(my-kshot PRIVATE kshot::kshot kshot::main)
