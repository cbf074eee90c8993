"""`polyregion check`: findings, rules, comments, configuration and baselines."""

import json
import os

import pytest
from support import ROOT, overflow

from polyregion.analysis.lint.rules import RULES

UNKNOWN = "func.func @u(%A: memref<4xindex>) {\n%k = affine.load %A[0] : memref<4xindex>\nmemref.load %A[%k] : memref<4xindex>\nacme.use %A : memref<4xindex>\nreturn\n}\n"


@pytest.fixture
def check(cli, tmp_path):
    def run(text, *flags):
        (tmp_path / "a.mlir").write_text(text)
        return cli("check", "a.mlir", *flags)

    return run


@pytest.fixture
def found(check):
    def run(text, *flags):
        (file,) = json.loads(check(text, "--format", "json", *flags).out)["files"]
        return [(finding["line"], finding["rule"]) for finding in file["findings"]]

    return run


def test_a_finding_reads_like_a_compilers(cli):
    result = cli("check", "bugs/blur.mlir", "blur.mlir", cwd=ROOT / "examples")
    assert (result.status, result.err) == (1, "")
    assert result.out == (
        "bugs/blur.mlir:7:12: error: load of %img is out of bounds in dimension 1 [out-of-bounds]\n"
        "    7 |       %v = affine.load %img[%y, %x + 1] : memref<48x64xf32>\n"
        "      |                                 ^^^^^^\n"
        "  first at %y = 0, %x = 63: index [0, 64], shape [48, 64]\n"
        "  this subscript ranges over 1..64; 0..63 is valid\n"
        "blur.mlir:16:1: warning: @row_sums stays in bounds only if %n <= dim(%sums, 0) [conditional]\n"
        "\n3 functions, 9 checks: 6 safe, 1 out of bounds, 2 conditional, 0 unknown\n"
    )


def test_json_lists_every_check(cli):
    report = json.loads(cli("check", "--format", "json", ROOT / "examples/blur.mlir").out)
    blur, row_sums = report["files"][0]["functions"]
    assert report["version"] == 1 and [check["verdict"] for check in blur["checks"]] == ["safe"] * 3
    assert row_sums["checks"][2] == {
        "line": 22,
        "column": 7,
        "op": "affine.store",
        "memref": "sums",
        "verdict": "conditional",
        "safe_when": "[n, sums_dim0] -> {  : sums_dim0 >= n }",
        "safe_when_exact": True,
        "safe_if": "%n <= dim(%sums, 0)",
        "witness": {
            "parameters": {"n": 1, "sums_dim0": 0},
            "iteration": {"y": 0, "x": 0},
            "index": [0],
            "shape": [0],
        },
        "reason": None,
    }


def test_exit_status_follows_fail_on(check):
    texts = overflow(limit=4), UNKNOWN, overflow(limit="%n"), overflow()
    statuses = [
        [check(text, "--fail-on", level).status for text in texts] for level in ("error", "warning", "note")
    ]
    assert statuses == [[0, 0, 0, 1], [0, 0, 1, 1], [0, 1, 1, 1]]


def test_silence_does_not_read_as_safety(check):
    quiet, verbose = check(UNKNOWN).out, check(UNKNOWN, "--verbose").out
    assert "1 unknown\n1 unmodelled op took a memref" in quiet and "note:" not in quiet
    assert "%k is loaded from %A [unknown]" in verbose and "4:1: note: acme.use takes a memref" in verbose


def test_a_broken_part_or_file_is_exit_2_and_loses_nothing(cli, tmp_path):
    (tmp_path / "a.mlir").write_text(f"func.func @broken(\n// -----\n{overflow()}")
    (tmp_path / "b.mlir").write_text(overflow())
    result = cli("check", ".", "missing.mlir")
    assert result.status == 2 and result.out.count("[out-of-bounds]") == 2
    assert (
        "a.mlir:1:19: error: expected a type" in result.out
        and "missing.mlir:1:1: error: cannot read" in result.out
    )


