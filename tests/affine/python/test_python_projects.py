"""Every way to make a kernel, imports between the files of a project, and calls from plain functions."""

import json
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from polyregion.affine import parse_file, parse_python
from polyregion.analysis import assert_in_bounds, check_bounds

HEAD = "import functools, numba as nb, numpy as np\nfrom numba import extending, njit, prange\n"
BAD = "def f(a):\n    return a[len(a)]\n"
FILL = "@njit\ndef fill(out, n):\n    for i in range(n):\n        out[i] = 0\n"


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def verdicts(target, **options):
    return [str(check.verdict) for check in check_bounds(target, **options)]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(dedent(text))


def report(cli, *arguments):
    return {
        file["path"]: file for file in json.loads(cli("check", "--format", "json", *arguments).out)["files"]
    }


def rules(file):
    return [finding["rule"] for finding in file["findings"]]


@pytest.mark.parametrize(
    "text",
    [
        *(f"{BAD}g = {call}" for call in ("njit(f)", "njit(cache=True)(f)", "nb.jit(f, nopython=True)")),
        *(
            f"@{name}\n{BAD}"
            for name in ("extending.register_jitable", "nb.cfunc('f8(f8[:])')", "nb.vectorize")
        ),
        f"{BAD}f = njit(f)",
        f"{BAD}nb.jit_module(nopython=True)",
        f"{BAD}def make(p):\n    TABLE[p] = njit(parallel=p)(f)",
        f"{BAD}g = functools.partial(njit, cache=True)(f)",
        "g = njit(lambda a: a[len(a)])",
        f"fast = njit if FAST else lambda f: f\n@fast\n{BAD}",
        f"if FAST:\n    fast = njit(cache=True)\nelse:\n    def fast(f): return f\n@fast\n{BAD}",
        f"def fast(f):\n    return njit(cache=True)(f)\n@fast\n{BAD}",
        f"def fast(**options):\n    return njit(**options)\n@fast(cache=True)\n{BAD}",
        f"def fast(s):\n    def wrap(f):\n        return njit(s)(f)\n    return wrap\n@fast('')\n{BAD}",
        f"def fast(f, n):\n    g = njit(f)\n    return g\n{BAD}g = fast(f, 1)",
        "@extending.overload(np.take)\ndef pick(a):\n    def f(a):\n        return a[len(a)]\n    return f",
        "@extending.overload_method(T, 'm')\ndef pick(a):\n    return lambda a: a[len(a)]",
        f"{BAD}def pick(a):\n    return f\nextending.overload(len)(pick)",
        "@nb.experimental.jitclass\nclass C:\n    def f(self, a):\n        return a[len(a)]",
        "class C:\n    def f(self, a):\n        return a[len(a)]\nD = nb.experimental.jitclass([])(C)",
        "class B:\n    def f(self, a):\n        return a[len(a)]\n@nb.experimental.jitclass\nclass C(B): pass",
        "class C:\n    def f(a):\n        return a[len(a)]\n    f = staticmethod(njit(f))",
        f"{BAD}class C:\n    g = staticmethod(njit(cache=True)(f))",
        "def make():\n    def f(a):\n        return a[len(a)]\n    return f\ng = njit(make())",
        f"{BAD}g = nb.jit(signature_or_function=f)",
        f"fast = getattr(nb, 'njit', None)\n@fast\n{BAD}",
        f"import importlib\nlate = importlib.import_module('numba')\n@late.njit\n{BAD}",
        f"from numba.pycc import CC\ncc = CC('m')\n@cc.export('f', 'f8(f8[:])')\n{BAD}",
    ],
)
def test_a_kernel_is_found(text):
    module = parse_python(HEAD + text)
    assert (verdicts(module), module.omissions) == (["out-of-bounds"], ())


@pytest.mark.parametrize(
    "text",
    [
        f"import other\n@other.compiled\n{BAD}",
        "def make(jit):\n    @jit\n    def f(a):\n        return a[9]",
        f"class Lazy:\n    def build(self):\n        return self.options(njit)\n@Lazy.wrap()\n{BAD}",
        "g = njit(cache=True)(namespace['f'])",
        f"{BAD}for each in [f]:\n    TABLE.append(njit(each))",
        f"{BAD}TABLE = list(map(njit, [f]))",
        "def add(name, f):\n    g = njit(f)\n    g(name)",
        "@extending.overload(len)\ndef pick(a):\n    return generate(a)",
        "@extending.intrinsic\ndef f(context): pass",
        "@nb.stencil(neighborhood=find())\ndef f(a):\n    return a[9]",
        "def f(a):\n    return a[9]\ng = nb.stencil(f, neighborhood=find())",
    ],
)
def test_what_may_be_compiled_is_listed(text):
    module = parse_python(HEAD + text)
    assert (module.functions, len(module.omissions)) == ([], 1)


