"""Files as people save them, and input at and past the limits."""

import json
import random
import resource
import subprocess

import pytest
from support import COMMAND, overflow

from polyregion.affine.text import source

CLEAN = "// déjà vu\n" + overflow()


def checks(result):
    (file,) = json.loads(result.out)["files"]
    return result.status, file["errors"], file["functions"]


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        CLEAN.encode("utf-16-le"),
        CLEAN.encode("utf-32"),
        CLEAN.encode("latin-1"),
        CLEAN.encode() + b"// \xe9\n",
        CLEAN.encode("ascii", "ignore"),
        CLEAN.replace(" ", "\t").encode(),
        CLEAN.rstrip().encode(),
    ],
    ids=[
        "crlf",
        "cr",
        "bom",
        "powershell",
        "utf-16-be",
        "utf-16-le",
        "utf-32",
        "latin-1",
        "mixed",
        "ascii",
        "tabs",
        "no-newline",
    ],
)
def test_every_way_of_saving_gives_the_clean_result(cli, tmp_path, data):
    (tmp_path / "mon café.mlir").write_bytes(data)
    wanted = checks(cli("check", "-", "--format", "json", stdin=CLEAN))
    assert (
        checks(cli("check", ".", "--format", "json"))
        == checks(cli("check", "-", "--format", "json", stdin=data))
        == wanted
    )


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "latin-1"]
)
@pytest.mark.parametrize(
    "text", ["", "\n", "module {}\n", "x=1\n", "# größe\nx=1\n", CLEAN, f"// été, © ±µ\n{CLEAN}"], ids=len
)
def test_text_is_read_as_it_was_written(tmp_path, text, encoding):
    (tmp_path / "a").write_bytes(text.encode(encoding))
    assert source.Source.read(tmp_path / "a").text == text


@pytest.mark.parametrize("end", ["\r", "\r\n", "\r\r\n"])
def test_blank_lines_count_with_every_line_end(end):
    assert source.Source(f"a{end}{end}b{end}").text == "a\n\nb\n"


@pytest.mark.parametrize("name", ["a.mlir", "a.py", "a.ipynb"])
@pytest.mark.parametrize("size", [500, 501, 20_000])
def test_binary_junk_is_an_error_with_a_position(cli, tmp_path, name, size):
    (tmp_path / name).write_bytes(random.Random(size).randbytes(size))
    result = cli("check", name, "--all-functions")
    assert result.status == 2 and result.out.startswith(f"{name}:") and "internal error" not in result.out


@pytest.mark.parametrize("padding", ["", " "])
@pytest.mark.parametrize("comment", ["é" * 30, "\x1b[31mred\x1b[0m"])
def test_a_short_file_that_resembles_utf_16_never_passes_in_silence(cli, tmp_path, comment, padding):
    kernel = "from numba import njit\n@njit\ndef f(a):\n    a[len(a)] = 0\n"
    (tmp_path / "a.py").write_text(f"# {comment}{padding}\n{kernel}", encoding="utf-8")
    assert cli("check", "a.py").status in (1, 2)


def test_links_that_loop_or_dangle_change_nothing(cli, tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/a.mlir").write_text(CLEAN)
    wanted = cli("check", "src").out
    for name, target in (("up", ".."), ("here", "."), ("self.mlir", "self.mlir"), ("twin.mlir", "a.mlir")):
        (tmp_path / "src" / name).symlink_to(target)
    assert cli("check", "src").out == wanted


def test_what_cannot_be_checked_is_exit_2(cli, tmp_path, monkeypatch):
    assert (result := cli("check", ".")).status == 2 and "nothing to check" in result.out
    (tmp_path / "setup.py").write_text("def f(a):\n    return a[0]\n")
    assert (cli("check", ".").status, cli("check", ".", "--all-functions").status) == (2, 0)
    assert "mlir-opt FILE" in cli("check", "-", stdin=b"ML\xefR\x0d\x00").out
    monkeypatch.setattr(source, "MAX_FILE_BYTES", 10)
    assert (result := cli("check", "-", stdin=CLEAN)).status == 2 and "over the limit" in result.out


def capped(text, command="check"):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))

    return subprocess.run(
        [*COMMAND, command, "-"], input=text, capture_output=True, text=True, preexec_fn=cap, check=False
    )


