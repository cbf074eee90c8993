"""Files whose comments give the right answers: `expect:` the worst verdict on a line, `loop:` its kind."""

import re

import pytest
from support import CASES, ROOT

from polyregion.affine import parse_file
from polyregion.analysis import check_bounds, loop_kind

WORST_LAST = ["safe", "unknown", "conditional", "out-of-bounds"]


def marks(module, word):
    lines = enumerate(module.source.text.splitlines(), 1)
    return {number: found[1] for number, line in lines if (found := re.search(rf"{word}: (\S+)", line))}


@pytest.mark.parametrize(
    "path", [*sorted(CASES.glob("*.mlir")), ROOT / "tests/inputs/dialects.mlir"], ids=lambda p: p.stem
)
def test_marks(path):
    module = parse_file(path)
    checks = sorted(check_bounds(module), key=lambda check: WORST_LAST.index(check.verdict))
    assert {check.line: check.verdict for check in checks} == marks(module, "expect")
    kinds = {loop.location.line: loop_kind(loop).kind for function in module for loop in function.loops}
    assert kinds.items() >= marks(module, "loop").items()
