"""Local search and refinement, against isl's whole sets. The fast path to `unknown`, against the solver."""

import random

import pytest
from support import seeds

from polyregion.affine import parse_python
from polyregion.analysis import check_bounds
from polyregion.analysis.bounds import solver
from polyregion.analysis.dependences.conflicts import Conflicts
from polyregion.analysis.dependences.races import Harm, find_races
from polyregion.analysis.model.domains import DomainConverter
from polyregion.analysis.model.executions import Executions
from polyregion.analysis.presburger import conditions, sets, terms
from polyregion.analysis.presburger.nonlinear.prover import refutes
from polyregion.analysis.presburger.points import PointFinder


def random_term(rng, leaves, depth, has_products):
    if not depth or rng.random() < 0.4:
        return rng.choice(leaves).term * rng.choice([1, 1, -1, 2]) + rng.randint(-3, 3)
    first, second = (random_term(rng, leaves, depth - 1, has_products) for _ in range(2))
    choices = [
        first + second,
        terms.minimum([first, second]),
        terms.floordiv(first, rng.randint(2, 4)),
        terms.mod(first, rng.randint(2, 4)),
        conditions.select(conditions.at_least(first, 1), first, second),
    ]
    if has_products:
        choices += [first * second, terms.floordiv(first, second), terms.mod(first, second)]
    return rng.choice(choices)


def random_condition(rng, leaves, depth, has_products):
    if depth and rng.random() < 0.4:
        parts = [random_condition(rng, leaves, depth - 1, has_products) for _ in range(2)]
        return rng.choice([conditions.all_of, conditions.any_of])(parts)
    left, right = (random_term(rng, leaves, depth, has_products) for _ in range(2))
    if rng.random() < 0.1:
        half = terms.Variable(terms.Role.LOCAL)
        return conditions.exists(half, conditions.equal(half.term * 2, left))
    is_even = conditions.InSet(sets.isl.Set("[x, y] -> { : x mod 2 = 0 }"), {"x": left, "y": right})
    return rng.choice([*[conditions.at_least(left, right)] * 4, conditions.equal(left, right), is_even])


def random_executions(rng, has_products):
    leaves = [terms.Variable(terms.Role.PARAMETER, 0), terms.Variable(terms.Role.PARAMETER)]
    leaves += [terms.Unknown("t", "", (), 0, 1), bounded := terms.Unknown("k", "", ())]
    bounded.know(conditions.at_least(leaves[0].term, bounded.term))
    *outer, goal = (random_condition(rng, leaves, rng.randint(0, 2), has_products) for _ in range(5))
    return Executions(DomainConverter(0, conditions.TRUE), (conditions.TRUE, *outer)).where(goal)


@pytest.mark.parametrize("has_products", [False, True])
def test_a_point_is_in_the_set_and_refinement_finds_one_if_there_is_any(has_products):
    found = refined = empty = 0
    for seed in seeds(120):
        executions = random_executions(random.Random(seed), has_products)
        points = executions.relaxed
        assert executions.is_empty_to_isl() == points.is_empty(), seed
        if point := executions.relaxed_point:
            for leaf in executions.leaves:
                points = sets.fixed(points, leaf.name, point.value(leaf.term))
            assert not points.is_empty(), seed
        if executions.point and has_products and seed % 4 == 0:
            assert not refutes(executions.converter, executions.conditions), seed
        found += executions.point is not None
        refined += point is not executions.point
        empty += point is None
    assert found > refined > 0
    assert empty > 0


TESTS = ["x[{}] > 0", "{} < n", "k[{}] >= 0 and x[0] < 1", "{} == m or x[1] > 0", "0 <= {} < len(y)"]
SUBSCRIPTS = ["i", "i + 1", "j", "j", "j % 4", "min(j, n)", "i * m", "n", "len(y)", "j * m + i", "i - j"]


