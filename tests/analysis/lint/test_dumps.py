"""In the dumps of mlir-opt's passes, one fault is one finding."""

import json
import random
import re
import shutil
import subprocess

import pytest
from support import overflow, seeds

from polyregion.affine.mlir import read_mlir
from polyregion.affine.mlir.parser import Parser
from polyregion.affine.mlir.repeats import Repeats
from polyregion.affine.text.source import Source
from polyregion.analysis.lint.findings import lint
from polyregion.analysis.lint.options import Options

STENCIL = """
func.func @f(%A: memref<8x16xf32>, %B: memref<8x16xf32>) {
  affine.for %i = 0 to 8 {
    affine.for %j = 0 to 16 {
      %v = affine.load %A[%i, %j + 2] : memref<8x16xf32>
      affine.store %v, %B[%i, %j] : memref<8x16xf32>
    }
  }
  return
}
"""
THROUGH_A_VIEW = """
func.func @f(%A: memref<8x16xf32>, %x: f32) {
  %T = memref.subview %A[6, 0] [2, 16] [1, 1] : memref<8x16xf32> to memref<2x16xf32, strided<[16, 1], offset: 96>>
  affine.for %i = 0 to 3 {
    affine.for %j = 0 to 16 {
      memref.store %x, %T[%i, %j] : memref<2x16xf32, strided<[16, 1], offset: 96>>
    }
  }
  return
}
"""
PARALLEL = """
func.func @f(%A: memref<16xf32>, %x: f32) {
  affine.parallel (%i) = (0) to (17) {
    affine.store %x, %A[%i] : memref<16xf32>
  }
  return
}
"""
RACING = PARALLEL.replace("%A[%i]", "%A[%i floordiv 2]").replace(
    "affine.store %x", "%v = affine.load %A[0] : memref<16xf32>\n affine.store %v"
)
DYNAMIC = """
func.func @f(%A: memref<?xf32>, %n: index, %x: f32) {
  affine.for %i = 0 to %n {
    affine.store %x, %A[%i] : memref<?xf32>
  }
  return
}
"""
TIDY = "--canonicalize --cse"
PIPELINES = {
    "tiles": "--pass-pipeline=builtin.module(func.func(affine-loop-tile{tile-size=4},affine-loop-unroll),"
    "canonicalize,cse,lower-affine,convert-scf-to-cf)",
    "unrolled": "--pass-pipeline=builtin.module(cse,func.func(affine-loop-unroll{unroll-factor=-1}),"
    "canonicalize,cse,lower-affine)",
    "flat": f"--cse --lower-affine --fold-memref-alias-ops --flatten-memref --expand-strided-metadata {TIDY}",
    "vectors": f"--cse --affine-super-vectorize=virtual-vector-size=4 --lower-affine --convert-vector-to-scf {TIDY}",
    "kernels": "--cse --lower-affine --gpu-map-parallel-loops --convert-parallel-loops-to-gpu --lower-affine "
    f"--gpu-launch-sink-index-computations --gpu-kernel-outlining {TIDY}",
}


def dumped(text, flags):
    program = shutil.which("mlir-opt-22")
    if program is None:
        pytest.skip("mlir-opt-22 is not installed")
    command = [program, *flags.split(), "--mlir-print-ir-after-all", "--mlir-disable-threading"]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
    return done.stderr + done.stdout


def by_hand(*versions):
    return "".join(
        f"// -----// IR Dump After P{k} (p{k}) //----- //{text}" for k, text in enumerate(versions)
    )


@pytest.fixture
def findings(cli):
    def run(text):
        [file] = json.loads(cli("check", "-", "--format", "json", stdin=text).out)["files"]
        assert not file["errors"]
        return [found for found in file["findings"] if found["severity"] != "note"]

    return run


@pytest.mark.parametrize("flags", PIPELINES.values(), ids=PIPELINES)
@pytest.mark.parametrize(
    ("text", "rule"),
    [
        (STENCIL, "out-of-bounds"),
        (THROUGH_A_VIEW, "out-of-bounds"),
        (PARALLEL, "out-of-bounds"),
        (RACING, "race"),
        (DYNAMIC, "conditional"),
        (DYNAMIC.replace("for %i = 0 to %n", "parallel (%i) = (0) to (symbol(%n))"), "conditional"),
    ],
    ids=["stencil", "view", "parallel", "racing", "dynamic", "dynamic and parallel"],
)
def test_one_fault_is_one_finding(findings, text, rule, flags):
    [found] = findings(dumped(text, flags))
    assert (found["rule"], found["may_be_in_input"]) == (rule, True)
    assert found["message"].endswith("it may have been in the input")


