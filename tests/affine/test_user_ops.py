"""Ops and functions that users declare. Their `memref` twins give the right answers."""

import json
import pickle
import re

import pytest
from support import ROOT

from polyregion.affine import ParseError, parse, parse_python
from polyregion.analysis import assert_in_bounds, check_bounds, loop_kind, precondition

OPS = {
    "my.load": "load",
    "my.store": "store",
    "my.alloc": "alloc",
    "my.sync": "barrier",
    "my.describe": "pure",
    "my.scope": "once",
    "my.sum": "reads",
    "my.clear": "writes",
    "@checksum": "reads",
    "@clear": "writes",
    "@peek": "load",
}
CONFIG = "[tool.polyregion.ops]\n" + "".join(f'"{name}" = "{kind}"\n' for name, kind in OPS.items())
EXTERNAL = """
func.func private @checksum(memref<4xf32>)
func.func private @clear(memref<4xf32>)
func.func private @peek(memref<4xf32>, index) -> f32
"""


def program(body, loop="affine.for %i = 0 to 5"):
    arguments = "%A: memref<4xf32>, %K: memref<8xindex>, %x: f32, %n: index"
    return f"func.func @f({arguments}) {{\n{loop} {{\n{body}\n}}\nreturn\n}}{EXTERNAL}"


def outline(module):
    checks = check_bounds(module)
    kinds = [loop_kind(loop).kind for function in module for loop in function.loops]
    return [(check.verdict, check.witness) for check in checks], kinds, list(checks.unchecked)


@pytest.mark.parametrize("flags", [(), ("--mlir-print-op-generic",)], ids=["custom", "generic"])
@pytest.mark.parametrize("name", ["gemm", "seidel", "views", "bugs/blur", "bugs/tiled"])
def test_declared_accesses_are_what_their_twins_are(mlir_opt, name, flags):
    text = mlir_opt((ROOT / f"examples/{name}.mlir").read_text(), "--lower-affine", *flags)
    renamed, count = re.subn(r"memref\.(load|store|alloc)\b", r"my.\1", text)
    assert count
    module = parse(renamed, ops=OPS)
    assert outline(module) == outline(parse(text))
    assert (
        outline(parse(str(module), ops=OPS)) == outline(module) == outline(pickle.loads(pickle.dumps(module)))
    )


@pytest.mark.parametrize(
    ("body", "verdicts", "kind"),
    [
        ("%v = my.load %A[%i] : memref<4xf32>", ["out-of-bounds"], "parallel"),
        ("%v = func.call @peek(%A, %i) : (memref<4xf32>, index) -> f32", ["out-of-bounds"], "parallel"),
        (
            "%k = my.load %K[%i] : memref<8xindex>\n%v = my.load %A[%k] : memref<4xf32>",
            ["safe", "unknown"],
            "parallel",
        ),
        ("my.store %x, %A[%n] : memref<4xf32>", ["conditional"], "sequential"),
        (
            "%B = my.alloc(%i) : memref<?xf32>\nmy.store %x, %B[%i] : memref<?xf32>",
            ["out-of-bounds"],
            "parallel",
        ),
        ("my.describe %A : memref<4xf32>", [], "parallel"),
        ("my.sum %A : memref<4xf32>", [], "parallel"),
        ("my.clear %A : memref<4xf32>", [], "sequential"),
        ("affine.parallel (%t) = (0) to (4) {\nmy.sync(%t)\n}", [], None),
        ("my.scope {\naffine.load %A[%i] : memref<4xf32>\n}", ["out-of-bounds"], "parallel"),
        ("func.call @checksum(%A) : (memref<4xf32>) -> ()", ["safe"], "parallel"),
        ("func.call @clear(%A) : (memref<4xf32>) -> ()", ["safe"], "sequential"),
    ],
)
def test_each_kind(body, verdicts, kind):
    module = parse(program(body), ops=OPS)
    checks = check_bounds(module)
    assert ([check.verdict for check in checks], list(checks.unchecked)) == (verdicts, [])
    assert kind in (None, loop_kind(module["f"].loops[0]).kind)
    assert outline(parse(str(module), ops=OPS)) == outline(module)


def test_a_declaration_makes_a_precondition_exact():
    text = program("my.sum %A : memref<4xf32>")
    assert not precondition(parse(text)["f"]).is_exact and precondition(parse(text, ops=OPS)["f"]).is_exact
    assert_in_bounds(text, strict=True, ops=OPS)


