"""Verdicts on what the random nests do not reach: doubt, meaningless code, wide accesses, calls."""

import islpy as isl
import pytest
from support import function, verdicts

from polyregion.affine import parse, parse_python
from polyregion.analysis import AssumptionError, check_bounds, precondition
from polyregion.analysis.presburger import sets

A = "memref<8xf32>"
ARGUMENTS = (
    f"%A: {A}, %D: memref<?xf32>, %n: index, %x: f32, %K: memref<index>, %m: vector<4xi1>, %v: vector<4xf32>"
)
LOAD = f"memref.load %A[%i] : {A}"
K = "%k = memref.load %K[] : memref<index>\n"
FLOAT_GUARD = "%b = arith.cmpf olt, %x, %x : f32 scf.if %b {"


def counting_loop(limit, start=0):
    return (
        f"cf.br ^head(%c{start} : index)\n^head(%i: index):\n%go = arith.cmpi slt, %i, %c{limit} : index\n"
        f"cf.cond_br %go, ^body, ^done\n^body:\n{LOAD}\n%next = arith.addi %i, %c1 : index\n"
        "cf.br ^head(%next : index)\n^done:"
    )


def while_loop(limit):
    return (
        f"scf.while (%j = %c0) : (index) -> index {{ %go = arith.cmpi slt, %j, %c{limit} : index\n"
        f"scf.condition(%go) %j : index }} do {{ ^bb0(%i: index): {LOAD}\n"
        "%next = arith.addi %i, %c2 : index scf.yield %next : index }"
    )


def launch(body):
    return (
        "gpu.launch blocks(%bx, %by, %bz) in (%gx = %c3, %gy = %c1, %gz = %c1)"
        " threads(%tx, %ty, %tz) in (%sx = %c3, %sy = %c1, %sz = %c1) {\n"
        f"%t = gpu.thread_id x %base = arith.muli %bx, %sx : index %i = arith.addi %base, %t : index\n{body}\n"
        "gpu.terminator }"
    )


