// What convert-vector-to-scf makes of a masked transfer of two axes.
func.func @rows(%m: memref<5x4xf32>, %p: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %c6 = arith.constant 6 : index
  %c8 = arith.constant 8 : index
  %slot = memref.alloca() : memref<vector<8x4xi1>>
  %five = vector.create_mask %c5, %c4 : vector<8x4xi1>
  %six = vector.create_mask %c6, %c4 : vector<8x4xi1>
  %rows = vector.type_cast %slot : memref<vector<8x4xi1>> to memref<8xvector<4xi1>> // expect: safe
  scf.for %i = %c0 to %c8 step %c1 {
    memref.store %five, %slot[] : memref<vector<8x4xi1>>
    %k = memref.load %rows[%i] : memref<8xvector<4xi1>> // expect: safe
    %v = vector.transfer_read %m[%i, %c0], %p, %k {in_bounds = [true]} : memref<5x4xf32>, vector<4xf32> // expect: safe
    memref.store %six, %slot[] : memref<vector<8x4xi1>>
    %l = memref.load %rows[%i] : memref<8xvector<4xi1>>
    %w = vector.transfer_read %m[%i, %c0], %p, %l {in_bounds = [true]} : memref<5x4xf32>, vector<4xf32> // expect: out-of-bounds
    %lane = vector.extract %five[%i, 3] : i1 from vector<8x4xi1>
    scf.if %lane {
      memref.store %p, %m[%i, %c0] : memref<5x4xf32> // expect: safe
    }
  }
  memref.load %rows[%c8] : memref<8xvector<4xi1>> // expect: out-of-bounds
  return
}

func.func @whole_and_parts(%v: vector<4xf32>, %m: memref<4x3xf32>) {
  %slot = memref.alloca() : memref<vector<8x4xf32>>
  %rows = vector.type_cast %slot : memref<vector<8x4xf32>> to memref<8xvector<4xf32>>
  affine.for %i = 0 to 8 { // loop: parallel
    affine.store %v, %rows[%i] : memref<8xvector<4xf32>>
  }
  affine.for %i = 0 to 8 { // loop: sequential
    affine.store %v, %rows[%i] : memref<8xvector<4xf32>>
    %all = affine.load %slot[] : memref<vector<8x4xf32>>
  }
  // In a vector, each row of three takes the room of four.
  %padded = vector.type_cast %m : memref<4x3xf32> to memref<vector<4x3xf32>> // expect: unknown
  return
}
