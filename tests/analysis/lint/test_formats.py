"""SARIF, annotations, `regions` and `deps`. Users' text must stay text in each."""

import itertools
import json
import shutil
import subprocess
from urllib.parse import unquote
from xml.etree import ElementTree

import islpy as isl
import pytest
from support import CASES, ROOT, overflow

from polyregion.analysis.lint.formats import sarif

ODD_FILE = "é a,b:c%0A\n::error::\x1b[31m.mlir"
ODD_SYMBOL = r'"{0}[x](http://e) \1B[2J\0A\22<b>&amp;\\"'


@pytest.fixture
def odd(tmp_path):
    (tmp_path / ODD_FILE).write_text(overflow(comment="// \x1b]0;x\x07 \u202e") + overflow(ODD_SYMBOL, "%n"))


def test_the_terminal_gets_no_control_character(cli, odd):
    for command in (["check", "."], ["regions", ODD_FILE], ["deps", ODD_FILE]):
        out = cli(*command).out
        assert "\\x1b" in out and out.replace("\n", "").isprintable() and "\n::" not in out


def test_annotations(cli, odd):
    error, warning, summary = filter(None, cli("check", ".", "--format", "github").out.splitlines())
    assert error.startswith("::error file=é a%2Cb%3Ac%250A%0A%3A%3Aerror%3A%3A\\x1b[31m.mlir,line=3,col=5,")
    assert "::load of %25A is out of bounds in dimension 0%0Afirst at %25i = 4" in error
    assert warning.startswith("::warning ") and summary.startswith("2 functions")


def test_sarif_has_what_github_requires(cli, odd, tmp_path):
    (tmp_path / "broken.mlir").write_text("}")
    log = json.loads(cli("check", ".", "--format", "sarif").out)
    (run,) = log["runs"]
    rules = run["tool"]["driver"]["rules"]
    assert log["version"] == "2.1.0" and not run["invocations"][0]["executionSuccessful"]
    assert all(rule[key]["text"] for rule in rules for key in ("shortDescription", "fullDescription", "help"))
    for result in run["results"]:
        place = result["locations"][0]["physicalLocation"]
        assert (
            unquote(place["artifactLocation"]["uri"]) == ODD_FILE
            and rules[result["ruleIndex"]]["id"] == result["ruleId"]
        )
        assert place["region"].keys() == {"startLine", "startColumn", "endLine", "endColumn"}
    assert run["results"][1]["message"]["text"].startswith(r"@{{0}}\[x\](http://e)")


def test_sarif_fingerprints_survive_moves_and_the_worst_results_are_kept(cli, monkeypatch):
    def results(text):
        return json.loads(cli("check", "-", "--format", "sarif", stdin=text).out)["runs"][0]["results"]

    text = overflow("g", "%n") + overflow()
    assert [r["partialFingerprints"] for r in results(text)] == [
        r["partialFingerprints"] for r in results(f"\n{text}")
    ]
    monkeypatch.setattr(sarif, "MAX_RESULTS", 1)
    assert [result["level"] for result in results(text)] == ["error"]


def test_regions(cli):
    path = ROOT / "examples/bugs/blur.mlir"
    (blur,) = json.loads(cli("regions", path, "--depth", 1, "--format", "json").out)["files"][0]["functions"]
    entry = blur["regions"][1]
    assert isl.Set(entry.pop("set")) == isl.Set("[y] -> { [y, x] : 0 <= y < 48 and 1 <= x <= 64 }")
    assert entry == {
        "line": 7,
        "column": 12,
        "memref": "img",
        "is_write": False,
        "symbols": ["y"],
        "exact": True,
    }
    assert "elements: 3024" in cli("regions", path, "--count", "--clip").out
    assert [
        cli("regions", path, *flags).status
        for flags in (["--depth", 9], ["--depth", -1], ["--function", "no"])
    ] == [0, 2, 2]


