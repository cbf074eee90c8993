"""Calls: what their callees touch and return, against running every iteration."""

import random
from collections import defaultdict

import numpy as np
import pytest
from loop_bodies import ARGUMENTS, T, load, store
from support import at, elements, function, seeds, verdicts

from polyregion.affine import parse, parse_python
from polyregion.affine.runtime import run
from polyregion.analysis import check_bounds, dependence_graph, footprint, loop_kind
from polyregion.analysis.dependences.races import Harm, find_races

WHOLE, VIEW = "memref<12x12xf32>", "memref<?x?xf32, strided<[?, ?], offset: ?>>"


def random_program(seed):
    """`@f` calls `@g1` in a loop, which may call `@g0`. Each passes on views and integers of its own."""
    rng = random.Random(seed)

    def subscript(*names):
        terms = rng.sample(names, rng.choice((1, 1, 2)))
        return " + ".join(f"symbol(%{name})" if name in "mn" else f"%{name}" for name in terms)

    def callee(number):
        body = ""
        for k in range(rng.randint(1, 2)):
            memref, type = rng.choice((("X", VIEW), ("Y", VIEW), ("G", WHOLE)))
            place = f"%{memref}[{subscript(*'mmj')}, {subscript(*'njj')}] : {type}"
            access = rng.choice((f"%v{k} = affine.load {place}", f"affine.store %x, {place}"))
            guard = rng.choice(("", "", "m - 1 >= 0", "j mod 2 == 0"))
            body += (
                f"affine.if affine_set<(j)[m] : ({guard})>(%j)[%m] {{ {access} }}\n"
                if guard
                else f"{access}\n"
            )
        if number and rng.random() < 0.6:
            first, second = rng.sample("XY", 2)
            body += call(0, first, second, rng.choice("mnj"), rng.choice("mnj"))
        stop = rng.choice(("1", "2", "%n"))
        return f"""func.func @g{number}(%X: {VIEW}, %Y: {VIEW}, %m: index, %n: index, %x: f32) {{
            %G = memref.get_global @G : {WHOLE}
            affine.for %j = 0 to {stop} {{ {body} }}
            return }}\n"""

    def call(number, *operands):
        passed = ", ".join(f"%{name}" for name in operands)
        return f"func.call @g{number}({passed}, %x) : ({VIEW}, {VIEW}, index, index, f32) -> ()\n"

    def view(name):
        base, row, column = rng.choice("ABG"), rng.choice(("0", "1", "%i")), rng.choice(("0", "%i"))
        offset = "?" if "%" in row + column else int(row) * 12
        type = f"memref<8x8xf32, strided<[12, 1], offset: {offset}>>"
        made = f"%{name}0 = memref.subview %{base}[{row}, {column}] [8, 8] [1, 1] : {WHOLE} to {type}\n"
        return made + f"%{name} = memref.cast %{name}0 : {type} to {VIEW}\n"

    calls = (call(1, *rng.sample("PQ", 2), *rng.choices(("i", "i", "c1", "c2"), k=2)) for _ in range(2))
    body = f"%G = memref.get_global @G : {WHOLE} affine.parallel (%i) = (0) to (3) {{\n{view('P')}{view('Q')}"
    body += "".join(list(calls)[: rng.randint(1, 2)]) + "}"
    before = f"memref.global @G : {WHOLE} = dense<0.0>\n{callee(0)}{callee(1)}"
    return body, before


def name_of(event, arrays):
    return next((name for name in arrays if np.shares_memory(arrays[name], event.allocation.data)), "G")


