channels:
  - conda-forge
dependencies:
  - clang-tools=22.1
  - clangxx=22.1
  - shellcheck=0.11
