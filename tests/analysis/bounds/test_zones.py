"""The fast path by difference bounds, against isl, and zones against enumeration."""

import random
from itertools import product

import islpy as isl
import pytest
from support import seeds

from polyregion.affine import parse, parse_python
from polyregion.analysis import check_bounds, precondition
from polyregion.analysis.bounds.zones.boxes import BoxSolver
from polyregion.analysis.bounds.zones.conditions import ZoneFailing
from polyregion.analysis.bounds.zones.solver import ZoneSolver
from polyregion.analysis.lint.findings import lint
from polyregion.analysis.lint.options import Options
from polyregion.analysis.presburger.terms import Role, Variable
from polyregion.analysis.presburger.zones import EVERYWHERE, Difference, Ranges

ATOMS = [Variable(Role.PARAMETER) for _ in range(3)]
BOX = [Difference(*ends, 3) for atom in ATOMS for ends in ((atom, None), (None, atom))]
POINTS = [dict(zip((*ATOMS, None), (*values, 0), strict=True)) for values in product(range(-3, 4), repeat=3)]


def random_bounds(rng, count):
    return [Difference(*rng.sample([*ATOMS, None], 2), rng.randint(-2, 3)) for _ in range(count)]


def meets(point, bounds):
    return all(point[left] - point[right] <= limit for left, right, limit in bounds)


@pytest.mark.parametrize("seed", seeds(60))
def test_a_zone_answers_as_its_points_do(seed):
    rng = random.Random(seed)
    bounds = random_bounds(rng, rng.randint(1, 5))
    zone, points = EVERYWHERE.where(BOX + bounds), [point for point in POINTS if meets(point, bounds)]
    assert (zone is None) == (not points)
    if zone is None:
        return
    for bound in random_bounds(rng, 8):
        assert zone.implies(bound) == all(meets(point, [bound]) for point in points)
    cases = [random_bounds(rng, rng.randint(1, 2)) for _ in range(3)]
    assert zone.is_covered_by(cases) == all(any(meets(point, case) for case in cases) for point in points)

    hidden, first, second = ATOMS
    shadow = zone.shadow([hidden])
    assert {(p[first], p[second]) for p in POINTS if meets(p, shadow)} == {
        (p[first], p[second]) for p in points
    }
    ranges = Ranges(zone)
    for atom in ATOMS:
        values = [point[atom] for point in points]
        assert ranges[atom] == (min(values), max(values))
        ranges.fix(atom, value := rng.choice(values))
        points = [point for point in points if point[atom] == value]


class Kernel:
    """Loops, tiles, guards and asserts, with bounds and subscripts that are a variable plus a constant."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.sizes = ["n", "m", "len(a)", "b.shape[0]", "b.shape[1]"]
        lines = [f"assert {self.comparison([])}"] if self.rng.random() < 0.15 else []
        for _ in range(self.rng.randint(1, 2)):
            lines += self.nest([], self.rng.randint(1, 3))
        self.text = "def f(a, b, n: int, m: int):\n" + "".join(f"    {line}\n" for line in lines)

    def shifted(self, names, shifts=(0, 0, 0, 1, 2, -1)):
        return f"{self.rng.choice(names)} + {self.rng.choice(shifts)}"

    def comparison(self, loops):
        relation = self.rng.choice(["<", "<=", ">", "=="])
        return f"{self.shifted(loops or self.sizes)} {relation} {self.rng.choice([*self.sizes, '3'])}"

    def nest(self, loops, depth):
        rng, name = self.rng, f"i{len(loops)}"
        if not depth:
            subscripts = [self.shifted(loops, (0, 0, 1, 2)) for _ in range(3)]
            return ["a[{}] = b[{}, {}]".format(*subscripts)]
        start, stop = rng.choice(["0", "0", "1", *loops]), self.shifted([*self.sizes, "5"])
        step, kind = rng.choice([2, 3, 4]), rng.random()
        headers = [f"for {name} in range({start}, {stop}):"]
        if kind < 0.3:
            end = rng.choice([f"min(t{name} + {step}, {stop})"] * 4 + [f"t{name} + {step}", stop])
            headers = [
                f"for t{name} in range({start}, {stop}, {step}):",
                f"for {name} in range(t{name}, {end}):",
            ]
        elif kind < 0.4:
            headers = [f"for {name} in range({stop}, {start}, {rng.choice([-1, -1, -2])}):"]
        elif kind < 0.5:
            headers = [f"for {name} in range({start}, {stop}, {step}):"]
        elif kind < 0.6:
            headers = [f"for {name} in range({start}, min({stop}, {self.shifted(self.sizes)})):"]
        if rng.random() < 0.25:
            headers.append(f"if {self.comparison([*loops, name])}:")
        lines = self.nest([*loops, name], depth - 1)
        for header in reversed(headers):
            lines = [header, *(f"    {line}" for line in lines)]
        return lines

    def module(self):
        return parse_python(self.text, all_functions=True)


SIZES = isl.Set("[a_dim0, b_dim0, b_dim1] -> { : a_dim0 >= 0 and b_dim0 >= 0 and b_dim1 >= 0 }")


def answers(module):
    """All but the words of conditions, in which the two may leave out different things that go without saying."""
    fields = [
        {**check.to_json(), "safe_when": check.safe_when and check.safe_when & SIZES, "safe_if": None}
        for check in check_bounds(module)
    ]
    return fields, [(finding.rule, finding.identity) for finding in lint(module, Options()).findings]


@pytest.mark.parametrize("seed", seeds(30))
def test_zones_give_what_isl_gives(seed, monkeypatch):
    kernel = Kernel(seed)
    module = kernel.module()
    fast, conditions = answers(module), [check.safe_if for check in check_bounds(module)]
    overall = precondition(module["f"]).safe_if
    monkeypatch.setattr(ZoneSolver, "outcome", lambda self, question: None)
    monkeypatch.setattr(BoxSolver, "outcome", lambda self, op: None)
    module = kernel.module()
    assert fast == answers(module), kernel.text
    for position, (check, condition) in enumerate(zip(check_bounds(module), conditions, strict=True)):
        assert (condition is None) == (check.safe_if is None), kernel.text
        if condition != check.safe_if:
            assert check_bounds(module, assume=condition)[position].verdict == "safe", kernel.text
    if overall:
        assert {check.verdict for check in check_bounds(module, assume=overall)} == {"safe"}, kernel.text


def test_many_of_the_random_kernels_take_the_fast_path():
    checks = [check for seed in range(20) for check in check_bounds(Kernel(seed).module())]
    failing = [check.outcome.failing for check in checks if check.outcome.can_fail]
    assert sum(isinstance(each, ZoneFailing) for each in failing) > len(failing) / 3


def test_a_tiled_nest_is_decided_and_explained_without_isl(monkeypatch):
    module = parse(
        """
        func.func @f(%A: memref<?xf32>, %n: index) {
          affine.for %t = 3 to %n step 8 {
            affine.for %i = affine_map<(d0) -> (d0)>(%t) to min affine_map<(d0)[s0] -> (d0 + 8, s0)>(%t)[%n] {
              %v = affine.load %A[%i] : memref<?xf32>
            }
          }
          return
        }
        """
    )
    monkeypatch.setattr("polyregion.analysis.presburger.to_isl.Converter.condition", None)
    [check] = check_bounds(module, assume=())
    assert (check.verdict, check.safe_if) == ("conditional", "%n <= dim(%A, 0)")
    assert check.witness.iteration == {"t": 3, "i": 3}