def masked(mask, start):
    return f"{mask}\nvector.maskedstore %A[%c{start}], %on, %v : {A}, vector<4xi1>, vector<4xf32>"


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        (f"affine.for %i = 0 to 8 {{ {FLOAT_GUARD} {LOAD} }} }}", "safe"),
        (f"affine.for %i = 0 to 9 {{ {FLOAT_GUARD} {LOAD} }} }}", "unknown"),
        (f"affine.for %i = 8 to 9 {{ {FLOAT_GUARD} {LOAD} }} }}", "out-of-bounds"),
        (f"{K} %b = arith.cmpi ult, %k, %c8 : index scf.if %b {{ memref.load %A[%k] : {A} }}", "safe"),
        (f"{K} %b = arith.cmpi slt, %k, %c8 : index scf.if %b {{ memref.load %A[%k] : {A} }}", "unknown"),
        (f'{K} %b = arith.cmpi ult, %k, %c8 : index cf.assert %b, "" memref.load %A[%k] : {A}', "safe"),
        (f"{K} scf.for %i = %c0 to %k step %c1 {{ {LOAD} }}", "unknown"),
        (f"scf.for %i = %c0 to %c8 step %n {{ {LOAD} }}", "safe"),
        (f"scf.for %i = %c0 to %c9 step %n {{ {LOAD} }}", "conditional"),
        (f"scf.for %i = %cm1 to %c8 step %n {{ {LOAD} }}", "out-of-bounds"),
        (f"scf.for %i = %c0 to %c0 step %c0 {{ {LOAD} }}", "unknown"),
        (f"scf.for %i = %c8 to %c0 step %cm1 {{ {LOAD} }}", "unknown"),
        (f"scf.for %j = %c0 to %c4 step %c1 iter_args(%i = %c1) -> index {{ {LOAD} %s = arith.addi %i, %c2 : index scf.yield %s : index }}", "safe"),
        (f"scf.for %j = %c0 to %c4 step %c1 iter_args(%i = %c2) -> index {{ {LOAD} %s = arith.addi %i, %c2 : index scf.yield %s : index }}", "out-of-bounds"),
        (f"scf.for %j = %c0 to %c4 step %c1 iter_args(%i = %c1) -> index {{ {LOAD} %s = arith.addi %i, %i : index scf.yield %s : index }}", "out-of-bounds"),
        ("acme.graph { " + counting_loop(8).replace("addi %i", "addi %next") + " }", "unknown"),
        (counting_loop(8), "safe"),
        (counting_loop(9), "out-of-bounds"),
        (counting_loop(20, start=8), "out-of-bounds"),
        (while_loop(8), "safe"),
        (while_loop(9), "out-of-bounds"),
        ("%B = memref.alloc(%n) : memref<?xf32> affine.for %i = 0 to %n { affine.load %B[%i] : memref<?xf32> }", "safe"),
        ("%B = memref.alloc(%n) : memref<?xf32> affine.load %B[0] : memref<?xf32>", "conditional"),
        ("%B = memref.alloc(%cm1) : memref<?xf32> affine.for %i = 0 to %cm1 { affine.load %B[%i] : memref<?xf32> }", "unknown"),
        (f"%G = memref.get_global @nope : {A} affine.load %G[0] : {A}", "unknown"),
        ("%d = memref.dim %D, %c0 : memref<?xf32> affine.for %i = 0 to %d { affine.load %D[(%i + 1) mod symbol(%d)] : memref<?xf32> }", "safe"),
        ("%d = memref.dim %D, %c1 : memref<?xf32> affine.for %i = 0 to %d { affine.load %A[0] : memref<8xf32> }", "unknown"),
        (launch(LOAD), "out-of-bounds"),
        (launch(f"%b = arith.cmpi ult, %i, %c8 : index scf.if %b {{ {LOAD} }}"), "safe"),
        (masked("%on = vector.create_mask %c2 : vector<4xi1>", 6), "safe"),
        (masked("%on = vector.create_mask %n : vector<4xi1>", 6), "conditional"),
        (masked("%on = vector.constant_mask [3] : vector<4xi1>", 6), "out-of-bounds"),
        (masked("%on = arith.constant dense<[true, false, false, true]> : vector<4xi1>", 5), "out-of-bounds"),
        (masked("%on = arith.andi %m, %m : vector<4xi1>", 6), "unknown"),
        (masked("%on = arith.andi %m, %m : vector<4xi1>", 4), "safe"),
        (f"%on = vector.create_mask %c2 : vector<4xi1>\nvector.mask %on {{ vector.transfer_write %v, %A[%c6] {{in_bounds = [true]}} : vector<4xf32>, {A} }} : vector<4xi1>", "safe"),
        (f"%on = vector.create_mask %c3 : vector<4xi1>\nvector.mask %on {{ vector.transfer_write %v, %A[%c6] {{in_bounds = [true]}} : vector<4xf32>, {A} }} : vector<4xi1>", "out-of-bounds"),
        ('%no = arith.constant false cf.assert %no, "stop" affine.for %i = 0 to 9 { ' + LOAD + " }", "unknown"),
        (f"vector.load %A[%c0] : {A}, vector<[4]xf32>", "unknown"),
        (f"vector.gather %A[%c0] [%v], %m, %v : {A}, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>", "unknown"),
        (f"memref.atomic_rmw addf %x, %A[%c8] : (f32, {A}) -> f32", "out-of-bounds"),
        (f"memref.copy %A, %D : {A} to memref<?xf32>", "conditional"),
        (f"memref.dma_start %A[%c2], %A[%c0], %c6, %K[] : {A}, {A}, memref<index>", "safe"),
        (f"memref.dma_start %A[%c3], %A[%c0], %c6, %K[] : {A}, {A}, memref<index>", "out-of-bounds"),
        (f"affine.dma_start %A[0], %A[0], %K[], %c4, %c7, %c2 : {A}, {A}, memref<index>", "out-of-bounds"),
        (f"%S = memref.cast %D : memref<?xf32> to {A} affine.load %S[7] : {A}", "conditional"),
        (f"%S = memref.subview %A[0][4][%n] : {A} to memref<4xf32, strided<[?]>>", "conditional"),
        (f"%U = memref.cast %A : {A} to memref<*xf32> %R = memref.reinterpret_cast %U to offset: [1], sizes: [8], strides: [1] : memref<*xf32> to {A}", "out-of-bounds"),
        (f"%P = acme.make : {A}\n%R = memref.reinterpret_cast %P to offset: [0], sizes: [8], strides: [1] : {A} to {A} affine.load %R[0] : {A}", "unknown"),
    ],
)  # fmt: skip
def test_verdict(body, verdict):
    assert verdicts(body, ARGUMENTS)[-1] == verdict


