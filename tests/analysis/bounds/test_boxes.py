"""The fast path for rectangular nests, against zones and isl."""

import random

import pytest
from support import seeds

from polyregion.affine import parse, parse_python
from polyregion.analysis import check_bounds, precondition
from polyregion.analysis.bounds.zones.boxes import BoxSolver
from polyregion.analysis.lint.findings import lint
from polyregion.analysis.lint.options import Options

SIZES = ["n", "m", "len(a)", "b.shape[0]", "b.shape[1]"]


def shifted(rng, names, shifts=(0, 0, 0, 0, 1, 2, -1)):
    return f"{rng.choice(names)} + {rng.choice(shifts)}"


def python_nest(rng):
    """Some loops are only nearly tiles, or have a bound that another loop moves."""
    outer, inner, names = [], [], []
    for name in "ijk"[: rng.randint(1, 3)]:
        start, stop = rng.choice(["0", "0", "0", "1", "2", "m"]), shifted(rng, [*SIZES, "5"])
        step, kind = rng.choice([2, 4]), rng.random()
        if kind < 0.4:
            ends = [f"min(t{name} + {step}, {stop})"] * 8
            ends += [f"min(t{name} + {step + k}, {stop})" for k in (-1, 1)] + [f"min(t{name} + {step}, m)"]
            outer.append(f"for t{name} in range({start}, {stop}, {step}):")
            inner.append(f"for {name} in range(t{name}, {rng.choice(ends)}):")
        elif kind < 0.5:
            inner.append(f"for {name} in range({stop}, {start}, {rng.choice([-1, -1, -2])}):")
        elif kind < 0.6:
            inner.append(
                f"for {name} in range({rng.choice([start, *names])}, {stop}, {rng.choice([1, step])}):"
            )
        else:
            inner.append(f"for {name} in range({start}, {stop}):")
        names.append(name)
    subscripts = [shifted(rng, [*names * 4, "3", "len(a)"], (0, 0, 0, 1, 2)) for _ in range(4)]
    lines = [*outer, *inner, "a[{}] = b[{}, {}] + c[{}]".format(*subscripts)]
    body = "".join(f"{'    ' * depth}{line}\n" for depth, line in enumerate(lines, 1))
    return f"def f(a, b, n: int, m: int):\n    c = np.zeros({rng.choice([6, 'len(a)'])})\n{body}"


def mlir_nest(rng):
    def bound(names):
        return f"affine_map<()[s0] -> (s0 + {rng.choice([0, 0, 0, 1, -1])})>()[%{rng.choice(names)}]"

    outer, inner, names = [], [], ["%i", "%j", "%k"][: rng.randint(1, 3)]
    for name in names:
        start, stop = rng.choice(["0", "0", "0", "-1", "2", bound(["m"])]), rng.choice(["n", "m", "a0", "b1"])
        if rng.random() < 0.5:
            end = f"min affine_map<(d0)[s0] -> (d0 + {rng.choice([4, 4, 4, 3])}, s0)>({name}t)[%{stop}]"
            outer.append(f"affine.for {name}t = {start} to %{stop} step 4 {{")
            inner.append(f"affine.for {name} = affine_map<(d0) -> (d0)>({name}t) to {end} {{")
        else:
            inner.append(f"affine.for {name} = {start} to {rng.choice([bound([stop]), bound([stop]), 7])} {{")
    subscripts = [shifted(rng, [*names * 3, "symbol(%m)", "1"]) for _ in range(4)]
    return """
        func.func @f(%A: memref<?xf32>, %B: memref<?x?x8xf32>, %n: index, %m: index) {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %a0 = memref.dim %A, %c0 : memref<?xf32>
          %b1 = memref.dim %B, %c1 : memref<?x?x8xf32>
          {}
            %v = affine.load %A[{}] : memref<?xf32>
            affine.store %v, %B[{}, {}, {}] : memref<?x?x8xf32>
          {}
          return
        }}
        """.format("\n".join(outer + inner), *subscripts, "}" * len(outer + inner))


def read(seed):
    rng = random.Random(seed)
    if seed % 2:
        return parse(mlir_nest(rng))
    return parse_python(f"import numpy as np\n{python_nest(rng)}", all_functions=True)


def answers(seed):
    """`safe_when` is compared as a set, since its pieces may come in another order."""
    module, rng = read(seed), random.Random(seed)
    assumed = ["n >= 3" if seed % 2 == 0 else "%n >= 3"] if rng.random() < 0.2 else []
    checks = [
        {**check.to_json(), "safe_when": check.safe_when} for check in check_bounds(module, assume=assumed)
    ]
    findings = [
        (finding.rule, finding.identity, finding.message) for finding in lint(module, Options()).findings
    ]
    return checks, findings, precondition(module.functions[0], assume=assumed).safe_if


@pytest.mark.parametrize("seed", seeds(60))
def test_boxes_give_what_zones_give(seed, monkeypatch):
    fast = answers(seed)
    monkeypatch.setattr(BoxSolver, "outcome", lambda self, op: None)
    assert fast == answers(seed), read(seed).source.text


def test_many_of_the_random_nests_are_boxes(monkeypatch):
    outcomes, outcome = [], BoxSolver.outcome
    monkeypatch.setattr(BoxSolver, "outcome", lambda *given: outcomes.append(outcome(*given)) or outcomes[-1])
    for seed in range(30):
        check_bounds(read(seed))
    assert {found.verdict for found in outcomes if found} == {"safe", "conditional", "out-of-bounds"}
    assert outcomes.count(None) < len(outcomes) / 2
