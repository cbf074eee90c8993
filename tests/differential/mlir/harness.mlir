// What the programs call when they are run. Each buffer lies in the middle of its own 1,024 elements of
// @arena, and all others there hold the guard value 1515870810. @seen has four bits for each probe:
// 1 if it touched a guard, 2 if it left its shape, 4 if it pointed so far away that it was not run.

memref.global @arena : memref<20480xi8> = dense<0> {alignment = 64}
memref.global @lengths : memref<5xindex> = dense<-1>
memref.global @seen : memref<i64> = dense<0>
memref.global @fuel : memref<i64> = dense<0>
memref.global @exit : memref<64xi64> = dense<0> {alignment = 64}
func.func private @_setjmp(index) -> i32
func.func private @_longjmp(index, i32)

func.func @cells() -> memref<5x1024xi32> {
  %c0 = arith.constant 0 : index
  %arena = memref.get_global @arena : memref<20480xi8>
  %cells = memref.view %arena[%c0][] : memref<20480xi8> to memref<5x1024xi32>
  return %cells : memref<5x1024xi32>
}

func.func @exit_point() -> index {
  %exit = memref.get_global @exit : memref<64xi64>
  %address = memref.extract_aligned_pointer_as_index %exit : memref<64xi64> -> index
  return %address : index
}

func.func @start() {
  %zero = arith.constant 0 : i64
  %plenty = arith.constant 1500 : i64
  %unused = arith.constant -1 : index
  %seen = memref.get_global @seen : memref<i64>
  %fuel = memref.get_global @fuel : memref<i64>
  %lengths = memref.get_global @lengths : memref<5xindex>
  memref.store %zero, %seen[] : memref<i64>
  memref.store %plenty, %fuel[] : memref<i64>
  affine.for %slot = 0 to 5 {
    memref.store %unused, %lengths[%slot] : memref<5xindex>
  }
  return
}

func.func @report() {
  %seen = memref.get_global @seen : memref<i64>
  %bits = memref.load %seen[] : memref<i64>
  vector.print %bits : i64
  return
}

func.func @note(%probe: i64, %flag: i64, %holds: i1) {
  scf.if %holds {
    %c4 = arith.constant 4 : i64
    %seen = memref.get_global @seen : memref<i64>
    %place = arith.muli %probe, %c4 : i64
    %bit = arith.shli %flag, %place : i64
    %old = memref.load %seen[] : memref<i64>
    %new = arith.ori %old, %bit : i64
    memref.store %new, %seen[] : memref<i64>
  }
  return
}

// As cf.assert, but it ends only this program.
func.func @require(%holds: i1) {
  scf.if %holds {
  } else {
    %one = arith.constant 1 : i32
    %exit = func.call @exit_point() : () -> index
    func.call @_longjmp(%exit, %one) : (index, i32) -> ()
  }
  return
}

// Ends a program that runs too long, and says so in the bits of probe 15.
func.func @tick() {
  %one = arith.constant 1 : i64
  %last = arith.constant 15 : i64
  %fuel = memref.get_global @fuel : memref<i64>
  %old = memref.load %fuel[] : memref<i64>
  %new = arith.subi %old, %one : i64
  memref.store %new, %fuel[] : memref<i64>
  %spent = arith.cmpi slt, %new, %one : i64
  %left = arith.cmpi sge, %new, %one : i64
  func.call @note(%last, %one, %spent) : (i64, i64, i1) -> ()
  func.call @require(%left) : (i1) -> ()
  return
}

// Lays out a buffer of small numbers, and returns the byte of @arena at which it starts.
func.func @reserve(%slot: index, %length: index) -> index {
  %guard = arith.constant 1515870810 : i32
  %cells = func.call @cells() : () -> memref<5x1024xi32>
  %lengths = memref.get_global @lengths : memref<5xindex>
  memref.store %length, %lengths[%slot] : memref<5xindex>
  affine.for %k = 0 to 1024 {
    %element = affine.apply affine_map<(k) -> (k - 384)>(%k)
    %inside = arith.cmpi ult, %element, %length : index
    %number = affine.apply affine_map<(k) -> (k * 7 mod 13 - 3)>(%k)
    %data = arith.index_cast %number : index to i32
    %value = arith.select %inside, %data, %guard : i32
    memref.store %value, %cells[%slot, %k] : memref<5x1024xi32>
  }
  %start = affine.apply affine_map<()[slot] -> (slot * 4096 + 1536)>()[%slot]
  return %start : index
}

// After a write: finds the guards that have changed, and mends them.
func.func @sweep(%probe: i64) {
  %guard = arith.constant 1515870810 : i32
  %touched = arith.constant 1 : i64
  %c0 = arith.constant 0 : index
  %cells = func.call @cells() : () -> memref<5x1024xi32>
  %lengths = memref.get_global @lengths : memref<5xindex>
  affine.for %slot = 0 to 5 {
    %length = memref.load %lengths[%slot] : memref<5xindex>
    %used = arith.cmpi sge, %length, %c0 : index
    scf.if %used {
      affine.for %k = 0 to 1024 {
        %element = affine.apply affine_map<(k) -> (k - 384)>(%k)
        %outside = arith.cmpi uge, %element, %length : index
        %value = memref.load %cells[%slot, %k] : memref<5x1024xi32>
        %differs = arith.cmpi ne, %value, %guard : i32
        %changed = arith.andi %outside, %differs : i1
        scf.if %changed {
          func.call @note(%probe, %touched, %changed) : (i64, i64, i1) -> ()
          memref.store %guard, %cells[%slot, %k] : memref<5x1024xi32>
        }
      }
    }
  }
  return
}

