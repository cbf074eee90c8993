// The inner loop leads straight back to the outer one's header, as after canonicalize.
func.func @nested(%m: memref<8x8xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  cf.br ^rows(%c0 : index)
^rows(%i: index):
  %next_i = arith.addi %i, %c1 : index
  %more_rows = arith.cmpi slt, %i, %c8 : index
  cf.cond_br %more_rows, ^columns(%c1 : index), ^done // loop: parallel
^columns(%j: index):
  %more_columns = arith.cmpi sle, %j, %i : index
  cf.cond_br %more_columns, ^body, ^rows(%next_i : index) // loop: sequential
^body:
  %before = arith.subi %j, %c1 : index
  %next_j = arith.addi %j, %c1 : index
  %v = memref.load %m[%i, %before] : memref<8x8xf32> // expect: safe
  memref.store %v, %m[%i, %j] : memref<8x8xf32> // expect: safe
  cf.br ^columns(%next_j : index)
^done:
  memref.store %x, %m[%i, %c0] : memref<8x8xf32> // expect: out-of-bounds
  return
}

func.func @step_in_a_value(%m: memref<8xf32>, %short: memref<7xf32>, %step: i32) -> f32 {
  %c0 = arith.constant 0 : i32
  %c8 = arith.constant 8 : i32
  %zero = arith.constant 0.0 : f32
  cf.br ^head(%c0, %zero : i32, f32)
^head(%k: i32, %sum: f32):
  %go = arith.cmpi slt, %k, %c8 : i32
  cf.cond_br %go, ^body, ^done // loop: reduction
^body:
  %i = arith.index_cast %k : i32 to index
  %a = memref.load %m[%i] : memref<8xf32> // expect: unknown
  %total = arith.addf %sum, %a : f32
  %next = arith.addi %k, %step : i32
  cf.br ^head(%next, %total : i32, f32)
^done:
  return %sum : f32
}

func.func @tested_at_its_end(%m: memref<?xf32>, %out: memref<16xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  cf.br ^body(%c0, %c1 : index, index)
^body(%i: index, %odd: index):
  memref.store %x, %out[%odd] : memref<16xf32> // expect: safe
  %next_odd = arith.addi %odd, %c2 : index
  %next = arith.addi %i, %c1 : index
  %go = arith.cmpi ne, %next, %c8 : index
  cf.cond_br %go, ^body(%next, %next_odd : index, index), ^again(%c0 : index)
^again(%j: index):
  // It runs once even if there is no element.
  memref.store %x, %m[%j] : memref<?xf32> // expect: conditional
  %n = memref.dim %m, %c0 : memref<?xf32>
  %next_j = arith.addi %j, %c1 : index
  %on = arith.cmpi slt, %next_j, %n : index
  cf.cond_br %on, ^again(%next_j : index), ^done // loop: parallel
^done:
  memref.store %x, %out[%odd] : memref<16xf32> // expect: safe
  memref.store %x, %out[%next_odd] : memref<16xf32> // expect: out-of-bounds
  return
}

func.func @switches(%m: memref<4xf32>, %k: index, %x: f32) {
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %i = scf.index_switch %k -> index
  case 2 {
    memref.store %x, %m[%k] : memref<4xf32> // expect: safe
    scf.yield %k : index
  }
  case 4 {
    memref.store %x, %m[%k] : memref<4xf32> // expect: out-of-bounds
    scf.yield %c3 : index
  }
  default {
    scf.yield %c3 : index
  }
  memref.store %x, %m[%i] : memref<4xf32> // expect: safe
  %narrow = arith.index_cast %k : index to i8
  cf.switch %narrow : i8, [default: ^join(%c3 : index), 255: ^join(%c4 : index)]
^join(%j: index):
  memref.store %x, %m[%j] : memref<4xf32> // expect: conditional
  return
}

func.func private @poke(%m: memref<8xf32>, %i: index) {
  memref.load %m[%i] : memref<8xf32>
  return
}

// A counter is one thing in its loop, and another after it.
func.func @used_afterwards(%m: memref<8xf32>, %flag: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  cf.br ^head(%c0 : index)
^head(%i: index):
  %go = arith.cmpi slt, %i, %c8 : index
  cf.cond_br %go, ^body, ^done
^body:
  func.call @poke(%m, %i) : (memref<8xf32>, index) -> () // expect: safe
  %next = arith.addi %i, %c1 : index
  cf.br ^head(%next : index)
^done:
  func.call @poke(%m, %i) : (memref<8xf32>, index) -> () // expect: out-of-bounds
  %inside = memref.subview %m[%c0] [1] [1] : memref<8xf32> to memref<1xf32, strided<[1], offset: ?>> // expect: safe
  %outside = memref.subview %m[%i] [1] [1] : memref<8xf32> to memref<1xf32, strided<[1], offset: ?>> // expect: out-of-bounds
  cf.cond_br %flag, ^join(%inside : memref<1xf32, strided<[1], offset: ?>>), ^join(%outside : memref<1xf32, strided<[1], offset: ?>>)
^join(%view: memref<1xf32, strided<[1], offset: ?>>):
  memref.load %view[%c0] : memref<1xf32, strided<[1], offset: ?>> // expect: unknown|conditional
  return
}
