"""What the command meets around it: odd paths, closed streams, line ends, and many large files."""

import ast
import json
import os
import subprocess
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier, BrokenBarrierError

import pytest
from support import COMMAND, ROOT, overflow

from polyregion.affine import parse
from polyregion.affine.python.source import files
from polyregion.affine.text import checked_tree
from polyregion.analysis import check_bounds
from polyregion.analysis.cli import scanning, shards
from polyregion.analysis.lint import baseline
from polyregion.analysis.lint.findings import lint
from polyregion.analysis.lint.options import Options

KERNEL = "from numba import njit\n@njit\ndef f(a):\n    a[len(a)] = 0\n"


@pytest.mark.parametrize(
    "words",
    [
        ["check", "--", "-x.mlir"],
        ["check", "--force-exclude", "--strict", "-x.mlir"],  # As the pre-commit hook calls it.
        ["check", "ok.mlir", "-v", "--", "-x.mlir", "ok.mlir"],
        ["diff", "--", "-x.mlir", "ok.mlir"],
    ],
)
def test_a_path_may_start_with_a_dash(cli, tmp_path, words):
    (tmp_path / "-x.mlir").write_text(overflow())
    (tmp_path / "ok.mlir").write_text(overflow(limit=4))
    result = cli(*words)
    assert result.status == 1 and result.out.startswith("-x.mlir:3:5: error")


def test_nothing_after_two_dashes_is_a_flag(cli):
    assert cli("check", "--", "--strict").out.startswith("--strict:1:1: error: cannot read this")
    assert cli("check", "--", "-", stdin=overflow()).status == 1
    assert "unrecognized arguments: -b\n" in cli("deps", "--", "-a", "-b").err


@pytest.mark.parametrize(
    ("literal", "path"), [(r"\C3\A9.c", "é.c"), (r"a\"b\\c.c", 'a"b\\c.c'), (r"\1B[2J.c", "\x1b[2J.c")]
)
def test_the_file_of_a_loc_is_decoded(cli, literal, path):
    lines = overflow().split("\n")
    lines[2] += f' loc("#name"("{literal}":12:3))'
    text = "\n".join(lines)
    (finding,) = json.loads(cli("check", "-", "--format", "json", stdin=text).out)["files"][0]["findings"]
    assert finding["origin"] == {"path": path, "line": 12, "column": 3}
    assert path.replace("\x1b", r"\x1b") + ":12:3" in cli("check", "-", stdin=text).out


@pytest.mark.parametrize("gap", ["\r", "\r\r", "\r\r\n", "\n\r", "# a\r\r\r\n"])
def test_lines_are_numbered_as_python_numbers_them(cli, tmp_path, gap):
    text = gap + KERNEL
    line = ast.parse(text.encode()).body[-1].body[0].lineno
    (tmp_path / "a.py").write_bytes(text.encode())
    (tmp_path / "a.ipynb").write_text(json.dumps({"cells": [{"cell_type": "code", "source": text}]}))
    assert cli("check", "a.py").out.startswith(f"a.py:{line}:")
    assert cli("check", "a.ipynb").out.startswith(f"a.ipynb:cell 1:{line}:")


def test_no_repr_holds_a_control_character():
    text = overflow(r'"\1B[2J"').replace("  return", '  "my.\\1B"() : () -> ()\n  return')
    module = parse(text, "\x1b.mlir")
    (function,) = module.functions
    for thing in (module, function, *function.walk(), *function.loops, *check_bounds(function)):
        assert repr(thing).isprintable() and r"\x1b" in repr(thing)


