"""HTML displays, the cell magic, and life without the extra."""

import itertools
import pickle
import re
import subprocess
import sys

import islpy as isl
import pytest
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from notebook_support import CALLER, RACY, ROOT, WRAPPING, Page, example, function
from traitlets.config import Config

from polyregion.affine import parse, parse_file, parse_python
from polyregion.affine.targets import load
from polyregion.analysis import MemRefRegion, can_tile, check_bounds, condense, dependence_graph, footprint
from polyregion.analysis.lint.findings import lint
from polyregion.analysis.lint.options import Options

KERNELS = """from numba import cuda
import numpy as np

@cuda.jit
def diverges(a):
    if cuda.threadIdx.x < 4:
        cuda.syncthreads()
    a[cuda.grid(1)] = 1

@cuda.jit
def one_block(a):
    a[cuda.threadIdx.x] += 1

def main():
    diverges[1, 8](np.zeros(8))
    one_block[1, 8](np.zeros(8))
"""


def shown(result):
    return Page(result._repr_html_()).text


def test_a_function_is_a_tree():
    text = """def f(a, n):
    for i in range(n):
        if i > 2:
            a[i] = 1
        else:
            a[0] += 1"""
    assert shown(parse_python(text, all_functions=True)).splitlines() == [
        "   1  def f(a, n)",
        "   2  └─ for i in range(n)",
        "   3     └─ if i > 2",
        "   4        ├─ write a[i]",
        "            else",
        "   6        ├─ read a[0]",
        "   6        └─ write a[0]",
    ]
    assert "  24" not in shown(example("gemm")["lower_sum"])
    assert "  25        └─ affine.store %after, %total[]" in shown(example("gemm")["lower_sum"])


def test_a_region_shows_constraints_and_size():
    text = shown(MemRefRegion.compute(example("gemm")["lower_sum"].accesses[0], 1))
    assert " ".join(text.split()) == (
        "Region of %A (read), for fixed %i: %i + 1 elements "
        "%A[d0, d1] with d0 == %i and 0 <= d1 <= %i if 0 <= %i <= 11"
    )
    assert "262,144 elements, 1 MiB" in shown(footprint(example("gemm")["gemm"]))
    assert "no element of %to" in shown(MemRefRegion.compute(example("views")["copy_empty"].accesses[1]))


@pytest.mark.parametrize("depth", [0, 1, 2])
@pytest.mark.parametrize("index", ["%i + %j, %j * 2", "%i floordiv 2, (%i + %j) mod 3", "%i * 3 - %j, %i"])
def test_the_constraints_that_are_shown_mean_the_region(index, depth):
    kernel = function(f"""func.func @f(%A: memref<9x9xf32>) {{
      affine.for %i = 0 to 5 step 2 {{ affine.for %j = 0 to min affine_map<(d0) -> (d0 + 2, 4)>(%i) {{
        %v = affine.load %A[{index}] : memref<9x9xf32>
      }} }} return }}""")
    region = MemRefRegion.compute(kernel.accesses[0], depth)
    text = " ".join(shown(region).partition(" with ")[2].split()).replace("%", "")
    python = text.replace(" mod ", " % ").replace(" floordiv ", " // ").replace(" if ", ") and (")
    formula = compile(f"({python})", "<shown>", "eval")
    for outer in itertools.product(range(-1, 6), repeat=depth):
        values, wanted = dict(zip("ij", outer, strict=False)), set()
        region.at(**values).set.foreach_point(
            lambda p, into=wanted: into.add(
                tuple(p.get_coordinate_val(isl.dim_type.set, k).to_python() for k in (0, 1))
            )
        )
        grid = itertools.product(range(-3, 14), range(-1, 8))
        assert {(a, b) for a, b in grid if eval(formula, {"d0": a, "d1": b, **values})} == wanted


def test_checks_annotate_the_source():
    checks = check_bounds(example("bugs/tiled"))
    lines = shown(checks).splitlines()
    at = next(k for k, line in enumerate(lines) if line.startswith("out-of-bounds"))
    assert lines[at][lines[at + 1].index("^") :].startswith("%j]")
    assert "first at %ii = 0, %jj = 24, %i = 0, %j = 29: index [0, 29], shape [20, 29]" in lines[at + 3]
    assert lines[-1].endswith("2 checks: 2 out-of-bounds")
    assert "%out" not in shown(checks[0])


