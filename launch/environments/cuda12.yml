# For NVIDIA drivers before 580, and for Volta cards.
channels:
  - conda-forge
dependencies:
  - cuda-cudart-dev=12.9
  - cuda-libraries-dev=12.9
  - cuda-nvcc=12.9
  - cuda-nvtx-dev=12.9
  - cuda-version=12.9
  - libtorch=2.10.0=cuda129_mkl*
  - nccl=2