@pytest.mark.parametrize(
    "text",
    [
        f"{HEAD}@functools.cache\n{BAD}",
        f"{HEAD}import pytest\n@pytest.mark.slow\n{BAD}",
        f"{HEAD}def logged(f):\n    return f\n@logged\n{BAD}",
        f"{HEAD}{BAD}g = np.vectorize(f)",
        f"{HEAD}def logged(f):\n    g = njit(f)\n    return lambda *a: g(*a)",
        f"import other\n@other.compiled\n{BAD}",
    ],
)
def test_plain_functions_are_left_alone(text):
    module = parse_python(text)
    assert (module.functions, module.omissions) == ([], ())


@pytest.mark.parametrize(
    ("text", "has_threads"),
    [
        ("g = njit(f)", False),
        ("g = njit(parallel=True)(f)", True),
        ("g = njit(parallel=False)(f)\nh = njit(f, parallel=True)", True),
        ("def fast(**options):\n    return njit(**options)\ng = fast(parallel=True)(f)", True),
        ("def pick(a):\n    return f\nextending.overload(len, jit_options={'parallel': True})(pick)", True),
    ],
)
def test_options_reach_the_kernel(text, has_threads, cli):
    Path("k.py").write_text(f"{HEAD}def f(a):\n    for i in prange(8):\n        a[0] += i\n{text}")
    assert {"race", "possible-race"} & set(rules(report(cli, "k.py")["k.py"])) == (
        {"race"} if has_threads else set()
    )


@pytest.mark.parametrize(
    "choice",
    ["loop = prange if THREADS else range", "if THREADS:\n    loop = prange\nelse:\n    loop = range"],
)
def test_a_loop_that_may_be_a_prange(choice, cli):
    kernel = "@njit(parallel=True)\ndef f(a):\n    for i in loop(1, len(a)):\n        a[i] = a[i - 1]"
    Path("k.py").write_text(f"{HEAD}{choice}\n{kernel}")
    found = report(cli, "k.py")["k.py"]
    assert (rules(found), found["unchecked"]) == (["possible-race"], [])


def test_each_signature_counts():
    text = "def f(a, i, j):\n    if 0 <= i < len(a) and 0 <= j < len(a):\n        a[i - j] = 0\n"
    signed, unsigned = "g = njit('(f8[:], i8, i8)')(f)\n", "h = njit('(f8[:], u4, u4)')(f)\n"
    found = [verdicts(parse_python(text + calls)) for calls in (signed, unsigned, signed + unsigned)]
    assert found == [["safe"], ["conditional"], ["unknown"]]


@pytest.mark.parametrize("name", ["lib.tools.Maker.wrap", "lib.tools.Maker", "Maker.wrap", "lib.Maker"])
def test_kernel_decorators(name, cli, tmp_path):
    files = {"lib/__init__.py": "from .tools import Maker", "lib/tools.py": "class Maker: pass"}
    write(tmp_path, files | {"lib/k.py": f"from .tools import Maker\n@Maker.wrap(1)\n{BAD}"})
    assert verdicts(parse_file("lib/k.py")) == []
    assert verdicts(parse_file("lib/k.py", kernel_decorators=[name])) == ["out-of-bounds"]
    with pytest.raises(AssertionError, match="out of bounds"):
        assert_in_bounds("lib/k.py", kernel_decorators=[name])
    Path("pyproject.toml").write_text(f"[tool.polyregion]\nkernel-decorators = ['{name}']")
    assert cli("check", "lib").status == 1
    assert "f" in cli("regions", "lib/k.py").out


def test_kernel_decorators_are_names(cli):
    assert verdicts(parse_python(f"from x import y as z\n@z\n{BAD}", kernel_decorators="x.y")) == [
        "out-of-bounds"
    ]
    with pytest.raises(ValueError, match="not the name of a decorator"):
        parse_python("", kernel_decorators=["@x"])
    Path("pyproject.toml").write_text("[tool.polyregion]\nkernel-decorators = ['a b']")
    assert "pyproject.toml:2: 'a b' is not the name" in cli("check", ".").err