def test_doubts_and_conditions_are_shown():
    text = shown(
        check_bounds(
            function("""func.func @f(%A: memref<8xf32>, %I: memref<4xindex>, %n: index) {
      %k = memref.load %I[%n] : memref<4xindex>
      %v = memref.load %A[%k] : memref<8xf32>
      return }""")
        )
    )
    assert re.search(r"safe only if .*%n <= 3", text)
    assert "%k is loaded from %I" in text


@pytest.mark.parametrize(
    ("case", "rule"),
    [
        (CALLER, "conditional"),
        (RACY, "race"),
        (WRAPPING, "wraps-around"),
        ("func.func @f() { return }  // polyregion: ignore[race]", "unused-ignore"),
        ("def f(a):\n    for i in range(0, len(a), 2):\n        a[i + 1] = 0", "suspect"),
        (ROOT / "tests/cases/last-tile-subview-overruns.mlir", "out-of-bounds"),
        (ROOT / "tests/cases/pipeline/linalg-in-loops.mlir", "benign-race"),
        (KERNELS, "divergent-barrier"),
    ],
    ids=["call", "race", "wrap", "comment", "suspect", "view", "linalg", "threads"],
)
def test_checks_show_all_that_the_lint_shows(case, rule):
    module = load(case)
    findings, text = lint(module, Options()).findings, shown(check_bounds(module))
    assert rule in [finding.rule for finding in findings]
    for finding in findings:
        assert finding.rule in text
        for remark in (finding.remark, *finding.notes):
            assert all(words in text for words in (remark.message, *remark.lines))


def test_one_check_shows_its_race_unless_an_assumption_rules_that_out():
    text = RACY.replace("%i + 1", "%i + symbol(%k)").replace(">)", ">, %k: index)")
    assert "[race]" in shown(check_bounds(text)[1])
    checks = check_bounds(text, assume="%k == 0")
    assert "race" not in shown(checks) + shown(checks[1]) + shown(pickle.loads(pickle.dumps(checks)))


def test_a_kernel_alone_is_judged_by_its_launches():
    assert "[divergent-barrier]" in shown(check_bounds(load(KERNELS)["diverges"]))
    text = shown(check_bounds(load(KERNELS)["one_block"]))
    assert "race" not in text
    assert "barrier" not in text


def test_dependences_are_a_table():
    seidel = example("seidel")
    graph = dependence_graph(seidel["seidel"])
    row = "flow | A | line 12: affine.store %mean, %A[%i] | line 8: affine.load %A[%i - 1] | %i | (0, 1) | "
    assert row in shown(graph).splitlines()
    assert shown(graph).count("| A |") == shown(condense(graph)).count("| A |") == graph.number_of_edges()
    assert shown(can_tile(seidel["seidel"].loops)).startswith("not legal")
    assert shown(can_tile(seidel["skewed"].loops)) == "legal\n"


def displays(module):
    yield from (module, check_bounds(module))
    for each in module.functions:
        yield from (footprint(each), dependence_graph(each))
        yield from (MemRefRegion.compute(access, len(access.loops)) for access in each.accesses)


def test_users_text_stays_text():
    module = parse("""func.func @"<em>&amp;$x$\x1b"(%$A$: memref<4xf32>) {
      affine.for %$i$ = 0 to 5 {
        %v = affine.load %$A$[%$i$] : memref<4xf32> // </pre><h1>
        affine.store %v, %$A$[0] : memref<4xf32>
      } return }""")
    texts = [shown(result) for result in displays(module)]
    assert "<em>&amp;$x$\\x1b" in texts[0]
    assert "// </pre><h1>" in texts[1]


@pytest.mark.parametrize("path", sorted((ROOT / "tests/cases").rglob("*.mlir")), ids=lambda path: path.stem)
def test_every_case_displays(path):
    assert all(shown(result).strip() for result in displays(parse_file(path, strict=False)))


def test_long_output_is_cut():
    loads = "".join(f"%v{k} = affine.load %A[0] : memref<4xf32>\n" for k in range(1000))
    kernel = function(f"func.func @f(%A: memref<4xf32>) {{\n{loads}return }}")
    for result in (kernel, check_bounds(kernel)):
        assert "cut after 300 lines" in shown(result)
        assert len(shown(result).splitlines()) < 310


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    made = InteractiveShell.instance(
        ipython_dir=str(tmp_path), config=Config(HistoryManager={"enabled": False})
    )
    made.run_line_magic("load_ext", "polyregion.analysis.notebook")
    yield made
    InteractiveShell.clear_instance()


