"""Arguments, results, traces and limits, against NumPy where it has an answer."""

import random

import numpy as np
import pytest
from runtime import GEMM
from runtime_support import function, printed, program

from polyregion.affine import parse
from polyregion.affine.runtime import LimitError, MemRef, RunError, run
from polyregion.affine.text.limits import MAX_REGION_DEPTH


def dynamic(rank):
    return f"memref<{'?x' * rank}i64, strided<[{', '.join('?' * rank)}], offset: ?>>"


@pytest.mark.parametrize("trace", [False, True], ids=["fast path", "general path"])
def test_gemm_equals_numpy_bit_for_bit(trace):
    a, b, c = np.random.default_rng(1).random((3, 5, 5), np.float32)
    expected = c.copy()
    for k in range(5):
        expected += np.outer(a[:, k], b.T[k])
    run(parse(GEMM)["gemm"], 5, a, b.T, c, trace=trace)
    assert np.array_equal(c, expected)


def random_view(rng, array):
    """The text of a view op with `{}` for its source and types, and NumPy's twin of its result."""
    rank, kind = array.ndim, rng.choice(["subview", "subview", "transpose", "expand", "collapse"])
    if kind == "transpose":
        order = rng.sample(range(rank), rank)
        before, after = (", ".join(f"d{k}" for k in dims) for dims in (range(rank), order))
        return f"memref.transpose {{}} ({before}) -> ({after}) : {{}} to {{}}", array.transpose(order)
    if kind == "expand":
        first = rng.choice([n for n in range(1, len(array) + 1) if len(array) % n == 0])
        shape, groups = (
            [first, len(array) // first, *array.shape[1:]],
            [[0, 1], *([k + 1] for k in range(1, rank))],
        )
        return f"memref.expand_shape {{}} {groups} output_shape {shape} : {{}} into {{}}", array.reshape(
            shape
        )
    if kind == "collapse" and rank > 1:
        groups = [[0, 1], *([k] for k in range(2, rank))]
        return f"memref.collapse_shape {{}} {groups} : {{}} into {{}}", array.reshape(-1, *array.shape[2:])
    slices = [slice(rng.randrange(size), None, rng.choice([1, 1, 2, -1])) for size in array.shape]
    view = array[tuple(slices)]
    lists = f"{[part.start for part in slices]} {list(view.shape)} {[part.step for part in slices]}"
    return f"memref.subview {{}}{lists} : {{}} to {{}}", view


@pytest.mark.parametrize("seed", range(60))
def test_chains_of_views_equal_numpys(seed):
    rng, lines = random.Random(seed), []
    twin = table = np.arange(6 * 8 * 4).reshape(6, 8, 4)
    for k in range(rng.randint(1, 5)):
        rank, (text, twin) = twin.ndim, random_view(rng, twin)
        lines.append(f"%v{k + 1} = " + text.format(f"%v{k}", dynamic(rank), dynamic(twin.ndim)))
    last, type, ivs = f"%v{len(lines)}", dynamic(twin.ndim), ", ".join(f"%i{k}" for k in range(twin.ndim))
    zeros, sizes = (", ".join(map(str, bounds)) for bounds in ([0] * twin.ndim, twin.shape))
    lines.append(f"affine.parallel ({ivs}) = ({zeros}) to ({sizes}) {{ affine.load {last}[{ivs}] : {type} }}")
    main = function("\n".join([*lines, f"return {last} : {type}"]), f"%v0: {dynamic(3)}", type)
    execution = run(main, table, trace=True)
    assert np.array_equal(execution.results[0], twin)
    assert [event.address // 8 for event in execution.trace] == twin.ravel().tolist()


def test_trace_has_an_event_for_each_element():
    body = """affine.for %i = 0 to 2 {
      %m = memref.alloc() : memref<2x4xi16>
      %v = affine.vector_load %m[%i, 1] : memref<2x4xi16>, vector<2xi16>
      %one = arith.constant 1 : i16
      %old = memref.atomic_rmw addi %one, %m[%i, %c3] : (i16, memref<2x4xi16>) -> i16 }"""
    main = function(body)
    trace = run(main, trace=True).trace
    load, atomic = main.accesses
    assert [(e.access, e.iteration, e.index, e.is_write, e.address, e.size) for e in trace[4:]] == [
        (load, (1,), (1, 1), False, 10, 2),
        (load, (1,), (1, 2), False, 12, 2),
        (atomic, (1,), (1, 3), False, 14, 2),
        (atomic, (1,), (1, 3), True, 14, 2),
    ]
    assert trace[0].allocation is trace[3].allocation is not trace[4].allocation


def test_access_of_rank_0_is_traced_in_every_iteration():
    main = function("affine.for %i = 0 to 3 { affine.load %z[] : memref<f64> }", "%z: memref<f64>")
    assert [(e.iteration, e.index) for e in run(main, np.array(1.0), trace=True).trace] == [
        ((k,), ()) for k in range(3)
    ]


@pytest.mark.parametrize(("shape", "count"), [((), 1), ((2, 0), 0), ((2, 3), 6)])
@pytest.mark.parametrize("trace", [False, True])
def test_copy_moves_every_element(shape, count, trace):
    type = f"memref<{'?x' * len(shape)}f64>"
    source, target = np.arange(1.0, count + 1).reshape(shape), np.zeros(shape)
    main = function(f"memref.copy %a, %b : {type} to {type}", f"%a: {type}, %b: {type}")
    assert len(run(main, source, target, trace=trace).trace) == 2 * count * trace
    assert np.array_equal(source, target)


def test_strided_dma_gathers_runs():
    types = "memref<3x4xi64>", "memref<6xi64, 1>", "memref<1xi32>"
    body = f"""%tag = memref.alloc() : memref<1xi32>
    memref.dma_start %a[%c0, %c1], %b[%c0], %c6, %tag[%c0], %c4, %c2 : {", ".join(types)}"""
    source, target = np.arange(12).reshape(3, 4), np.zeros(6, np.int64)
    run(function(body, f"%a: {types[0]}, %b: {types[1]}"), source, target)
    assert target.tolist() == source[:, 1:3].ravel().tolist()


def test_realloc_keeps_the_common_elements():
    body = "%b = memref.realloc %a(%n) : memref<3xi64> to memref<?xi64>\nreturn %b : memref<?xi64>"
    main = function(body, "%a: memref<3xi64>, %n: index", "memref<?xi64>")
    assert [run(main, np.arange(1, 4), n).results[0].tolist() for n in (0, 2, 4)] == [
        [],
        [1, 2],
        [1, 2, 3, 0],
    ]


LAUNCH = """gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
    threads(%tx, %ty, %tz) in (%sx = %c3, %sy = %c1, %sz = %c1) {{
  %id = gpu.global_id x
  {}
  memref.store %bx, %m[%id] : memref<5xindex>
  gpu.terminator }}"""


def test_launch_runs_every_thread():
    blocks = np.full(5, 9)
    (fault,) = run(function(LAUNCH.format(""), "%m: memref<5xindex>"), blocks, keep_going=True).faults
    assert (blocks.tolist(), fault.iteration) == ([0, 0, 0, 1, 1], (1, 0, 0, 2, 0, 0))


def test_syntax_and_helper_names_of_2020():
    text = """func @print_memref_f32(memref<*xf32>)
    func @print_i64(i64)
    func @print_newline()
    func @main() {
      %x = constant 1.5 : f32
      %n = constant 2 : index
      %one = constant 1 : index
      %seven = constant 7 : i64
      %m = alloc(%n) : memref<?xf32>
      linalg.fill(%m, %x) : memref<?xf32>, f32
      %u = memref_cast %m : memref<?xf32> to memref<*xf32>
      call @print_memref_f32(%u) : (memref<*xf32>) -> ()
      %r:2 = scf.parallel (%i) = (%one) to (%n) step (%one) init (%x, %seven) -> (f32, i64) {
        scf.reduce(%x) : f32 { ^bb0(%a: f32, %b: f32): scf.reduce.return %a : f32 }
        scf.reduce(%seven) : i64 { ^bb0(%a: i64, %b: i64):
          %c = muli %a, %b : i64
          scf.reduce.return %c : i64 }
      }
      call @print_i64(%r#1) : (i64) -> ()
      call @print_newline() : () -> ()
      return
    }"""
    header = "Unranked Memref base@ = rank = 1 offset = 0 sizes = [2] strides = [1] data = "
    assert printed(text) == f"{header}\n[1.5,  1.5]\n49\n"


def test_empty_memref_prints_no_element():
    body = "%m = memref.alloc() : memref<0x4xf32>\nfunc.call @printMemref2dF32(%m) : (memref<0x4xf32>) -> ()"
    assert printed(program(body)).endswith("sizes = [0, 4] strides = [4, 1] data = \n[]\n")


def test_printed_text_cannot_drive_the_terminal():
    assert printed(program(r'vector.print str "\1B[2J\n"')) == "\\x1b[2J\n"


@pytest.mark.parametrize(
    ("type", "given", "expected"),
    [
        ("i1", True, 1),
        ("i4", 13, -3),
        ("i128", -(2**100), -(2**100)),
        ("f16", 0.1, float(np.float16(0.1))),
        ("bf16", 257.0, 256.0),
        ("f32", 1e300, np.inf),
        ("complex<f32>", 1 + 2j, 1 + 2j),
        ("vector<2x3xi1>", [[1, 0, 1], [0, 1, 1]], [[1, 0, 1], [0, 1, 1]]),
        ("!my.handle", "text", "text"),
    ],
)
def test_value_survives_a_trip_through_memory(type, given, expected):
    memref = f"memref<2x{type}>"
    body = f"""%m = memref.alloc() : {memref}
    affine.store %x, %m[1] : {memref}
    %y = affine.load %m[1] : {memref}
    return %y : {type}"""
    assert np.array_equal(run(function(body, f"%x: {type}", type), given).results[0], expected)


@pytest.mark.parametrize(
    ("kind", "type", "expected"),
    [("maxs", "i8", 1), ("minu", "i8", 0), ("maxu", "i8", -1), ("andi", "i8", 0)],
)
def test_parallel_reductions(kind, type, expected):
    body = f"""%r = affine.parallel (%i) = (-2) to (2) reduce ("{kind}") -> {type} {{
      %v = arith.index_cast %i : index to {type}
      affine.yield %v : {type} }}
    return %r : {type}"""
    assert run(function(body, results=type)).results == (expected,)


def test_array_in_another_layout_is_given_the_layout_of_its_type():
    type = "memref<2x2xi64, strided<[5, 2], offset: 3>>"
    body = f"""%r = memref.reinterpret_cast %m to offset: [8], sizes: [], strides: [] : {type} to {dynamic(0)}
    %v = arith.constant 7 : i64
    affine.store %v, %r[] : {dynamic(0)}"""
    array, storage = np.zeros((2, 2), np.int64), np.zeros(11, np.int64)
    for given in (array, MemRef(storage, 3, (2, 2), (5, 2))):
        run(function(body, f"%m: {type}"), given)
    assert (array.tolist(), storage[8]) == ([[0, 0], [7, 0]], 7)


def test_one_array_passed_twice_is_one_allocation():
    body = "affine.load %a[0] : memref<1xf64>\naffine.load %b[0] : memref<1xf64>"
    array = np.zeros(1)
    first, second = run(
        function(body, "%a: memref<1xf64>, %b: memref<1xf64>"), array, array, trace=True
    ).trace
    assert first.allocation is second.allocation


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ((1,), TypeError, r"takes \(%n: i8, %m: memref<\?x2xf32>\), but 1"),
        ((1.5, None), TypeError, "%n has type i8"),
        ((256, None), ValueError, "cannot hold 256"),
        ((1, [[1, 2]]), TypeError, "needs a NumPy array, not list"),
        ((1, np.zeros((1, 2))), TypeError, "holds float64; use float32"),
        ((1, np.zeros((2, 3), np.float32)), ValueError, r"has shape \[2, 3\]"),
    ],
)
def test_arguments_must_fit(given, error, message):
    with pytest.raises(error, match=message):
        run(function("", "%n: i8, %m: memref<?x2xf32>"), *given)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%r = my.op %c0 : index", "2:6: error: cannot run my.op\n"),
        ("func.call @elsewhere() : () -> ()", "@elsewhere is not declared"),
        ("%t = arith.constant dense_resource<blob> : tensor<2xi32>", "cannot read the elements"),
        ("%v = vector.broadcast %c0 : index to vector<99999x99999xindex>", "over the limit"),
        ('%r = "memref.rank"(%c0) : (index) -> index', "not what it needs"),
        (
            "%r = scf.for %i = %c0 to %c1 step %c1 iter_args(%a = %c0) -> index {"
            " scf.yield %a, %a : index, index }",
            "expected 1",
        ),
    ],
)
def test_op_that_cannot_run_is_an_error_only_when_reached(body, message):
    with pytest.raises(RunError, match=message):
        run(function(body))
    assert run(function(f"affine.for %never = 0 to 0 {{\n{body}\n}}")).faults == []


