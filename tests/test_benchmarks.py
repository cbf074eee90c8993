"""The benchmarks time only commands that did their work."""

import sys

import pytest
import run as benchmarks
from support import ROOT


@pytest.mark.parametrize(
    "command",
    [
        [sys.executable, "-c", "1 / 0"],
        [sys.executable, "-m", "no_such_module"],
        [sys.executable, "-c", "raise SystemExit(2)"],
        ["false"],
    ],
)
def test_a_command_that_fails_is_not_timed(command):
    with pytest.raises(SystemExit, match="ended with status"):
        benchmarks.cost(command)


def test_a_check_with_findings_is_timed():
    assert benchmarks.cost([*benchmarks.POLYREGION, "check", ROOT / "examples/bugs/stencil.py"]).seconds > 0
