"""What the five changes and `reschedule` make of particular nests."""

import html
import io
import pickle
import re

import numpy as np
import pytest
from loop_bodies import python_function
from random_nests import DYNAMIC, SCALAR, STATIC, assert_the_machine_agrees, kernel, results

from polyregion import analysis
from polyregion.affine import parse
from polyregion.affine.runtime import run
from polyregion.analysis import IllegalTransformation, check_bounds, footprint, reschedule, tile


def copy(target, source, name="v"):
    """`target = 3 * source`, on the static memrefs."""
    return f"""%{name} = affine.load %{source} : {STATIC}
    %{name}3 = arith.muli %{name}, %three : i64
    affine.store %{name}3, %{target} : {STATIC}
    """


def nest(body, upper="%n"):
    return f"affine.for %i = 1 to {upper} {{\naffine.for %j = 1 to 7 {{\n{body}\n}}\n}}\n"


def names(function):
    return [loop.iv.name for loop in function.loops]


def order_of_stores(function):
    arrays = [np.zeros((24, 24), np.int64) for _ in "ABC"]
    trace = run(function, 5, np.zeros(4, np.int64), *arrays, np.array(0), trace=True).trace
    return [event.index for event in trace if event.is_write and event.access.memref.name in ("A", "C")]


PLAIN = nest(copy("A[%i, %j]", "C[%j, %i]"))
SKEWED = nest(copy("A[%i, %j]", "A[%i - 1, %j + 1]"))
SUM = f"""%total = affine.for %i = 0 to %n iter_args(%outer = %three) -> i64 {{
  %row = affine.for %j = 0 to affine_map<(i) -> (i + 1)>(%i) iter_args(%inner = %outer) -> i64 {{
    %v = affine.load %A[%i, %j] : {STATIC}
    %next = arith.addi %inner, %v : i64
    affine.yield %next : i64
  }}
  affine.yield %row : i64
}}
affine.store %total, %S[] : {SCALAR}"""
ROW_SUMS = nest(f"""%sum = affine.for %k = 0 to %m iter_args(%s = %three) -> i64 {{
  %v = affine.load %C[%i + %k, %j] : {STATIC}
  %next = arith.subi %v, %s : i64
  affine.yield %next : i64
}}
affine.store %sum, %A[%i, %j] : {STATIC}""")
NARROW = f"""%zero = arith.constant 0 : i32 %one = arith.constant 1 : i32 %end = arith.index_cast %m : index to i32
scf.for %i = %zero to %end step %one : i32 {{ scf.for %j = %zero to %i step %one : i32 {{
  %row = arith.index_cast %i : i32 to index %column = arith.index_cast %j : i32 to index
  %wide = arith.extsi %j : i32 to i64
  memref.store %wide, %A[%row, %column] : {STATIC}
}} }}"""
PARALLEL = f"""scf.parallel (%i, %j) = (%c0, %c1) to (%n, %m) step (%c2, %c1) {{
  %v = memref.load %C[%i, %j] : {STATIC}
  memref.store %v, %B[%j, %i] : {DYNAMIC}
  scf.reduce
}}"""
LOADED_BOUND = f"""%first = affine.load %A[0, 1] : {STATIC}
%end = arith.index_cast %first : i64 to index
{nest(copy("A[%i, %j]", "C[%j, %i]"), "%end")}"""
ON_DATA = nest(f"""%v = affine.load %C[%i, %j] : {STATIC}
%odd = arith.trunci %v : i64 to i1
scf.if %odd {{ affine.store %v, %A[%j, %i] : {STATIC} }}""")
SCRATCH = nest(f"""%t = memref.alloc() : memref<2xi64>
%v = affine.load %C[%i, %j] : {STATIC}
affine.store %v, %t[1] : memref<2xi64>
%w = affine.load %t[1] : memref<2xi64>
affine.store %w, %A[%i, %j] : {STATIC}
memref.dealloc %t : memref<2xi64>""")
ROW_VIEW = f"""affine.for %i = 0 to %n {{
  %row = memref.subview %A[%i, 0] [1, 8] [1, 1] : {STATIC} to memref<8xi64, strided<[1], offset: ?>>
  affine.for %j = 0 to 7 {{
    %v = affine.load %C[%j, %i] : {STATIC}
    affine.store %v, %row[%j] : memref<8xi64, strided<[1], offset: ?>>
  }}
}}"""
IN_A_WHILE = f"""scf.while (%w = %c0) : (index) -> index {{
  %go = arith.cmpi slt, %w, %c2 : index scf.condition(%go) %w : index
}} do {{ ^bb0(%t: index):
  {nest(copy("A[%i, %j]", "A[%i - 1, %j]"))}
  %next = arith.addi %t, %c1 : index scf.yield %next : index
}}"""
AMONG_BRANCHES = f"""%go = arith.cmpi sgt, %n, %c2 : index
cf.cond_br %go, ^work, ^end
^work:
{PLAIN}
cf.br ^end
^end:"""
FORALL = f"""scf.forall (%i, %j) in (%n, 4) {{
  %v = memref.load %C[%i, %j] : {STATIC}
  memref.store %v, %A[%j, %i] : {STATIC}
  scf.forall.in_parallel {{}}
}}"""
NESTS = {
    "forall": FORALL,
    "row sums": ROW_SUMS,
    "i32": NARROW,
    "parallel": PARALLEL,
    "loaded bound": LOADED_BOUND,
    "test of data": ON_DATA,
    "scratch buffer": SCRATCH,
    "view": ROW_VIEW,
    "while": IN_A_WHILE,
    "branches": AMONG_BRANCHES,
    "one iteration": nest(copy("A[%i, %j]", "C[%j, %i]"), "2"),
    "no iteration": nest(copy("A[%i, %j]", "C[%j, %i]"), "0"),
}


