"""The ways in: text, files, notebooks and function objects; positions; and input that is not Python."""

import gc
import importlib.util
import json
from pathlib import Path

import numpy as np
import pytest
from kernels import python_network
from python_marks import worst_by_line
from workloads import network

from polyregion.affine import ParseError, parse
from polyregion.affine.python import kernel, parse_python, read_notebook, read_python
from polyregion.affine.text.source import Source
from polyregion.analysis import check_bounds

WIDTH = int("4")
TABLE = np.arange(WIDTH)


def verdicts(target):
    return [str(check.verdict) for check in check_bounds(target)]


def text_of(node):
    return node.source.text[node.start : node.end]


def test_spans_count_characters():
    (access,) = parse_python("@njit\ndef f(größe, j):\n    x = 'é🙂'; größe[1][j + 1] = 0")["f"].accesses
    assert (text_of(access), access.location[1:]) == ("größe[1][j + 1]", (3, 15))
    assert [access.source.text[slice(*span)] for span in access.subscript_spans] == ["1", "j + 1"]


def test_a_reason_quotes_the_source():
    module = parse_python("@njit\ndef f(a, labels):\n    for k in range(len(labels)): a[labels[k]] = 0")
    assert "labels[k]" in check_bounds(module)[0].reason


def test_the_code_is_not_run(tmp_path):
    trace = tmp_path / "ran"
    module = parse_python(f"N = open({str(trace)!r}, 'w').write('x')\n@njit\ndef f(a): a[N] = 0")
    assert verdicts(module) == ["unknown"]
    assert not trace.exists()


@pytest.mark.parametrize(
    ("text", "position", "message"),
    [
        ("x = 1\né = (1 2)\n", (2, 6), "invalid syntax"),
        ("def f():\nreturn\n", (2, 1), "expected an indented block"),
        ("x = 1\ny = '\0'\n", (2, 6), "null byte"),
        ("x = '\ud800'", (1, 6), "surrogate"),
        ("x = " + "(" * 300 + ")" * 300, (1, 205), "too many nested parentheses"),
        ("x = " + "-" * 100_000 + "1", (1, 1), "nested too deeply"),
        ("x = " + "9" * 5000, (1, 1), "limit"),
        ("@njit\ndef f():\n    break", (3, 5), "'break' outside loop"),
    ],
    ids=lambda value: str(value)[:20].encode("ascii", "replace").decode().replace("\0", ""),
)
def test_bad_input_is_an_error_with_a_position(text, position, message):
    (error,) = read_python(Source(text)).errors
    assert message in error.message
    assert error.location[1:] == position
    with pytest.raises(ParseError):
        parse_python(text)
    assert gc.isenabled()


@pytest.mark.parametrize(
    "body",
    [
        "a[" + " + ".join(["0"] * 900) + "] = 0",
        "k = 0\n" + "".join(f"    if a.size == {n}: k = {n % 2}\n" for n in range(150)) + "    a[k - k] = 0",
        "k = 3\n" + "    k = k * k\n" * 200 + "    a[k * 0] = 0",
        "t = (1, 2)\n" + "    t = (t, t)\n" * 60 + "    print(t); a[0] = 0",
        "t = (1, 2)\n" + "    t = t + t\n" * 60 + "    a[0] = 0",
        "b = a.copy()\n    for i in range(9): b = b.T\n    a[0] = 0",
    ],
    ids=["long sum", "many branches", "huge constant", "deep tuple", "long tuple", "changing view"],
)
def test_large_input_is_read(body):
    module = parse_python(f"@njit\ndef f(a):\n    if len(a) == 0: return\n    {body}")
    assert set(verdicts(module)) == {"safe"}


def test_a_coding_cookie_is_honoured(tmp_path):
    path = tmp_path / "old.py"
    path.write_bytes("# -*- coding: cp1251 -*-\n@njit\ndef ядро(a): a[0] = 0\n".encode("cp1251"))
    assert [function.name for function in read_python(Source.read(path))] == ["ядро"]


@pytest.mark.parametrize(
    ("prelude", "decorator", "is_kernel"),
    [
        ("import numba.core.decorators as d", "d.njit(parallel=True)", True),
        ("from numba import *", "jit", True),
        ("import polyregion.affine as pa", "pa.kernel", True),
        ("try:\n  from numba import njit\nexcept ImportError:\n  njit = lambda f: f", "njit", True),
        ("from jax import jit", "jit", False),
        ("def njit(f): return f", "njit", False),
    ],
)
def test_which_functions_are_kernels(prelude, decorator, is_kernel):
    text = f"{prelude}\nclass C:\n  @staticmethod\n  @{decorator}\n  def f(a): a[0] = 0"
    assert ("f" in parse_python(text)) == is_kernel
    assert "f" in parse_python(text, all_functions=True)


def test_numpys_min_is_not_the_builtin():
    assert verdicts(parse_python("from numpy import *\n@njit\ndef f(): np.zeros(1)[min(5, 0)] = 0")) == [
        "unknown"
    ]