def test_select_ignore_and_explain(cli, check, found):
    text = overflow() + overflow("g", "%n")
    assert (
        found(text, "--select", "conditional,race")
        == found(text, "--ignore", "out-of-bounds")
        == [(7, "conditional")]
    )
    assert check(text, "--select", "nope").status == cli("explain", "nope").status == cli().status == 2
    assert all(rule.summary[:30] in cli("explain", name).out for name, rule in RULES.items())
    assert cli("--version").out.startswith("polyregion 0")


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (overflow(comment="// polyregion: ignore[out-of-bounds]"), []),
        (overflow(comment="// why not // polyregion: ignore"), []),
        (overflow().replace("    affine.load", "// polyregion: ignore[out-of-bounds]\n\naffine.load"), []),
        (overflow(limit="%n", comment="// polyregion: ignore[conditional]"), []),
        ("// polyregion: ignore[conditional]\n" + overflow(limit="%n"), []),
        (overflow(limit=4, comment="// polyregion: ignore[out-of-bounds]"), [(3, "unused-ignore")]),
        (overflow(comment="// polyregion: ignore[race]"), [(3, "out-of-bounds"), (3, "unused-ignore")]),
        (overflow(comment="// polyregion: ignore[oob]"), [(3, "out-of-bounds"), (3, "invalid-comment")]),
        (overflow(limit=4, comment="// polyregion: asume %n > 0"), [(3, "invalid-comment")]),
    ],
)
def test_comments(found, text, wanted):
    assert found(text) == wanted


def test_assume(check, found):
    text = overflow(limit="%n")
    assert found(text, "--assume", "%n <= 4") == found(text, "--assume", "@f: n < 3") == []
    assert check(text, "--assume", "%m <= 4").status == check(text, "--assume", "%n <").status == 2
    contradiction = check(text, "--assume", "%n < 0", "--assume", "%n > 0")
    assert (
        contradiction.status == 2 and "contradictory" in contradiction.out and " 0 safe" in contradiction.out
    )


def test_a_private_function_is_judged_by_its_calls(check, found):
    unrolled = "affine.if affine_set<()[n] : (n >= 9)>()[%n] { affine.load %A[8] : memref<4xf32> } return"
    callee = overflow("g", "%n").replace("func @", "func private @").replace("return", unrolled)

    def caller(name, target, argument, visibility=""):
        return f"func.func {visibility} @{name}(%A: memref<4xf32>, %n: index) {{ %c4 = arith.constant 4 : index %c5 = arith.constant 5 : index call @{target}(%A, {argument}) : (memref<4xf32>, index) -> () return }}\n"

    own = [(1, "conditional"), (5, "out-of-bounds")]
    assert found(callee) == found(callee.replace("private ", "") + caller("main", "g", "%c4")) == own
    assert found(callee + caller("main", "g", "%c4")) == []
    assert found(callee + caller("mid", "g", "%n", "private") + caller("main", "mid", "%c4")) == []
    assert found(callee + caller("main", "g", "%c4") + "acme.table @g\n") == own
    assert found(callee + caller("main", "g", "%n")) == [*own, (7, "conditional")]
    assert (
        "a.mlir:3:5: note: load of %A is out of bounds in dimension 0, in @g"
        in check(callee + caller("main", "g", "%c5")).out
    )


def test_races(check, found):
    def parallel(body, op="affine.parallel (%i) = (0) to (4)"):
        return f"func.func @f(%A: memref<5xindex>, %x: index) {{ %c0 = arith.constant 0 : index\n{op} {{\n{body} : memref<5xindex>\n}}\nreturn\n}}"

    shifted = "%v = affine.load %A[%i + 1] : memref<5xindex> affine.store %v, %A[%i]"
    assert "iterations (%i = 0) and (%i = 1) touch the same element" in check(parallel(shifted)).out
    assert found(parallel("memref.store %i, %A[%c0]", "scf.forall (%i) in (4)")) == [(3, "race")]
    assert (
        found(parallel("affine.store %x, %A[%i]")) == found(parallel(shifted, "affine.for %i = 0 to 4")) == []
    )
    assert (
        found(parallel("%y = memref.atomic_rmw addi %x, %A[%c0] : (index, memref<5xindex>) -> index //"))
        == []
    )
    assert (
        found(parallel("acme.use %A")) == [(3, "possible-race")]
        and check(parallel("acme.use %A")).status == 0
    )


def test_dumps_of_passes_name_the_first_with_a_finding(cli):
    dumps = [("Before", 4), ("Tiling (tile)", 5), ("CSE (cse)", 5)]
    text = "".join(
        f"// -----// IR Dump After {name} //----- //\n{overflow(limit=limit)}" for name, limit in dumps
    )
    result = cli("check", "-", stdin=text)
    assert result.status == 1 and result.out.count("error:") == 1
    assert result.out.startswith(
        "<stdin>:11:5: error: load of %A is out of bounds in dimension 0, first seen after Tiling (tile)"
    )


def test_the_output_of_mlir_opt_shows_the_original_position(cli, mlir_opt):
    text = mlir_opt(overflow(comment='loc("kernel.c":12:3)'), "--lower-affine", "--mlir-print-debuginfo")
    assert "from kernel.c:12:3" in cli("check", "-", stdin=text).out
    assert cli("check", "-", stdin="").status == 2