def touched_by_each_call(body, before, arguments):
    """For each iteration and each line with a call, its events: from a run of that call alone."""
    lines, found = body.split("\n"), {}
    calls = [number for number, line in enumerate(lines) if "func.call" in line]
    for i in range(3):
        for position, kept in enumerate(calls):
            text = "\n".join(
                line for number, line in enumerate(lines) if number == kept or number not in calls
            )
            f = function(text.replace("(0) to (3)", f"({i}) to ({i + 1})"), arguments, before)
            arrays = {name: np.zeros((12, 12), np.float32) for name in "AB"}
            trace = run(f, *arrays.values(), 1.0, trace=True).trace
            found[i, position] = {
                (name_of(event, arrays), event.address // 4, event.is_write) for event in trace
            }
    return found


@pytest.mark.parametrize("seed", seeds(60))
def test_the_dependences_races_and_footprint_of_calls(seed):
    (body, before), arguments = random_program(seed), f"%A: {WHOLE}, %B: {WHOLE}, %x: f32"
    touched, wanted = touched_by_each_call(body, before, arguments), defaultdict(set)
    kinds = {"flow": (True, False), "anti": (False, True), "output": (True, True)}
    for source, sink in ((a, b) for a in touched for b in touched if a < b):
        for kind, (first, second) in kinds.items():
            if any(
                (*cell, second) in touched[sink] for *cell, is_write in touched[source] if is_write == first
            ):
                wanted[source[1], sink[1], kind].add((source[0], sink[0]))

    f = function(body, arguments, before)
    graph, found = dependence_graph(f), defaultdict(set)
    calls = [op for op in f.walk() if op.name == "func.call"]
    for source, sink, edge in graph.edges(data=True):
        assert edge["exact"]
        found[calls.index(source), calls.index(sink), edge["kind"]] |= elements(edge["relation"])
    assert found == wanted

    is_carried = any(i != j for pairs in wanted.values() for i, j in pairs)
    assert loop_kind(f.loops[0]).kind == ("sequential" if is_carried else "parallel")
    harms = {race.harm for race in find_races(f)}
    assert bool(harms) == is_carried and Harm.POSSIBLE not in harms
    cells = {(name, *divmod(address, 12)) for events in touched.values() for name, address, _ in events}
    regions = footprint(f)
    assert {(name, *point) for name in regions for point in elements(regions[name].set)} == cells


CALLEES = f"""memref.global @g : {T}
func.func @put(%M: {T}, %k: index, %x: f32) {{ memref.store %x, %M[%k] : {T} return }}
func.func @bump(%M: {T}, %k: index) {{ %v = memref.load %M[%k] : {T} %w = arith.mulf %v, %v : f32 memref.store %w, %M[%k] : {T} return }}
func.func @add(%M: {T}, %x: f32) {{ %c = arith.constant 0 : index %v = memref.atomic_rmw addf %x, %M[%c] : (f32, {T}) -> f32 return }}
func.func @row(%M: {T}, %k: index, %n: index, %x: f32) {{ %s = arith.muli %k, %n : index affine.for %j = 0 to %n {{ %p = arith.addi %s, %j : index memref.store %x, %M[%p] : {T} }} return }}
func.func @scatter(%M: {T}, %K: memref<8xindex>, %x: f32) {{ %k = affine.load %K[0] : memref<8xindex> memref.store %x, %M[%k] : {T} return }}
func.func @global(%k: index, %x: f32) {{ %G = memref.get_global @g : {T} memref.store %x, %G[%k] : {T} return }}
func.func @make() -> {T} {{ %M = memref.alloc() : {T} return %M : {T} }}
func.func @shared() -> {T} {{ %G = memref.get_global @g : {T} return %G : {T} }}
func.func @same(%M: {T}) -> {T} {{ return %M : {T} }}
func.func @again(%M: {T}) {{ func.call @again(%M) : ({T}) -> () return }}
func.func @through(%H: memref<{T}>, %x: f32) {{ %M = memref.load %H[] : memref<{T}> affine.store %x, %M[0] : {T} return }}
func.func @odd() {{ acme.flush
return }}
func.func private @printMemrefF32(memref<*xf32>)
func.func private @rtclock() -> f64
"""


def call(name, operands, types, result=None):
    text = f"func.call @{name}({operands}) : ({types}) -> ({result or ''})\n"
    return f"%R = {text}" if result else text


@pytest.mark.parametrize(
    ("body", "kind", "harms"),
    [
        (call("put", "%A, %i, %v", f"{T}, index, f32"), "parallel", []),
        (call("put", "%A, %c0, %v", f"{T}, index, f32"), "sequential", ["certain"]),
        (call("put", "%A, %c0, %x", f"{T}, index, f32"), "sequential", ["benign"]),
        (call("bump", "%A, %i", f"{T}, index") + load("w", "A[%i + 1]"), "sequential", ["certain"]),
        (call("add", "%A, %v", f"{T}, f32"), "sequential", []),
        (call("row", "%A, %i, %c2, %v", f"{T}, index, index, f32"), "parallel", []),
        (call("scatter", "%A, %K, %v", f"{T}, memref<8xindex>, f32"), "sequential", ["possible"]),
        (call("global", "%i, %v", "index, f32"), "parallel", []),
        (call("global", "%c0, %v", "index, f32"), "sequential", ["certain"]),
        (call("make", "", "", T) + store("v", "R[0]"), "parallel", []),
        (call("shared", "", "", T) + store("v", "R[0]"), "sequential", ["possible"]),
        (call("same", "%A", T, T) + store("v", "R[%i]"), "parallel", []),
        (call("same", "%B", T, T) + store("v", "R[%i + 1]"), "sequential", ["certain"]),
        (call("again", "%A", T), "sequential", ["possible"]),
        (f"%H = memref.alloca() : memref<{T}> memref.store %A, %H[] : memref<{T}>\n" + call("through", "%H, %v", f"memref<{T}>, f32"), "sequential", ["possible"]),
        (call("odd", "", ""), "sequential", ["possible"]),
        (f"%U = memref.cast %B : {T} to memref<*xf32>\n" + call("printMemrefF32", "%U", "memref<*xf32>") + call("rtclock", "", "", "f64"), "parallel", []),
        (f"%U = memref.cast %A : {T} to memref<*xf32>\n" + call("printMemrefF32", "%U", "memref<*xf32>") + store("v", "A[%i]"), "sequential", ["possible"]),
    ],
)  # fmt: skip
def test_a_loop_around_a_call(body, kind, harms):
    f = function(f"affine.parallel (%i) = (0) to (4) {{ {load('v', 'B[%i]')}{body} }}", ARGUMENTS, CALLEES)
    assert loop_kind(f.loops[0]).kind == kind
    assert [race.harm.name.lower() for race in find_races(f)] == harms


def test_a_call_hides_no_write_from_a_later_read():
    f = function(
        store("x", "A[0]") + call("bump", "%A, %c0", f"{T}, index") + load("v", "A[0]"), ARGUMENTS, CALLEES
    )
    first, middle, last = dependence_graph(f, value_based=True)
    edges = dependence_graph(f, value_based=True).edges(data="kind")
    assert {(a, b) for a, b, kind in edges if kind == "flow"} >= {(first, middle), (middle, last)}


def test_a_long_chain_of_calls_needs_no_deep_recursion():
    chain = f"func.func @g0(%M: {T}, %k: index) -> index {{ return %k : index }}\n"
    for k in range(1, 400):
        inner = call(f"g{k - 1}", "%M, %k", f"{T}, index", "index")
        chain += f"func.func @g{k}(%M: {T}, %k: index) -> index {{ {inner} return %R : index }}\n"

    def kind(depth):
        body = call(f"g{depth}", "%A, %i", f"{T}, index", "index") + f"memref.store %x, %B[%R] : {T}"
        return loop_kind(function(f"affine.for %i = 0 to 8 {{ {body} }}", ARGUMENTS, chain).loops[0]).kind

    assert (kind(20), kind(399)) == ("parallel", "sequential")


RESULTS = {
    "sum": "%r = arith.addi %a, %b : index",
    "product": "%r = arith.muli %a, %b : index",
    "least": "%r = arith.minsi %a, %b : index",
    "choice": "%t = arith.cmpi slt, %a, %b : index %r = scf.if %t -> index { scf.yield %b : index } else { %d = arith.subi %a, %b : index scf.yield %d : index }",
    "count": "%c1 = arith.constant 1 : index %r = affine.for %j = 0 to %a iter_args(%s = %b) -> index { %n = arith.addi %s, %c1 : index affine.yield %n : index }",
    "size": "%M = memref.alloc(%b) : memref<?xf32> %c0 = arith.constant 0 : index %r = memref.dim %M, %c0 : memref<?xf32>",
}  # fmt: skip


@pytest.mark.parametrize("name", RESULTS)
@pytest.mark.parametrize("b", [1, 3])
def test_a_returned_integer_gives_the_exact_precondition(name, b):
    before = f"func.func @g(%a: index, %b: index) -> index {{ {RESULTS[name]} return %r : index }}\n"
    body = call("g", f"%n, %c{b}", "index, index", "index") + f"memref.load %A[%R] : {T}"
    f = function(body, f"%A: {T}, %n: index", before)
    check = check_bounds(f)[-1]
    for n in range(-5, 14):
        is_safe = check.verdict == "safe" or not at(check.safe_when, {"n": n}).is_empty()
        assert is_safe == (not run(f, np.zeros(8, np.float32), n, keep_going=True).faults)


SIZED = f"""func.func @make(%n: index) -> memref<?xf32> {{ %M = memref.alloc(%n) : memref<?xf32> return %M : memref<?xf32> }}
func.func @tail(%M: {T}, %k: index, %n: index) -> memref<?xf32, strided<[1], offset: ?>> {{
%V = memref.subview %M[%k] [%n] [1] : {T} to memref<?xf32, strided<[1], offset: ?>> return %V : memref<?xf32, strided<[1], offset: ?>> }}
func.func @bucket(%K: memref<8xindex>) -> index {{ %k = affine.load %K[0] : memref<8xindex> %r = affine.apply affine_map<(k) -> (k mod 8)>(%k) return %r : index }}
func.func @before(%n: index) -> index {{ %c1 = arith.constant 1 : index %ok = arith.cmpi sge, %n, %c1 : index cf.assert %ok, "" %d = arith.subi %n, %c1 : index %c7 = arith.constant 7 : index %r = arith.minsi %d, %c7 : index return %r : index }}
func.func @square(%n: i32) -> i32 {{ %r = arith.muli %n, %n : i32 return %r : i32 }}
func.func @either(%b: i1) -> index {{ %c1 = arith.constant 1 : index %c7 = arith.constant 7 : index cf.cond_br %b, ^x, ^y ^x: return %c1 : index ^y: return %c7 : index }}
func.func private @printMemrefF32(memref<*xf32>)
"""
TAIL = "memref<?xf32, strided<[1], offset: ?>>"


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        (call("make", "%c4", "index", "memref<?xf32>") + "memref.load %R[%c3] : memref<?xf32>", "safe"),
        (call("make", "%c4", "index", "memref<?xf32>") + "memref.load %R[%c4] : memref<?xf32>", "out-of-bounds"),
        (call("tail", "%A, %c5, %c3", f"{T}, index, index", TAIL) + f"memref.load %R[%c2] : {TAIL}", "safe"),
        (call("tail", "%A, %c5, %c2", f"{T}, index, index", TAIL) + f"memref.load %R[%c2] : {TAIL}", "out-of-bounds"),
        (call("tail", "%A, %c6, %c3", f"{T}, index, index", TAIL) + f"memref.load %R[%c2] : {TAIL}", "out-of-bounds"),
        (call("bucket", "%K", "memref<8xindex>", "index") + f"memref.load %A[%R] : {T}", "safe"),
        (call("before", "%n", "index", "index") + f"memref.load %A[%R] : {T}", "safe"),
        (call("either", "%b", "i1", "index") + f"memref.load %A[%R] : {T}", "safe"),
        ("%big = arith.constant 65536 : i32\n" + call("square", "%big", "i32", "i32") + f"%k = arith.index_cast %R : i32 to index memref.load %A[%k] : {T}", "unknown"),
        (f"%U = memref.cast %A : {T} to memref<*xf32>\n" + call("printMemrefF32", "%U", "memref<*xf32>"), "safe"),
        (f"%V = memref.reinterpret_cast %A to offset: [0], sizes: [9], strides: [1] : {T} to memref<9xf32> %U = memref.cast %V : memref<9xf32> to memref<*xf32>\n" + call("printMemrefF32", "%U", "memref<*xf32>"), "unknown"),
    ],
)  # fmt: skip
def test_the_verdict_after_a_call(body, verdict):
    assert verdicts(body, f"{ARGUMENTS}, %n: index", SIZED)[-1] == verdict


