"""Conditions on the elements of arguments: as `safe_if`, and as assumptions."""

import random

import pytest
from support import function, seeds

from polyregion.affine import parse_python
from polyregion.analysis import AssumptionError, check_bounds, precondition

CSR = """
    for i in range(len(p) - 1):
        for k in range(p[i], p[i + 1]):
            y[i] += x[q[k]]"""
KERNELS = {
    CSR: "0 <= q[:] < len(x) and 0 <= p[:] <= len(q) and len(p) <= len(y) + 1",
    "for v in p: x[v] = 0; x[v + 1] = 0": "0 <= p[:] < len(x) and p[:] + 2 <= len(x)",
    "for v in p: x[q[v]] = 0": "0 <= q[:] < len(x) and 0 <= p[:] < len(q)",
    "for v in p:\n        if v >= 0: x[v] = 0": "p[:] < len(x)",
    "for v in p:\n        if v < n: x[v] = 0": "0 <= p[:] and n <= len(x)",
    "for v in p[1:]:\n        for j in range(v): x[j] = 0": "p[:] <= len(x)",
    "for v in p: x[v] = 0\n    p[:] = 7": "0 <= p[:] < len(x)",
    "for v in p:\n        while v < n:\n            v += 1 if x[v] else 2": "0 <= p[:] and n <= len(x)",
    "for v in p: x[v + q[0]] = 0": None,
    "for i in range(len(p)):\n        x[p[i]] = 0\n        p[-1] = 9": None,
    "w = p[::2]\n    w[:] = 9\n    for v in p: x[v] = 0": None,
    "p.sort()\n    for v in p: x[v] = 0": None,
}


def source(body):
    return f"def f(p, q, x, y, n: int):\n    {body}\n"


def read(body):
    return parse_python(source(body), all_functions=True)["f"]


@pytest.mark.parametrize(("body", "safe_if"), KERNELS.items())
def test_safe_if_proves_the_function(body, safe_if):
    kernel = read(body)
    assert precondition(kernel).safe_if == safe_if
    if safe_if:
        assert {check.verdict for check in check_bounds(kernel, assume=safe_if)} == {"safe"}
    else:
        assert "unknown" in {check.verdict for check in check_bounds(kernel, assume="0 <= p[:] < len(x)")}


@pytest.mark.parametrize("body", [body for body, safe_if in KERNELS.items() if safe_if and "= 7" not in body])
def test_data_that_meets_it_raises_no_index_error(body):
    namespace, clauses, met = {}, precondition(read(body)).safe_if.split(" and "), 0
    exec(source(body), namespace)
    for seed in seeds(1500):
        rng = random.Random(seed)
        values = {name: [rng.randint(-1, 3) for _ in range(rng.randint(0, 4))] for name in "pqxy"}
        values["n"] = rng.randint(-1, 5)
        if all(holds(clause, values) for clause in clauses):
            met += 1
            namespace["f"](**values)
    assert met > 50


def holds(clause, values):
    array = next((name for name in "pq" if f"{name}[:]" in clause), None)
    elements = values[array] if array else [None]
    return all(eval(clause.replace(f"{array}[:]", "each"), {**values, "each": each}) for each in elements)


def test_in_mlir_and_with_a_product():
    gather = function(
        """scf.for %i = %c0 to %c8 step %c1 {
          %v = memref.load %I[%i] : memref<8xi32>
          %row = arith.index_cast %v : i32 to index
          %at = arith.muli %row, %c4 : index
          memref.load %A[%at] : memref<40xf32>
        }""",
        "%I: memref<8xi32>, %A: memref<40xf32>",
    )
    assert check_bounds(gather)[-1].safe_if == "0 <= %I[:] <= 9"
    assert check_bounds(gather, assume="0 <= %I[:] <= 9")[-1].verdict == "safe"
    assert check_bounds(gather, assume="0 <= %I[:] <= 10")[-1].verdict == "unknown"
    rows = read("for v in p:\n        y[v] = 0\n        for j in range(n): x[v * n + j] = 0")
    assert check_bounds(rows, assume=precondition(rows).safe_if)[-1].verdict == "safe"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p[:] < q[:]", "only one array"),
        ("n[:] > 0", "n is none"),
        ("p[:] > 3 and p[:] < 2", "contradictory"),
    ],
)
def test_bad_assumptions(text, message):
    with pytest.raises(AssumptionError, match=message):
        check_bounds(read(CSR), assume=text)


def test_a_condition_on_fields_and_free_variables_can_be_assumed():
    kernel = parse_python("""
def make(weights):
    @njit
    def total(matrix):
        result = 0.0
        for k in range(len(matrix.indices)):
            result += matrix.data[k] * weights[matrix.indices[k]]
        return result
""")["total"]
    condition = precondition(kernel).safe_if
    assert condition == "0 <= matrix.indices[:] < len(weights) and len(matrix.indices) <= len(matrix.data)"
    assert {check.verdict for check in check_bounds(kernel, assume=condition)} == {"safe"}


def test_an_index_from_one_of_two_arrays_needs_bounds_on_both():
    kernel = parse_python("""
@njit
def pick(x, first, second, i):
    k = first[i] if len(first) == len(second) else second[i]
    return x[k]
""")["pick"]
    condition = check_bounds(kernel)[-1].safe_if
    assert sorted(condition.split(" and ")) == ["0 <= first[:] < len(x)", "0 <= second[:] < len(x)"]
    assert check_bounds(kernel, assume=condition)[-1].verdict == "safe"


CALLEES = """
@njit
def pick(x, k):
    return x[k]

@njit
def add(x, row):
    for i in range(len(x)):
        x[i] += row[i]

@njit
def add_to_a_slice(x, row):
    add(x[1:], row)

@njit
def scatter(x, at):
    for k in at:
        x[k] = 0

@njit
def scatter_beyond_the_first(x, at):
    scatter(x[1:], at)

@njit
def same(x):
    return x[:]
"""


