// Carried values, reductions, branches, recursion and atomics.
func.func private @printI64(i64)
func.func private @printU64(i64)
func.func private @printF32(f32)
func.func private @printF64(f64)
func.func private @printOpen()
func.func private @printClose()
func.func private @printComma()
func.func private @printNewline()
memref.global @total : memref<i64> = dense<-5>

func.func @factorial(%n: i64) -> i64 {
  %one = arith.constant 1 : i64
  %done = arith.cmpi sle, %n, %one : i64
  cf.cond_br %done, ^end(%one : i64), ^more
^more:
  %m = arith.subi %n, %one : i64
  %rest = call @factorial(%m) : (i64) -> i64
  %all = arith.muli %n, %rest : i64
  cf.br ^end(%all : i64)
^end(%result: i64):
  return %result : i64
}

func.func @name(%k: i32) {
  cf.switch %k : i32, [default: ^other, 0: ^zero, -1: ^minus]
^zero:
  vector.print str "zero\n"
  return
^minus:
  vector.print str "minus\tone\n"
  return
^other:
  vector.print str "other\n"
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c7 = arith.constant 7 : index
  %n = arith.constant 25 : i64
  %wrapped = call @factorial(%n) : (i64) -> i64
  %negated = arith.subi %n, %wrapped : i64
  call @printOpen() : () -> ()
  call @printI64(%negated) : (i64) -> ()
  call @printComma() : () -> ()
  call @printU64(%negated) : (i64) -> ()
  call @printClose() : () -> ()
  call @printNewline() : () -> ()

  %fibonacci:2 = scf.for %i = %c0 to %c7 step %c1 iter_args(%a = %c0, %b = %c1) -> (index, index) {
    %sum = arith.addi %a, %b : index
    scf.yield %b, %sum : index, index
  }
  vector.print %fibonacci#1 : index

  %gcd:2 = scf.while (%a = %fibonacci#1, %b = %c7) : (index, index) -> (index, index) {
    %more = arith.cmpi ne, %b, %c0 : index
    scf.condition(%more) %a, %b : index, index
  } do {
  ^bb0(%a: index, %b: index):
    %rest = arith.remui %a, %b : index
    scf.yield %b, %rest : index, index
  }
  vector.print %gcd#0 : index

  %tenth = arith.constant 0.1 : f32
  %reduced:2 = scf.parallel (%i, %j) = (%c0, %c1) to (%c3, %c7) step (%c1, %c3) init (%tenth, %c1) -> (f32, index) {
    scf.reduce(%tenth, %j : f32, index) {
    ^bb0(%a: f32, %b: f32):
      %sum = arith.addf %a, %b : f32
      scf.reduce.return %sum : f32
    }, {
    ^bb0(%a: index, %b: index):
      %product = arith.muli %a, %b : index
      scf.reduce.return %product : index
    }
  }
  call @printF32(%reduced#0) : (f32) -> ()
  vector.print %reduced#1 : index

  %extremes:2 = affine.parallel (%i) = (-4) to (5) step (3) reduce ("muli", "maximumf") -> (i32, f64) {
    %k = arith.index_cast %i : index to i32
    %x = arith.sitofp %k : i32 to f64
    func.call @name(%k) : (i32) -> ()
    affine.yield %k, %x : i32, f64
  }
  call @printF64(%extremes#1) : (f64) -> ()
  vector.print %extremes#0 : i32

  affine.for %i = max affine_map<()[s] -> (-5, s - 20)>()[%c7] to min affine_map<()[s] -> (6, s)>()[%c7] step 2 {
    %v = affine.if affine_set<(i) : (i mod 3 == 0, 2 - i >= 0)>(%i) -> index {
      affine.yield %c7 : index
    } else {
      %mixed = affine.apply affine_map<(i) -> (100 + 10 * (i floordiv 4) + i ceildiv 3)>(%i)
      affine.yield %mixed : index
    }
    %parts:3 = affine.delinearize_index %v into (3, 7) : index, index, index
    %back = affine.linearize_index [%parts#2, %parts#1, %parts#0] by (10, 10) : index
    %chosen = scf.index_switch %parts#1 -> index
    case 1 { scf.yield %v : index }
    default { scf.yield %back : index }
    vector.print %chosen : index
  }

  %total = memref.get_global @total : memref<i64>
  scf.forall (%i, %j) in (2, 2) {
    %old = memref.atomic_rmw addi %n, %total[] : (i64, memref<i64>) -> i64
    vector.print %old : i64
  }
  %ignored = memref.generic_atomic_rmw %total[] : memref<i64> {
  ^bb0(%old: i64):
    %new = arith.muli %old, %old : i64
    memref.atomic_yield %new : i64
  }
  %last = scf.execute_region -> i64 {
    %v = memref.load %total[] : memref<i64>
    scf.yield %v : i64
  }
  vector.print %last : i64

  %low = arith.constant 120 : i8
  %high = arith.constant 140 : i8
  %stride = arith.constant 7 : i8
  scf.for unsigned %i = %low to %high step %stride : i8 {
    vector.print %i : i8
  }
  return
}
