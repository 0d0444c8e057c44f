# The tests' independent references, the benchmarks' peers, and the Python linters.
channels:
  - conda-forge
dependencies:
  - h5py=3.16
  - mypy=1.20
  - pillow=12.3
  - pytest=9.1
  - pytest-xdist=3.8
  - python=3.12
  - pytorch=2.10.0=cpu_mkl*
  - ruff=0.16
  - safetensors=0.8
  - scipy=1.18
  - torchvision=0.25
