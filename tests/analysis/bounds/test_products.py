"""Verdicts, witnesses and conditions with products of variables, judged by running the kernel and by z3."""

import products
import pytest
import smt
from support import CASES, at, elements, seeds

from polyregion.affine import parse_file, parse_python
from polyregion.analysis import (
    AssumptionError,
    MemRefRegion,
    check_bounds,
    dependence_graph,
    footprint,
    precondition,
)
from polyregion.analysis.bounds.obligations import obligations
from polyregion.analysis.bounds.parameter_space import ParameterSpace
from polyregion.analysis.bounds.questions import Question
from polyregion.analysis.model import model_of
from polyregion.analysis.presburger.conditions import TRUE


def read(source):
    return parse_python(f"import numpy as np\n{source}", all_functions=True)


def holds(condition, values):
    text = condition.replace(", or if ", " or ").replace("true", "True").replace("false", "False")
    try:
        return eval(text, {**values, "a": range(values["a_dim0"])})
    except ZeroDivisionError:
        return None


@pytest.mark.parametrize("seed", seeds(40))
def test_checks_agree_with_running(seed):
    source = products.kernel(seed)
    function, run = read(source)["f"], products.compiled(source)
    runs = [(values, run(values)) for values in products.grid()]
    for check in check_bounds(function):
        reached = [(values, own) for values, all in runs if (own := [t for t in all if t.line == check.line])]
        failing = [values for values, own in reached if any(touch.fails for touch in own)]
        if check.verdict == "safe":
            assert not failing, source
        if check.verdict == "out-of-bounds":
            assert len(failing) == len(reached), source
        if witness := check.witness:
            first = next(t for t in run(witness.parameters) if t.line == check.line and t.fails)
            assert ([first.index], [first.size]) == (witness.index, witness.shape), source
            safe = [values for values, _ in reached if not at(check.safe_when, values).is_empty()]
            assert not [values for values in safe if values in failing], source
            assert not check.safe_when_exact or len(safe) + len(failing) == len(reached), source
        if check.safe_if:
            assert not [values for values in failing if holds(check.safe_if, values)], source
            again = check_bounds(function, assume=check.safe_if)
            assert [other.verdict for other in again if other.line == check.line] == ["safe"], source
    needed = precondition(function).text
    passing = [values for values, touches in runs if touches and not any(touch.fails for touch in touches)]
    assert not [values for values in passing if holds(needed, values) is False], source


@pytest.mark.parametrize("seed", seeds(25))
def test_dependences_and_regions_agree_with_running(seed):
    source = products.kernel(seed)
    function, run = read(source)["f"], products.compiled(source)
    load, store = function.accesses
    dependences, region = (
        [data["dependence"] for *_, data in dependence_graph(function).edges(data=True)],
        MemRefRegion.compute(store),
    )
    for values in list(products.grid())[seed % 7 :: 7]:
        touches = run(values)
        if any(touch.fails for touch in touches):
            continue
        written = {(t.index % t.size,) for t in touches if t.line == store.location.line}
        fixed = region.at(**{name: values[name] for name in model_of(function).variables})
        assert fixed.is_exact and elements(fixed.set) == written, (source, values)
        # A loop with a variable step counts its steps, so only the level that carries a pair is compared.
        carried = {
            (d.source.location.line, d.sink.location.line, d.depth)
            for d in dependences
            if not at(d.relation, values).is_empty()
        }
        for k, first in enumerate(touches):
            for second in touches[k + 1 :]:
                is_load = first.line == second.line == load.location.line
                if (first.index - second.index) % first.size == 0 and not is_load:
                    pairs = enumerate(zip(first.iteration, second.iteration, strict=True), 1)
                    depth = next((d for d, (a, b) in pairs if a != b), len(first.iteration) + 1)
                    assert (first.line, second.line, depth) in carried, (source, values)


def z3_agrees(function):
    model = model_of(function)
    for check in check_bounds(function):
        fails = Question(ParameterSpace(model), check.node, obligations(model, check.node), TRUE, ()).fails
        if check.verdict != "unknown":
            assert smt.satisfiable(model.converter, fails.conditions) in (None, check.verdict != "safe")


@pytest.mark.parametrize("seed", seeds(30))
def test_z3_agrees_on_random_kernels(seed):
    z3_agrees(read(products.kernel(1000 + seed))["f"])


