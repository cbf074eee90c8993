"""What the front end takes for granted, what it passes over, and what it reads on after."""

import itertools
import json
from contextlib import nullcontext

import numpy as np
import pytest

from polyregion.affine import ParseError, parse
from polyregion.affine.python import parse_python, read_notebook, read_python
from polyregion.affine.runtime import run
from polyregion.affine.text.source import Source
from polyregion.analysis import check_bounds

OVERRUN = "@njit\ndef last():\n    return np.zeros(8)[K]\n"


def verdicts(target):
    return [str(check.verdict) for check in check_bounds(target)]


def notebook(*cells):
    entries = [{"cell_type": "code", "source": text} for text in cells]
    return read_notebook(Source(json.dumps({"cells": entries}), "book.ipynb"))


def test_premises(cli, tmp_path):
    text = "@njit\ndef f(a, rows, k, x):\n    j = lookup(k)\n    if k < x:\n        a[rows[k], j] = 0\n"
    expected = [
        "`a` has rank 2",
        "`rows` has rank 1",
        "`k` is a signed integer",
        "`j` is a signed integer",
        "the elements of `rows` are signed integers",
        "`x` is a signed integer or a float",
    ]
    assert list(parse_python(text)["f"].premises) == expected
    (tmp_path / "k.py").write_text(text)
    (file,) = json.loads(cli("check", "--format", "json", "k.py").out)["files"]
    assert file["functions"][0]["premises"] == expected


def test_what_is_declared_is_no_premise():
    text = '@njit("void(f8[:, :], u2[:], i8)")\ndef f(a, rows, k):\n    a[rows[k], k] = 0\n'
    assert parse_python(text)["f"].premises == ()
    assert parse("func.func @f(%A: memref<?xf32>) { return }")["f"].premises == ()


@pytest.mark.parametrize("all_functions", [False, True])
@pytest.mark.parametrize(
    ("text", "framework"),
    [
        ("import triton\n@triton.autotune(configs=[])\n@triton.jit\ndef f(p): pass", "Triton"),
        ("from triton import jit\nclass C:\n  @jit(debug=True)\n  def f(p): pass", "Triton"),
        ("from numba import cuda\n@cuda.reduce\ndef f(a, b): return a + b", "Numba CUDA"),
        ("import taichi as t\n@t.kernel\ndef f(): pass", "Taichi"),
        ("import warp\nfast = warp.kernel(enable_backward=False)\n@fast\ndef f(): pass", "Warp"),
        ("import cupy as cp\nk = cp.RawKernel('...', 'k')", "CuPy"),
    ],
)
def test_kernels_of_other_frameworks_are_listed(text, framework, all_functions):
    (omission,) = parse_python(text, all_functions=all_functions).omissions
    assert f" {framework} kernel" in omission.message


def test_kernels_that_are_read_are_not_listed():
    text = "import numba\nfast = numba.njit(cache=True)\n@fast\ndef f(a): pass\ndef g(a): pass\nh = fast(g)"
    assert parse_python(text).omissions == ()
    assert parse_python(text, all_functions=True).omissions == ()


@pytest.mark.parametrize(
    "text",
    [
        "import triton\n@triton.jit\ndef f(p): pass",
        "@njit(parallel=True)\ndef f():\n  for i in prange(0, 8, 2): pass",
        "@njit(parallel=True)\ndef f(ends):\n  for i in prange(*ends): pass",
        "from numba.openmp import openmp_context as omp\n@njit\ndef f():\n  with omp('parallel'): pass",
    ],
)
def test_strict_fails_on_what_is_passed_over(text, cli, tmp_path):
    (tmp_path / "k.py").write_text(text)
    (file,) = json.loads(cli("check", "--format", "json", "k.py").out)["files"]
    assert [entry["kind"] for entry in file["unchecked"]].count("unread") == 1
    assert (cli("check", "k.py").status, cli("check", "--strict", "k.py").status) == (0, 1)


