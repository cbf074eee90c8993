// A horizontal blur that reads one column too many.
func.func @blur(%img: memref<48x64xf32>, %out: memref<48x64xf32>) {
  %half = arith.constant 0.5 : f32
  affine.for %y = 0 to 48 {
    affine.for %x = 0 to 64 {
      %u = affine.load %img[%y, %x] : memref<48x64xf32>
      %v = affine.load %img[%y, %x + 1] : memref<48x64xf32>
      %sum = arith.addf %u, %v : f32
      %mean = arith.mulf %sum, %half : f32
      affine.store %mean, %out[%y, %x] : memref<48x64xf32>
    }
  }
  return
}
