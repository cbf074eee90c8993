// Doubles each element of a matrix.
func.func @scale(%C: memref<13x8xf32>) {
  affine.for %i = 0 to 13 {
    affine.for %j = 0 to 8 {
      %old = affine.load %C[%i, %j] : memref<13x8xf32>
      %new = arith.addf %old, %old : f32
      affine.store %new, %C[%i, %j] : memref<13x8xf32>
    }
  }
  return
}