@pytest.mark.parametrize("name", NESTS)
def test_each_kind_of_nest_is_rewritten(name, mlir_opt):
    f = kernel(NESTS[name])
    text, expected, (i, j, *_) = str(f), results(f), f.loops
    tiled = tile([i, j], [2, 3])
    changed = [tiled, analysis.interchange(i, j), analysis.reverse(j), reschedule(f), reschedule(f, tile=2)]
    if name in ("parallel", "forall"):
        changed.append(analysis.promote(i, "C"))
    if name != "while":  # The graph's schedule does not tell the runs of a `while` apart.
        changed.append(reschedule(f, analysis.dependence_graph(f).graph["schedule"]))
    for after in changed:
        assert results(after) == expected, after
    assert str(f) == text
    assert_the_machine_agrees(mlir_opt, [(after, expected) for after in changed])


def test_the_new_order_is_the_one_that_was_asked_for():
    f = kernel(PLAIN)
    points = order_of_stores(f)
    orders = {
        tile(f.loops, [3, 4]): lambda i, j: ((i - 1) // 3, (j - 1) // 4, i, j),
        tile(f.loops[1:], 4): lambda i, j: (i, j),
        analysis.interchange(*f.loops): lambda i, j: (j, i),
        analysis.reverse(f.loops[0]): lambda i, j: (-i, j),
        reschedule(f, "{ S0[i, j] -> [i + j, -i]; S1[i, j] -> [i + j, -i] }"): lambda i, j: (i + j, -i),
        reschedule(f, "{ S0[i, j] -> [j, i]; S1[i, j] -> [j, i] }", tile=(4, 2)): lambda i, j: (j // 4, i // 2, j, i),
        reschedule(f, "{ S0[i, j] -> [0, i, j]; S1[i, j] -> [1, j, i] }"): lambda i, j: (j, i),
        reschedule(f, "{ S0[i, j] -> [0]; S1[i, j] -> [1, i, j] : i < 3; S1[i, j] -> [1, -i, j] : i >= 3 }"): lambda i, j: (i if i < 3 else -i, j),
    }  # fmt: skip
    for after, time in orders.items():
        assert order_of_stores(after) == sorted(points, key=lambda point: time(*point)), after
        assert results(after) == results(f)


def test_distribution_and_fusion_undo_each_other():
    f = kernel(nest(copy("A[%i, %j]", "C[%i, %j]") + copy("C[%i, %j]", "A[%i - 1, %j]", "w")))
    apart = analysis.distribute(f.loops[0])
    assert [len(access.loops) for access in apart.accesses] == [2] * 4 and len(apart.loops) == 4
    together = analysis.fuse(apart.loops[0], apart.loops[2])
    assert order_of_stores(together) == order_of_stores(f) != order_of_stores(apart)


def test_names_positions_and_assumptions_carry_over():
    f = parse("""// polyregion: assume %n <= 9
    func.func @f(%A: memref<8x8xf32>, %B: memref<9xf32>, %n: index) {
      affine.for %i = 0 to %n {
        affine.for %j = 0 to 8 {
          %b = affine.load %B[%i] : memref<9xf32>
          affine.store %b, %A[%j + 1, %j] : memref<8x8xf32>
        }
      }
      return
    }""")["f"]
    after = tile(tile(f.loops, 4).loops[2:], 2)
    assert names(after) == ["i_tile", "j_tile", "i_tile", "j_tile", "i", "j"]
    assert [loop.location.line for loop in after.loops] == [3, 4] * 3
    for function in (after, pickle.loads(pickle.dumps(after)), analysis.promote(after.loops[1], "B")):
        found = {(check.location.line, check.verdict) for check in check_bounds(function)}
        assert found == {(check.location.line, check.verdict) for check in check_bounds(f)}
    assert footprint(tile(f.loops, 4).loops[2])["B"].bounding_shape() == (4,)


def outline(function):
    lines = html.unescape(re.sub("<[^>]*>", "", function._repr_html_())).splitlines()
    return [line.partition("─ ")[2] for line in lines if "─ " in line]


def test_a_notebook_shows_the_new_loops_and_not_their_source():
    assert outline(analysis.promote(tile(kernel(PLAIN).loops[1:], 4).loops[1], "A")) == [
        "affine.for %i = 1 to %n",
        "affine.for %j_tile = 1 to 7 step 4",
        "%A_local = memref.alloc : memref<1x4xi64>",
        "affine.for %j = %j_tile to min(7, %j_tile + 4)",
        "affine.load %C[%j, %i]",
        "affine.store %A_local[0, %j - %j_tile]",
        "affine.for %A_out1 = %j_tile to min(7, %j_tile + 4)",
        "affine.load %A_local[0, %A_out1 - %j_tile]",
        "affine.store %A[%i, %A_out1]",
    ]
    f = python_function("for i in range(4):", "    a[i] = 0.0", "for i in range(8):", "    b[i] = 1.0")
    assert outline(analysis.fuse(*f.loops)) == [
        "for i in range(0, 8)",
        "if guard",
        "write a[i]",
        "write b[i]",
    ]


def test_a_stencil_is_skewed_and_then_tiled():
    f = kernel(SKEWED)
    with pytest.raises(IllegalTransformation, match=r"distance \(1, -1\)") as caught:
        tile(f.loops, 2)
    assert caught.value.legality.dependence.memref == "A"
    with pytest.raises(IllegalTransformation, match=r"distance \(1, -1\)"):
        reschedule(f, "{ S0[i, j] -> [i, j]; S1[i, j] -> [i, j] }", tile=2)
    for after in (
        reschedule(f, tile=2),
        reschedule(f, "{ S0[i, j] -> [i, i + j]; S1[i, j] -> [i, i + j] }", tile=2),
    ):
        assert ["_tile" in name for name in names(after)] == [True, True, False, False]
        assert results(after) == results(f)


def test_just_the_loops_that_are_parallel_are_marked():
    f = kernel(nest(copy("A[%i, %j]", "A[%i - 1, %j]")))
    assert {loop.iv.name: loop.op.is_parallel for loop in reschedule(f).loops} == {"i": False, "j": True}
    assert not any(loop.op.is_parallel for loop in tile(f.loops, 2).loops)
    assert all(loop.op.is_parallel for loop in tile(kernel(PARALLEL).loops, 2).loops)


def test_reductions_are_reordered_only_on_request(mlir_opt):
    convolution = kernel(nest(f"""affine.for %p = 0 to 3 {{ affine.for %q = 0 to 3 {{
      %v = affine.load %C[%i + %p, %j + %q] : {STATIC}
      %old = affine.load %A[%i, %j] : {STATIC}
      %new = arith.addi %old, %v : i64
      affine.store %new, %A[%i, %j] : {STATIC}
    }} }}"""))  # fmt: skip
    cases = []
    for f in (convolution, kernel(SUM)):
        with pytest.raises(IllegalTransformation):
            tile(f.loops, 2)
        for after in (
            tile(f.loops, 2, reassociate=True),
            analysis.interchange(*f.loops[-2:], reassociate=True),
        ):
            assert results(after) == results(f)
            cases.append((after, results(f)))
    tiled = reschedule(convolution, tile=2, reassociate=True)
    assert sum("_tile" in name for name in names(tiled)) == 4
    assert_the_machine_agrees(mlir_opt, [*cases, (tiled, results(convolution))])


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('%ok = arith.cmpi slt, %j, %n : index cf.assert %ok, "no"', "cf.assert at line 4 may stop"),
        ('"my.op"() : () -> ()', "effects of my.op at line 4"),
        ("gpu.barrier", "line 4"),
    ],
)
def test_a_refusal_names_the_op_in_the_way(body, words):
    f = kernel(nest(f"{body}\n{copy('A[%i, %j]', 'C[%j, %i]')}"))
    for change in (
        lambda: tile(f.loops, 2),
        lambda: reschedule(f),
        lambda: analysis.promote(f.loops[0], "C"),
    ):
        with pytest.raises(IllegalTransformation, match=words):
            change()


