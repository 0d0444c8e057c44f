# For NVIDIA drivers from 580 on, and cards from Turing on.
channels:
  - conda-forge
dependencies:
  - cuda-cudart-dev=13.0
  - cuda-libraries-dev=13.0
  - cuda-nvcc=13.0
  - cuda-nvtx-dev=13.0
  - cuda-version=13.0
  - libtorch=2.10.0=cuda130_mkl*
  - nccl=2