@pytest.mark.parametrize(
    ("decorator", "body"),
    [
        ("njit", "return min(max(i, 0), n - 1)"),
        ("njit", "return i + 1"),
        ("njit", "return (i + n) % 4"),
        ("njit", "if i < 0: return -i\n    if i >= n: return 2 * n - i\n    return i"),
        ("njit", "assert i < n\n    return i"),
        ("njit", "if i > 10: return i\n    assert i < n\n    return i"),
        ("njit('int64(int32, int64)')", "return i"),
    ],
)
def test_an_integer_that_a_kernel_returns(decorator, body):
    text = f"""import numpy as np
from numba import njit
@{decorator}
def g(i: int, n: int):
    {body}
@njit
def f(i: int):
    a = np.zeros(6)
    return a[g(i, 6)]
"""
    pytest.importorskip("numba")
    exec(text, names := {})
    (check,) = (check for check in check_bounds(parse_python(text)["f"]) if check.node.name != "func.call")
    assert check.verdict != "unknown"
    for i in range(-20, 20):
        try:
            fits = -6 <= names["g"](i, 6) < 6
        except AssertionError:
            continue
        assert fits == (check.verdict == "safe" or not at(check.safe_when, {"i": i}).is_empty())


def test_a_function_of_the_runners_name_that_has_a_body_is_followed():
    text = f"""func.func @printNewline(%A: {T}) {{ affine.load %A[8] : {T} return }}
    func.func @f(%A: {T}) {{ func.call @printNewline(%A) : ({T}) -> () return }}"""
    assert check_bounds(parse(text)["f"])[0].verdict == "out-of-bounds"


