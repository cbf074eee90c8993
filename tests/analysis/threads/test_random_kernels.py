"""Races and divergent barriers of random kernels, against every pair of their threads."""

import json
import re
from itertools import product

import pytest
from random_kernels import Enumeration, Generator, as_mlir, as_python, blamed
from support import seeds

from polyregion.affine import parse, parse_python
from polyregion.affine.runtime import replay
from polyregion.analysis import find_hazards


def read(kernel, form):
    return parse_python(as_python(kernel)) if form == "python" else parse(as_mlir(kernel, form))


def number_of(op):
    return int(re.search(r"\d+$", op.source.text.splitlines()[op.location.line - 1])[0])


def ids_of(thread):
    return thread.block[0], *thread.thread[:2]


def assert_agrees(kernel, form, is_exact=True):
    """Without `is_exact`, a race may be only possible."""
    truth, hazards = Enumeration(kernel), find_hazards(read(kernel, form))

    def found(*rules):
        return {number_of(hazard.node) for hazard in hazards if hazard.rule in rules}

    divergent = truth.divergent()
    assert found("divergent-barrier") <= divergent <= found("divergent-barrier", "possible-divergence")
    assert not is_exact or found("divergent-barrier") == divergent
    if divergent:
        return
    races = list(truth.races())
    racing = set().union(*map(blamed, races))
    assert found("race") <= racing <= found("race", "possible-race")
    assert not is_exact or found("race") == racing == found("race", "possible-race")
    real = {frozenset((touch.number, touch.thread, touch.index) for touch in pair) for pair in races}
    for hazard in hazards:
        if hazard.rule == "race":
            threads = hazard.witness.threads
            assert frozenset((number_of(t.node), ids_of(t), *t.index) for t in threads) in real
            assert replay(hazard).kind == "race"


CASES = [
    ("launch", "", 12, True),
    ("outlined", "", 8, True),
    ("launch", "diverging", 8, True),
    ("launch", "halving", 6, True),
    ("python", "", 6, True),
    ("python", "warps", 4, True),
    ("python", "grid", 6, True),
    ("python", "exits", 8, True),
    ("python", "exits diverging halving", 6, False),
]


@pytest.mark.parametrize(
    ("form", "features", "is_exact", "seed"),
    [(form, features, is_exact, seed) for form, features, count, is_exact in CASES for seed in seeds(count)],
)
def test_hazards_are_those_of_every_pair_of_threads(form, features, is_exact, seed):
    assert_agrees(Generator(f"{form} {features} {seed}", features.split()).kernel(), form, is_exact)


@pytest.mark.parametrize("seed", seeds(8))
def test_a_declared_barrier_orders_parallel_loops_in_the_same_way(cli, tmp_path, seed):
    kernel = Generator(f"loops {seed}").kernel()
    (tmp_path / "pyproject.toml").write_text('[tool.polyregion.ops]\n"my.sync" = "barrier"')
    (tmp_path / "k.mlir").write_text(text := as_mlir(kernel, "loops"))
    (file,) = json.loads(cli("check", "--format", "json", "k.mlir").out)["files"]
    lines = [text.splitlines()[found["line"] - 1] for found in file["findings"] if found["rule"] == "race"]
    assert len(lines) == len(file["findings"]) and not file["unchecked"]
    found = {int(line.rpartition(" ")[2]) for line in lines}
    pairs = [{touch.number for touch in pair} for pair in Enumeration(kernel).races()]
    assert found <= set().union(*pairs) and all(found & pair for pair in pairs)


@pytest.mark.parametrize("seed", seeds(6))
def test_a_kernel_with_no_launch_is_judged_for_all_sizes_and_arguments(seed):
    kernel = Generator(f"alone {seed}", ["n"]).kernel()
    hazards = find_hazards(read(kernel, "alone"))
    found = {number_of(hazard.node) for hazard in hazards}
    for n, width in product(range(4), (kernel.width, 5)):
        truth = Enumeration(kernel._replace(blocks=2, width=width), n)
        assert (truth.divergent() or set().union(*map(blamed, truth.races()))) <= found
    if not any("diverge" in hazard.rule for hazard in hazards):
        assert all(replay(hazard).kind == "race" for hazard in hazards if hazard.rule == "race")
