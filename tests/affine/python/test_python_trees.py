"""The front end makes well-formed trees."""

from pathlib import Path

import pytest
from python_random import Kernel
from support import CASES, seeds

from polyregion.affine.python import parse_python
from polyregion.affine.tree.verifier import verify

PATHS = sorted([*CASES.rglob("*.py"), *(Path(__file__).parent / "kernels").iterdir()])


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_labelled_kernels(path):
    functions = parse_python(path.read_text(), all_functions=True).functions
    assert functions
    for function in functions:
        verify(function)


def test_random_kernels():
    for seed in seeds(100):
        (function,) = parse_python(Kernel(seed, is_wild=True).text, all_functions=True).functions
        verify(function)
