"""A `while` or an OpenMP loop means something with a negative step. A plain Python loop is the judge."""

import itertools
import operator

import islpy as isl
import pytest

from polyregion.affine import parse
from polyregion.analysis import check_bounds

SIZE = 8
PREDICATES = {"slt": operator.lt, "sle": operator.le, "sge": operator.ge, "ult": lambda a, b: 0 <= a < b}
POSITIVE = '%ok = arith.cmpi sgt, %s, %c0 : index\ncf.assert %ok, "step"'
#: Each body, with the subscripts that it uses for the counter i in iteration k.
BODIES = {
    "counter": ("memref.load %A[%i] : memref<8xf32>", lambda i, k: [i]),
    "second counter": ("memref.load %A[%k] : memref<8xf32>", lambda i, k: [k]),
    "difference": (
        "%d = arith.subi %i, %k : index\nmemref.load %A[%d] : memref<8xf32>",
        lambda i, k: [i - k],
    ),
    "only behind the start": (
        "%b = arith.cmpi slt, %i, %c0 : index\nscf.if %b {\nmemref.load %A[%i] : memref<8xf32>\n}",
        lambda i, k: [i] if i < 0 else [],
    ),
}
#: The start, the test, its bound, and how the step is taken.
LOOPS = [(0, "slt", 8, "addi"), (0, "sle", 8, "addi"), (7, "sge", 0, "subi"), (3, "ult", 8, "addi")]


def branches(loop, body, before=""):
    start, predicate, bound, operation = loop
    return f"""
func.func @f(%A: memref<8xf32>, %s: index) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %start = arith.constant {start} : index
  %bound = arith.constant {bound} : index
  {before}
  cf.br ^test(%start, %c0 : index, index)
^test(%i: index, %k: index):
  %go = arith.cmpi {predicate}, %i, %bound : index
  cf.cond_br %go, ^body, ^done
^body:
  {body}
  %next = arith.{operation} %i, %s : index
  %more = arith.addi %k, %c1 : index
  cf.br ^test(%next, %more : index, index)
^done:
  return
}}"""


def fails(loop, subscripts, step):
    start, predicate, bound, operation = loop
    values = itertools.islice(itertools.count(start, step if operation == "addi" else -step), 3 * SIZE)
    taken = itertools.takewhile(lambda i: PREDICATES[predicate](i, bound), values)
    return any(not 0 <= index < SIZE for k, i in enumerate(taken) for index in subscripts(i, k))


@pytest.mark.parametrize("body", BODIES)
@pytest.mark.parametrize("loop", LOOPS, ids=str)
def test_no_step_that_fails_is_safe(loop, body):
    text, subscripts = BODIES[body]
    steps = range(-2, 4)
    calls = "".join(
        f"%s{k} = arith.constant {step} : index\ncall @f(%A, %s{k}) : (memref<8xf32>, index) -> ()\n"
        for k, step in enumerate(steps)
    )
    module = parse(f"{branches(loop, text)}\nfunc.func @g(%A: memref<8xf32>) {{\n{calls}return\n}}")
    access, *checks = check_bounds(module)
    failing = [step for step in steps if fails(loop, subscripts, step)]
    assert not (failing and access.verdict == "safe")
    for step, check in zip(steps, checks, strict=True):
        assert check.verdict != ("safe" if step in failing else "out-of-bounds"), step


@pytest.mark.parametrize(
    ("before", "verdict", "safe_if"),
    [("", "unknown", "%s >= 1"), (POSITIVE, "safe", None), ("// polyregion: assume s >= 1", "safe", None)],
)
def test_a_step_must_be_known_to_be_positive(before, verdict, safe_if):
    [check] = check_bounds(parse(branches(LOOPS[0], BODIES["counter"][0], before)))
    assert (check.verdict, check.safe_if) == (verdict, safe_if)


def test_a_fault_with_a_positive_step_keeps_its_witness():
    [check] = check_bounds(parse(branches(LOOPS[1], BODIES["counter"][0])))
    assert (check.verdict, check.witness.parameters, check.witness.index) == ("conditional", {"s": 1}, [8])


@pytest.mark.parametrize("inclusive", ["", "inclusive"])
@pytest.mark.parametrize("stop", [-2, -1, 0, 7, 8])
def test_an_openmp_loop_counts_down_with_a_negative_step(stop, inclusive):
    [check] = check_bounds(
        parse(f"""
func.func @f(%A: memref<8xf32>, %s: index) {{
  %start = arith.constant 7 : index
  %stop = arith.constant {stop} : index
  omp.wsloop {{
    omp.loop_nest (%i) : index = (%start) to (%stop) {inclusive} step (%s) {{
      memref.load %A[%i] : memref<8xf32>
      omp.yield
    }}
  }}
  return
}}""")
    )
    taken = {i for step in (1, -1) for i in range(7, stop + step if inclusive else stop, step)}
    assert (check.verdict == "safe") == (taken <= set(range(SIZE)))


def test_a_loop_that_is_right_when_it_counts_down_gets_no_error():
    """Upwards from below 0 it always fails, but `7, 6, ..., 1` is fine."""
    [check] = check_bounds(
        parse("""
func.func @f(%A: memref<8xf32>, %start: index, %s: index) {
  %stop = arith.constant 0 : index
  omp.wsloop {
    omp.loop_nest (%i) : index = (%start) to (%stop) step (%s) {
      memref.load %A[%i] : memref<8xf32>
      omp.yield
    }
  }
  return
}""")
    )
    assert check.verdict == "conditional"


@pytest.mark.parametrize(("operation", "predicate", "sign"), [("addi", "slt", 1), ("subi", "sgt", -1)])
def test_a_do_while_ends_at_once_if_its_first_test_fails(operation, predicate, sign):
    [check] = check_bounds(
        parse(f"""
func.func @f(%A: memref<8xf32>, %start: index, %s: index) {{
  %stop = arith.constant 4 : index
  cf.br ^body(%start : index)
^body(%i: index):
  memref.load %A[%i] : memref<8xf32>
  %next = arith.{operation} %i, %s : index
  %go = arith.cmpi {predicate}, %next, %stop : index
  cf.cond_br %go, ^body(%next : index), ^done
^done:
  return
}}""")
    )
    for start, step in itertools.product(range(-1, SIZE + 1), range(-2, 3)):
        later = (start + sign * step * k for k in range(1, 3 * SIZE))
        touched = [start, *itertools.takewhile(lambda i: sign * i < sign * 4, later)]
        point = isl.Set(f"[start, s] -> {{ : start = {start} and s = {step} }}")
        assert (point <= check.safe_when) == all(0 <= i < SIZE for i in touched), (start, step)