LIBRARY = {
    "pyproject.toml": "",
    "src/lib/__init__.py": "raise SystemExit\nfrom . import base\nfrom .base import *\nfrom .sub import k",
    "src/lib/base.py": f"{HEAD}from .sub.k import f\nN = 8\nfast = nb.njit(cache=True)\n{FILL}",
    "src/lib/sub/__init__.py": "",
}


@pytest.mark.parametrize(
    ("line", "prefix"),
    [
        ("from ..base import N, fast, fill", ""),
        ("from lib.base import N, fast, fill", ""),
        ("from .. import N, fast, fill", ""),
        ("from lib import *", ""),
        ("from .. import base", "base."),
        ("import lib.base", "lib.base."),
        ("import lib.base as b", "b."),
        ("import lib", "lib."),
    ],
)
def test_imports_are_followed(line, prefix, tmp_path):
    calls = "".join(f"    {prefix}fill(np.zeros(8), {prefix}N + {k})\n" for k in (0, 1))
    text = f"import numpy as np\n{line}\n@{prefix}fast\ndef f():\n{calls}"
    paths = ["src/lib/sub/k.py", *(() if line.startswith("from ..") else ["tests/t.py"])]
    write(tmp_path, LIBRARY | dict.fromkeys(paths, text))
    for path in paths:
        module = parse_file(tmp_path / path)
        assert (len(module.functions), verdicts(module)) == (1, ["safe", "out-of-bounds"])


@pytest.mark.parametrize(
    ("other", "line", "verdict"),
    [
        ("N = 7", "", "safe"),
        ("N = 7", "c.N = 9", "unknown"),
        ("N = 7\nN = 9", "", "unknown"),
        ("N = 7\ndef grow():\n    global N\n    N = 9", "", "unknown"),
        ("N = (", "", "unknown"),
        ("from k import c\nN = c.N", "", "unknown"),
        ("from c import N", "", "unknown"),
        ("from c import *\nfrom k import *", "", "unknown"),
    ],
)
def test_only_a_constant_is_taken_from_another_file(other, line, verdict, tmp_path):
    write(tmp_path, {"c.py": other, "k.py": f"import c\n{line}\n@njit\ndef f():\n    np.zeros(8)[c.N] = 0"})
    assert verdicts(parse_file(tmp_path / "k.py")) == [verdict]


@pytest.mark.parametrize(
    ("lines", "small", "verdict"),
    [
        ("from large import *\nfrom small import *", "N = 7", "safe"),
        ("from small import *\nfrom large import *", "N = 7", "out-of-bounds"),
        ("from large import *\nfrom small import N", "N = 7", "safe"),
        ("from small import N\nfrom large import *", "N = 7", "unknown"),
        ("from large import *\nif DEBUG:\n    from small import *", "N = 7", "unknown"),
        ("from large import *\nif DEBUG:\n    from small import N", "N = 7", "unknown"),
        ("from large import *\nfrom small import *", "if __name__ == '__main__':\n    N = 7", "unknown"),
        ("from large import *\nfrom small import *", "N = 7\n__all__ = []", "out-of-bounds"),
        ("from large import *\nfrom small import *", "N = 7\n__all__ = public_names()", "unknown"),
        ("from small import *", "N = 7\n__all__ = []\n__all__.append('N')", "safe"),
    ],
)
def test_a_name_that_two_imports_may_give(lines, small, verdict, tmp_path):
    kernel = f"{lines}\n@njit\ndef f():\n    np.zeros(8)[N] = 0"
    write(tmp_path, {"small.py": small, "large.py": "N = 8", "k.py": kernel})
    assert verdicts(parse_file(tmp_path / "k.py")) == [verdict]


