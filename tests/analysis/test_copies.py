"""Results survive `pickle` and `deepcopy`, so that work can be spread over processes."""

import copy
import multiprocessing
import pickle

import pytest
from support import ROOT

from polyregion.affine import parse_file
from polyregion.analysis import MemRefRegion, check_bounds, footprint, precondition

FILES = sorted(path for path in (ROOT / "examples").rglob("*") if path.suffix in (".mlir", ".py"))
FILES += [ROOT / "tests" / "inputs" / "every-op.mlir"]

copies = pytest.mark.parametrize(
    "copied", [copy.deepcopy, lambda item: pickle.loads(pickle.dumps(item))], ids=["deepcopy", "pickle"]
)
files = pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)


def as_json(checks):
    return [check.to_json() for check in checks]


@copies
@files
def test_an_analysed_module_and_its_checks(path, copied):
    module = parse_file(path)
    checks = check_bounds(module)
    other_module, other_checks = copied((module, checks))
    assert as_json(other_checks) == as_json(check_bounds(other_module)) == as_json(checks)
    assert {check.node.function for check in other_checks} <= {*other_module.functions, *other_module.hosts}
    assert other_checks._repr_html_() == checks._repr_html_()


@copies
@files
def test_regions_footprints_and_preconditions(path, copied):
    for function in parse_file(path).functions:
        regions = footprint(function)
        assert {name: region.set for name, region in copied(regions).items()} == {
            name: region.set for name, region in regions.items()
        }
        assert copied(precondition(function)).text == precondition(function).text
        for access in function.accesses:
            region = MemRefRegion.compute(access, len(access.loops))
            other = copied(region)
            fixed = dict.fromkeys(region.symbol_names, 1)
            assert other.at(**fixed).set == region.at(**fixed).set
            assert (other.memref.name, other.is_exact) == (region.memref.name, region.is_exact)


def test_checks_come_back_from_another_process():
    modules = [parse_file(path) for path in FILES]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        found = pool.map(check_bounds, modules)
    assert [as_json(checks) for checks in found] == [as_json(check_bounds(module)) for module in modules]