def test_a_reason_names_the_value_and_a_doubtful_witness_lists_its_premises():
    assert (
        check_bounds(function(f"{K} memref.load %A[%k] : {A}", ARGUMENTS))[1].reason == "%k is loaded from %K"
    )
    (check,) = check_bounds(function(f"acme.maybe {{ affine.load %A[8] : {A} }}", ARGUMENTS))
    assert check.witness.assumes == ["the region of acme.maybe at line 2 runs"]


def test_a_dimension_that_fails_whatever_was_loaded_is_exact():
    body = f"{K} affine.for %i = 0 to 5 {{ memref.load %M[%k, %i] : memref<4x4xf32> }}"
    check = check_bounds(function(body, "%M: memref<4x4xf32>, %K: memref<index>"))[1]
    assert (check.verdict, check.witness.iteration) == ("out-of-bounds", {"i": 4})


def test_only_claimed_dimensions_of_a_transfer_can_overflow():
    def read(row, column, claim):
        attributes = f"{{in_bounds = [{claim}], permutation_map = affine_map<(i, j) -> (i)>}}"
        body = (
            f"vector.transfer_read %M[%c{row}, %c{column}], %x {attributes} : memref<4x2xf32>, vector<4xf32>"
        )
        return verdicts(body, "%M: memref<4x2xf32>, %x: f32")[0] == "safe"

    assert [read(0, 1, "true"), read(1, 1, "true"), read(1, 1, "false"), read(1, 2, "false")] == [
        True,
        False,
        True,
        False,
    ]


def test_a_kernel_with_known_sizes_has_loops():
    sizes = "known_block_size = array<i32: 4, 1, 1>, known_grid_size = array<i32: 3, 1, 1>"
    body = f"%b = gpu.block_id x %i = gpu.global_id x {LOAD} gpu.return"
    (check,) = check_bounds(parse(f"gpu.func @k(%A: {A}) kernel attributes {{{sizes}}} {{ {body} }}"))
    assert {name: value for name, value in check.witness.iteration.items() if value} == {"b": 2}
    assert verdicts(f"%i = gpu.thread_id x {LOAD}", ARGUMENTS) == ["unknown"]


def test_names_that_isl_cannot_take_get_unique_spellings():
    body = "affine.load %A[symbol(%0) + symbol(%max) + symbol(%c-2) + symbol(%A_dim0)] : memref<?xf32>"
    (check,) = check_bounds(
        function(body, "%A: memref<?xf32>, %0: index, %max: index, %c-2: index, %A_dim0: index")
    )
    assert list(check.witness.parameters) == ["A_dim0_2", "v0", "max_", "c_2", "A_dim0"]
    assert isl.Set(check.to_json()["safe_when"]) == check.safe_when


