func.func @jacobi(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %longer = arith.addi %n, %c1 : index
  %a = memref.alloc(%longer) : memref<?xf32>
  %b = memref.alloc(%n) : memref<?xf32>
  %r:2 = scf.for %t = %c0 to %c3 step %c1 iter_args(%p = %a, %q = %b) -> (memref<?xf32>, memref<?xf32>) { // loop: sequential
    scf.parallel (%i) = (%c1) to (%n) step (%c1) { // loop: parallel
      %left = arith.subi %i, %c1 : index
      %v = memref.load %p[%left] : memref<?xf32> // expect: safe
      memref.store %v, %q[%i] : memref<?xf32> // finding: none
    }
    scf.yield %q, %p : memref<?xf32>, memref<?xf32>
  }
  scf.for %i = %c0 to %n step %c1 {
    %right = arith.addi %i, %c1 : index
    memref.load %r#1[%right] : memref<?xf32> // expect: safe
    memref.load %r#0[%right] : memref<?xf32> // expect: out-of-bounds
  }
  return
}

func.func @one_buffer_twice(%a: memref<8xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %t = %c0 to %n step %c1 iter_args(%p = %a, %q = %a) -> (memref<8xf32>, memref<8xf32>) {
    affine.for %i = 1 to 8 { // loop: sequential
      %v = affine.load %p[%i - 1] : memref<8xf32>
      affine.store %v, %q[%i] : memref<8xf32>
    }
    scf.yield %q, %p : memref<8xf32>, memref<8xf32>
  }
  return
}

func.func @until_it_converges(%flag: memref<i1>, %x: f32) {
  %c7 = arith.constant 7 : index
  %c8 = arith.constant 8 : index
  %a = memref.alloc(%c8) : memref<?xf32>
  %b = memref.alloc(%c8) : memref<?xf32>
  %r:2 = scf.while (%p = %a, %q = %b) : (memref<?xf32>, memref<?xf32>) -> (memref<?xf32>, memref<?xf32>) {
    %go = memref.load %flag[] : memref<i1>
    scf.condition(%go) %p, %q : memref<?xf32>, memref<?xf32>
  } do {
  ^bb0(%old: memref<?xf32>, %new: memref<?xf32>):
    memref.store %x, %new[%c7] : memref<?xf32> // expect: safe
    scf.yield %new, %old : memref<?xf32>, memref<?xf32>
  }
  memref.store %x, %r#0[%c8] : memref<?xf32> // expect: out-of-bounds
  return
}
