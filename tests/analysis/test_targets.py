"""Every function takes a path, text, a module, a Python function or a Numba dispatcher."""

import functools
import gc
import importlib.util
import textwrap
import weakref

import numba
import numpy as np
import pytest
from matplotlib.figure import Figure
from support import ROOT

from polyregion.affine import ParseError, kernel, parse, parse_file, parse_python
from polyregion.affine.runtime import Fault, run
from polyregion.affine.targets import as_function
from polyregion.analysis import (
    MemRefRegion,
    assert_in_bounds,
    check_bounds,
    compare,
    condense,
    dependence_graph,
    footprint,
    precondition,
)
from polyregion.analysis.notebook import (
    explore,
    plot_dependences,
    plot_domain,
    plot_footprint,
    plot_region,
    plot_view,
)

MLIR = """func.func @shift(%a: memref<?xf64>) {
  affine.for %i = 0 to 8 {
    %v = affine.load %a[%i] : memref<?xf64>
    affine.store %v, %a[%i + 1] : memref<?xf64>
  }
  return
}"""
PYTHON = "def shift(a):\n    for i in range(8):\n        a[i + 1] = a[i]\n"
GEMM = ROOT / "examples/gemm.mlir"
PLOTS = [plot_region, plot_domain, plot_dependences, plot_footprint]
NEEDING_ONE = [precondition, dependence_graph, condense, footprint, run, *PLOTS, plot_view, explore]


def shift(a):
    for i in range(8):
        a[i + 1] = a[i]


def written(path, text):
    path.write_text(text)
    return path


TARGETS = {
    "MLIR text": lambda _: MLIR,
    "Python text": lambda _: PYTHON,
    "Path": lambda folder: written(folder / "shift.mlir", MLIR),
    "path with a brace": lambda folder: str(written(folder / "{shift}.mlir", MLIR)),
    "Python file": lambda folder: written(folder / "shift.py", f"import numba\n@numba.njit\n{PYTHON}"),
    "module": lambda _: parse(MLIR),
    "function": lambda _: parse(MLIR)["shift"],
    "marked": lambda _: kernel(shift),
    "dispatcher": lambda _: numba.njit(shift),
}


@pytest.mark.parametrize("kind", TARGETS)
def test_each_kind_of_target_gives_the_same_answers(kind, tmp_path):
    target = TARGETS[kind](tmp_path)
    assert [check.verdict for check in check_bounds(target)] == ["conditional"] * 2
    assert precondition(target).text.endswith(">= 9")
    assert [kind for *_, kind in dependence_graph(target).edges(data="kind")] == ["flow"]
    assert footprint(target)["a"].count(a_dim0=9) == 9
    assert compare(target, target) == []
    with pytest.raises(Fault):
        run(target, np.zeros(8))
    with pytest.raises(AssertionError, match="not proved"):
        assert_in_bounds(target)


@pytest.mark.parametrize("use", NEEDING_ONE)
@pytest.mark.parametrize(
    ("target", "advice"), [(GEMM, "parse_file(path)"), (GEMM.read_text(), "parse(text)"), (parse_file(GEMM), "module")], ids=["path", "text", "module"]
)  # fmt: skip
def test_of_several_functions_the_names_are_listed(use, target, advice):
    with pytest.raises(TypeError, match="has 2: @gemm, @lower_sum; choose one") as caught:
        use(target)
    assert isinstance(caught.value, ValueError)
    assert str(caught.value).endswith(f"{advice}['gemm']")


@pytest.mark.parametrize("use", [check_bounds, compare, *NEEDING_ONE])
def test_what_cannot_be_analysed_is_an_error(use, tmp_path):
    for wrong in (None, 3, np.zeros(3), b"bytes", dict):
        with pytest.raises(TypeError, match="expected a path, MLIR or Python text"):
            use(wrong)
    with pytest.raises(TypeError, match=r"expected (a path|an access)"):
        use([MLIR])
    with pytest.raises(FileNotFoundError, match=r"missing\.mlir"):
        use("missing.mlir")
    with pytest.raises(ParseError):
        use("func.func @f( {")
    with pytest.raises(ValueError, match=r"no kernel; mark one .* all_functions=True"):
        use(written(tmp_path / "plain.py", PYTHON))
    with pytest.raises(ValueError, match="no function with a body"):
        use("module {}")


def test_python_text_with_a_marked_kernel_means_only_that():
    text = f"import numba\ndef helper(a): return a[9]\n@numba.njit\n{PYTHON}"
    assert dependence_graph(text).graph["function"].name == "shift"