def test_a_spent_budget_costs_one_access_and_leaves_isl_usable(monkeypatch):
    monkeypatch.setattr(sets, "OPERATION_BUDGET", 20)
    hard, easy = check_bounds(
        function(f"affine.load %A[symbol(%n) mod 9] : {A} affine.load %A[1] : {A}", ARGUMENTS)
    )
    assert (hard.verdict, easy.verdict) == ("unknown", "safe") and "budget" in hard.reason
    assert isl.Set("{ [i] : 0 <= i < 99 and i mod 7 = 0 }").count_val().to_python() == 15


def test_the_extent_of_a_union_ignores_its_empty_pieces():
    empty = isl.Set("{ [i, j] : 1 <= 3i - 3j <= 2 + j and 0 <= j <= 9 }").fix_val(
        isl.dim_type.set, 1, isl.Val(0)
    )
    assert sets.span(empty.union(isl.Set("{ [4, j] : 3 <= j <= 7 }")), 0) == (4, 4)


FILL = """func.func private @fill(%B: memref<?xf32>, %n: index) {
  affine.for %i = 0 to %n { affine.load %B[%i] : memref<?xf32> }
  return
}
func.func private @twice(%C: memref<?xf32>, %k: index) {
  %n = arith.addi %k, %k : index
  call @fill(%C, %n) : (memref<?xf32>, index) -> ()
  return
}
func.func private @external(%C: memref<?xf32>, %k: index)
func.func private @forever(%C: memref<?xf32>, %k: index) {
  call @forever(%C, %k) : (memref<?xf32>, index) -> ()
  return
}
func.func private @sometimes(%C: memref<?xf32>, %k: index) {
  acme.maybe { memref.load %C[%k] : memref<?xf32> }
  return
}
func.func private @trusting(%C: memref<?xf32>, %k: index) {
  // polyregion: assume 0 <= %k < dim(%C, 0)
  memref.load %C[%k] : memref<?xf32>
  return
}
"""


def call(callee, count, view=f"memref.cast %A : {A} to memref<?xf32>"):
    body = f"%S = {view}\ncall @{callee}(%S, {count}) : (memref<?xf32>, index) -> ()"
    return check_bounds(function(body, ARGUMENTS, FILL))[-1]


@pytest.mark.parametrize(
    ("callee", "count", "verdict"),
    [
        ("twice", "%c4", "safe"),
        ("twice", "%c5", "out-of-bounds"),
        ("twice", "%n", "conditional"),
        ("external", "%c0", "unknown"),
        ("forever", "%c0", "unknown"),
        ("missing", "%c0", "unknown"),
        ("sometimes", "%c7", "safe"),
        ("sometimes", "%c8", "unknown"),
        ("trusting", "%c7", "safe"),
        ("trusting", "%c8", "out-of-bounds"),
    ],
)
def test_calls(callee, count, verdict):
    assert call(callee, count).verdict == verdict


def test_a_call_shows_the_access_that_fails_in_the_callee():
    check = call("twice", "%n")
    assert (check.memref, check.witness.index, check.witness.parameters["n"]) == ("S", [8], 5)
    assert check.safe_when == isl.Set("[n] -> { : n <= 4 }")


def test_a_call_with_a_view_that_overruns_is_not_safe():
    view = f"memref.reinterpret_cast %A to offset: [0], sizes: [%c9], strides: [1] : {A} to memref<?xf32>"
    assert call("fill", "%c9", view).verdict == "unknown"


def test_assumptions_from_python_and_from_comments():
    loop = "affine.for %i = 0 to %n { affine.load %D[%i] : memref<?xf32> }"
    f = function(loop, ARGUMENTS)
    assert str(precondition(f)) == "%n <= dim(%D, 0)"
    assert check_bounds(f, assume="%n <= dim(%D, 0)")[0].verdict == "safe"
    assert str(precondition(f, assume=["%n == 3"])) in ("dim(%D, 0) >= 3", "%n <= dim(%D, 0)")
    comment = "// polyregion: assume %n <= dim(%D, 0)\n"
    assert verdicts(loop, ARGUMENTS, before=comment) == ["safe"]
    assert verdicts(f"scf.execute_region {{ {loop} {comment} }}\n{loop}", ARGUMENTS) == [
        "safe",
        "conditional",
    ]
    assert verdicts(f"{K}memref.load %A[%k] : {A} // polyregion: assume 0 <= %k < 8", ARGUMENTS)[1] == "safe"
    assert verdicts(f'acme.note "{comment.strip()}"\n{loop}', ARGUMENTS) == ["conditional"]


