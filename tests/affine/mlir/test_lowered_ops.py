"""The ops that lowering leaves are printed as mlir-opt reads them, and mean the same in the generic form."""

import pytest
from support import CASES

from polyregion.affine import parse
from polyregion.analysis import check_bounds

NAMES = ["openmp-races", "rows-of-a-spilled-mask", "loops-of-branches-in-every-shape"]


@pytest.mark.parametrize("name", NAMES)
def test_both_forms(name, mlir_opt):
    text = (CASES / "pipeline" / f"{name}.mlir").read_text()
    generic = mlir_opt(text, "--mlir-print-op-generic")
    for form in (text, generic):
        assert mlir_opt(str(parse(form))) == mlir_opt(text)
    assert [c.verdict for c in check_bounds(parse(generic))] == [c.verdict for c in check_bounds(parse(text))]