def test_deps(cli):
    path = CASES / "dependence-with-a-constant-negative-distance.mlir"
    (skew,) = json.loads(cli("deps", path, "--format", "json").out)["files"][0]["functions"]
    assert skew["loops"] == [
        {"line": 3, "iv": "r", "kind": "sequential"},
        {"line": 4, "iv": "c", "kind": "parallel"},
    ]
    ends = {"source": {"line": 6, "column": 7}, "sink": {"line": 5, "column": 12}}
    assert skew["dependences"] == [
        ends | {"memref": "w", "kind": "flow", "depth": 1, "distance": [[2, 2], [-3, -3]], "exact": True}
    ]
    assert "flow   6:7 -> 5:12 on w, depth 1, distance (2, -3)" in cli("deps", path).out
    assert "live in at line 5" in cli("deps", path, "--value-based").out


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_draws_names_as_they_are(cli):
    text = (
        (CASES / "dependence-with-a-constant-negative-distance.mlir").read_text().replace("skew", ODD_SYMBOL)
    )
    drawn = subprocess.run(
        ["dot", "-Tsvg"],
        input=cli("deps", "-", "--format", "dot", stdin=text).out,
        capture_output=True,
        text=True,
        check=True,
    )
    labels = [
        node.text for node in ElementTree.fromstring(drawn.stdout).iter("{http://www.w3.org/2000/svg}text")
    ]
    assert '@{0}[x](http://e) \\x1b[2J\\n"<b>&amp;\\' in labels and "flow (2, -3)" in labels


def test_run(cli):
    assert cli("run", ROOT / "examples/bugs/blur.mlir", "--replay", 7).status == 1


def test_sarif_has_the_line_hash_that_the_upload_computes(cli, tmp_path):
    """Here the hash is rolled over the whole file, as the upload rolls it."""
    text = "// \U0001f600\r\n" + "// -----\n".join([overflow(comment="// \té")] * 3)
    (tmp_path / "a.mlir").write_bytes(text.encode())
    units = memoryview(("".join(c for c in text if c not in " \t\r") + "\uffff").encode("utf-16-le"))
    units = [0] * 100 + list(units.cast("H")) + [0] * 100
    rolled, hashes = 0, []
    for end in range(100, len(units)):
        rolled = (rolled * 37 + units[end] - units[end - 100] * 37**100) % 2**64
        if end == 199 or units[end - 100] == ord("\n"):
            hashes.append(f"{rolled:x}")
    results = json.loads(cli("check", "a.mlir", "--format", "sarif").out)["runs"][0]["results"]
    lines = [result["locations"][0]["physicalLocation"]["region"]["startLine"] for result in results]
    found = [result["partialFingerprints"]["primaryLocationLineHash"] for result in results]
    assert found == [f"{hashes[line - 1]}:{hashes[:line].count(hashes[line - 1])}" for line in lines]
    assert found[1].endswith(":2")


@pytest.mark.parametrize(
    "loops",
    [
        "for i in range(n):\n  for j in range(i + 1):\n   a[i, j] = 0",
        "for i in range(0, n, 3):\n  for j in range(i, min(i + 3, m)):\n   a[i, j] = 0",
        "for i in range(n):\n  for j in range(2 * i, m):\n   a[i, j] = 0",
    ],
)
def test_counts_in_words_are_those_of_a_run(cli, tmp_path, loops):
    text = f"def f(a, n, m):\n {loops}\n"
    (tmp_path / "a.py").write_text(text)
    lines = cli("regions", "a.py", "--count", "--all-functions").out.partition("elements: ")[2].splitlines()
    cases = [line.strip().removeprefix("or ").removeprefix("plus ").split(" if ") for line in lines]
    for n, m in itertools.product(range(-1, 8), repeat=2):
        written, values = {}, {"n": n, "m": m}
        exec(f"{text}f(a, n, m)", {"a": written, **values})
        counts = [eval(count, values) for count, condition in cases if eval(condition, values)]
        assert sum(counts) == pytest.approx(len(written))
        assert len(counts) <= 1 or "plus" in lines[-1]