@pytest.mark.parametrize(
    ("statement", "kind", "harms"),
    [
        ("scale(a, i, b[i])", "parallel", []),
        ("scale(a, i // 2, b[i])", "sequential", ["certain"]),
        ("fill(a[i], b[i])", "parallel", []),
        ("gather(b, 1.0)", "sequential", ["certain"]),
        ("b[i] = square(b[i])", "parallel", []),
        ("b[i] = np.maximum(b[i], 0.0)", "parallel", []),
        ("b[i] = np.random.rand()", "sequential", ["possible"]),
        ("b[i] = elsewhere(i)", "sequential", ["possible"]),
        ("d[i % 2] = b[i]; d.keys()", "sequential", ["possible"]),
    ],
)
def test_a_prange_around_a_call(statement, kind, harms):
    f = parse_python(f"""import numpy as np
from numba import njit, prange
from library import elsewhere
@njit
def scale(a, i, x):
    for j in range(a.shape[1]):
        a[i, j] *= x
@njit
def fill(row, x):
    for j in range(len(row)):
        row[j] = x
@njit(parallel=True)
def gather(total, x):
    for j in prange(len(total)):
        total += 1.0
@njit
def square(x):
    return x * x if x > 0 else abs(x)
@njit(parallel=True)
def f(a, b, d):
    for i in prange(a.shape[0]):
        {statement}
""")["f"]
    assert loop_kind(f.loops[0]).kind == kind
    assert [race.harm.name.lower() for race in find_races(f)] == harms
