- id: polyregion
  name: polyregion
  description: Find out-of-bounds accesses and races in MLIR files and Numba kernels.
  entry: polyregion check --force-exclude
  language: python
  files: \.(mlir|py|ipynb)$
  require_serial: true
