func.func @excluded(%A: memref<4xf32>) {
  affine.load %A[4] : memref<4xf32>
  return
}