def test_a_later_fault_is_blamed_on_its_pass_alone(findings):
    right = STENCIL.replace("%j + 2", "%j")
    [found] = findings(by_hand(right, STENCIL) + dumped(STENCIL, PIPELINES["tiles"]))
    assert (found["pass"], found["may_be_in_input"]) == ("P1 (p1)", False)
    assert "input" not in found["message"]


@pytest.mark.parametrize(
    "second",
    [
        STENCIL.replace("%B[%i, %j]", "%B[%i + 1, %j]"),
        STENCIL.replace("%B[%i, %j]", "%A[%i, %j + 2]"),
        STENCIL.replace("affine.store", "affine.load %A[%i - 1, %j] : memref<8x16xf32>\n affine.store"),
        STENCIL.replace("%j + 2", "%j").replace("%B[%i, %j]", "%B[%i + 1, %j]"),
        STENCIL.replace("@f", "@g") + STENCIL,
    ],
    ids=["other memref", "a write", "other element", "instead", "other function"],
)
def test_a_second_fault_is_a_second_finding(findings, second):
    assert [found["pass"] for found in findings(by_hand(STENCIL, second))] == ["P0 (p0)", "P1 (p1)"]


def with_faults(*faults):
    """Each is a view of four elements or a store, at an offset into eight."""
    lines = []
    for k, (kind, offset) in enumerate(faults):
        view = f"%v{k} = memref.subview %A[%o{k}] [4] [1] : memref<8xf32> to memref<4xf32, strided<[1], offset: ?>>"
        lines.append(f"%o{k} = arith.constant {offset} : index")
        lines.append(view if kind == "view" else f"memref.store %x, %A[%o{k}] : memref<8xf32>")
    return "\n".join(("\nfunc.func @f(%A: memref<8xf32>, %x: f32) {", *lines, "return\n}\n"))


@pytest.mark.parametrize("stays", [False, True])
@pytest.mark.parametrize("second", ["view", "store"])
@pytest.mark.parametrize("first", ["view", "store"])
def test_a_fault_at_the_other_end_is_a_second_finding(findings, first, second, stays):
    def passes(offset):
        later = with_faults(*[(first, 8)] * stays, (second, offset))
        return [found["pass"] for found in findings(by_hand(with_faults((first, 8)), later))]

    assert passes(-1) == ["P0 (p0)", "P1 (p1)"]
    assert passes(8) == ["P0 (p0)"]


def test_a_condition_is_reported_again_only_if_it_asks_for_more(findings):
    versions = [DYNAMIC.replace("%A[%i]", f"%A[%i {shift}]") for shift in ("", "floordiv 2", "+ 1", "- 1")]
    assert [(found["rule"], found["pass"]) for found in findings(by_hand(*versions))] == [
        ("conditional", "P0 (p0)"),
        ("conditional", "P2 (p2)"),
        ("suspect", "P2 (p2)"),
        ("out-of-bounds", "P3 (p3)"),
    ]


def test_each_function_has_a_first_dump(findings):
    found = findings(dumped(STENCIL + STENCIL.replace("@f", "@g"), PIPELINES["tiles"]))
    assert [each["may_be_in_input"] for each in found] == [True, True]


def test_what_is_unchecked_is_listed_once(cli):
    text = DYNAMIC.replace("return", "my.op %A : memref<?xf32>\n return")
    result = cli("check", "-", "--strict", stdin=by_hand(text, text.replace("%i", "%k")))
    assert (result.status, result.out.count("[unchecked]")) == (1, 1)


def test_passes_that_change_nothing_are_not_even_read(cli, monkeypatch):
    text, read, original = dumped(STENCIL, "--cse " * 200 + "-o /dev/null"), [], Parser.part
    monkeypatch.setattr(Parser, "part", lambda *arguments: read.append(1) or original(*arguments))
    out = cli("check", "-", stdin=text).out
    assert len(read) == 2 and out.count("error:") == 1
    assert "199 dumps only repeated an earlier one" in out


TILES = """
func.func @f(%A: memref<10xf32>, %B: memref<10xf32>, %C: memref<10xf32>) {
  affine.for %i = 0 to 10 step 4 {
    %n = affine.min affine_map<(i) -> (4, 11 - i)>(%i)
    %a = memref.subview %A[%i] [%n] [1] : memref<10xf32> to memref<?xf32, strided<[1], offset: ?>>
    %b = memref.subview %B[%i] [%n] [1] : memref<10xf32> to memref<?xf32, strided<[1], offset: ?>>
    memref.copy %a, %b : memref<?xf32, strided<[1], offset: ?>> to memref<?xf32, strided<[1], offset: ?>>
    affine.load %C[%i + 2] : memref<10xf32>
  }
  return
}
"""