def test_a_note_names_the_file_of_the_callee(cli, tmp_path):
    write(tmp_path, {"a.py": FILL, "b.py": "def main():\n    from a import fill\n    fill(np.zeros(3), 4)"})
    assert "a.py:4:9: note: " in cli("check", "b.py").out
    [finding] = report(cli, "b.py")["b.py"]["findings"]
    assert (finding["line"], finding["notes"][0]["path"]) == (3, "a.py")
    [result] = json.loads(cli("check", "--format", "sarif", "b.py").out)["runs"][0]["results"]
    assert result["relatedLocations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "a.py"


def test_a_callee_keeps_its_comments_and_its_gaps(cli, tmp_path):
    other = "@njit\ndef h(a, m):\n    # polyregion: assume len(m) > 0\n    m[0] = 0\n@njit\ndef g(a):\n    a[0] = mystery(a)"
    write(tmp_path, {"a.py": other, "b.py": "from a import g\n@njit\ndef f():\n    g(np.zeros(1))"})
    assert verdicts(parse_file("b.py")) == ["safe"]
    [entry] = report(cli, "b.py")["b.py"]["unchecked"]
    assert (entry["line"], "a.py:7" in entry["message"]) == (4, True)


def test_a_race_through_an_imported_kernel(cli, tmp_path):
    loop = "@njit(parallel=True)\ndef f(x):\n    t = np.zeros(4)\n    for i in prange(8):\n        put(t, i)"
    write(tmp_path, {"a.py": "@njit\ndef put(t, v):\n    t[0] = v", "b.py": f"from a import put\n{loop}"})
    assert rules(report(cli, "b.py")["b.py"]) == ["race"]


def test_a_function_that_another_file_compiles(cli, tmp_path):
    write(tmp_path, {"a.py": BAD, "b.py": "import a\ng = njit(a.f)"})
    both = report(cli, "a.py", "b.py")
    assert (rules(both["a.py"]), both["b.py"]["unchecked"]) == (["out-of-bounds"], [])
    assert len(report(cli, "b.py")["b.py"]["unchecked"]) == 1


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("fill(np.empty(n), n)", ["safe"]),
        ("fill(np.empty(len(x)), len(x) + 1)", ["out-of-bounds"]),
        ("fill(n=len(x), out=np.empty(10))", ["conditional"]),
        ("fill(x[1:], len(x))", ["conditional"]),
        ("if n <= len(x): fill(x, n)", ["safe"]),
        ("fill(x, n)", []),
        ("fill(load(), 3)", []),
        ("import sys\n    if n > 4: sys.exit(1)\n    fill(np.empty(4), n)", ["safe"]),
        ("fill(np.empty((2, 2)), 2)", ["safe"]),
        ("fill(np.empty(2), (2, 2))", ["unknown"]),
        ("np.zeros(2)[5] = mystery(x); fill(np.empty(2), 2)", ["safe"]),
        ("again(np.empty(2), 3)", ["out-of-bounds"]),
        ("def later(): fill(np.empty(2), 3)\n    fill(np.empty(2), 2)", ["safe"]),
    ],
)
def test_calls_from_plain_functions(body, expected):
    text = f"{FILL.removeprefix('@njit')}again = njit(fill)\ndef host(x, n):\n    {body}"
    module = parse_python(text)
    checks = check_bounds(module)
    assert [check.verdict for check in checks if check.node.function.name == "host"] == expected
    assert ([function.name for function in module], checks.unchecked) == (["fill"], [])


def test_a_function_that_is_compiled_under_its_own_name():
    text = f"{FILL.removeprefix('@njit')}fill = njit(fill)\ndef host():\n    fill(np.empty(2), 3)"
    assert verdicts(parse_python(text)) == ["conditional", "out-of-bounds"]


STENCILS = {
    "": "a[-1] + a[2]",
    "neighborhood=((-1, 1),)": "a[-1] + a[1]",
    "neighborhood=((-1, 1),), cval=1.0": "a[2]",
    "neighborhood=((-3, -1),)": "a[0]",
    "neighborhood=((-3, -2),)": "a[1]",
    "neighborhood=((0, 2),)": "a[0:3].sum()",
}