@pytest.mark.parametrize(
    ("redirection", "status", "complaint"),
    [
        (">&-", 2, "polyregion: error: standard output is closed\n"),
        (">/dev/full", 2, "polyregion: error: [Errno 28] No space left on device\n"),
        ("2>&-", 1, ""),
    ],
)
def test_a_closed_or_full_stream_gives_no_traceback(redirection, status, complaint):
    if "/dev/full" in redirection and not os.path.exists("/dev/full"):
        pytest.skip("there is no /dev/full")
    command = ["sh", "-c", f'"$@" {redirection}', "sh", *COMMAND, "check", ROOT / "examples/bugs/blur.mlir"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (status, complaint)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_file_is_freed_before_the_next_is_read(cli, tmp_path, monkeypatch, jobs):
    monkeypatch.setattr(shards, "MIN_BYTES", 100)
    monkeypatch.setattr(scanning, "_CHARACTERS_BETWEEN_COLLECTIONS", 100)
    monkeypatch.setattr(scanning, "_MIN_PARALLEL_BYTES", 0)
    sources, load = weakref.WeakSet(), scanning.load

    def watched(path):
        assert not sources, "an earlier file is still held"
        sources.add(source := load(path))
        return source

    monkeypatch.setattr(scanning, "load", watched)
    divides = overflow("h").replace("[%i]", "[%i mod 3 + %i floordiv 2]")
    for name in "abc":
        (tmp_path / f"{name}.mlir").write_text(overflow() + overflow("g", "%n") + divides)
    result = cli("check", ".", "--jobs", jobs, "--format", "sarif")
    assert (result.status, result.err) == (1, "")


@pytest.mark.parametrize("room", [3_000_000, 10], ids=["a small package", "one that is over the limit"])
def test_the_files_of_a_package_are_parsed_once_and_freed_before_the_next(cli, tmp_path, monkeypatch, room):
    monkeypatch.setattr(checked_tree, "_KEPT_BETWEEN_PACKAGES", 10)
    monkeypatch.setattr(checked_tree, "_KEPT_WITHIN_A_PACKAGE", room)
    parsed, trees, parse = [], weakref.WeakKeyDictionary(), files._parse

    def watched(source):
        parsed.append(source.path)
        package = os.path.dirname(os.path.normpath(source.path))
        assert set(trees.values()) <= {package}, "an earlier package is still held"
        tree, errors = parse(source)
        trees[tree] = package
        return tree, errors

    monkeypatch.setattr(files, "_parse", watched)
    kernel = "from numba import njit\n@njit\ndef first(x):\n    return x[0]\n"
    for package in (tmp_path / "one", tmp_path / "two"):
        package.mkdir()
        (package / "__init__.py").write_text(kernel + "# Most of the package.\n" * 10)
        for name in "ab":
            (package / f"{name}.py").write_text("from . import first\ndef use(x):\n    first(x[1:])\n")
    assert cli("check", "one", "two", "--jobs", 1).status == 0
    assert len(parsed) == len(set(parsed)) == 6


@pytest.mark.parametrize(
    ("flag", "path", "complaint"),
    [
        ("--write-baseline", "missing/b.json", "cannot write the baseline missing/b.json: No such file"),
        ("--write-baseline", "a.mlir/b.json", "cannot write the baseline a.mlir/b.json: Not a directory"),
        ("--write-baseline", "pipe", "cannot write the baseline pipe: it is not a regular file"),
        ("--baseline", ".", "cannot read the baseline .: Is a directory"),
    ],
)
def test_an_error_names_the_baseline(cli, tmp_path, flag, path, complaint):
    (tmp_path / "a.mlir").write_text(overflow())
    os.mkfifo(tmp_path / "pipe")
    result = cli("check", "a.mlir", flag, path)
    assert result.status == 2 and result.err.startswith(f"polyregion: error: {complaint}")


def test_two_writers_of_a_baseline_lose_no_entry(tmp_path, monkeypatch):
    """Each, having read the file, waits for the other to read it too. Only a lock prevents that."""
    both_have_read, replace = Barrier(2), baseline.replace

    def late(path, text):
        with suppress(BrokenBarrierError):
            both_have_read.wait(0.5)
        replace(path, text)

    monkeypatch.setattr(baseline, "replace", late)
    reports = []
    for path in (tmp_path / "a.mlir", tmp_path / "b.mlir"):
        path.write_text(overflow())
        reports.append(lint(parse(overflow(), str(path)), Options()))
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda report: baseline.write(tmp_path / "b.json", [report], Options.rules), reports))
    assert sorted(key[0] for key in baseline.read(tmp_path / "b.json")) == ["a.mlir", "b.mlir"]
    assert sorted(os.listdir(tmp_path)) == ["a.mlir", "b.json", "b.mlir"]


def test_with_no_command_the_commands_are_listed(cli):
    result = cli()
    assert result.status == 2 and "describe a rule" in result.err


def test_an_empty_selection_does_not_pass_in_silence(cli):
    """As where `--select "$RULES"` meets a variable that is not set."""
    assert "no rule is selected" in cli("check", "-", "--select", "", stdin=overflow()).err
