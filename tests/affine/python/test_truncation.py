"""A float's integer part, as the model follows it through tests and clamps, is what Python computes."""

import random

import pytest
from support import seeds

from polyregion.affine import ParseError, parse_python
from polyregion.analysis import check_bounds

SAMPLES = [k / 2 for k in range(-12, 13)]
PARTS = range(-3, 4)


def statement(rng):
    limit, test = rng.choice(["-1", "0", "0.0", "1", "2.0"]), rng.choice(["<", "<=", ">", ">="])
    comparison = rng.choice([f"t {test} {limit}", f"{limit} {test} t"])
    clamp = f"t = {rng.choice(['min', 'max'])}(t, {rng.choice([limit, '1.5', '0.5'])})"
    return rng.choice([f"if {comparison}: return", f"if {comparison}: t = {limit}", clamp])


@pytest.mark.parametrize("seed", seeds(30))
def test_every_integer_part_that_occurs_is_possible(seed):
    rng = random.Random(seed)
    lines = ["def f(x):", "t = x[0]", statement(rng), statement(rng)]
    namespace = {}
    exec("\n ".join([*lines, "return int(t)"]), namespace)
    occurring = {namespace["f"]([sample]) for sample in SAMPLES}

    probes = [f"if int(t) == {part}: never[0] = 1" for part in PARTS]
    text = "import numpy as np\n" + "\n ".join([*lines, "never = np.zeros(0)", *probes])
    checks = [
        check for check in check_bounds(parse_python(text, all_functions=True)) if check.memref == "never"
    ]
    possible = {part for part, check in zip(PARTS, checks, strict=True) if check.verdict != "safe"}
    assert occurring & set(PARTS) <= possible
    assert len(possible - occurring) <= 2


USES = [
    "np.zeros(int(w))[0] = 0",
    "x[int(w)] = 0",
    "x[int(w) - 1] = 0",
    "for i in range(int(w)): x[i] = 0",
    "if int(w) > 0: x[3] = 0",
]


@pytest.mark.parametrize("use", USES)
def test_a_condition_on_a_truncated_argument_is_right_for_floats(use):
    source, namespace = f"import numpy as np\ndef f(x, w):\n {use}", {}
    exec(source, namespace)
    function = parse_python(source, all_functions=True)["f"]
    [check] = check_bounds(function)
    for w in SAMPLES:
        for x in ([], [0], [0] * 3):
            try:
                namespace["f"](x, w)
            except IndexError:
                assert not eval(check.safe_if, {"x": x, "w": w})
            except ValueError:
                continue
    assert [each.verdict for each in check_bounds(function, assume=check.safe_if)] == ["safe"]


def test_an_assumption_does_not_take_a_float_for_its_integer_part():
    source = "def f(x, w):\n {}\n # polyregion: assume 0 < w <= len(x)\n x[len(x) - k] = 0"
    with pytest.raises(ParseError, match=r"write int\(w\)"):
        check_bounds(parse_python(source.format("k = int(w)"), all_functions=True))
    [check] = check_bounds(parse_python(source.format("k = w = int(w)"), all_functions=True))
    assert check.verdict == "safe"


@pytest.mark.parametrize(
    ("body", "verdicts"),
    [
        ("if 0 <= w < len(x): x[int(w)] = 0", ["safe"]),
        ("if w < len(x): x[int(w)] = 0", ["unknown"]),
        ("k = int(w)\n for i in range(9):\n  if i < w: x[i] = k", ["conditional"]),
    ],
)
def test_an_argument_that_is_compared_and_truncated(body, verdicts):
    checks = check_bounds(parse_python(f"def f(x, w):\n {body}\n", all_functions=True))
    assert [check.verdict for check in checks] == verdicts
