// One row too many. The rows are counted by a while loop, between two loops that are written as such.
func.func @rows(%A: memref<2x6x5xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = arith.constant 7 : index
  affine.for %t = 0 to 2 {
    %r = scf.while (%i = %c0) : (index) -> index {
      %more = arith.cmpi slt, %i, %rows : index
      scf.condition(%more) %i : index
    } do {
    ^bb0(%row: index):
      affine.for %j = 0 to 4 {
        %right = arith.addi %j, %c1 : index
        %v = memref.load %A[%t, %row, %j] : memref<2x6x5xf32>
        memref.store %v, %A[%t, %row, %right] : memref<2x6x5xf32>
      }
      %next = arith.addi %row, %c1 : index
      scf.yield %next : index
    }
  }
  return
}
