kshot_add_part(comm TORCH USES core LIBRARIES MPI::MPI_C rt)
set_property(SOURCE launch.cpp APPEND PROPERTY COMPILE_DEFINITIONS KSHOT_MPIRUN="${MPIEXEC_EXECUTABLE}")
set_property(SOURCE world.cpp APPEND PROPERTY COMPILE_DEFINITIONS OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)

if(KSHOT_CUDA)
  target_sources(kshot_comm PRIVATE cuda/gpu.cpp cuda/nccl_collective.cpp)
  target_link_libraries(kshot_comm PRIVATE kshot_nccl CUDA::cudart)
else()
  target_sources(kshot_comm PRIVATE cpu/no_gpu.cpp)
endif()

if(KSHOT_TESTS)
  # The tests start ranks themselves too.
  file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  file(CREATE_LINK ${MPIEXEC_EXECUTABLE} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/mpirun SYMBOLIC)
endif()
