// A horizontal blur that stops one column early, and row sums that trust the caller's sizes.
func.func @blur(%img: memref<48x64xf32>, %out: memref<48x63xf32>) {
  %half = arith.constant 0.5 : f32
  affine.for %y = 0 to 48 {
    affine.for %x = 0 to 63 {
      %u = affine.load %img[%y, %x] : memref<48x64xf32>
      %v = affine.load %img[%y, %x + 1] : memref<48x64xf32>
      %sum = arith.addf %u, %v : f32
      %mean = arith.mulf %sum, %half : f32
      affine.store %mean, %out[%y, %x] : memref<48x63xf32>
    }
  }
  return
}

func.func @row_sums(%n: index, %row: memref<64xf32>, %sums: memref<?xf32>) {
  affine.for %y = 0 to %n {
    affine.for %x = 0 to 64 {
      %v = affine.load %row[%x] : memref<64xf32>
      %s = affine.load %sums[%y] : memref<?xf32>
      %t = arith.addf %s, %v : f32
      affine.store %t, %sums[%y] : memref<?xf32>
    }
  }
  return
}