@pytest.mark.parametrize(
    "broken",
    [
        "@njit\ndef f(a):\n    a[0 = 1\n",
        "@njit(\n    cache=True,,\n)\ndef f(\n    a,\n):\n    pass\n",
        "def f(a)\n    return a\n",
        "def f(a):\n",
        "def f(a):\n    if a:\n",
        "def f(a):\n    x = 1\n      y = 2\n",
        "def f(a):\n    print 'old'\n    return '''\nat the margin\n'''\n",
        "def f(a):\n    '''never closed\n",
        "class C:\n    def f(self):\n        def g(): 1 +\n    def h(self): pass\n",
        "@njit\ndef f():\n    break\n",
    ],
)
@pytest.mark.parametrize("is_first", [True, False])
def test_an_error_in_one_function_hides_no_other(broken, is_first):
    text = "K = 8\n" + (broken + OVERRUN if is_first else OVERRUN + broken)
    for module in (read_python(Source(text)), notebook(text)):
        assert (len(module.errors), verdicts(module)) == (1, ["out-of-bounds"])


def test_a_function_that_cannot_be_read_may_do_anything():
    broken = "@njit\ndef f(a):\n    global K\n    K = (\n"
    caller = "@njit\ndef g(a):\n    np.zeros(1)[f(a)] = 0\n"
    assert verdicts(read_python(Source(f"K = 3\n{broken}{OVERRUN}{caller}"))) == ["unknown", "unknown"]


@pytest.mark.parametrize(
    "cell",
    [
        *("%time K = 100", "time K = 100", "%prun -s time -l 3 K += 1", "%time for K in range(99): pass"),
        *("%run setup.py", "%store -r K", "K, M = %who_ls", "(K, M) = !ls", "if 1:\n    %time K = \\\n 9"),
        *("%%bash --out K\necho 9", "%%capture K\nprint(9)", "%%time\nK = 9", "  K = 9", ">>> K = 9"),
    ],
)
def test_a_cell_rebinds_a_constant(cell):
    module = notebook("K = 3", cell, OVERRUN)
    assert (module.errors, verdicts(module)) == ((), ["unknown"])


@pytest.mark.parametrize(
    "cell",
    [
        *("cd ..", "pip install numba", "ls -l /tmp/*.py", "%timeit f(K, n=K)", "x[0] = !ls", "np.*load*?"),
        *("\n  x = 1\n  y = 2", "In [1]: if K:\n   ...:     x = 1", "await f()", "%%writefile a.py\nK = 9"),
    ],
)
def test_a_cell_leaves_a_constant(cell):
    module = notebook("K = 3", cell, OVERRUN)
    assert (module.errors, verdicts(module)) == ((), ["safe"])


@pytest.mark.parametrize("margins", [("  ", "  ", "  "), (">>> ", "... ", "... ")])
def test_positions_count_the_margin(margins):
    module = notebook("K = 8", "\n".join(map("".join, zip(margins, OVERRUN.splitlines(), strict=True))))
    (check,) = check_bounds(module)
    assert module.source.text[check.node.start : check.node.end] == "np.zeros(8)[K]"


@pytest.mark.parametrize(
    "result", ["i - 2", "7", "2 * i + j, j", "i < j", "a[i - 5] - a[j]", "np.uint8(j - i)", "-np.uint64(i)"]
)
def test_the_interpreter_returns_what_python_does(result):
    text, namespace = f"def f(a: np.int64[:], i: int, j: int):\n    return {result}", {"np": np}
    exec(f"from __future__ import annotations\n{text.replace('np.uint8(j - i)', '(j - i) % 256')}", namespace)
    with np.errstate(over="ignore"):
        expected = namespace["f"](np.arange(4), 5, 3)
    results = run(parse_python(text, all_functions=True)["f"], np.arange(4), 5, 3).results
    assert results == (expected if isinstance(expected, tuple) else (expected,))


def test_the_interpreter_returns_arrays_in_their_place():
    function = parse_python("@njit\ndef f(a):\n    return a[1:], len(a) - 1")["f"]
    rest, count = run(function, np.arange(3)).results
    assert (list(rest), count) == ([1, 2], 2)


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ('TEXT = "@nb.njit\\ndef f(a):\\n    a[9] = 0"\nexec(TEXT)\n', [2]),
        ('def make(k):\n    exec(f"""\n@njit(cache=False)\ndef f(a):\n    a[{k}] = 0\n""")\n', [2]),
        ('"""Use it so:\n\n@njit\ndef f(): ...\n"""\nexec(settings)\n', []),
        ('TEXT = "@njit\\ndef f(a): ..."\nexecute(TEXT)\n', []),
    ],
)
def test_a_kernel_in_a_string_is_unchecked_where_it_is_executed(text, lines):
    assert [entry.location.line for entry in check_bounds(parse_python(text)).unchecked] == lines


