func.func @past_the_end(%A: memref<4xf32>) {
  affine.for %i = 0 to 5 {
    affine.load %A[%i] : memref<4xf32> loc("kernel.c":12:3)
    affine.load %A[%i] : memref<4xf32> loc("kernel.c":12:3)
  }
  return
}
func.func @racy(%A: memref<8xf32>, %x: f32) {
  affine.parallel (%i) = (0) to (8) {
    affine.store %x, %A[0] : memref<8xf32>
  }
  return
}
func.func @scatter(%A: memref<8xf32>, %at: memref<8xindex>, %x: f32) {
  affine.parallel (%i) = (0) to (8) {
    %k = affine.load %at[%i] : memref<8xindex>
    memref.store %x, %A[%k] : memref<8xf32>
  }
  return
}
func.func @copy(%A: memref<8xf32>, %B: memref<8xf32>) {
  affine.parallel (%i) = (0) to (8) {
    %x = affine.load %A[%i] : memref<8xf32>
    affine.store %x, %B[%i] : memref<8xf32>
  }
  return
}
func.func @assumed(%A: memref<8xf32>, %n: index) {
  affine.for %i = 0 to %n {
    affine.load %A[%i] : memref<8xf32>
  }
  return
}
func.func @triangle(%A: memref<?x?xf32>, %n: index) {
  affine.for %i = 0 to %n {
    affine.for %j = 0 to affine_map<(i) -> (i + 1)>(%i) {
      affine.load %A[%i, %j] : memref<?x?xf32>
    }
  }
  return
}
func.func @element(%A: memref<?xf32>, %k: index) {
  memref.load %A[%k] : memref<?xf32>
  return
}
func.func @unrolled(%A: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %A, %c0 : memref<?xf32>
  affine.for %i = 0 to %n step 4 {
    affine.load %A[%i + 3] : memref<?xf32>
  }
  return
}
func.func @window(%A: memref<16xf32>, %from: index, %to: index) {
  affine.for %i = %from to %to {
    affine.load %A[%i] : memref<16xf32>
  }
  return
}
func.func @caller(%A: memref<?xf32>) {
  %c7 = arith.constant 7 : index
  func.call @element(%A, %c7) : (memref<?xf32>, index) -> ()
  return
}
func.func @comments(%A: memref<4xf32>) {
  affine.load %A[0] : memref<4xf32> // polyregion: ignore[race]
  affine.load %A[2] : memref<4xf32> // polyregion: ignore[typo]
  affine.load %A[3] : memref<4xf32> // polyregion: asume true
  affine.load %A[4] : memref<4xf32> // polyregion: ignore[out-of-bounds]
  "other.op"(%A) : (memref<4xf32>) -> ()
  return
}
