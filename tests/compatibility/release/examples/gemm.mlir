// C += A * B, for matrices of 512 x 512.
func.func @gemm(%A: memref<512x512xf32>, %B: memref<512x512xf32>, %C: memref<512x512xf32>) {
  affine.for %i = 0 to 512 {
    affine.for %j = 0 to 512 {
      affine.for %k = 0 to 512 {
        %a = affine.load %A[%i, %k] : memref<512x512xf32>
        %b = affine.load %B[%k, %j] : memref<512x512xf32>
        %c = affine.load %C[%i, %j] : memref<512x512xf32>
        %product = arith.mulf %a, %b : f32
        %sum = arith.addf %c, %product : f32
        affine.store %sum, %C[%i, %j] : memref<512x512xf32>
      }
    }
  }
  return
}

// The sum of the lower triangle, kept in a memref of rank 0.
func.func @lower_sum(%A: memref<12x12xf32>, %total: memref<f32>) {
  affine.for %i = 0 to 12 {
    affine.for %j = 0 to affine_map<(d0) -> (d0 + 1)>(%i) {
      %a = affine.load %A[%i, %j] : memref<12x12xf32>
      %before = affine.load %total[] : memref<f32>
      %after = arith.addf %before, %a : f32
      affine.store %after, %total[] : memref<f32>
    }
  }
  return
}