def test_wrong_keywords_are_named():
    function = parse_python(shift)
    region = MemRefRegion.compute(function.accesses[0])
    with pytest.raises(TypeError, match="assume must be a string"):
        check_bounds(function, assume=4)
    with pytest.raises(TypeError, match="loop_depth must be an integer"):
        footprint(function, "1")
    with pytest.raises(TypeError, match="loop_depth must be an integer"):
        MemRefRegion.compute(function.accesses[0], 0.5)
    with pytest.raises(TypeError, match="a_dim0 must be an integer"):
        region.at(a_dim0=2.5)
    with pytest.raises(ValueError, match=r"len\(a\), which cannot be negative"):
        region.count(a_dim0=-1)
    assert region.count(a_dim0=np.int32(20)) == 8
    assert len(check_bounds(function, assume=None)) == 2


@pytest.mark.parametrize("kind", ["MLIR text", "Path", "module", "marked", "dispatcher"])
def test_each_kind_of_target_is_drawn(kind, tmp_path):
    target = TARGETS[kind](tmp_path)
    region, *others = (plot(target, ax=Figure().add_subplot()).get_title() for plot in PLOTS)
    assert "a at line" in region
    assert all("shift" in title for title in others)
    assert explore(target).access.label.startswith("conditional")


@pytest.mark.parametrize(
    ("use", "keywords", "message"),
    [
        (plot_region, {"a_dim0": -1}, "cannot be negative"),
        (plot_region, {"a_dim0": "9"}, "a_dim0 must be an integer"),
        (plot_region, {"loop_depth": 1.0}, "loop_depth must be an integer"),
        (plot_region, {"loop_depth": -1}, "loop_depth is -1"),
        (plot_region, {"slices": 0}, "slices must be a dict"),
        (plot_region, {"axes": "i"}, "axes must be an integer"),
        (plot_region, {"ax": 1}, "ax must be one matplotlib Axes"),
        (plot_domain, {"tile": -4}, "tile must be a positive size"),
        (plot_domain, {"tile": 2.5}, "tile must be an integer"),
        (plot_domain, {"kinds": 1}, "kinds must be a string"),
        (plot_domain, {"at": ["i"]}, "at must be a dict"),
        (plot_footprint, {"caches": 1024}, "caches must be a dict"),
        (plot_footprint, {"caches": {"L1": "32K"}}, "must be an integer"),
        (plot_footprint, {"element_bytes": -8}, "must be positive"),
        (plot_view, {}, "has no view to draw"),
    ],
)
def test_wrong_keywords_of_pictures_are_named(use, keywords, message):
    with pytest.raises((TypeError, ValueError), match=message):
        use(MLIR, **keywords)


def timed(function):
    @functools.wraps(function)
    def wrapper(*arguments):
        return function(*arguments)

    return wrapper


def marking(function):
    @functools.wraps(function)
    def wrapper(a):
        a[99] = 0
        return function(a)

    return wrapper


class Filter:
    def shift(self, a):
        a[8] = 0


@pytest.mark.parametrize(
    "target",
    [
        timed(shift),
        timed(timed(shift)),
        timed(numba.njit(shift)),
        Filter().shift,
        textwrap.indent(PYTHON, "  "),
    ],
    ids=["wrapped", "twice", "dispatcher", "method", "indented"],
)
def test_the_function_that_the_user_wrote_is_the_one_checked(target):
    assert precondition(target).text == "len(a) >= 9"


def test_a_wrapper_with_accesses_of_its_own_is_checked_itself():
    assert precondition(marking(shift)).text == "len(a) >= 100"
    assert len(check_bounds(marking(shift)).unchecked) == 1


@pytest.mark.parametrize("subscript", ["i % 3", "i // n", "i * n", "min(i, n)", "i if n > 2 else 0"])
def test_a_function_that_was_analysed_can_be_freed(subscript):
    function = as_function(f"def f(a, n: int):\n for i in range(len(a)):\n  a[{subscript}] = a[i + 1]")
    assert any(check.witness for check in check_bounds(function))
    assert dependence_graph(function).edges
    source = weakref.ref(function.source)
    del function
    gc.collect()
    assert source() is None


def test_a_function_is_not_judged_by_a_file_that_was_edited_after_its_import(tmp_path):
    text = "import numba\n@numba.njit\ndef f(a):\n    a[len(a) - 0] = 1e999 - 1e999\n"
    text += "@numba.njit\ndef g(a):\n    f(a)\n"
    path = written(tmp_path / "edited.py", text)
    spec = importlib.util.spec_from_file_location("edited", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    path.write_text(text.replace(" = ", "  =  ") + "# The code is as it was.\n")
    assert [check.verdict for check in check_bounds(module.f)] == ["out-of-bounds"]
    path.write_text(text.replace("- 0", "- 1"))
    with pytest.raises(ValueError, match="has changed since f was imported"):
        check_bounds(module.f)
    assert len(check_bounds(module.g).unchecked) == 1
