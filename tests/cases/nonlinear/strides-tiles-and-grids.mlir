// A subview with a stride that is a parameter.
func.func @every_nth(%A: memref<?xf32>, %step: index) {
  %c0 = arith.constant 0 : index
  %positive = arith.cmpi sgt, %step, %c0 : index
  cf.assert %positive, "the step is positive"
  %n = memref.dim %A, %c0 : memref<?xf32>
  %count = arith.ceildivsi %n, %step : index
  %v = memref.subview %A[0] [%count] [%step] : memref<?xf32> to memref<?xf32, strided<[?]>> // expect: safe
  %w = memref.subview %A[1] [%count] [%step] : memref<?xf32> to memref<?xf32, strided<[?], offset: 1>> // expect: conditional
  return
}

// What is left of a tile's subview after its strides have been made explicit.
func.func @tiles(%A: memref<?x?xf32>, %T: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %A : memref<?x?xf32> -> memref<f32>, index, index, index, index, index
  scf.for %ii = %c0 to %sizes#0 step %T { // loop: parallel
    %rows = affine.min affine_map<(i)[t, n] -> (t, n - i)>(%ii)[%T, %sizes#0]
    %start = affine.apply affine_map<()[i, s] -> (i * s)>()[%ii, %strides#0]
    %tile = memref.reinterpret_cast %base to offset: [%start], sizes: [%rows, %sizes#1], strides: [%strides#0, 1] : memref<f32> to memref<?x?xf32, strided<[?, 1], offset: ?>> // expect: safe
    scf.for %i = %c0 to %rows step %c1 { // loop: parallel
      scf.for %j = %c0 to %sizes#1 step %c1 { // loop: parallel
        %x = memref.load %tile[%i, %j] : memref<?x?xf32, strided<[?, 1], offset: ?>> // expect: safe
        memref.store %x, %tile[%i, %j] : memref<?x?xf32, strided<[?, 1], offset: ?>> // expect: safe
      }
    }
    %whole = memref.reinterpret_cast %base to offset: [%start], sizes: [%T, %sizes#1], strides: [%strides#0, 1] : memref<f32> to memref<?x?xf32, strided<[?, 1], offset: ?>> // expect: conditional
  }
  return
}

func.func @collapsed(%A: memref<?x?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %n = memref.dim %A, %c0 : memref<?x?x?xf32>
  %m = memref.dim %A, %c1 : memref<?x?x?xf32>
  %p = memref.dim %A, %c2 : memref<?x?x?xf32>
  %flat = memref.collapse_shape %A [[0, 1, 2]] : memref<?x?x?xf32> into memref<?xf32>
  %total = memref.dim %flat, %c0 : memref<?xf32>
  scf.for %t = %c0 to %total step %c1 {
    %at:3 = affine.delinearize_index %t into (%n, %m, %p) : index, index, index
    %x = memref.load %flat[%t] : memref<?xf32> // expect: safe
    memref.store %x, %A[%at#0, %at#1, %at#2] : memref<?x?x?xf32> // expect: safe
    %y = memref.load %A[%at#0, %at#2, %at#1] : memref<?x?x?xf32> // expect: conditional
  }
  scf.parallel (%i, %j, %k) = (%c0, %c0, %c0) to (%n, %m, %p) step (%c1, %c1, %c1) {
    %t = affine.linearize_index [%i, %j, %k] by (%n, %m, %p) : index
    %x = memref.load %flat[%t] : memref<?xf32> // expect: safe
    memref.store %x, %flat[%t] : memref<?xf32> // finding: none
  }
  return
}

func.func @launch(%A: memref<?xf32>, %threads: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %A, %c0 : memref<?xf32>
  %blocks = arith.ceildivui %n, %threads : index
  %full = arith.divui %n, %threads : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %first = arith.muli %bx, %sx : index
    %id = arith.addi %first, %tx : index
    %x = memref.load %A[%id] : memref<?xf32> // expect: conditional
    %is_full = arith.cmpi ult, %bx, %full : index
    scf.if %is_full {
      %y = memref.load %A[%id] : memref<?xf32> // expect: safe
    }
    gpu.terminator
  }
  return
}

func.func @narrow(%h: i32, %w: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %area = arith.muli %h, %w overflow<nsw> : i32
  %size = arith.index_cast %area : i32 to index
  %cells = memref.alloc(%size) : memref<?xf32>
  scf.for %y = %c0 to %h step %c1 : i32 {
    scf.for %x = %c0 to %w step %c1 : i32 {
      %row = arith.muli %y, %w : i32
      %sum = arith.addi %row, %x : i32
      %at = arith.index_cast %sum : i32 to index
      %v = memref.load %cells[%at] : memref<?xf32> // expect: safe
    }
  }
  return
}

// Nothing says that the divisor is not 0.
func.func @ring(%A: memref<?xf32>, %k: index) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %A, %c0 : memref<?xf32>
  %at = arith.remui %k, %n : index
  %x = memref.load %A[%at] : memref<?xf32> // expect: unknown
  return
}

// A counter goes along with a variable step.
func.func @decimate(%n: index, %s: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %positive = arith.cmpi sgt, %s, %c0 : index
  cf.assert %positive, "the step is positive"
  %count = arith.ceildivsi %n, %s : index
  %out = memref.alloc(%count) : memref<?xf32>
  %last = scf.for %i = %c0 to %n step %s iter_args(%k = %c0) -> index {
    %x = memref.load %out[%k] : memref<?xf32> // expect: safe
    %next = arith.addi %k, %c1 : index
    %y = memref.load %out[%next] : memref<?xf32> // expect: out-of-bounds
    scf.yield %next : index
  }
  return
}