@pytest.mark.parametrize(
    ("statement", "safe_if"),
    [
        ("pick(x, v)", "0 <= p[:] < len(x)"),
        ("scatter(x, p[1:])", "0 <= p[:] < len(x)"),
        ("scatter_beyond_the_first(x, p)", "0 <= p[:] < max(0, len(x) - 1)"),
        ("add(x, m[v])", "0 <= p[:] < m.shape[0] and len(x) <= m.shape[1]"),
        ("m[v].sum() + m[0, :].sum()", "0 <= p[:] < m.shape[0]"),
    ],
)
def test_what_is_passed_on_gets_a_condition_that_is_not_about_empty_arrays(statement, safe_if):
    text = f"from numba import njit\n{CALLEES}\n@njit\ndef f(x, m, p):\n    for v in p: {statement}\n"
    kernel = parse_python(text)["f"]
    checks = [check for check in check_bounds(kernel) if check.verdict != "safe"]
    assert checks[0].safe_if == safe_if
    assert all(check.verdict == "safe" for check in check_bounds(kernel, assume=safe_if))


def test_an_assumption_about_elements_leaves_other_accesses_exact():
    kernel = read("for i in range(len(p)): y[i] = x[p[i]]")
    verdicts = [check.verdict for check in check_bounds(kernel, assume="0 <= p[:] < len(x)")]
    assert verdicts == ["conditional", "safe", "safe"]


@pytest.mark.parametrize(
    ("call", "keeps_elements"),
    [
        ("add(x, p)", True),
        ("add_to_a_slice(x, p)", True),
        ("add(p, x)", False),
        ("add(p, p)", False),
        ("add_to_a_slice(p, x)", False),
        ("same(p)[0] = 9", False),
    ],
)
def test_a_callee_that_only_reads_an_array_keeps_its_elements(call, keeps_elements):
    text = (
        f"from numba import njit\n{CALLEES}\n@njit\ndef f(x, y, p):\n    {call}\n    for v in p: y[v] = 0\n"
    )
    check = check_bounds(parse_python(text)["f"], assume="0 <= p[:] < len(y)")[-1]
    assert check.verdict == ("safe" if keeps_elements else "unknown")


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("scatter(x, p)", "safe"),
        ("scatter(x[1:], p)", "unknown"),
        ("scatter(p, p)", "unknown"),
        ("p[0] = 9; scatter(x, p)", "unknown"),
        ("scatter(x, np.argsort(x))", "safe"),
        ("scatter(x, np.arange(len(x))[::2])", "safe"),
        ("scatter(x, np.arange(len(x) + 1))", "unknown"),
        ("order = np.argsort(x); order[0] = len(x); scatter(x, order)", "unknown"),
    ],
)
def test_a_call_is_proved_by_the_elements_that_it_passes(body, verdict):
    text = f"import numpy as np\nfrom numba import njit\n{CALLEES}\n@njit\ndef f(x, p):\n    p[:]; x[:]; {body}\n"
    checks = check_bounds(parse_python(text)["f"], assume="0 <= p[:] < len(x)")
    assert [check.verdict for check in checks if check.op == "func.call"] == [verdict]


def test_a_bound_that_has_no_words_is_no_condition():
    text = f"from numba import njit\n{CALLEES}\n@njit\ndef f(x, p, n: int):\n    scatter(x[:n], p)\n"
    [call] = [check for check in check_bounds(parse_python(text)["f"]) if check.op == "func.call"]
    assert (call.verdict, call.safe_if) == ("unknown", None)


@pytest.mark.parametrize(("first", "verdict"), [(0, "safe"), (4, "unknown")])
def test_a_conditional_call_passes_on_the_unknown_checks_of_its_callee(first, verdict):
    text = f"""
import numpy as np
from numba import njit

@njit
def clear(x, at):
    x[at[0]] = 0

@njit
def middle(x, at):
    clear(x, at)

@njit
def outer():
    middle(np.zeros(4), np.arange({first}, {first} + 3))
"""
    calls = [check for check in check_bounds(parse_python(text)) if check.op == "func.call"]
    assert [check.verdict for check in calls] == ["conditional", verdict]
    assert calls[0].safe_when.is_empty() and not calls[0].safe_when_exact
    assert not precondition(calls[0].node.function).is_exact


SHIFT = "def shift(): order[0] = 9"
MAKE = "order = np.arange(4)"
CALL = "scatter(np.zeros(4), order)"


@pytest.mark.parametrize("is_script", [False, True])
@pytest.mark.parametrize(
    ("lines", "is_safe"),
    [
        ([MAKE, CALL], True),
        (["def shift(order): order[0] = 9", MAKE, CALL], True),
        ([MAKE, SHIFT, "shift()", CALL], False),
        ([SHIFT, MAKE, "shift()", CALL], False),
        ([MAKE, "def shift(order=order): order[0] = 9", "shift()", CALL], False),
        ([MAKE, "pair = order, 1", "def shift(): pair[0][0] = 9", "shift()", CALL], False),
        (["class Shift:", "    def __init__(self): order[0] = 9", MAKE, "Shift()", CALL], False),
    ],
)
def test_a_plain_function_may_write_the_arrays_around_it(lines, is_safe, is_script):
    body = "\n".join(lines) if is_script else "\n    ".join(["def main():", *lines])
    checks = check_bounds(parse_python(f"import numpy as np\nfrom numba import njit\n{CALLEES}\n{body}\n"))
    assert any(check.verdict == "safe" and check.node.function.is_host for check in checks) == is_safe