def unchecked_by(statement, cli, tmp_path):
    header = "import heapq\nimport numpy as np\n@njit\ndef f(a, b, other):\n    n = a.shape[1] + len(b)\n"
    (tmp_path / "k.py").write_text(f"{header}    {statement}\n")
    (file,) = json.loads(cli("check", "--format", "json", "k.py").out)["files"]
    return file["unchecked"]


@pytest.mark.parametrize(
    "statement",
    [
        "x, y = a[0]",
        "c = np.zeros((2, n)).ravel(); c = a.reshape(n); c = b.conj()",
        "found = [b]; found.append(a[0]); heapq.heappush(found, b)",
        "table = {0: b}; table[1] = a[0]; table.pop(0)",
        "a[0, 0]['count'] = n",
        "return sorted(b), pow(other.scale, 2), (a, b)",
    ],
)
def test_what_cannot_leave_an_array_is_not_unchecked(statement, cli, tmp_path):
    assert not unchecked_by(statement, cli, tmp_path)


@pytest.mark.parametrize(
    "statement",
    [
        "other(a)",
        "other.append(b)",
        "other([b])",
        "other(b.ctypes.data)",
        "np.put(b, a, 0)",
        "a[0, 0]['samples'] = b",
        "table = {0: b}; table[0] += other",
        "other.total += b",
        "found = nb.typed.List(); found.getitem_unchecked(n)",
    ],
)
def test_what_may_leave_an_array_is_unchecked(statement, cli, tmp_path):
    assert unchecked_by(statement, cli, tmp_path)


@pytest.mark.parametrize(
    "body",
    ["xs, n = parts; xs[n] = 0", "(xs, order), _ = parts; xs[order[0]]", "np.zeros(parts)[3, parts[0]]"],
)
def test_a_condition_on_the_items_of_a_tuple_can_be_assumed(body):
    function = parse_python(f"import numpy as np\n@njit\ndef f(parts):\n    {body}\n")["f"]
    check = check_bounds(function)[-1]
    assert "parts[" in check.safe_if
    assert check_bounds(function, assume=check.safe_if)[-1].verdict == "safe"


@pytest.mark.parametrize("test", ["n is None", "n is not None"])
def test_a_condition_on_none_holds_just_where_python_does_not_raise(test):
    text = f"def f(x, n):\n    k = 2 if {test} else 0\n    return x[k]\n"
    namespace, function = {}, parse_python(f"@njit\n{text}")["f"]
    exec(text, namespace)
    [check] = check_bounds(function)
    assert "None)" not in check.safe_if
    assert check_bounds(function, assume=check.safe_if)[0].verdict == "safe"
    for size, n in itertools.product(range(4), (None, 0, 1)):
        with nullcontext() if eval(check.safe_if, {"x": [0] * size, "n": n}) else pytest.raises(IndexError):
            namespace["f"]([0] * size, n)


def test_an_assumption_may_be_pasted_with_any_spaces():
    text = "@njit\ndef f(a, k):\n    # polyregion:\u00a0assume\u00a00\u00a0<=\u2009k < len(a)\n    a[k] = 0\n"
    assert verdicts(parse_python(text)) == ["safe"]
    with pytest.raises(ParseError, match=r"such as `n <= len\(A\)`"):
        verdicts(parse_python(text.replace("<=", "=<")))


@pytest.mark.parametrize(("header", "verdict"), [("", "safe"), ("def range(n): return 7, 8", "unknown")])
def test_only_the_builtin_range_numbers_constants(header, verdict):
    module = parse_python(f"{header}\nX, Y = range(2)\n@njit\ndef f():\n    return np.zeros(2)[Y]\n")
    assert [check.verdict for check in check_bounds(module["f"])] == [verdict]