def test_configuration(cli, tmp_path):
    for name in ("src/a.mlir", "src/gen/b.mlir", "src/c.tmp.mlir"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(overflow(limit="%n"))
    config = tmp_path / "pyproject.toml"
    config.write_text('[tool.polyregion]\nexclude = ["src/gen", "*.tmp.mlir"]\nfail-on = "warning"\n')
    result = cli("check", ".", cwd=tmp_path / "src")
    assert (result.status, result.out.count("warning:")) == (1, 1)
    assert cli("check", ".", "--fail-on", "error").status == 0
    assert (
        cli("check", "src/gen/b.mlir").status,
        cli("check", "--force-exclude", "src/gen/b.mlir").status,
    ) == (1, 0)
    for table, message in (
        ("exlude = []", "pyproject.toml:2: unknown key 'exlude'"),
        ("select = 3", "a list"),
        ("[", "line 2"),
    ):
        config.write_text(f"[tool.polyregion]\n{table}\n")
        assert (result := cli("check", ".")).status == 2 and message in result.err


def test_a_baseline_survives_moved_lines_and_hides_no_new_finding(cli, check, found, tmp_path):
    (tmp_path / "other.mlir").write_text(overflow())
    assert cli("check", "other.mlir", "--write-baseline", "known.json").status == 0
    assert check(overflow(), "--write-baseline", "known.json").status == 0
    assert found("\n\n" + overflow("g", 4) + overflow(), "--baseline", "known.json") == []
    doubled = overflow().replace("  }", "affine.load %A[%i] : memref<4xf32>\n}")
    assert found(doubled + overflow("g"), "--baseline", "known.json") == [
        (4, "out-of-bounds"),
        (10, "out-of-bounds"),
    ]
    (tmp_path / "sub").mkdir()
    assert cli("check", "../other.mlir", "--baseline", "../known.json", cwd=tmp_path / "sub").status == 0


def test_a_baseline_of_version_1_opens(found, tmp_path):
    entry = {
        "path": "a.mlir",
        "function": "f",
        "rule": "out-of-bounds",
        "text": "affine.load %A[%i] : memref<4xf32>",
        "count": 1,
    }
    (tmp_path / "known.json").write_text(json.dumps({"version": 1, "findings": [entry]}))
    assert found(overflow(), "--baseline", "known.json") == []


@pytest.mark.parametrize("text", ['{"version": 99, "findings": []}', "my notes", "[]"])
def test_what_is_not_a_baseline_is_neither_used_nor_overwritten(check, tmp_path, text):
    (tmp_path / "known.json").write_text(text)
    assert [check(overflow(), flag, "known.json").status for flag in ("--baseline", "--write-baseline")] == [
        2,
        2,
    ]
    assert (tmp_path / "known.json").read_text() == text


def test_a_failed_write_keeps_the_old_baseline(check, tmp_path, monkeypatch):
    def full(handle):
        raise OSError("no space left")

    check(overflow(), "--write-baseline", "known.json")
    before = (tmp_path / "known.json").read_text()
    monkeypatch.setattr(os, "fsync", full)
    assert check(overflow("g"), "--write-baseline", "known.json").status == 2
    assert (tmp_path / "known.json").read_text() == before and len(list(tmp_path.iterdir())) == 2


def test_python_kernels_and_notebooks(cli, tmp_path):
    code = [
        "from numba import njit, prange\n",
        "@njit(parallel=True)\n",
        "def f(a):\n",
        "    for i in prange(1, len(a)):\n",
        "        a[i] = a[i - 2]\n",
    ]
    (tmp_path / "k.py").write_text("".join(code))
    cells = [{"cell_type": "code", "source": part} for part in (code[:1], code[1:])]
    (tmp_path / "n.ipynb").write_text(json.dumps({"nbformat": 4, "metadata": {}, "cells": cells}, indent=1))
    out = cli("check", ".").out
    assert (
        "k.py:5:9: error: store to a races" in out
        and "n.ipynb:cell 2:4:16: warning: load of a wraps around" in out
    )
    (tmp_path / "k.py").write_text(
        "".join(code).replace("2]", "2]  # polyregion: ignore[race, wraps-around]")
    )
    assert cli("check", "k.py", "--fail-on", "note").status == 0
    assert (
        "loop i at line 4 is sequential" in cli("deps", "k.py").out
        and "load of a" in cli("regions", "k.py").out
    )
