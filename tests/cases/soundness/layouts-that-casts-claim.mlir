// A cast asserts its offset and strides, and the identity layout has both.
func.func @offset(%A: memref<8xf32>, %n: index) {
  %part = memref.subview %A[%n] [4] [1] : memref<8xf32> to memref<4xf32, strided<[1], offset: ?>>
  %at_two = memref.cast %part : memref<4xf32, strided<[1], offset: ?>> to memref<4xf32, strided<[1], offset: 2>> // expect: conditional
  return
}
func.func @rows_with_gaps(%A: memref<4x8xf32>) {
  %part = memref.subview %A[0, 0] [4, 4] [1, 1] : memref<4x8xf32> to memref<4x4xf32, strided<[8, 1]>>
  %any = memref.cast %part : memref<4x4xf32, strided<[8, 1]>> to memref<?x?xf32, strided<[?, 1]>> // expect: safe
  %same = memref.cast %any : memref<?x?xf32, strided<[?, 1]>> to memref<4x4xf32, strided<[8, 1]>> // expect: safe
  affine.load %same[3, 3] : memref<4x4xf32, strided<[8, 1]>> // expect: safe
  %dense = memref.cast %any : memref<?x?xf32, strided<[?, 1]>> to memref<?x?xf32> // expect: out-of-bounds
  affine.load %dense[3, 3] : memref<?x?xf32> // expect: unknown
  return
}
func.func @through_no_rank(%A: memref<?x?xf32>, %B: memref<4xf32, strided<[2]>>) {
  %a = memref.cast %A : memref<?x?xf32> to memref<*xf32>
  %back = memref.cast %a : memref<*xf32> to memref<?x?xf32> // expect: safe
  %b = memref.cast %B : memref<4xf32, strided<[2]>> to memref<*xf32>
  %dense = memref.cast %b : memref<*xf32> to memref<4xf32> // expect: out-of-bounds
  return
}
func.func @stride_of_an_argument(%A: memref<4xf32, strided<[?]>>) {
  %dense = memref.cast %A : memref<4xf32, strided<[?]>> to memref<4xf32> // expect: unknown
  return
}

// Elements of 4 bits are safe if they fit unpacked, and out of bounds if they do not fit packed.
func.func @nibbles() {
  %c0 = arith.constant 0 : index
  %raw = memref.alloc() : memref<32xi8>
  %few = memref.view %raw[%c0][] : memref<32xi8> to memref<32xi4> // expect: safe
  %many = memref.view %raw[%c0][] : memref<32xi8> to memref<65xi4> // expect: out-of-bounds
  affine.load %many[31] : memref<65xi4> // expect: safe
  affine.load %many[63] : memref<65xi4> // expect: unknown
  affine.load %many[64] : memref<65xi4> // expect: out-of-bounds
  return
}
