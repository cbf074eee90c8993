"""Regions, verdicts, conditions and witnesses, against running every iteration."""

import re
from itertools import product

import islpy as isl
import pytest
from nests import Nest
from support import at, elements, seeds

from polyregion.affine import parse
from polyregion.analysis import MemRefRegion, check_bounds, precondition
from polyregion.analysis.bounds import checker, intervals
from polyregion.analysis.bounds.zones.boxes import BoxSolver

#: In the order in which a witness prefers them.
PARAMETERS = [
    {"n": n, "A_dim0": size} for n, size in product([0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5], range(7))
]


def first_failure(trace, number):
    return next((touch for touch in trace if touch.number == number and touch.is_outside), None)


def assert_shows(witness, touch):
    shown = tuple(witness.iteration.values()), tuple(witness.index), tuple(witness.shape), witness.assumes
    assert shown == (touch.iteration, touch.index, touch.shape, [])


@pytest.mark.parametrize("seed", seeds(150))
def test_verdicts_without_parameters(seed):
    nest = Nest(seed)
    trace, checks = nest.run(), check_bounds(parse(nest.text))
    assert len(checks) == nest.count
    for number, check in enumerate(checks):
        failure = first_failure(trace, number)
        assert check.verdict == ("out-of-bounds" if failure else "safe"), nest.text
        if failure:
            assert_shows(check.witness, failure)


@pytest.mark.parametrize("seed", seeds(80))
def test_conditions_and_witnesses_with_parameters(seed):
    nest = Nest(seed, dynamic=True)
    traces = [(values, nest.run(**values)) for values in PARAMETERS]
    for number, check in enumerate(check_bounds(parse(nest.text))):
        failing = [values for values, trace in traces if first_failure(trace, number)]
        running = [values for values, trace in traces if any(touch.number == number for touch in trace)]
        assert check.verdict != "unknown", (check.reason, nest.text)
        if check.verdict == "safe":
            assert not failing, nest.text
            continue
        assert [values for values in PARAMETERS if at(check.safe_when, values).is_empty()] == failing
        assert check.verdict == "conditional" or running == failing
        witness = check.witness
        assert_shows(witness, first_failure(nest.run(**witness.parameters), number))
        assert witness.parameters not in PARAMETERS or witness.parameters == failing[0]
        if check.verdict == "conditional" and running == failing:
            # It must run within its bounds for some values, if not for the few that were tried.
            region = MemRefRegion.compute(check.node).set.params()
            assert not (region & check.safe_when).is_empty()


@pytest.mark.parametrize("seed", seeds(40))
def test_the_words_of_a_precondition_mean_what_its_set_does(seed):
    nest = Nest(seed, dynamic=True, size=14)
    condition = precondition(parse(nest.text)["f"])
    python = condition.text.replace("dim(%A, 0)", "A_dim0").replace("%n", "n").replace(", or if", " or")
    python = re.sub(
        r"true|false", lambda word: word[0].title(), python.replace("floordiv", "//").replace("mod", "%")
    )
    for values in PARAMETERS:
        is_safe = not any(touch.is_outside for touch in nest.run(**values))
        assert is_safe == eval(python, {}, values) == (not at(condition.set, values).is_empty()), (
            condition.text
        )


@pytest.mark.parametrize("seed", seeds(60))
def test_regions_at_every_depth(seed):
    nest = Nest(seed, dynamic=seed % 2 == 1)
    values = {"n": seed % 7 - 2, "A_dim0": 5}
    trace = nest.run(**values)
    for number, access in enumerate(parse(nest.text)["f"].accesses):
        own = [touch for touch in trace if touch.number == number]
        for depth, clip in product(range(len(access.loops) + 1), (False, True)):
            region = MemRefRegion.compute(access, depth, clip=clip)
            assert region.is_exact and region.symbols == tuple(loop.iv for loop in access.loops[:depth])
            points = at(region.set, values).move_dims(isl.dim_type.set, 0, isl.dim_type.param, 0, depth)
            wanted = {t.iteration[:depth] + t.index for t in own if not (clip and t.is_outside)}
            assert elements(points) == wanted, nest.text


@pytest.mark.parametrize("seed", seeds(40))
def test_the_fast_paths_change_no_check(seed, monkeypatch):
    text = Nest(seed, dynamic=seed % 2 == 1, size=12).text
    fast = [check.to_json() for check in check_bounds(parse(text))]
    monkeypatch.setattr(BoxSolver, "outcome", lambda self, op: None)
    monkeypatch.setattr(intervals, "is_plainly_safe", lambda model, op: False)
    monkeypatch.setattr(intervals, "is_proved", lambda condition: False)
    monkeypatch.setattr(checker, "sharing_key", lambda model, op: op)
    assert [check.to_json() for check in check_bounds(parse(text))] == fast


@pytest.mark.parametrize("seed", seeds(30))
def test_printing_keeps_the_meaning(seed):
    module = parse(Nest(seed, dynamic=True).text)
    again = parse(str(module))
    assert str(again) == str(module)
    for before, after in zip(module["f"].accesses, again["f"].accesses, strict=True):
        depth = len(before.loops)
        assert MemRefRegion.compute(before, depth).set == MemRefRegion.compute(after, depth).set


def test_the_generic_form_gives_the_same_checks(mlir_opt):
    # mlir-opt does not take the induction variable of an scf.for in every affine op.
    texts = [text for seed in range(60) if "scf.for" not in (text := Nest(seed, dynamic=True).text)]
    assert len(texts) > 10
    custom = "\n// -----\n".join(texts)
    generic = mlir_opt(custom, "--split-input-file", "--mlir-print-op-generic")

    def outline(text):
        checks = check_bounds(parse(text))
        return [
            (c.op, c.verdict, c.witness and (c.witness.index, [*c.witness.iteration.values()]))
            for c in checks
        ]

    assert outline(generic) == outline(custom)