def test_a_bound_from_data_stops_a_tiling_but_not_the_loops_around_it():
    f = kernel(nest(f"""%v = affine.load %C[0, %j] : {STATIC}
    %odd = arith.trunci %v : i64 to i1 %end = arith.select %odd, %c1, %c3 : index
    scf.for %k = %c0 to %end step %c1 {{ memref.store %v, %A[%i, %k] : {STATIC} }}"""))  # fmt: skip
    with pytest.raises(IllegalTransformation):
        tile(f.loops, 2)
    with pytest.raises(IllegalTransformation, match=r"scf\.for at line 6 is not affine"):
        reschedule(f, "{ S0[i, j] -> [0, i, j]; S1[i, j, k] -> [1, k, i, j] }")
    assert results(tile(f.loops[:2], 2)) == results(reschedule(f, tile=2)) == results(f)


def test_what_cannot_be_passed_parts_the_function():
    f = kernel(PLAIN + '%ok = arith.cmpi slt, %n, %c9 : index cf.assert %ok, "no"\n' + SKEWED)
    after = reschedule(f, tile=2)
    assert sum("_tile" in name for name in names(after)) == 4 and results(after) == results(f)


def test_a_guard_on_a_remainder_tests_the_right_parameter(mlir_opt):
    """The statements have their parameters in another order than the context."""
    f = kernel(f"""%rows = memref.dim %B, %c0 : {DYNAMIC}
    affine.for %i = 0 to %rows {{ affine.for %j = 0 to affine_map<(m) -> (m ceildiv 3)>(%m) {{
      {copy("C[%i, %j]", "C[%i, %j]")}
      affine.if affine_set<(j)[m] : (j * 3 + 2 - m >= 0)>(%j)[%m] {{ {copy("A[%i, %j]", "A[%i, %j]", "w")} }}
    }} }}""")
    apart = "{ S0[i, j] -> [0, i, j]; S1[i, j] -> [0, i, j]; S2[i, j] -> [1, i, j]; S3[i, j] -> [1, i, j] }"
    changed = [analysis.distribute(f.loops[0]), reschedule(f, apart), reschedule(f)]
    assert all(results(after) == results(f) for after in changed)
    assert_the_machine_agrees(mlir_opt, [(after, results(f)) for after in changed])