@pytest.mark.parametrize(
    ("body", "assume", "message"),
    [
        ("", ["%n > 3", "%n < 2"], "contradictory"),
        ("", ["dim(%D, 0) < 0"], "contradictory"),
        ("// polyregion: assume dim(%A, 0) == 9", [], "contradictory"),
        ('%b = arith.cmpi slt, %n, %c0 : index cf.assert %b, ""', ["%n > 0"], "contradictory"),
        ("// polyregion: assume %nope > 0", [], "lacks"),
        ("", ["%nope > 0"], "no function has"),
        ("", ["%n >"], "cannot read"),
        ("", ["__import__('os')"], "not a comparison"),
    ],
)
def test_bad_assumptions_are_errors(body, assume, message):
    with pytest.raises(AssumptionError, match=message):
        check_bounds(function(body, ARGUMENTS), assume=assume)


def test_a_precondition_on_many_independent_buffers_is_stated_clause_by_clause():
    arguments = ", ".join(f"%A{k}: memref<?x?xf32>, %n{k}: index, %m{k}: index" for k in range(14))
    nest = (
        "affine.for %i = 0 to %nK { affine.for %j = 0 to %mK { affine.load %AK[%i, %j] : memref<?x?xf32> } }"
    )
    text = precondition(function("\n".join(nest.replace("K", str(k)) for k in range(14)), arguments)).text
    assert text.count(" and ") == 27 and "(%n13 <= dim(%A13, 0) or %m13 <= 0)" in text


def test_a_break_stops_every_dimension_of_its_loop():
    text = "import numpy as np\ndef f():\n a = np.zeros(2)\n for i, j in np.ndindex(3, 3):\n  a[i] = 0\n  if i == 1:\n   break\n"
    assert [check.verdict for check in check_bounds(parse_python(text, all_functions=True))] == ["safe"]


def test_the_condition_of_a_call_covers_the_views_that_it_passes():
    D = "memref<?xf32, strided<[1]>>"
    callee = f"func.func @get(%V: {D}, %i: index) {{ memref.load %V[%i] : {D}\nreturn }}\n"
    body = f"%V = memref.subview %A[0] [%n] [1] : {A} to {D}\ncall @get(%V, %i) : ({D}, index) -> ()"
    _, call = check_bounds(function(body, f"%A: {A}, %n: index, %i: index", callee))
    assert call.verdict == "conditional" and not call.safe_when_exact
    assert call.safe_when == isl.Set("[n, i] -> { : 0 <= i < n <= 8 }")
    _, call = check_bounds(function(body, f"%A: {A}, %n: index, %i: index", callee), assume=call.safe_if)
    assert call.verdict == "safe"


def test_a_negative_size_holds_nothing_in_a_callee():
    D = "memref<?xf32>"
    callee = f"func.func @get(%V: {D}) {{ affine.load %V[5] : {D}\nreturn }}\n"
    passing = f"%V = memref.alloca(%n) : {D}\ncall @get(%V) : ({D}) -> ()"
    (call,) = check_bounds(function(passing, "%n: index", callee))
    assert call.safe_if == "%n >= 6"
    assert verdicts(f"%n = arith.select %b, %c8, %cm1 : index\n{passing}", "%b: i1", callee) == [
        "conditional"
    ]


def test_the_budget_may_end_while_a_number_is_read():
    with pytest.raises(sets.TooHard, match="budget"), sets.budget():
        five = isl.Val(5)
        isl.DEFAULT_CONTEXT.set_max_operations(1)
        sets.number(five)
