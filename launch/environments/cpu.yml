channels:
  - conda-forge
dependencies:
  - libtorch=2.10.0=cpu_mkl*
