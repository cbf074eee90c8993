// As a C front end writes `for (int i = 0; i <= 8; i++) m[i] = x;`.
func.func @counter(%m: memref<8xf32>, %wide: memref<10xf32>, %x: f32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  %slot = memref.alloca() : memref<i32>
  memref.store %c0, %slot[] : memref<i32>
  cf.br ^head
^head:
  %tested = memref.load %slot[] : memref<i32>
  %go = arith.cmpi sle, %tested, %c8 : i32
  cf.cond_br %go, ^body, ^done
^body:
  %k = memref.load %slot[] : memref<i32>
  %i = arith.index_cast %k : i32 to index
  memref.store %x, %m[%i] : memref<8xf32> // expect: out-of-bounds
  memref.store %x, %wide[%i] : memref<10xf32> // expect: safe
  %next = arith.addi %k, %c1 : i32
  memref.store %next, %slot[] : memref<i32>
  cf.br ^head
^done:
  %last = memref.load %slot[] : memref<i32>
  %j = arith.index_cast %last : i32 to index
  memref.store %x, %wide[%j] : memref<10xf32> // expect: safe
  return
}

func.func private @change(memref<index>)

func.func @who_else_writes(%m: memref<8xf32>, %flag: i1, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %chosen = memref.alloca() : memref<index>
  %early = memref.load %chosen[] : memref<index>
  memref.store %x, %m[%early] : memref<8xf32> // expect: unknown
  memref.store %c0, %chosen[] : memref<index>
  scf.if %flag {
    memref.store %c8, %chosen[] : memref<index>
  }
  %i = memref.load %chosen[] : memref<index>
  memref.store %x, %m[%i] : memref<8xf32> // expect: conditional

  %given = memref.alloca() : memref<index>
  memref.store %c0, %given[] : memref<index>
  func.call @change(%given) : (memref<index>) -> ()
  %j = memref.load %given[] : memref<index>
  memref.store %x, %m[%j] : memref<8xf32> // expect: unknown

  %shared = memref.alloca() : memref<index>
  scf.parallel (%t) = (%c0) to (%c8) step (%c1) {
    memref.store %t, %shared[] : memref<index> // finding: race
    %k = memref.load %shared[] : memref<index>
    %zero = arith.subi %k, %t : index
    memref.load %m[%zero] : memref<8xf32> // expect: unknown
  }
  return
}