@pytest.mark.parametrize(
    ("body", "limit"),
    [
        ("cf.br ^again\n^again: cf.br ^again\n^never:", "steps"),
        ("%t = arith.constant true\nscf.while : () -> () { scf.condition(%t) } do { scf.yield }", "steps"),
        ("affine.parallel (%i, %j) = (0, 0) to (4611686018427387904, 4611686018427387904) {}", "steps"),
        ("%m = memref.alloc() : memref<1000000x1000000xf32>", "bytes"),
        ("%a = memref.alloc() : memref<600xi8>\n%b = memref.alloc() : memref<600xi8>", "bytes"),
        ("func.call @main() : () -> ()", "calls"),
        (
            "affine.for %i = 0 to 1 { "
            + "scf.execute_region { " * 30
            + "func.call @main() : () -> ()"
            + "}" * 31,
            "calls",
        ),
    ],
)
def test_limits(body, limit):
    with pytest.raises(LimitError) as raised:
        run(function(body), max_steps=50_000, max_bytes=1000)
    assert raised.value.limit == limit


def test_memory_that_is_freed_or_unreachable_does_not_count():
    body = """affine.for %i = 0 to 50 {
      %lost = memref.alloca() : memref<200xi8>
      %m = memref.alloc() : memref<500xi8>
      memref.dealloc %m : memref<500xi8> }"""
    assert run(function(body), max_bytes=1000).steps > 150


def test_long_chains():
    type, n = dynamic(1), 10_000
    applies = [f"%i{k + 1} = affine.apply affine_map<(i) -> (i + 1)>(%i{k})" for k in range(n)]
    views = [f"%v{k + 1} = memref.subview %v{k}[1] [{n + 1}] [1] : {type} to {type}" for k in range(n)]
    body = "\n".join([*applies, *views, f"memref.load %v{n}[%i{n}] : {type}"])
    main = function(body, f"%i0: index, %v0: {type}")
    assert run(main, 0, np.zeros(n + 2, np.int64), keep_going=True).faults[-1].index == (2 * n,)


def test_deepest_nest():
    depth = MAX_REGION_DEPTH - 2
    loops = "".join(f"affine.for %i{k} = 1 to 2 {{\n" for k in range(depth))
    main = function(loops + "affine.load %z[] : memref<f64>" + "}" * depth, "%z: memref<f64>")
    assert run(main, np.array(0.0), trace=True).trace[0].iteration == (1,) * depth
