"""`compare` agrees with running every iteration, and finds nothing across mlir-opt's passes."""

import itertools
import re

import diffs
import pipelines
import pytest
from nests import Nest
from support import EFFORT, seeds

from polyregion.affine import parse
from polyregion.analysis import compare


def used(nest, n=0, A_dim0=0):
    """Each element that is written or whose first value is read, as `(memref, kind, element)`."""
    found = set()
    for touch in nest.run(n, A_dim0):
        if touch.is_write:
            found.add((touch.memref, "write", touch.index))
        elif (touch.memref, "write", touch.index) not in found:
            found.add((touch.memref, "read", touch.index))
    return found


class Mutant(Nest):
    """The same nest, with the upper bound of one affine loop's values cut at 2."""

    def __init__(self, seed, dynamic):
        self.is_cut = False
        super().__init__(seed, dynamic)

    def loop(self, header, iv, ivs, depth, values):
        if self.is_cut or not header.startswith("affine") or self.serial % 2:
            return super().loop(header, iv, ivs, depth, values)
        self.is_cut = True
        start, _, end = header.rpartition(")>")
        return super().loop(
            f"{start}, 2)>{end}", iv, ivs, depth, lambda env: [k for k in values(env) if k < 2]
        )


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("later", ["mutant", "another"])
def test_the_differences_are_exactly_those_of_the_runs(dynamic, later):
    num_differences = 0
    for seed in seeds(15):
        before = Nest(seed, dynamic)
        after = Mutant(seed, dynamic) if later == "mutant" else Nest(seed + 50_000, dynamic)
        differences = compare(parse(before.text), parse(after.text))
        decided = [each for each in differences if each.is_decided]
        for each in decided:
            old, new = used(before, **each.parameters), used(after, **each.parameters)
            only = old - new if each.only_in == "before" else new - old
            assert (each.memref, each.kind, each.element) in only, (seed, each)
        reported = {(each.memref, each.kind, each.only_in) for each in decided}
        undecided = {each.memref for each in differences if not each.is_decided}
        for n in range(-3, 9) if dynamic else [0]:
            old, new = used(before, n), used(after, n)
            seen = {(*each[:2], "before") for each in old - new} | {
                (*each[:2], "after") for each in new - old
            }
            assert {each for each in seen if each[0] not in undecided} <= reported, (seed, n)
        assert dynamic or not undecided
        num_differences += len(decided)
    assert num_differences


def kernels(corpus):
    paths = sorted((corpus / "axolotls73+PEQC-MLIR").glob("*.mlir"))
    return {path.stem: path.read_text() for path in paths if "." not in path.stem}


@pytest.mark.parametrize("pipeline", list(diffs.PIPELINES) if EFFORT > 1 else ["tiled, unrolled, cf"])
def test_polybench_is_the_same_after_mlir_opt(corpus, mlir_opt, pipeline):
    texts = kernels(corpus)
    assert len(texts) == 30
    for name, text in texts.items():
        assert compare(parse(text), parse(diffs.transformed(text, diffs.PIPELINES[pipeline]))) == [], name


def test_a_bound_one_short_is_found_where_a_run_shows_it(corpus, mlir_opt):
    texts, outcomes = kernels(corpus), set()
    for name in texts if EFFORT > 1 else ("atax", "jacobi-1d"):
        text = texts[name]
        expected = diffs.touched_in_a_run(text)
        for short in diffs.one_short(text):
            after = diffs.transformed(short, [diffs.TILE, diffs.LOWER, diffs.BRANCHES])
            found = diffs.outcome(compare(parse(text), parse(after)))
            assert found == ("same" if diffs.touched_in_a_run(short) == expected else "different"), short
            outcomes.add(found)
    assert outcomes == {"same", "different"}


@pytest.mark.parametrize("name", list(pipelines.PROGRAMS) if EFFORT > 1 else ["matmul"])
def test_linalg_against_each_stage_of_its_tiled_loops(mlir_opt, name):
    program, routes = pipelines.PROGRAMS[name], {"cpu": pipelines.ROUTES["cpu"]}
    before = parse(mlir_opt(program.text, *pipelines.BUFFERIZE))
    for stage, text in itertools.islice(pipelines.stages(program, routes=routes), 1, None):
        assert not any(each.is_decided for each in compare(before, parse(text))), stage
        assert name == "gram" or compare(before, parse(text)) == [], stage


def test_a_tile_that_loses_a_row_of_a_matmul(mlir_opt):
    program = pipelines.PROGRAMS["matmul"]
    before = parse(mlir_opt(program.text, *pipelines.BUFFERIZE))
    tiled = dict(pipelines.stages(program, routes={"cpu": {"buffers": pipelines.BUFFERIZE}}))["cpu-buffers"]
    short, count = re.subn(r"-d0 \+ 30,", "-d0 + 29,", tiled)
    assert count == 1
    assert "@f no longer writes %arg2[29, 0]" in map(str, compare(before, parse(short)))
