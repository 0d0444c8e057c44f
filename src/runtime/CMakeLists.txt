kshot_add_part(runtime TORCH USES comm ops)

if(KSHOT_CUDA)
  target_sources(kshot_runtime PRIVATE cuda/gpu.cpp cuda/nccl_collective.cpp)
  target_link_libraries(kshot_runtime PRIVATE kshot_nccl CUDA::cudart)
else()
  target_sources(kshot_runtime PRIVATE cpu/no_gpu.cpp)
endif()
