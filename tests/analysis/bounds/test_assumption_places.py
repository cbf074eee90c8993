"""An `assume` comment holds in the region around it, and nowhere else."""

import pytest
from support import verdicts

from polyregion.affine import parse_python
from polyregion.analysis import check_bounds

LOAD = "memref.load %A[%n] : memref<4xf32>\n"
ASSUMED = f"// polyregion: assume 0 <= %n < 4\n{LOAD}"


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        (f"scf.if %b {{ {ASSUMED} }}", [True]),
        (f"affine.if affine_set<(d) : (d >= 0)>(%k) {{ {ASSUMED} }}", [True]),
        (f"scf.if %b {{ {LOAD} }} else {{ {ASSUMED} }}", [False, True]),
        (f"scf.index_switch %k case 0 {{ {ASSUMED} }} default {{ {LOAD} }}", [True, False]),
        (f"scf.index_switch %k case 0 {{ {LOAD} }} default {{ {ASSUMED} }}", [False, True]),
    ],
    ids=["no else", "affine, no else", "else", "case", "default"],
)
def test_it_holds_in_its_branch_alone(op, expected):
    found = verdicts(f"{LOAD}{op}\n{LOAD}", "%A: memref<4xf32>, %n: index, %k: index, %b: i1")
    assert [verdict == "safe" for verdict in found] == [False, *expected, False]


def test_it_holds_in_a_while_loop_that_does_not_count():
    text = """
def f(a, n: int, x: float):
    while x > 1:
        # polyregion: assume 0 <= n < len(a)
        a[n] = x
        x /= 2
    a[n] = 0
"""
    assert [check.verdict for check in check_bounds(parse_python(text, all_functions=True))] == [
        "safe",
        "conditional",
    ]