@kernel
def fill(out, n):
    for i in range(n):
        out[i] = 0


def test_a_function_object_sees_its_globals_and_closure():
    extra = WIDTH + 1

    def overruns():
        fill(np.zeros(WIDTH), WIDTH)
        fill(np.zeros(WIDTH), extra)
        return TABLE[WIDTH - 1]

    function, first = parse_python(overruns), overruns.__code__.co_firstlineno
    assert function.location[:2] == (__file__, first)
    assert worst_by_line(check_bounds(function)) == {
        first + 1: "safe",
        first + 2: "out-of-bounds",
        first + 3: "safe",
    }
    assert kernel(overruns) is overruns


def test_numba_dispatchers():
    pytest.importorskip("numba")
    import numba

    threads = numba.prange

    def first(a):
        return a[0]

    helper = numba.njit(first)

    @numba.njit(parallel=True)
    def each(m):
        for i in threads(len(m)):
            helper(m[i, :0])

    @numba.guvectorize("(n),(n)")
    def pairs(x, y):
        for i in range(len(x)):
            y[i] = 0

    assert sorted(verdicts(parse_python(each))) == ["out-of-bounds", "safe"]
    assert parse_python(each).loops[0].op.is_parallel
    assert verdicts(parse_python(pairs)) == ["safe"]


def test_a_dispatcher_has_the_types_that_it_was_compiled_with():
    numba = pytest.importorskip("numba")

    def behind(a, i, j):
        k = i - j
        if 0 <= i < len(a) and 0 <= j < len(a):
            a[k] = 0

    assert verdicts(parse_python(numba.njit(behind))) == ["safe"]
    assert verdicts(parse_python(numba.njit("void(f8[:], u4, u4)")(behind))) == ["conditional"]
    assert verdicts(parse_python(numba.njit(locals={"k": numba.uint8})(behind))) == ["conditional"]


def test_functions_without_source():
    namespace = {}
    exec("def f(a): pass", namespace)
    with pytest.raises(ValueError, match="source of f is not available"):
        parse_python(namespace["f"])
    with pytest.raises(ValueError, match="no `def <lambda>`"):
        parse_python(lambda a: a[0])
    with pytest.raises(TypeError, match="not int"):
        parse_python(3)


def notebook(*cells, language="python"):
    cells = [{"cell_type": kind, "source": text.splitlines(keepends=True)} for kind, text in cells]
    return json.dumps({"cells": cells, "metadata": {"kernelspec": {"language": language}}}, indent=1)


def test_a_notebook():
    text = notebook(
        ("markdown", "# a[99]"),
        ("code", "%pip install \\\n  numba\nfrom numba import njit as fast\nN = (9\n % 5)\nM = 1\nnp.zeros?"),
        ("code", ""),
        ("code", "def broken(:\n"),
        ("code", "%%bash\necho $("),
        ("code", "M = !ls\nif N:\n    !echo hi"),
        ("code", "%%time\n@fast\ndef f():\n    np.zeros(4)[N] = 0\n    np.zeros(4)[M] = 0\n"),
    )
    module = read_notebook(Source(text, "book.ipynb"))
    over, unknown = check_bounds(module)
    assert (over.verdict, unknown.verdict, over.location.path) == ("out-of-bounds", "unknown", "book.ipynb")
    assert module.source.cell(over.location.line) == (7, 4)
    assert module.source.excerpt(over.node.start, over.node.end).startswith("    4 |     np.zeros(4)[N]")
    assert "np.zeros(4)[N]" in text.split("\n")[module.source.file_line(over.location.line) - 1]
    assert [module.source.cell(error.location.line) for error in module.errors] == [(4, 1)]


def test_a_notebook_in_another_language_has_no_kernels():
    module = read_notebook(Source(notebook(("code", "x <- c(1, 2) %in% y)"), language="R")))
    assert (module.functions, module.errors) == ([], ())


@pytest.mark.parametrize(
    "text",
    ["", "{", "[]", '{"cells": 3}', '{"cells": [{"cell_type": "code", "source": [1]}]}', "[" * 99_999],
    ids=len,
)
def test_json_that_is_no_notebook(text):
    (error,) = read_notebook(Source(text, "book.ipynb")).errors
    assert error.location.path == "book.ipynb"


def test_the_generated_net_matches_its_mlir_twin():
    assert verdicts(parse_python(python_network(6))) == verdicts(parse(network(6)))


def test_numbas_own_kernels_have_no_false_alarm():
    pytest.importorskip("numba")
    root, functions = Path(importlib.util.find_spec("numba").origin).parent, 0
    for path in sorted(root.rglob("*.py")):
        source = Source.read(path, "python")
        if "@njit" in source.text or "@jit" in source.text:
            module = read_python(source)
            functions += len(module.functions)
            assert not module.errors
            assert all("out-of-bounds" not in verdicts(function) for function in module), path
    assert functions > 500
