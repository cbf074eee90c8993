// Clears one row of a window that takes every second row and every third column.
func.func @window(%grid: memref<10x16xf32>) {
  %zero = arith.constant 0.0 : f32
  %window = memref.subview %grid[1, 2] [4, 5] [2, 3]
      : memref<10x16xf32> to memref<4x5xf32, strided<[32, 3], offset: 18>>
  affine.for %j = 0 to 5 {
    affine.store %zero, %window[2, %j] : memref<4x5xf32, strided<[32, 3], offset: 18>>
  }
  return
}

// The diagonal is a view whose stride is one more than a row.
func.func @diagonal(%grid: memref<8x8xf32>, %out: memref<8xf32>) {
  %diagonal = memref.reinterpret_cast %grid to offset: [0], sizes: [8], strides: [9]
      : memref<8x8xf32> to memref<8xf32, strided<[9]>>
  memref.copy %diagonal, %out : memref<8xf32, strided<[9]>> to memref<8xf32>
  return
}

// A memref of rank 0 has one element.
func.func @copy_scalar(%from: memref<f32>, %to: memref<f32>) {
  memref.copy %from, %to : memref<f32> to memref<f32>
  return
}

// A memref with a size of 0 has none.
func.func @copy_empty(%from: memref<0x4xf32>, %to: memref<0x4xf32>) {
  memref.copy %from, %to : memref<0x4xf32> to memref<0x4xf32>
  return
}