def test_views_of_one_wrong_size_are_one_finding(findings):
    tile, load = findings(by_hand(TILES))
    assert (tile["line"], load["line"]) == (5, 8)
    assert {6, 7} <= {note["line"] for note in tile["notes"]}
    assert len(findings(TILES)) == 4


def test_a_condition_that_a_pass_multiplies_out_is_the_same(findings):
    text = """
func.func @f(%n: index, %x: f32) {
  %c0 = arith.constant 0 : index
  %A = memref.alloc(%n, %n) : memref<?x?xf32>
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to %n {
      memref.store %x, %A[%i, %j] : memref<?x?xf32>
    }
  }
  return
}
"""
    flat = text.replace("(%n, %n)", "(%size)").replace("?x?", "?").replace("[%i, %j]", "[%k]")
    flat = flat.replace("%c0 = arith.constant 0", "%size = arith.muli %n, %n")
    flat = flat.replace(
        "memref.store", "%r = arith.muli %i, %n : index\n%k = arith.addi %r, %j : index\nmemref.store"
    )
    assert [[found["rule"] for found in findings(each)] for each in (flat, by_hand(text, flat))] == [
        [found["rule"] for found in findings(text)]
    ] * 2


@pytest.mark.parametrize(("word", "status"), [("warning", 1), ("error", 2)])
def test_what_passes_report_is_not_read_as_code(cli, word, status):
    said = f"k.mlir:5:7: {word}: odd\n  %v = affine.load %A[%i]\n  ^\nk.mlir:5:7: note: see this:\n%0 = my.op %1\n"
    result = cli("check", "-", stdin=said + by_hand(STENCIL + said, STENCIL))
    assert (result.status, result.out.count("[out-of-bounds]")) == (status, 1)
    assert ("a pass failed: odd" in result.out, "expected" in result.out) == (word == "error", False)


def test_passing_over_repeats_changes_no_finding():
    source = Source(by_hand(*[DYNAMIC.replace("@f", "@g"), STENCIL] * 3))
    fast, whole = (lint(read_mlir(source, repeats=repeats), Options()) for repeats in (False, True))
    assert [found.to_json() for found in fast.findings] == [found.to_json() for found in whole.findings]
    assert (fast.counts["functions"], whole.counts["functions"]) == (2, 6)


@pytest.mark.parametrize("seed", seeds(20))
def test_a_pass_may_undo_another(cli, monkeypatch, seed):
    rng, limit, texts = random.Random(seed), 4, []
    for _ in range(8):
        limit = rng.choice([limit, 3, 4, 5, 6])
        texts.append("\n" + overflow(limit=limit))
    text = by_hand(*texts)

    def findings():
        """Without positions, since `diff` points into the first of equal dumps."""
        return re.findall("error: .*", cli("check", "-", stdin=text).out + cli("diff", "-", stdin=text).out)

    fast = findings()
    monkeypatch.setattr(Repeats, "__contains__", lambda self, text: False)
    assert fast and fast == findings()


def test_dumps_of_a_function_and_of_its_module_take_turns():
    def counted(*limits):
        texts = ["\n" + overflow(limit=limit) for limit in limits]
        texts[::2] = [f"\nmodule {{{text}}}\n" for text in texts[::2]]
        module = read_mlir(Source(by_hand(*texts)), repeats=False)
        return module.num_repeats, len(lint(module, Options()).findings)

    assert counted(*[4] * 20) == (17, 0)
    assert counted(4, 6, 4, 5) == (0, 2)


TENSOR_TILES = """
func.func @f(%C: tensor<10xf32>) -> tensor<10xf32> {
  %L = bufferization.alloc_tensor() : tensor<10xf32>
  %r = affine.for %i = 0 to 10 step 4 iter_args(%c = %C) -> tensor<10xf32> {
    %n = affine.min affine_map<(i) -> (4, 11 - i)>(%i)
    %tile = tensor.extract_slice %L[%i] [%n] [1] : tensor<10xf32> to tensor<?xf32>
    %next = tensor.insert_slice %tile into %c[%i] [%n] [1] : tensor<?xf32> into tensor<10xf32>
    affine.yield %next : tensor<10xf32>
  }
  return %r : tensor<10xf32>
}
"""


@pytest.mark.parametrize("size", ["%n", "4"], ids=["one cause", "two"])
def test_bufferization_is_not_blamed_for_slices(findings, size):
    text = TENSOR_TILES.replace("[%n]", f"[{size}]").replace("?", size.replace("%n", "?"))
    flags = "--lower-affine --one-shot-bufferize=bufferize-function-boundaries --canonicalize"
    found = findings(dumped(text, flags))
    assert [each["may_be_in_input"] for each in found] == [True] * (1 if size == "%n" else 2)