def test_a_call_that_is_shown_to_fail_is_reported_all_the_same():
    callee = "func.func @g(%A: memref<4xf32>, %k: index) {\n memref.load %A[%k] : memref<4xf32>\n return\n}\n"
    module = parse(
        callee + program("func.call @g(%A, %i) : (memref<4xf32>, index) -> ()"), ops={"@g": "reads"}
    )
    assert [check.verdict for check in check_bounds(module["f"])] == ["out-of-bounds"]


def test_a_buffer_that_leaves_a_region_is_still_the_same_memory():
    body = """%r = my.scope -> memref<4xf32> {
      my.end %B : memref<4xf32>
    }
    affine.store %x, %B[%i + 1] : memref<4xf32>
    affine.load %r[%i] : memref<4xf32>"""
    text = program(body, "%B = memref.alloc() : memref<4xf32>\naffine.for %i = 0 to 3")
    assert loop_kind(parse(text, ops=OPS | {"my.end": "pure"})["f"].loops[0]).kind != "parallel"


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ("%v = my.load %A[%i, %i] : memref<4xf32>", "rank 1, but 2"),
        ("%v = my.load %A[4] : memref<4xf32>", "rank 1, but 0"),
        ("%v = my.load %A[%i + 1] : memref<4xf32>", "plain values"),
        ("%v = my.load %A[2 * %i] : memref<4xf32>", "plain values"),
        ("%v = my.load %A[%x] : memref<4xf32>", "not an integer"),
        ("%v = my.load %i, %A : memref<4xf32>", "must be a ranked memref"),
        ("%v = my.load %A[%i] : memref<4xf32>, vector<4xf32>", "a vector"),
        ("%v = my.load %A[%i] : memref<2xf32>", "not the type here"),
        ("%v = my.load %A[%i] : memref<4xf32> -> f64", "the elements of %A are f32"),
        ('%v = "my.load"(%A, %i) {map = affine_map<(i) -> (i + 1)>} : (memref<4xf32>, index) -> f32', "map"),
        ("my.load %A[%i] : memref<4xf32>", "one result"),
        ("my.store %A[%i], %x : memref<4xf32>", "must be a ranked memref"),
        ("%B = my.alloc() : memref<?xf32>", "needs 1 dynamic sizes, not 0"),
        ("%B = my.alloc(%n) : memref<4xf32>", "needs 0 dynamic sizes, not 1"),
        ("%B = my.alloc(%n) : !llvm.ptr", "must be a ranked memref"),
        ("my.scope", "0 regions"),
        ("my.sync %A : memref<4xf32>", "a memref"),
        ("affine.store %x, %A[%i] : memref<4xf32>", "built in"),
    ],
)
def test_a_declaration_that_does_not_fit_is_an_error_at_its_op(body, why):
    ops = OPS | {"affine.store": "pure"}
    with pytest.raises(ParseError, match=f"does not fit: .*{why}") as raised:
        parse(program(body), ops=ops)
    assert raised.value.location.line == 3
    assert outline(parse(program(body), ops=ops, strict=False))[:2] == outline(parse(program(body)))[:2]


def test_a_python_function():
    text = """
from numba import njit
from mylib import checksum

@njit
def f(a):
    return checksum(a)
"""
    with pytest.raises(AssertionError):
        assert_in_bounds(parse_python(text), strict=True)
    assert_in_bounds(parse_python(text, ops={"@checksum": "reads"}), strict=True)


def test_every_command_reads_the_table(cli, tmp_path):
    (tmp_path / "k.mlir").write_text(program("my.store %x, %A[%i] : memref<4xf32>"))
    assert cli("check", "k.mlir").status == 0
    (tmp_path / "pyproject.toml").write_text(CONFIG)
    assert "k.mlir:3:1: error: store to %A is out of bounds" in cli("check", "k.mlir").out
    assert "store to %A" in cli("regions", "k.mlir").out
    [file] = json.loads(cli("deps", "k.mlir", "--format", "json").out)["files"]
    assert file["functions"][0]["loops"][0]["kind"] == "parallel"
    assert cli("run", "k.mlir", "--replay", 3).status == 1
    (tmp_path / "pyproject.toml").write_text('[tool.polyregion.ops]\nmy.store = "load"\n')
    result = cli("check", "k.mlir")
    assert result.status == 2 and "k.mlir:3:1: error: my.store is declared as 'load'" in result.out


@pytest.mark.parametrize("line", ['"my.op" = "lod"', '"my.op" = 1', '"my.op" = ["load"]', '"%x" = "load"'])
def test_a_bad_entry_is_an_error_at_its_line(cli, tmp_path, line):
    (tmp_path / "pyproject.toml").write_text(f'[tool.polyregion.ops]\n"my.load" = "load"\n{line}\n')
    result = cli("check", "-", stdin=program(""))
    assert result.status == 2 and "pyproject.toml:3: " in result.err