def test_z3_agrees_on_the_cases():
    for function in parse_file(CASES / "nonlinear/products-and-quotients.py"):
        z3_agrees(function)


UNROLL = """
def unroll(image, out):
    h, w = image.shape
    for y in range(h):
        for x in range(w):
            out[y * w + x] = image[y, x]

def fits(image):
    unroll(image, np.empty(image.shape[0] * image.shape[1]))

def square(image):
    unroll(image, np.empty(image.shape[0] * image.shape[0]))

def small():
    unroll(np.empty((3, 4)), np.empty(11))
"""


def test_a_condition_with_a_product_is_checked_at_calls():
    module = read(UNROLL)
    needed = precondition(module["unroll"])
    assert needed.text == needed.safe_if == "image.shape[0] * image.shape[1] <= len(out)"
    assert not needed.is_exact
    fits, square, small = (check_bounds(module[name])[-1] for name in ("fits", "square", "small"))
    assert fits.verdict == "safe"
    assert square.verdict == "conditional" and square.safe_if.endswith("image.shape[1] <= image.shape[0]")
    assert (small.verdict, small.witness.index, small.witness.shape) == ("out-of-bounds", [11], [11])


def test_an_assumption_may_multiply_and_must_be_possible():
    function = read(UNROLL)["unroll"]
    checks = check_bounds(function, assume="len(out) == image.shape[0] * image.shape[1]")
    assert {check.verdict for check in checks} == {"safe"}
    with pytest.raises(AssumptionError, match="contradictory"):
        check_bounds(
            function, assume="image.shape[1] >= 1 and image.shape[0] * image.shape[1] < image.shape[0]"
        )


def test_a_footprint_is_exact_once_its_factors_are_fixed():
    out = footprint(read(UNROLL)["unroll"])["out"]
    assert not out.is_exact and out.at(image_dim1=4).is_exact
    assert out.count(image_dim0=3, image_dim1=4) == 12
    assert out.at(image_dim0=3).at(image_dim1=4).bounding_shape() == (12,)


def test_past_the_bound_the_reason_has_the_subscript():
    body = "    if x > 0 and y > 0 and z > 0:\n        a = np.empty(1)\n        a[2 * (x*x*x + y*y*y == z*z*z)] = 0\n"
    [check] = check_bounds(read(f"def f(x: int, y: int, z: int):\n{body}")["f"])
    assert check.verdict == "unknown" and check.reason.startswith(
        "a[2 * (x*x*x + y*y*y == z*z*z)] depends on"
    )


@pytest.mark.parametrize(
    ("loops", "safe_if"),
    [
        ("for i in range(0, n, s): a[i] = 0", "s * ((n - 1) // s) < len(a)"),
        ("for i in range(n):\n        for j in range(m): a[i * s + j] = 0", "(n - 1) * s + m <= len(a)"),
        ("for i in range(0, len(a), s):\n        for j in range(s): a[i + j] = 0", "len(a) % s == 0"),
    ],
)
def test_conditions_read_well(loops, safe_if):
    function = read(f"def f(a, n: int, m: int, s: int):\n    assert s >= 1\n    {loops}\n")["f"]
    assert precondition(function).safe_if == safe_if


def test_a_later_check_grants_nothing_to_an_earlier_access():
    module = parse_file(CASES / "soundness/condition-holds-before-a-later-check.py")
    assert precondition(module["gaps"]).text == "len(stamps) >= 1"
    assert precondition(module["fetch"]).text == "len(shelf) + slot >= 0 and slot < len(shelf)"


@pytest.mark.parametrize("subscript", ["n", "n * m"])
def test_a_witness_gets_past_an_earlier_division(subscript):
    source = f"def f(a, n: int, m: int, s: int):\n    q = n // s\n    a[{subscript}] = q\n"
    [check] = check_bounds(read(source)["f"])
    [touch] = products.compiled(source)(check.witness.parameters)
    assert touch.fails


def test_words_for_odd_divisors():
    module = read("def f(a, n: int, d: int): a[n % abs(d)] = 0\ndef g(a, n: int): f(a, n, 0)\n")
    assert "n % max(d, -d) < len(a)" in precondition(module["f"]).safe_if
    assert check_bounds(module["g"])[0].reason == "a divisor is 0"