def test_isl_does_not_part_a_guarded_statement_from_a_value_that_it_uses():
    f = kernel(nest(f"""%v = affine.load %C[%i, %j] : {STATIC}
    affine.if affine_set<(j)[m] : (j - m == 0)>(%j)[%m] {{ affine.store %v, %A[%i, %j] : {STATIC} }}
    else {{ affine.store %v, %B[%i, %j] : {DYNAMIC} }}"""))  # fmt: skip
    after = reschedule(f, tile=2)
    assert "alloc" not in str(after) and results(after) == results(f)


def test_a_long_run_of_nests_is_scheduled_part_by_part():
    f = kernel(PLAIN * 13)
    after = reschedule(f)
    assert names(after) == ["i", "j"] * 2 and results(after) == results(f)


def test_one_loop_is_cut_up_whatever_it_hands_on(mlir_opt):
    f = kernel(ROW_SUMS)
    assert analysis.can_tile(f.loops[2:]) and not analysis.can_reverse(f.loops[2], reassociate=True)
    after = tile(f.loops[2:], 3)
    assert names(after) == ["i", "j", "k_tile", "k"] and results(after) == results(f)
    assert_the_machine_agrees(mlir_opt, [(after, results(f))])


@pytest.mark.parametrize(
    "output",
    ["vector.print %v : i64", "func.call @printI64(%v) : (i64) -> ()", "func.call @show(%v) : (i64) -> i64"],
)
def test_what_is_printed_keeps_its_order(output):
    helpers = """func.func private @printI64(i64)
    func.func @show(%v: i64) -> i64 { vector.print %v : i64
      return %v : i64 }"""
    f = kernel(nest(copy("A[%i, %j]", "C[%j, %i]") + output), helpers)
    swapped = "{ S0[i, j] -> [j, i]; S1[i, j] -> [j, i] }"
    for answer in (analysis.can_interchange(*f.loops), analysis.respects_dependences(f, swapped)):
        assert "at line 7 prints" in answer.reason
    with pytest.raises(IllegalTransformation, match="prints"):
        reschedule(f)
    for after in (tile(f.loops[1:], 4), analysis.promote(f.loops[0], "C")):
        assert printed(after) == printed(f) != ""


