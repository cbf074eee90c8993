"""Contracts fold away, and what is suspect about a condition is accepted along with it."""

import json

import pytest
from support import CASES

from polyregion.affine import parse_file
from polyregion.analysis import check_bounds

HEADER = "from numba import njit\n"
CONTRACT = "@njit\ndef f{}(a, n: int):\n    for i in range(n):\n        a[i] = 0\n"
PAIRS = "@njit\ndef f(a):\n    for i in range(0, len(a), 2):\n        a[i + 1] = 0{}\n"
PEAKS = "@njit\ndef f(a):\n    for i in range(len(a)):\n        if a[i] > 0.5:\n            a[i + 1] = 0{}\n"


def rules(result):
    return [found["rule"] for file in json.loads(result.out)["files"] for found in file["findings"]]


@pytest.mark.parametrize(
    ("count", "flags", "listed"),
    [(10, [], 10), (11, [], 0), (11, ["-v"], 11), (11, ["--fail-on=warning"], 11)],
)
def test_more_than_ten_contracts_fold(cli, tmp_path, count, flags, listed):
    for k in range(count):
        (tmp_path / f"k{k}.py").write_text(HEADER + CONTRACT.format(k))
    out = cli("check", ".", *flags).out
    assert out.count("[conditional]") == listed
    assert ("11 functions stay in bounds only for some arguments" in out) == (listed == 0)
    assert rules(cli("check", ".", "--format=json", *flags)) == ["conditional"] * count


@pytest.mark.parametrize(
    ("kernel", "found", "accepted"),
    [(PAIRS, ["conditional", "suspect"], "conditional"), (PEAKS, ["possible-overflow"], "unknown")],
)
def test_accepting_the_verdict_accepts_the_finding(cli, tmp_path, kernel, found, accepted):
    path = tmp_path / "k.py"
    path.write_text(HEADER + kernel.format(""))
    assert rules(cli("check", path, "--format=json")) == found
    cli("check", path, f"--select={accepted}", "--write-baseline=known.json")
    assert rules(cli("check", path, "--format=json", "--baseline=known.json")) == []
    path.write_text(HEADER + kernel.format(f"  # polyregion: ignore[{accepted}]"))
    assert rules(cli("check", path, "--format=json")) == []


def test_a_possible_overflow_fails_a_strict_run(cli, tmp_path):
    (tmp_path / "k.py").write_text(HEADER + PEAKS.format(""))
    assert (cli("check", "k.py").status, cli("check", "k.py", "--strict").status) == (0, 1)


def test_the_witness_of_a_possible_overflow_lists_the_test():
    check = check_bounds(parse_file(CASES / "numba/overrun-under-a-test-of-the-data.py")["mark_after_peaks"])[
        -1
    ]
    assert (check.verdict, check.safe_when) == ("unknown", None)
    assert (check.witness.index, check.witness.shape) == ([1], [1])
    assert check.witness.assumes == ["`trace[t] > 0.5` at line 10 is true"]


def test_a_long_condition_is_cut_after_a_clause(cli, tmp_path):
    names = [f"array{k}" for k in range(40)]
    body = "".join(f"    {name}[3] = 0\n" for name in names)
    (tmp_path / "k.py").write_text(f"{HEADER}@njit\ndef f({', '.join(names)}):\n{body}")
    assert "len(array13) >= 4 ... (26 more) [conditional]" in cli("check", "k.py").out


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("a[k] = 0", "-len(a) <= k < len(a)"),
        ("a[k - 1] = 0", "-len(a) <= k - 1 < len(a)"),
        ("for i in range(len(a)): b[i] = 0\n    for i in range(len(b)): a[i] = 0", "len(b) == len(a)"),
    ],
)
def test_two_ends_are_worded_as_a_range(cli, tmp_path, body, words):
    (tmp_path / "k.py").write_text(f"{HEADER}@njit\ndef f(a, b, k: int):\n    {body}\n")
    assert f"only if {words} [conditional]" in cli("check", "k.py").out
    assert " 0 conditional, 0 unknown" in cli("check", "k.py", "--assume", words).out
