// Products that overflow with the program's own constants wrap. Those that need an extreme input do not.
func.func @multiplier_of_a_hash(%A: memref<10xf32>, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c10 = arith.constant 10 : i32
  %large = arith.constant 1103515245 : i32
  %seed = arith.maxsi %n, %c0 : i32
  %hash = arith.muli %seed, %large : i32
  %r = arith.remsi %hash, %c10 : i32
  %k = arith.index_cast %r : i32 to index
  memref.load %A[%k] : memref<10xf32> // expect: conditional
  %plain = arith.muli %seed, %c10 : i32
  %s = arith.remsi %plain, %c10 : i32
  %j = arith.index_cast %s : i32 to index
  memref.load %A[%j] : memref<10xf32> // expect: safe
  return
}
func.func @top_bits_of_any_product(%T: memref<16xf32>, %n: index) {
  %c31 = arith.constant 31 : index
  %c60 = arith.constant 60 : index
  %h = arith.muli %n, %c31 : index
  %k = arith.shrui %h, %c60 : index
  memref.load %T[%k] : memref<16xf32> // expect: safe
  return
}
func.func @hash_that_a_loop_carries(%A: memref<10xf32>) {
  %c0 = arith.constant 0 : i32
  %c7 = arith.constant 7 : i32
  %c10 = arith.constant 10 : i32
  %last = affine.for %i = 0 to 100 iter_args(%h = %c7) -> i32 {
    %positive = arith.maxsi %h, %c0 : i32
    %next = arith.muli %positive, %c7 : i32
    %r = arith.remsi %next, %c10 : i32
    %k = arith.index_cast %r : i32 to index
    memref.load %A[%k] : memref<10xf32> // expect: unknown|out-of-bounds
    affine.yield %next : i32
  }
  return
}

// A broken nsw or nuw is meaningless, even under a remainder. One that is kept costs nothing.
func.func @promises(%A: memref<8xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %large = arith.constant 4611686018427387904 : index
  affine.for %i = 0 to 4 {
    %p = arith.muli %i, %large overflow<nsw> : index
    %k = arith.remui %p, %c8 : index
    memref.load %A[%k] : memref<8xf32> // expect: unknown
  }
  %before = arith.subi %n, %c1 overflow<nuw> : index
  %j = arith.remui %before, %c8 : index
  memref.load %A[%j] : memref<8xf32> // expect: unknown
  %has_one = arith.cmpi ne, %n, %c0 : index
  scf.if %has_one {
    memref.load %A[%j] : memref<8xf32> // expect: safe
  }
  return
}

// Counters wrap in their own width.
func.func @narrow_counter(%A: memref<200xf32>) {
  %c0 = arith.constant 0 : i8
  %c1 = arith.constant 1 : i8
  %last = affine.for %i = 0 to 200 iter_args(%count = %c0) -> i8 {
    %signed = arith.index_cast %count : i8 to index
    memref.load %A[%signed] : memref<200xf32> // expect: out-of-bounds
    %unsigned = arith.index_castui %count : i8 to index
    memref.load %A[%unsigned] : memref<200xf32> // expect: safe
    %next = arith.addi %count, %c1 : i8
    affine.yield %next : i8
  }
  return
}
func.func @steps_over_the_greatest_value(%A: memref<10xf32>) {
  %start = arith.constant 2147483640 : i32
  %greatest = arith.constant 2147483647 : i32
  %c2 = arith.constant 2 : i32
  %c10 = arith.constant 10 : i32
  %last = scf.while (%i = %start) : (i32) -> i32 {
    %more = arith.cmpi slt, %i, %greatest : i32
    scf.condition(%more) %i : i32
  } do {
  ^bb0(%i: i32):
    %r = arith.remsi %i, %c10 : i32
    %k = arith.index_cast %r : i32 to index
    memref.load %A[%k] : memref<10xf32> // expect: unknown|out-of-bounds
    %next = arith.addi %i, %c2 : i32
    scf.yield %next : i32
  }
  return
}
func.func @narrow_loop_that_stops_in_time(%A: memref<100xf32>, %n: i8) {
  %c0 = arith.constant 0 : i8
  %c4 = arith.constant 4 : i8
  %c100 = arith.constant 100 : i8
  %fits = arith.cmpi sle, %n, %c100 : i8
  scf.if %fits {
    scf.for %i = %c0 to %n step %c4 : i8 {
      %k = arith.index_cast %i : i8 to index
      memref.load %A[%k] : memref<100xf32> // expect: safe
    }
  }
  return
}

// Lowered, this subscript wraps to 4.
func.func @subscript_that_overflows(%A: memref<8xf32>) {
  %c4 = arith.constant 4 : index
  affine.load %A[%c4 * 4611686018427387905] : memref<8xf32> // expect: unknown|safe
  return
}
func.func @map_that_overflows(%A: memref<3xf32>) {
  affine.for %i = 0 to 4 {
    %k = affine.max affine_map<(d0) -> (d0 * -4611686018427387905, 0)>(%i)
    memref.load %A[%k] : memref<3xf32> // expect: unknown|out-of-bounds
  }
  return
}