def printed(function):
    output, arrays = io.StringIO(), [np.arange(576).reshape(24, 24) for _ in "ABC"]
    run(function, 5, np.zeros(4, np.int64), *arrays, np.array(0), output=output)
    return output.getvalue()


def test_a_nest_stays_between_the_readings_of_a_clock():
    clock = "func.call @rtclock() : () -> f64\n"
    f = kernel(f"{PLAIN} %start = {clock} {SKEWED} %end = {clock}", "func.func private @rtclock() -> f64")
    after = reschedule(f, tile=2)
    assert [bool(op.regions) for op in after.body.ops if op.regions or op.name == "func.call"] == [
        True,
        False,
    ] * 2


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (f"linalg.fill ins(%three : i64) outs(%A : {STATIC})", "linalg.fill at line 2 must be lowered"),
        ("cf.br ^next\n^next:", "cf.br at line 2 is no counted loop"),
        ("", "@f has no loop"),
    ],
)
def test_a_function_without_loops_is_not_handed_back_as_if_it_were_tiled(body, words):
    with pytest.raises(IllegalTransformation, match=words):
        reschedule(kernel(body), tile=4)


def test_a_bound_whose_type_is_not_spelled_is_not_cast():
    f = kernel("%end = my.bound {most = 4}\n" + nest(copy("A[%i, %j]", "C[%j, %i]"), "%end"))
    assert "index_cast" not in str(tile(f.loops, 2))


def test_a_number_that_no_index_holds_is_not_written():
    f = kernel(
        f"affine.for %i = {2**63 - 8} to {2**63 - 2} {{ {copy(f'A[0, %i - {2**63 - 8}]', 'C[0, 0]')} }}"
    )
    with pytest.raises(IllegalTransformation, match="too large"):
        analysis.reverse(f.loops[0])


def test_new_scf_loops_use_the_constants_that_are_at_hand():
    text = str(tile(kernel(PARALLEL).loops, [1, 1]))
    assert [text.count(f"arith.constant {number} : index") for number in (0, 1, 2)] == [1, 1, 1]


def test_a_python_kernel_is_transformed_run_and_checked():
    f = python_function(
        "for t in range(3):",
        "    for i in range(1, len(a) - 1):",
        "        b[i] = a[i - 1] - 2.0 * a[i + 1]",
        "    for i in range(len(a) - 2, 0, -1):",
        "        a[i] = b[i] + 1.0",
    )
    changed = [reschedule(f, tile=2), analysis.reverse(f.loops[2]), tile(f.loops[2:], 4)]
    changed += [analysis.promote(f.loops[0], "b"), analysis.promote(f.loops[1], "a")]
    expected = np.arange(9.0), np.zeros(9)
    run(f, *expected)
    for after in changed:
        arrays = np.arange(9.0), np.zeros(9)
        run(after, *arrays)
        assert np.array_equal(arrays, expected)
        assert analysis.precondition(after).set.is_equal(analysis.precondition(f).set)


def test_a_bad_schedule_is_an_error():
    f = kernel(PLAIN)
    with pytest.raises(ValueError, match="q is not among the parameters: n, "):
        reschedule(f, "[q] -> { S0[i, j] -> [i + q, j]; S1[i, j] -> [i + q, j] }")
    with pytest.raises(TypeError, match="expected an isl map"):
        reschedule(f, 32)
    with pytest.raises(TypeError, match="expected loops"):
        tile(f, 32)


@pytest.mark.parametrize("sizes", [0, [2], [2, -1], 2.5, "4", None])
def test_bad_sizes_are_errors(sizes):
    with pytest.raises((TypeError, ValueError), match="sizes must be"):
        tile(kernel(PLAIN).loops, sizes)
