// A memref that may be a faulty view is not trusted to hold its shape.
!part = memref<4xf32, strided<[1], offset: ?>>
func.func @chosen(%A: memref<8xf32>, %flag: i1) {
  %c2 = arith.constant 2 : index
  %c6 = arith.constant 6 : index
  %good = memref.subview %A[%c2] [4] [1] : memref<8xf32> to !part // expect: safe
  %other = memref.subview %A[%c2] [4] [1] : memref<8xf32> to !part // expect: safe
  %bad = memref.subview %A[%c6] [4] [1] : memref<8xf32> to !part // expect: out-of-bounds
  %fine = arith.select %flag, %good, %other : !part
  affine.load %fine[3] : !part // expect: safe
  %either = arith.select %flag, %good, %bad : !part
  affine.load %either[3] : !part // expect: unknown|conditional
  %last = affine.for %i = 0 to 2 iter_args(%carried = %good) -> !part {
    affine.load %carried[3] : !part // expect: unknown|out-of-bounds
    affine.yield %bad : !part
  }
  return
}
