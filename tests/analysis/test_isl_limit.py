"""A limit that the caller has set on isl's operations changes no answer, and is still there afterwards."""

import inspect
import pickle
import subprocess
import sys

import islpy as isl
import pytest
from support import ROOT

from polyregion import analysis
from polyregion.affine import parse_file


def members(result):
    """Its properties, and its methods that take nothing."""
    for name in (name for name in dir(result) if not name.startswith("_") and name != "outcome"):
        member = getattr(result, name)
        if inspect.ismethod(member) and not inspect.signature(member).parameters:
            member = member()
        if not callable(member):
            yield member


def answers(path):
    function = parse_file(ROOT / "examples" / path).functions[-1]
    loop = function.loops[0]
    region = analysis.MemRefRegion.compute(function.accesses[0], 1)
    edges = analysis.dependence_graph(function).edges(data="dependence")
    results = [*analysis.check_bounds(function), analysis.precondition(function), region.union(region)]
    results += [analysis.can_reverse(loop), *(dependence for *_, dependence in edges)]
    found = [member for result in results for member in (repr(result), *members(result))]
    return [*found, region.count(), analysis.footprint(loop), analysis.loop_kind(loop)]


@pytest.mark.parametrize("path", ["blur.mlir", "bugs/tiled.mlir", "seidel.mlir"])
def test_answers_do_not_depend_on_it(path):
    isl.DEFAULT_CONTEXT.set_max_operations(1)
    try:
        limited = answers(path)
        assert isl.DEFAULT_CONTEXT.get_max_operations() == 1
    finally:
        isl.DEFAULT_CONTEXT.set_max_operations(0)
    assert list(map(str, limited)) == list(map(str, answers(path)))


def test_it_may_be_set_before_the_first_import():
    code = "import islpy; islpy.DEFAULT_CONTEXT.set_max_operations(1); from polyregion.analysis import *"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_public_functions_still_pickle():
    assert pickle.loads(pickle.dumps(analysis.check_bounds)) is analysis.check_bounds