def test_stencils_fail_where_numba_does(tmp_path):
    pytest.importorskip("numba")
    kernels = [
        f"@nb.stencil({how})\ndef s{k}(a):\n    return {body}\n"
        for k, (how, body) in enumerate(STENCILS.items())
    ]
    module = parse_python(HEAD + "".join(kernels))
    trial = "try:\n    s{}(np.ones(9)); print('safe')\nexcept IndexError:\n    print('out-of-bounds')\n"
    script = "import os\nos.environ['NUMBA_BOUNDSCHECK'] = '1'\n" + HEAD + "".join(kernels)
    (tmp_path / "s.py").write_text(script + "".join(map(trial.format, range(len(kernels)))))
    ran = subprocess.run([sys.executable, tmp_path / "s.py"], capture_output=True, text=True, check=True)
    assert [min(verdicts(function)) for function in module] == ran.stdout.split()


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("for i in range(len(self.a)): self.a[i] = 0", "safe"),
        ("self.a[len(self.a)] = 0", "out-of-bounds"),
        ("self.a[self.n] = 0", "conditional"),
        ("self.n = len(self.a); self.a[self.n] = 0", "out-of-bounds"),
        ("if 0 <= self.n < len(self.a): self.n += 1; self.a[self.n] = 0", "conditional"),
        ("if 0 <= self.n < len(self.a): self.step(); self.a[self.n] = 0", "unknown"),
        ("if 0 <= self.n < len(self.a): other.n = 99; self.a[self.n] = 0", "unknown"),
        ("if len(self.a) > 200: self.k = 200; self.a[self.k] = 0", "safe"),
        ("if len(self.a) == 10: self.k = 255 - 10; self.a[self.k + 1] = 0", "safe"),
        ("if len(self.a) > 127: self.k = 128; self.a[self.k - len(self.a)] = 0", "out-of-bounds"),
        ("if len(self.a) > 1: self.n = np.uint64(1); self.a[-self.n] = 0", "safe"),
        ("for i in range(len(self.a)): yield self.a[i]", "unknown"),
    ],
)
def test_fields_of_a_jitclass(body, expected):
    spec = "spec = [('a', nb.f8[:]), ('n', nb.i8), ('k', nb.i1)]\n@nb.experimental.jitclass(spec)\n"
    methods = f"class C:\n    def step(self):\n        self.n += 1\n    def f(self, other):\n        {body}"
    function = parse_python(HEAD + spec + methods)["f"]
    [check] = check_bounds(function)
    assert check.verdict == expected
    if expected == "conditional":
        assert verdicts(function, assume=check.safe_if) == ["safe"]


def test_an_assumption_in_a_caller_is_its_own():
    host = "def host(x):\n    # polyregion: assume len(x) <= 4\n    fill(np.empty(4), len(x))\n"
    assert verdicts(parse_python(host + FILL)) == ["safe", "conditional"]


def test_a_kernel_inside_its_caller():
    text = "def host():\n    @njit\n    def f(a):\n{}        a[3] = 0\n    f(np.zeros(3))"
    assert verdicts(parse_python(text.format(""))) == ["conditional", "out-of-bounds"]
    assert verdicts(parse_python(text.format("        # polyregion: assume len(a) > 3\n"))) == ["safe"]


@pytest.mark.parametrize(("shape", "expected"), [("4", ["safe"]), ("3", ["out-of-bounds"]), ("(3, 4)", [])])
def test_a_call_of_a_gufunc(shape, expected):
    kernel = "@guvectorize('(f8[:], f8[:])', '(n)->(n)')\ndef f(x, out):\n    out[3] = 0\n"
    module = parse_python(f"{kernel}def host():\n    f(np.ones({shape}), np.empty({shape}))")
    assert verdicts(module)[1:] == expected


def test_a_module_of_the_project_is_not_the_library_of_its_name(tmp_path):
    kernel = "from . import numpy\n@njit\ndef f():\n    other = numpy\n    other.zeros(2)[1] = 0"
    write(tmp_path, {"lib/__init__.py": "", "lib/numpy.py": "def zeros(n): pass", "lib/k.py": kernel})
    assert verdicts(parse_file("lib/k.py")) == ["unknown"]


@pytest.mark.parametrize(
    ("text", "is_listed"),
    [
        ("def lazy(g):\n    return lambda a: njit(g)(a)\nh = lazy(f)", True),
        ("class Fast:\n    def __call__(self, g):\n        return njit(g)\nh = Fast()(f)", True),
        ("def make(jit):\n    return jit(f)", True),
        ("def twice(g):\n    return lambda a: g(g(a))\nh = twice(f)", False),
        ("import elsewhere\nh = elsewhere.minimize(f)", False),
    ],
)
def test_a_function_that_a_call_may_compile_is_not_passed_over(text, is_listed):
    checks = check_bounds(parse_python(HEAD + BAD + text))
    assert bool(checks or checks.unchecked) == is_listed


