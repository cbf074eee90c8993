func.func @scale(%A: memref<?xf32>, %B: memref<?xf32>, %n: index, %x: f32) {
  affine.for %i = 0 to %n {
    affine.store %x, %A[%i] : memref<?xf32>
  }
  linalg.copy ins(%A : memref<?xf32>) outs(%B : memref<?xf32>)
  return
}

func.func @caller(%A: memref<?xf32>, %B: memref<?xf32>, %n: index, %x: f32) {
  func.call @scale(%A, %B, %n, %x) : (memref<?xf32>, memref<?xf32>, index, f32) -> ()
  return
}

func.func @element(%A: memref<?xf32>, %T: tensor<?xf32>, %k: index, %v: vector<4xf32>) -> tensor<?xf32> {
  %x = tensor.extract %T[%k] : tensor<?xf32>
  %U = vector.transfer_write %v, %T[%k] {in_bounds = [true]} : vector<4xf32>, tensor<?xf32>
  memref.store %x, %A[%k] : memref<?xf32>
  return %U : tensor<?xf32>
}
