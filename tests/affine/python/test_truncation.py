"""A float's integer part, as the model follows it through tests and clamps, is what Python computes."""

import random

import pytest
from support import seeds

from polyregion.affine import parse_python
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
