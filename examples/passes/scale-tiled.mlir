// scale.mlir in tiles of 4 rows. It stays in bounds, but the last row is in no tile.
func.func @scale(%C: memref<13x8xf32>) {
  affine.for %ii = 0 to 3 {
    affine.for %i = 0 to 4 {
      affine.for %j = 0 to 8 {
        %old = affine.load %C[%ii * 4 + %i, %j] : memref<13x8xf32>
        %new = arith.addf %old, %old : f32
        affine.store %new, %C[%ii * 4 + %i, %j] : memref<13x8xf32>
      }
    }
  }
  return
}
