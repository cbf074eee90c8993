"""The ways that keep long functions cheap, each against running the function or the general path."""

import json
import random

import numpy as np
import pytest
from support import at, function, seeds

from polyregion.affine import parse_python
from polyregion.analysis import check_bounds, precondition
from polyregion.analysis.bounds import parameter_space
from polyregion.analysis.dependences import conflicts
from polyregion.analysis.dependences.races import find_races
from polyregion.analysis.model import model_of
from polyregion.analysis.presburger import covers, sets


def switch(rng):
    """Early returns on two integers. Some cases repeat an earlier one, and so never run."""
    lines = []
    for _ in range(rng.randint(3, 7)):
        test = f"{rng.choice(('p', 'p', 'p', 'q', 'p + q'))} {rng.choice(('==', '==', '==', '<'))} "
        lines += [f"if {test}{rng.randint(-2, 3)}:", f"    return a[{rng.choice(('p', 'q', '0', '2', '4'))}]"]
    return "def f(a, p: int, q: int):\n" + "".join(f"    {line}\n" for line in [*lines, "return a[p]"])


@pytest.mark.parametrize("seed", seeds(20))
def test_the_condition_of_a_switch_is_where_it_runs_without_an_error(seed):
    text, scope = switch(random.Random(seed)), {}
    exec(text, scope)
    f = parse_python(f"from numba import njit\n@njit\n{text}")["f"]
    safe = precondition(f).set
    [size] = [parameter.name for parameter in model_of(f).parameters if parameter.dimension is not None]
    for length, p, q in np.ndindex(6, 8, 5):
        try:
            scope["f"](range(length), p - 3, q - 2)
        except IndexError:
            runs = False
        else:
            runs = True
        assert runs == (not at(safe, {size: length, "p": p - 3, "q": q - 2}).is_empty())


def striped_nest(rng):
    def subscripts():
        return ", ".join(
            rng.choice(("%i", "%i", "%i + 1", "%j", "%i + %t", "%i + %j", "%k", "0")) for _ in "ab"
        )

    pair = "%v{0} = affine.load %A[{1}] : memref<9x9xf32>\naffine.store %v{0}, %A[{2}] : memref<9x9xf32>\n"
    body = "".join(pair.format(k, subscripts(), subscripts()) for k in range(rng.randint(1, 2)))
    inner = rng.choice(("affine.for %j = 0 to 3", "affine.parallel (%j) = (0) to (3)"))
    return f"affine.for %t = 0 to 2 {{ affine.parallel (%i) = (0) to (4) {{ {inner} {{\n{body}}} }} }}"


@pytest.mark.parametrize("seed", seeds(60))
def test_passing_over_striped_pairs_loses_no_collision(seed, monkeypatch):
    def outline():
        f = function(striped_nest(random.Random(seed)), "%A: memref<9x9xf32>, %k: index")
        return [(race.write.start, race.rival.start, race.harm, len(race.alike)) for race in find_races(f)]

    fast = outline()
    monkeypatch.setattr(conflicts, "keep_apart", lambda first, second: False)
    assert outline() == fast


def test_asserts_that_contradict_each_other_only_at_the_end_of_a_chain():
    def chain(last):
        pairs = [("slt", 0, 1), ("sle", 1, 2), ("eq", 2, 3), last]
        lines = (
            f'%t{k} = arith.cmpi {test}, %n{a}, %n{b} : index\ncf.assert %t{k}, "no"'
            for k, (test, a, b) in enumerate(pairs)
        )
        return function("\n".join(lines), ", ".join(f"%n{k}: index" for k in range(4)))

    assert check_bounds(chain(("sle", 0, 3))) == []
    with pytest.raises(ValueError, match="contradictory"):
        check_bounds(chain(("sle", 3, 0)))


SUM = "from numba import njit\n@njit\ndef f(y):\n    return " + " + ".join(f"y[{k}]" for k in range(90))


def test_a_long_sum_needs_only_its_last_element():
    assert precondition(SUM).text == precondition(SUM).safe_if == "len(y) >= 90"


def test_a_baseline_from_a_run_that_could_not_merge_the_clauses_still_hides_them(cli, tmp_path, monkeypatch):
    def too_hard(cases, context):
        raise sets.TooHard

    (tmp_path / "f.py").write_text(SUM)
    baseline = tmp_path / "baseline.json"
    monkeypatch.setattr(parameter_space, "merged", too_hard)
    cli("check", "--write-baseline", baseline, tmp_path / "f.py")
    assert json.loads(baseline.read_text())["findings"][0]["text"].count(" and ") == 89
    monkeypatch.setattr(parameter_space, "merged", covers.merged)
    assert cli("check", "--fail-on", "warning", "--baseline", baseline, tmp_path / "f.py").status == 0
    assert cli("check", "--fail-on", "warning", tmp_path / "f.py").status == 1
