"""A witness gets past the assertions in the regions before its op."""

import pytest
from support import function

from polyregion.affine import parse_python
from polyregion.affine.runtime import replay
from polyregion.analysis import check_bounds

REGIONS = {
    "while": "%no = arith.constant false scf.while : () -> () { ASSERT scf.condition(%no) } do { scf.yield }",
    "branches": "%no = arith.constant false scf.execute_region { cf.br ^test\n^test: ASSERT cf.cond_br %no, ^test, ^end\n^end: scf.yield }",
    "deliberate stop": """%no = arith.constant false scf.if %ok {} else { cf.assert %no, "" }""",
}


def check_after(region, test):
    text = REGIONS[region].replace("ASSERT", '\ncf.assert %ok, ""\n')
    body = f"%ok = arith.cmpi {test} : index\n{text}\nmemref.load %A[%n] : memref<10xf32>"
    return check_bounds(function(body, "%A: memref<10xf32>, %n: index"))[-1]


@pytest.mark.parametrize("region", REGIONS)
def test_no_witness_where_an_assertion_stops_every_failure(region):
    check = check_after(region, "ult, %n, %c10")
    assert check.verdict == "unknown" and "assertion at line" in check.reason


@pytest.mark.parametrize("region", REGIONS)
def test_the_witness_is_one_that_passes(region):
    check = check_after(region, "sge, %n, %c0")
    assert check.verdict == "conditional" and check.witness.parameters == {"n": 10}
    assert replay(check).index == (10,)


def test_an_assertion_on_a_cursor_says_nothing_of_a_later_loop():
    text = """@njit
def f(x, y):
    stack = [0]
    for i in range(len(x) - 1, -1, -1):
        if stack:
            stack.pop()
    for i in range(len(y)):
        x[i] = 1
"""
    check = check_bounds(parse_python(text))[-1]
    assert (check.verdict, check.safe_if) == ("conditional", "len(y) <= len(x)")