def test_the_magic_binds_the_module_and_shows_findings(shell):
    with capture_output() as captured:
        shell.run_cell_magic("mlir", "tiled", (ROOT / "examples/bugs/tiled.mlir").read_text())
    assert shell.user_ns["tiled"]["brighten"].accesses[0].location.line == 12
    (output,) = captured.outputs
    assert "tiled:12:20: error: load of %image is out of bounds in dimension 1" in output.data["text/plain"]
    assert Page(output.data["text/html"]).text == output.data["text/plain"].rstrip()


def test_the_magic_refuses_bad_input(shell):
    with pytest.raises(UsageError, match=r"module:3:\d+: error: "):
        shell.run_cell_magic("mlir", "", "func.func @f() {\n  affine.for %i = 0 to {\n}")
    assert "module" not in shell.user_ns
    with pytest.raises(UsageError, match="one Python name"):
        shell.run_cell_magic("mlir", "a b", "func.func @f() { return }")


def test_a_failed_cell_leaves_no_old_module(shell):
    shell.user_ns["mine"] = 3
    with capture_output() as captured:
        shell.run_cell("%%mlir kernel\nfunc.func @f() { return }")
        assert "kernel" in shell.user_ns
        shell.run_cell("%%mlir kernel\nfunc.func @f( {")
        shell.run_cell("%%mlir mine\nfunc.func @f( {")
    assert ("kernel" in shell.user_ns, shell.user_ns["mine"]) == (False, 3)
    assert "kernel is not bound" in captured.stderr
    assert "mine keeps its value" in captured.stderr


@pytest.mark.parametrize(("above", "below"), [("", ""), ("\n\n", ""), (" \n", "\n\n")])
def test_the_magic_counts_lines_as_the_editor_does(shell, above, below):
    cell = f"{above}%%mlir\n{below}{RACY}"
    with capture_output() as captured:
        shell.run_cell(cell)
    line = next(k for k, text in enumerate(cell.splitlines(), 1) if "affine.store" in text)
    assert captured.outputs[0].data["text/plain"].startswith(f"module:{line}:")


def test_without_the_extra_displays_work_and_plots_say_what_to_install():
    script = """
import sys
sys.modules.update(dict.fromkeys(["matplotlib", "ipywidgets", "IPython"]))
from polyregion.affine import parse_file
from polyregion.analysis import check_bounds, notebook
module = parse_file(sys.argv[1])
assert "<pre" in module._repr_html_() and "<pre" in check_bounds(module)._repr_html_()
for name in set(notebook.__all__) - {"load_ipython_extension"}:
    plot = getattr(notebook, name)
    try:
        plot(module)
    except ImportError as error:
        print(error)
"""
    command = [sys.executable, "-c", script, ROOT / "examples/gemm.mlir"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.stderr, done.stdout.count('pip install ".[notebook]"')) == ("", 7)


def test_the_lint_imports_none_of_this():
    script = """
import sys
from polyregion.analysis.cli.main import main
status = main(["check", sys.argv[1]])
heavy = ("IPython", "matplotlib", "ipywidgets", "polyregion.analysis.notebook")
print(status, [name for name in heavy if name in sys.modules])
"""
    command = [sys.executable, "-c", script, ROOT / "examples/bugs/tiled.mlir"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.endswith("1 []\n")


def test_checks_say_what_could_not_be_read():
    module = parse(f"func.func @broken() {{\n ]\n}}\n{RACY}", strict=False)
    assert "2 | expected an operation" in shown(check_bounds(module))


def test_a_graph_says_what_it_is_in_a_terminal():
    assert repr(dependence_graph(RACY)) == "<dependence graph of @f: nodes 2, edges 1>"


def test_a_kernel_of_a_timed_cell_is_told_where_its_source_went(shell):
    shell.run_cell("%%time\ndef timed(a):\n    a[0] = 1")
    with pytest.raises(ValueError, match="in a cell without %%time"):
        check_bounds(shell.user_ns["timed"])