// After a read: was that a guard? Returns a number that is not extreme.
func.func @inspect(%probe: i64, %value: i32) -> i32 {
  %guard = arith.constant 1515870810 : i32
  %zero = arith.constant 0 : i32
  %touched = arith.constant 1 : i64
  %is_guard = arith.cmpi eq, %value, %guard : i32
  func.call @note(%probe, %touched, %is_guard) : (i64, i64, i1) -> ()
  %plain = arith.select %is_guard, %zero, %value : i32
  return %plain : i32
}

// Whether an element lies within the guard zones. The address is worked out in floats, which do not wrap.
func.func @near(%probe: i64, %pointer: index, %offset: index, %i: index, %si: index, %j: index, %sj: index) -> i1 {
  %far = arith.constant 4 : i64
  %reach = arith.constant 300.0 : f64
  %c4 = arith.constant 4 : index
  %arena = memref.get_global @arena : memref<20480xi8>
  %first = memref.extract_aligned_pointer_as_index %arena : memref<20480xi8> -> index
  %distance = arith.subi %pointer, %first : index
  %shift = affine.apply affine_map<()[bytes] -> (bytes mod 4096 floordiv 4 - 384)>()[%distance]
  %indices = vector.from_elements %shift, %offset, %i, %j, %si, %sj : vector<6xindex>
  %integers = arith.index_cast %indices : vector<6xindex> to vector<6xi64>
  %floats = arith.sitofp %integers : vector<6xi64> to vector<6xf64>
  %sizes = math.absf %floats : vector<6xf64>
  %ones = arith.constant dense<1.0> : vector<6xf64>
  %factors = vector.shuffle %sizes, %ones [6, 6, 4, 5] : vector<6xf64>, vector<6xf64>
  %steps = vector.shuffle %sizes, %ones [0, 1, 2, 3] : vector<6xf64>, vector<6xf64>
  %parts = arith.mulf %steps, %factors : vector<4xf64>
  %total = vector.reduction <add>, %parts : vector<4xf64> into f64
  %is_near = arith.cmpf olt, %total, %reach : f64
  %is_far = arith.cmpf oge, %total, %reach : f64
  func.call @note(%probe, %far, %is_far) : (i64, i64, i1) -> ()
  return %is_near : i1
}

func.func @near1(%probe: i64, %M: memref<?xi32, strided<[?], offset: ?>>, %i: index, %is_scalar: i1) -> i1 {
  %left = arith.constant 2 : i64
  %c0 = arith.constant 0 : index
  %base, %offset, %size, %stride = memref.extract_strided_metadata %M
    : memref<?xi32, strided<[?], offset: ?>> -> memref<i32>, index, index, index
  %pointer = memref.extract_aligned_pointer_as_index %base : memref<i32> -> index
  %outside = arith.cmpi uge, %i, %size : index
  %fails = arith.andi %outside, %is_scalar : i1
  func.call @note(%probe, %left, %fails) : (i64, i64, i1) -> ()
  %near = func.call @near(%probe, %pointer, %offset, %i, %stride, %c0, %c0)
    : (i64, index, index, index, index, index, index) -> i1
  return %near : i1
}

func.func @near2(%probe: i64, %M: memref<?x?xi32, strided<[?, ?], offset: ?>>, %i: index, %j: index, %is_scalar: i1) -> i1 {
  %left = arith.constant 2 : i64
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %M
    : memref<?x?xi32, strided<[?, ?], offset: ?>> -> memref<i32>, index, index, index, index, index
  %pointer = memref.extract_aligned_pointer_as_index %base : memref<i32> -> index
  %below = arith.cmpi uge, %i, %sizes#0 : index
  %beside = arith.cmpi uge, %j, %sizes#1 : index
  %outside = arith.ori %below, %beside : i1
  %fails = arith.andi %outside, %is_scalar : i1
  func.call @note(%probe, %left, %fails) : (i64, i64, i1) -> ()
  %near = func.call @near(%probe, %pointer, %offset, %i, %strides#0, %j, %strides#1)
    : (i64, index, index, index, index, index, index) -> i1
  return %near : i1
}

// After a view: reads every element of it.
func.func @survey1(%probe: i64, %M: memref<?xi32, strided<[?], offset: ?>>) {
  %c0 = arith.constant 0 : index
  %no = arith.constant false
  %size = memref.dim %M, %c0 : memref<?xi32, strided<[?], offset: ?>>
  affine.for %i = 0 to %size {
    %near = func.call @near1(%probe, %M, %i, %no) : (i64, memref<?xi32, strided<[?], offset: ?>>, index, i1) -> i1
    scf.if %near {
      %value = memref.load %M[%i] : memref<?xi32, strided<[?], offset: ?>>
      func.call @inspect(%probe, %value) : (i64, i32) -> i32
    }
  }
  return
}

func.func @survey2(%probe: i64, %M: memref<?x?xi32, strided<[?, ?], offset: ?>>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %no = arith.constant false
  %rows = memref.dim %M, %c0 : memref<?x?xi32, strided<[?, ?], offset: ?>>
  %columns = memref.dim %M, %c1 : memref<?x?xi32, strided<[?, ?], offset: ?>>
  affine.for %i = 0 to %rows {
    affine.for %j = 0 to %columns {
      %near = func.call @near2(%probe, %M, %i, %j, %no)
        : (i64, memref<?x?xi32, strided<[?, ?], offset: ?>>, index, index, i1) -> i1
      scf.if %near {
        %value = memref.load %M[%i, %j] : memref<?x?xi32, strided<[?, ?], offset: ?>>
        func.call @inspect(%probe, %value) : (i64, i32) -> i32
      }
    }
  }
  return
}
