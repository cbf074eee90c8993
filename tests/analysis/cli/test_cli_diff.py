"""`polyregion diff`, on two files and on a dump of passes."""

import json
import subprocess

import pytest
from support import ROOT

BEFORE, AFTER = (ROOT / "examples" / "passes" / name for name in ("scale.mlir", "scale-tiled.mlir"))
UNKNOWN = 'func.func @f(%A: memref<4xf32>) {\n  "my.fill"(%A) : (memref<4xf32>) -> ()\n  return\n}\n'


def dump(*stages, when="After"):
    return "".join(f"// -----// IR Dump {when} {name} //----- //\n{text}\n" for name, text in stages)


def test_a_lost_row_as_text_and_as_json(cli):
    result = cli("diff", BEFORE, AFTER)
    assert result.status == 1
    assert "scale.mlir:7:7: error: @scale no longer writes %C[12, 0]" in result.out
    assert result.out.endswith("1 function compared: 2 differences\n")
    report = json.loads(cli("diff", AFTER, "-", "--format", "json", stdin=BEFORE.read_text()).out)
    write, read = report["differences"]
    assert (write["kind"], write["only_in"], write["memref"], write["element"]) == (
        "write",
        "after",
        "C",
        [12, 0],
    )
    assert (read["kind"], read["path"], read["line"], report["undecided"]) == ("read", "<stdin>", 5, [])


def test_what_is_undecided_fails_only_a_strict_run(cli, tmp_path):
    (tmp_path / "f.mlir").write_text(UNKNOWN)
    result = cli("diff", "f.mlir", "f.mlir")
    assert result.status == 0 and "my.fill" in result.out and "0 differences, 2 undecided" in result.out
    assert cli("diff", "f.mlir", "f.mlir", "--strict").status == 1
    assert cli("diff", BEFORE, BEFORE, "--strict").status == 0


@pytest.mark.parametrize(("when", "blamed"), [("After", "Tile (tile)"), ("Before", "CSE (cse)")])
def test_the_first_pass_that_makes_a_difference_is_named(cli, when, blamed):
    right, wrong = BEFORE.read_text(), AFTER.read_text()
    worse = wrong.replace("to 8", "to 7")
    stages = (
        ("Inline (inline)", right),
        ("CSE (cse)", right),
        ("Tile (tile)", wrong),
        ("Other (other)", worse),
    )
    result = cli("diff", "-", "--format", "json", stdin=dump(*stages, when=when))
    assert result.status == 1
    assert {each["pass"] for each in json.loads(result.out)["differences"]} == {f"After {blamed}"}


def test_the_first_pass_is_judged_only_beside_its_input(cli):
    text = dump(("Tile (tile)", AFTER.read_text()), ("CSE (cse)", AFTER.read_text()))
    alone = cli("diff", "-", stdin=text)
    assert alone.status == 0 and "the first pass is not judged" in alone.out
    assert "after Tile (tile), @scale no longer writes" in cli("diff", BEFORE, "-", stdin=text).out


def test_a_pass_that_undoes_an_earlier_one_is_seen(cli):
    right, wrong = BEFORE.read_text(), AFTER.read_text()
    text = dump(
        ("A (a)", right), ("B (b)", right.replace("%old", "%was")), ("C (c)", right), ("D (d)", wrong)
    )
    assert "after D (d), @scale no longer writes" in cli("diff", "-", stdin=text).out


@pytest.mark.parametrize("scope", [[], ["--mlir-print-ir-module-scope", "--mlir-disable-threading"]])
def test_a_real_dump(cli, mlir_opt, scope):
    passes = "--affine-loop-tile=tile-size=5", "--cse", "--lower-affine", "--convert-scf-to-cf"
    command = ["mlir-opt-22", BEFORE, *passes, "--mlir-print-ir-after-all", *scope]
    text = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=True
    ).stdout
    assert cli("diff", BEFORE, "-", "--strict", stdin=text).status == 0
    start = text.index("IR Dump After LowerAffine")
    short = text[:start] + text[start:].replace("constant 13 :", "constant 12 :").replace(
        "constant 8 :", "constant 7 :"
    )
    result = cli("diff", "-", stdin=short)
    assert result.status == 1 and "error: after LowerAffinePass (lower-affine)" in result.out


@pytest.mark.parametrize(
    ("arguments", "stdin", "words"),
    [
        ((BEFORE,), "", "give two versions"),
        ((BEFORE, "missing.mlir"), "", "missing.mlir"),
        (("-", "-"), "", "only one version"),
        ((BEFORE, "-"), "", "nothing on standard input"),
        ((BEFORE, "-"), "func.func @scale(", "<stdin>:1:"),
        ((BEFORE, "-"), UNKNOWN, "no function is in both"),
        ((BEFORE, AFTER, "--function", "other"), "", "has no function other"),
        ((BEFORE, AFTER, "--assume", "%m > 0"), "", "no function has all the arguments"),
    ],
)
def test_bad_input(cli, arguments, stdin, words):
    result = cli("diff", *arguments, stdin=stdin)
    assert result.status == 2 and words in result.err
