// Made-up dialects in custom syntax, and spellings of earlier years. Marks are model-labelled.
#next = (d0) -> (d0 + 1)
#low = (d0) : (3 - d0 >= 0)
!row = type memref<8 x f32>
func @old(%A: !row) {
  %c-2 = constant -2 : index
  %B = alloc() : memref<4x2xf32, offset: 0, strides: [2, 1]>
  %n = dim %A, 0 : !row
  affine.for %i = 0 to %n {
    %j = affine.apply #next(%i)
    %x = load %A[%j] : !row // expect: out-of-bounds
    %less = cmpi "slt", %j, %n : index
    loop.if %less {
      store %x, %A[%j] : !row // expect: safe
    }
    affine.if #low(%i) {
      affine.store %x, %B[%i, %c-2 + 3] : memref<4x2xf32, offset: 0, strides: [2, 1]> // expect: safe
    }
  }
  dealloc %B : memref<4x2xf32, offset: 0, strides: [2, 1]>
  return
}

//-----

module @outer attributes {acme.target = #acme.chip<cores = 4, when = (a) -> b>} {
  acme.channel @c [2, 2] {depth = 4 : i32}
  acme.kernel private @tiles(%A: memref<8xf32> {acme.noalias}, %t: !acme.token<"a>b">) {
    %c9 = arith.constant 9 : index
    %never = acme.buffer {depth = 2} : memref<8xindex>
    %done, %out:2 = acme.grid async [%t] tile(%x, %y) in (%sx = %c9, %sy = %c9)
        args(%inner = %A) : memref<8xf32>
        attributes {id = 3 : i32} {
      %k = affine.apply affine_map<(d0) -> (d0 mod 8)>(%x)
      %a = memref.load %inner[%k] : memref<8xf32> // expect: safe
      %b = memref.load %inner[%y] : memref<8xf32> // expect: unknown
      %c = memref.load %inner[%c9] : memref<8xf32> // expect: out-of-bounds
      yield %a, %b : f32, f32
    } else {
      affine.for %i = 0 to 9 {
        affine.store %i, %never[%i] : memref<8xindex> // expect: unknown
      }
    }
    acme.range [0, 4) <%c9> acme.flag memref.store %out#1, %A[%c9] : memref<8xf32> // expect: out-of-bounds
    "acme.wrap"() ({
    ^entry(%m: memref<?xf32>):
      %c0 = "arith.constant"() {value = 0 : index} : () -> index
      %d = memref.dim %m, %c0 : memref<?xf32>
      affine.for %i = 0 to %d {
        "memref.load"(%m, %i) : (memref<?xf32>, index) -> f32 // expect: safe
      }
    }) : () -> ()
  }
}

// -----// IR Dump After Nothing //----- //

%top = memref.alloc() alignment = 64 : memref<2xf32>
affine.for %i = 0 to 3 {
  affine.load %top[%i] : memref<2xf32> loc(#here) // expect: out-of-bounds
}
#here = loc("kernel.c":12:3)
{-#
  dialect_resources: { builtin: { blob: "0x08000000" } }
#-}