N = 100_000
HEADER = "func.func @f(%A: memref<8xf32>, %v0: index, %b: i1) {\n"
TOO_DEEP = {
    "parentheses": f"affine.load %A[{'(' * N}0{')' * N}] : memref<8xf32>",
    "operators": f"affine.load %A[%v0{' floordiv 2' * N}] : memref<8xf32>",
    "regions": "scf.if %b {\n" * N + "}\n" * N,
    "unknown regions": "acme.op {\n" * N + "}\n" * N,
    "generic regions": '"acme.op"() ({\n' * N,
    "unknown parentheses": f"acme.op {'(' * N}",
    "types": f"memref.alloc() : {'memref<' * N}",
    "attributes": f'"acme.op"() {{a = {"[" * N}',
    "digits": f"affine.load %A[{'9' * N}] : memref<8xf32>",
}


@pytest.mark.parametrize("kind", TOO_DEEP)
def test_input_past_a_limit_is_refused(kind):
    result = capped(f"{HEADER}{TOO_DEEP[kind]}\nreturn\n}}")
    assert (result.returncode, result.stderr) == (2, "") and " over " in result.stdout.splitlines()[0]


def chain(step, length=10_000):
    steps = "".join(step.replace("NEW", f"{k + 1}").replace("OLD", f"{k}") + "\n" for k in range(length))
    return f"func.func @f(%A: memref<8xf32>) {{\naffine.for %v0 = 0 to 4 {{\n{steps}memref.load %A[%v{length}] : memref<8xf32>\n}}\nreturn\n}}"


def views(length=10_000):
    def type(k):
        return f"memref<{length + 1 - k}xf32, strided<[1], offset: {k}>>"

    steps = (
        f"%w{k + 1} = memref.subview %w{k}[1] [{length - k}] [1] : {type(k)} to {type(k + 1)}\n"
        for k in range(length)
    )
    return f"func.func @f(%w0: {type(0)}) {{\n{''.join(steps)}affine.load %w{length}[0] : {type(length)}\nreturn\n}}"


def calls(length=1_000):
    steps = (
        f"func.func @f{k + 1}(%A: memref<4xf32>, %n: index) {{ call @f{k}(%A, %n) : (memref<4xf32>, index) -> () return }}\n"
        for k in reversed(range(length))
    )
    return "".join(steps) + overflow("f0", 4)


ORDINARY = {
    "sums": (lambda: chain("%vNEW = affine.apply affine_map<(d) -> (d + 1)>(%vOLD)"), "out-of-bounds"),
    "remainders": (
        lambda: chain("%vNEW = affine.apply affine_map<(d) -> ((d * 3 + 1) mod 8)>(%vOLD)"),
        "safe",
    ),
    "quotients": (
        lambda: chain("%vNEW = affine.apply affine_map<(d) -> ((d + 5) floordiv 2)>(%vOLD)"),
        "safe",
    ),
    "reuse": (
        lambda: chain(
            "%vNEW = affine.apply affine_map<(a, b) -> (a floordiv 2 + b mod 3)>(%vOLD, %vOLD)", 200
        ),
        "safe",
    ),
    "doubling": (lambda: chain("%vNEW = arith.addi %vOLD, %vOLD : index", 60), "out-of-bounds"),
    "selects": (
        lambda: chain(
            "%cNEW = arith.cmpi slt, %vOLD, %v0 : index %vNEW = arith.select %cNEW, %v0, %vOLD : index", 2000
        ),
        "safe",
    ),
    "views": (views, "safe"),
    "calls": (calls, "safe"),
    "nesting": (
        lambda: HEADER + "scf.if %b {\n" * 450 + "affine.load %A[8] : memref<8xf32>\n" + "}\n" * 451,
        "out-of-bounds",
    ),
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_long_chains_are_ordinary(cli, kind):
    make, verdict = ORDINARY[kind]
    _, errors, functions = checks(cli("check", "-", "--format", "json", stdin=make()))
    assert errors == [] and functions[0]["checks"][-1]["verdict"] == verdict
    assert (
        cli("deps", "-", stdin=make()).status
        == cli("regions", "-", "--in-allocation", stdin=make()).status
        == 0
    )
