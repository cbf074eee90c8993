"""Every `# expect:` mark in the labelled kernels holds. The marks are model-labelled."""

from pathlib import Path

import pytest
from python_marks import disagreements

HERE = Path(__file__).parent
CASES = sorted((HERE.parent.parent / "cases").glob("*.py"))


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_labelled_case(path):
    assert disagreements(path.read_text()) == []


@pytest.mark.parametrize("name", ["loops", "guards", "arrays"])
def test_plain_functions(name):
    assert disagreements((HERE / "kernels" / f"{name}.txt").read_text(), all_functions=True) == []


@pytest.mark.parametrize("name", ["rebinding", "calls"])
def test_decorated_kernels(name):
    assert disagreements((HERE / "kernels" / f"{name}.txt").read_text()) == []
