# CMake's initial cache for a build with the pinned environment in KSHOT_ENVIRONMENT.
set(prefix ${KSHOT_ENVIRONMENT})
set(compilers ${prefix}/bin/x86_64-conda-linux-gnu)

set(CMAKE_PREFIX_PATH ${prefix} CACHE PATH "")
set(CMAKE_C_COMPILER ${compilers}-gcc CACHE FILEPATH "")
set(CMAKE_CXX_COMPILER ${compilers}-g++ CACHE FILEPATH "")
set(CMAKE_CXX_COMPILER_LAUNCHER ${prefix}/bin/ccache CACHE FILEPATH "")
set(CMAKE_CXX_FLAGS -fpch-preprocess CACHE STRING "")
set(CMAKE_UNITY_BUILD ON CACHE BOOL "")
# The older kind of run path wins over LD_LIBRARY_PATH, so a site's modules can't swap in their own MPI or HDF5.
set(CMAKE_EXE_LINKER_FLAGS
    "-L${prefix}/lib -Wl,-rpath,${prefix}/lib -Wl,-rpath-link,${prefix}/lib -Wl,--disable-new-dtags" CACHE STRING "")

if(EXISTS ${prefix}/bin/nvcc)
  set(CMAKE_CUDA_COMPILER ${prefix}/bin/nvcc CACHE FILEPATH "")
  set(CMAKE_CUDA_HOST_COMPILER ${compilers}-g++ CACHE FILEPATH "")
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${prefix}/bin/ccache CACHE FILEPATH "")
  if(prefix MATCHES "/cuda12-[^/]*$")
    set(TORCH_CUDA_ARCH_LIST "7.0;7.5;8.0;9.0+PTX" CACHE STRING "")
  endif()
  set(CUDAToolkit_ROOT ${prefix}/targets/x86_64-linux CACHE PATH "")
endif()
