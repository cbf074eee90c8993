"""The fast path with no model, against the general one and against running every iteration."""

import random
from pathlib import Path

import numpy as np
import pytest
from support import function, seeds

from polyregion.affine.runtime import run
from polyregion.analysis import check_bounds
from polyregion.analysis.bounds.static import safe_accesses
from polyregion.analysis.lint import findings

TESTS = Path(__file__).parents[2]


def nest(rng, size):
    """Loops of both dialects, with tiles and steps, around one load whose subscript has divisions."""
    ivs, lines = [], [f"%c{k} = arith.constant {k} : index" for k in range(8)]
    for depth in range(rng.randint(1, 3)):
        outer, iv, step = rng.choice(ivs or ["%c1"]), f"%i{depth}", rng.randint(1, 3)
        tile = f"min affine_map<(d) -> (d + {rng.randint(0, 4)}, {rng.randint(2, 9)})>({outer})"
        headers = (
            f"affine.for {iv} = {rng.randint(-1, 3)} to {rng.randint(0, 9)} step {step}",
            f"affine.for {iv} = max affine_map<(d) -> (d - 1, 0)>({outer}) to {tile} step {step}",
            f"scf.for {iv} = {outer} to %c{rng.randint(0, 7)} step %c{step}",
        )
        lines.append(f"{rng.choice(headers)} {{")
        ivs.append(iv)
    terms = (
        "a",
        "a + b",
        "a * 2 + 1",
        "8 - a",
        "a floordiv 2 + b",
        "(a + b) mod 5",
        "a ceildiv 3",
        "b - a + 3",
    )
    op, results = rng.choice((("apply", 1), ("min", 2), ("max", 2)))
    operands = f"{rng.choice(ivs)}, {rng.choice(ivs)}"
    lines.append(
        f"%k = affine.{op} affine_map<(a, b) -> ({', '.join(rng.sample(terms, results))})>({operands})"
    )
    lines += [f"memref.load %A[%k] : memref<{size}xf32>", "}" * len(ivs)]
    return function("\n".join(lines), f"%A: memref<{size}xf32>")


def test_what_it_proves_stays_in_bounds_and_it_proves_most_of_that():
    safe = proved = 0
    for seed in seeds(150):
        roomy = nest(random.Random(seed), 64)
        if check_bounds(roomy)[0].verdict != "safe":
            assert safe_accesses(roomy) is None
            continue
        trace = run(roomy, np.zeros(64, np.float32), trace=True).trace
        needed = max((event.index[0] + 1 for event in trace), default=0)
        if needed:
            assert safe_accesses(nest(random.Random(seed), needed - 1)) is None
            safe += 1
            proved += safe_accesses(nest(random.Random(seed), needed)) is not None
    assert proved > safe / 2


@pytest.mark.parametrize("path", ["cases", "../examples"])
def test_the_report_is_the_same_without_it(path, cli, monkeypatch):
    words = ["check", "--jobs=1", "--format=json", *sorted((TESTS / path).glob("*.mlir"))]
    answers = []
    monkeypatch.setattr(findings, "safe_accesses", lambda f: answers.append(safe_accesses(f)) or answers[-1])
    fast = cli(*words).out
    assert any(answers)
    monkeypatch.setattr(findings, "safe_accesses", lambda f: None)
    assert cli(*words).out == fast


LOAD = "memref.load %A[%c0] : memref<4xf32>"


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        (
            "memref.generic_atomic_rmw %A[%c0] : memref<4xf32> { ^bb0(%x: f32):\n"
            "%v = memref.load %A[%c9] : memref<4xf32>\nmemref.atomic_yield %v : f32 }",
            "out-of-bounds",
        ),
        (f"affine.if affine_set<(d)[s] : (d floordiv s >= 0)>(%c1)[%c0] {{ {LOAD} }}", "unknown"),
        (
            f"%q = arith.divsi %c1, %c0 : index\n%b = arith.cmpi slt, %q, %c1 : index\nscf.if %b {{ {LOAD} }}",
            "unknown",
        ),
    ],
    ids=["the region of an access", "a set that divides by 0", "a test that divides by 0"],
)
def test_it_leaves_to_the_model_what_it_does_not_look_into(body, verdict):
    kernel = function(body, "%A: memref<4xf32>")
    assert check_bounds(kernel)[-1].verdict == verdict
    assert safe_accesses(kernel) is None


def test_a_guard_on_loop_variables_needs_no_model():
    body = f"affine.for %i = 0 to 4 {{ affine.if affine_set<(d) : (d >= 1)>(%i) {{ {LOAD} }} }}"
    assert len(safe_accesses(function(body, "%A: memref<4xf32>"))) == 1
