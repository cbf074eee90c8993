// The sum passes 2^31 in its second step, so the remainder is negative there.
func.func @weyl_sequence(%table: memref<7xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c5 = arith.constant 5 : index
  %zero = arith.constant 0 : i32
  %leap = arith.constant 1640531527 : i32
  %size = arith.constant 7 : i32
  %last = scf.for %i = %c0 to %c5 step %c1 iter_args(%outer = %zero) -> i32 {
    %row = scf.for %j = %c0 to %i step %c2 iter_args(%state = %outer) -> i32 {
      %next = arith.addi %state, %leap : i32
      scf.yield %next : i32
    }
    %slot = arith.remsi %outer, %size : i32
    %k = arith.index_cast %slot : i32 to index
    %x = memref.load %table[%k] : memref<7xf32> // expect: unknown|out-of-bounds
    scf.yield %row : i32
  }
  return
}