def test_a_call_that_a_test_expects_to_raise_is_not_judged():
    text = f"{HEAD}{FILL}def test():\n    with MANAGER:\n        fill(np.zeros(2), 3)\n"
    assert verdicts(parse_python(text.replace("MANAGER", "pytest.raises(IndexError)"))) == ["conditional"]
    assert "out-of-bounds" in verdicts(parse_python(text.replace("MANAGER", "timer()")))


@pytest.mark.parametrize(
    ("body", "condition"),
    [
        ("if mirror:\n        a += a.T", "a.shape[0] == a.shape[1] or mirror == 0"),
        ("for i in range(0, len(a), 2):\n        a[i + 1] = 0", "len(a) % 2 == 0"),
    ],
)
def test_a_condition_has_equations_where_a_person_would_write_them(body, condition):
    checks = check_bounds(parse_python(f"{HEAD}@njit\ndef f(a, mirror):\n    {body}\n"))
    assert {check.safe_if for check in checks} - {None} == {condition}


@pytest.mark.parametrize(
    "user",
    [
        "from impl.loops import f\nnjit(f)",
        "from impl.loops import f as g\nnjit(g)",
        "from impl import loops\nf = loops.f\nnjit(f)",
        "from facade import f\nnjit(f)",
    ],
)
def test_a_function_is_a_kernel_if_another_package_compiles_it(cli, tmp_path, user):
    files = {"impl/__init__.py": "", "impl/loops.py": BAD, "facade/__init__.py": "from impl.loops import f"}
    write(tmp_path, files | {"app/__init__.py": HEAD + user})
    assert rules(report(cli, ".")["impl/loops.py"]) == ["out-of-bounds"]


def test_a_compilation_that_the_other_file_cannot_see_is_listed(cli, tmp_path):
    user = f"{HEAD}{FILL}from loops import make\ng = njit(make())"
    write(tmp_path, {"loops.py": f"{BAD}def make():\n    return f\n", "app.py": user})
    result = cli("check", "--strict", "--ignore", "conditional", ".")
    assert result.status == 1
    assert "Numba compiles make(), which its own file does not take for a kernel" in result.out


RACY = "def f(a):\n    for i in prange(1, len(a)):\n        a[i] = a[i - 1]\n"


@pytest.mark.parametrize(
    ("loops", "lack"),
    [(RACY, "take for a kernel"), (f"{RACY}serial = njit(f)", "see compiled in this way")],
)
def test_a_compilation_through_a_package_that_is_not_checked_is_listed(cli, tmp_path, loops, lack):
    files = {"impl/__init__.py": "", "impl/loops.py": HEAD + loops, "pyproject.toml": ""}
    files["facade/__init__.py"] = "from impl.loops import f"
    files["app/__init__.py"] = f"{HEAD}from facade import f\ng = njit(parallel=True)(f)"
    write(tmp_path, files)
    [entry] = report(cli, "impl", "app")["app/__init__.py"]["unchecked"]
    assert entry["message"] == f"Numba compiles f, which its own file does not {lack}"
    whole = report(cli, ".")
    assert rules(whole["impl/loops.py"]) == ["race"]
    assert not whole["app/__init__.py"]["unchecked"]


@pytest.mark.parametrize(
    ("launch", "own", "launching"),
    [
        ("from kernel import rows\ndef f(): rows[4, (1, 32)]()", "possible-race", []),
        ("import kernel\ndef f(): kernel.rows[4, (2, 32)]()", "possible-race", ["race"]),
        ("def f():\n    from kernel import rows\n    rows[4, (1, 32)]()", "possible-race", []),
        ("def f(rows): rows[0]()", "race", []),
        ("from kernel import rows\ndef f(rows): rows[4, (1, 32)]()", "race", []),
        ("from kernel import rows\ndef f(given): rows[4, (2, 32)](*given)", "race", []),
    ],
)
def test_a_launch_in_another_file_settles_a_race(cli, tmp_path, launch, own, launching):
    kernel = """
        from numba import cuda, float32
        @cuda.jit
        def rows():
            shared = cuda.shared.array(1024, float32)
            shared[cuda.threadIdx.y] = cuda.threadIdx.x
        """
    write(tmp_path, {"kernel.py": kernel, "host.py": launch})
    whole = report(cli, ".")
    assert (rules(whole["kernel.py"]), rules(whole["host.py"])) == ([own], launching)
    assert rules(report(cli, "kernel.py")["kernel.py"]) == ["race"]
    assert "*given" not in launch or whole["host.py"]["unchecked"]
