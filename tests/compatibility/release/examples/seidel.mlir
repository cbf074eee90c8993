// Gauss-Seidel sweeps over a line, in place. Its two loops may not be tiled.
func.func @seidel(%A: memref<?xf64>, %steps: index) {
  %c0 = arith.constant 0 : index
  %half = arith.constant 0.5 : f64
  %n = memref.dim %A, %c0 : memref<?xf64>
  affine.for %t = 0 to %steps {
    affine.for %i = 1 to affine_map<()[n] -> (n - 1)>()[%n] {
      %left = affine.load %A[%i - 1] : memref<?xf64>
      %right = affine.load %A[%i + 1] : memref<?xf64>
      %sum = arith.addf %left, %right : f64
      %mean = arith.mulf %sum, %half : f64
      affine.store %mean, %A[%i] : memref<?xf64>
    }
  }
  return
}

// The same sweeps, skewed by j = i + t. These loops may be tiled.
func.func @skewed(%A: memref<?xf64>, %steps: index) {
  %c0 = arith.constant 0 : index
  %half = arith.constant 0.5 : f64
  %n = memref.dim %A, %c0 : memref<?xf64>
  affine.for %t = 0 to %steps {
    affine.for %j = affine_map<(t) -> (t + 1)>(%t) to affine_map<(t)[n] -> (t + n - 1)>(%t)[%n] {
      %left = affine.load %A[%j - %t - 1] : memref<?xf64>
      %right = affine.load %A[%j - %t + 1] : memref<?xf64>
      %sum = arith.addf %left, %right : f64
      %mean = arith.mulf %sum, %half : f64
      affine.store %mean, %A[%j - %t] : memref<?xf64>
    }
  }
  return
}