def random_kernel(rng):
    lines = [f"for i in range({rng.choice(['n', 'len(x)', 'len(y)', 'k[0], k[1]'])}):", "    j = k[i]"]
    for depth in range(1, rng.randint(2, 4)):
        test = rng.choice(TESTS).format(rng.choice(SUBSCRIPTS[:4]))
        first, second = rng.choice(SUBSCRIPTS), rng.choice(SUBSCRIPTS)
        use = rng.choice([f"y[{first}] = 0", f"put(y, {first})", f"y[{first} : {second}][0] = 0"])
        lines += [f"{'    ' * depth}if {test}:", f"{'    ' * depth}    {use}"]
    body = "".join(f"    {line}\n" for line in lines)
    put = rng.choice(["y[at] = 0", "if y[0] > 0: y[at] = 0", "if y[0] > 0 and at < len(y): y[at] = 0"])
    return f"def put(y, at: int):\n    {put}\ndef f(x, y, k, n: int, m: int):\n{body}"


def answers(text):
    checks = check_bounds(parse_python(text, all_functions=True))
    return [(check.verdict, check.reason, check.witness, check.safe_if is None) for check in checks]


def test_points_change_no_answer(monkeypatch):
    shown, is_plainly_unknown = [], solver.is_plainly_unknown

    def counted(question):
        shown.append(is_plainly_unknown(question))
        return shown[-1]

    monkeypatch.setattr(solver, "is_plainly_unknown", counted)
    for seed in seeds(16):
        text = random_kernel(random.Random(seed))
        fast = answers(text)
        with monkeypatch.context() as patch:
            patch.setattr(PointFinder, "near", lambda *_, **__: None)
            patch.setattr(Executions, "is_empty_to_isl", lambda executions: executions.relaxed.is_empty())
            assert answers(text) == fast, text
    assert sum(shown) > 16


def random_parallel_kernel(rng):
    subscripts = ["i", "i", "i + 1", "j", "i + k[0]", "2 * i + j % 2", "0", "i * m + j"]
    lines = ["for i in prange(n):", "    j = k[i]"]
    for _ in range(2):
        first, second = rng.choice(subscripts), rng.choice(subscripts)
        test = rng.choice([*TESTS, "True"]).format(rng.choice(["i", "j"]))
        uses = [
            f"y[{first}] += y[{second}]",
            f"y[{first}] = {rng.choice(['1', 'i', 'n'])}",
            f"put(y, {first})",
        ]
        lines += [f"    if {test}:", f"        {rng.choice(uses)}"]
    body = "".join(f"    {line}\n" for line in lines)
    callee = "from numba import njit, prange\n@njit\ndef put(y, at: int):\n    y[at] = 0\n"
    return f"{callee}@njit(parallel=True)\ndef f(x, y, k, n: int, m: int):\n{body}"


def races(text):
    return [
        (race.write.start, race.harm, race.rival.start)
        for race in find_races(parse_python(text).functions[1])
    ]


def test_points_change_no_race(monkeypatch):
    harms = set()
    for seed in seeds(40):
        text = random_parallel_kernel(random.Random(seed))
        fast = races(text)
        with monkeypatch.context() as patch:
            patch.setattr(Conflicts, "_is_plainly_inexact", lambda *_: False)
            assert races(text) == fast, text
        harms.update(harm for _, harm, _ in fast)
    assert harms == set(Harm)


@pytest.mark.parametrize(
    ("row", "harms"), [("t", []), ("t // 2", [Harm.POSSIBLE]), ("k[t]", [Harm.POSSIBLE])]
)
def test_a_callee_with_many_cases_still_keeps_to_its_row(row, harms):
    text = f"""
from numba import njit, prange
@njit
def mark(out, k, t: int, n: int, m: int):
    j = k[0]
    out[t, min(j, n), max(k[1], m), min(k[2], j), k[3] - n] = t
@njit(parallel=True)
def f(out, k, n: int, m: int):
    for t in prange(len(out)):
        mark(out, k, {row}, n, m)
"""
    assert [harm for _, harm, _ in races(text)] == harms
