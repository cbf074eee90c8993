"""What is not looked at is counted, listed, and fails a strict run."""

import json
import re
import warnings
from pathlib import Path

import pytest

from polyregion.affine import parse
from polyregion.affine.mlir.spelling import near_miss
from polyregion.affine.text.source import Source
from polyregion.affine.tree import Module, Omission
from polyregion.analysis import UncheckedWarning, assert_in_bounds, check_bounds, precondition
from polyregion.analysis.lint.findings import lint
from polyregion.analysis.lint.options import Options

POINTER = """
func.func @f(%p: !llvm.ptr, %m: memref<4xf32>) {
  %v = llvm.load %p : !llvm.ptr -> f32
  affine.store %v, %m[3] : memref<4xf32>
  return
}
"""
LOADED = """
func.func @f(%k: memref<index>, %m: memref<4xf32>) {
  %i = memref.load %k[] : memref<index>
  %v = memref.load %m[%i] : memref<4xf32>
  return
}
"""
CALLER = """
func.func @g(%p: !llvm.ptr, %m: memref<4xf32>) {
  call @f(%p, %m) : (!llvm.ptr, memref<4xf32>) -> ()
  return
}
"""
ARGUMENTS = "%m: memref<4xf32>, %t: tensor<4xf32>, %p: !llvm.ptr, %x: f32, %i: index"


@pytest.mark.parametrize(
    ("body", "kinds"),
    [
        ("my.fill %m, %x : memref<4xf32>", ["memref"]),
        ('%r = "my.extract"(%t, %i) : (tensor<4xf32>, index) -> f32', ["tensor"]),
        ("llvm.store %x, %p : f32, !llvm.ptr", ["pointer"]),
        ("llvm.call @ext(%p) : (!llvm.ptr) -> ()", ["pointer"]),
        ('llvm.inline_asm "nop", "" : () -> ()', ["memory"]),
        ("%r = arith.adf %x, %x : f32", ["spelling"]),
        ("%r = async.execute {\n omp.task {\n omp.terminator\n }\n async.yield\n }", ["parallel"]),
        ("%r = arith.addf %t, %t : tensor<4xf32>", []),
        ("%r = tensor.dim %t, %i : tensor<4xf32>", []),
        ("%r = llvm.getelementptr %p[1] : (!llvm.ptr) -> !llvm.ptr, f32", []),
        ("%r = my.scale %x, %i : f32", []),
        ("memref.dealloc %m : memref<4xf32>", []),
    ],
)
def test_what_is_unchecked(body, kinds):
    module = parse(f"func.func @f({ARGUMENTS}) {{\n  {body}\n  return\n}}")
    assert [(entry.kind, entry.location.line) for entry in check_bounds(module).unchecked] == [
        (kind, 2) for kind in kinds
    ]
    assert precondition(module["f"]).is_exact == (kinds in ([], ["parallel"]))


def test_ops_outside_any_function_count():
    module = parse("my.kernel (%p: !llvm.ptr) {\n  %v = llvm.load %p : !llvm.ptr -> f32\n}")
    assert [entry.node.name for entry in check_bounds(module).unchecked] == ["llvm.load"]


def test_a_caller_inherits_what_is_unchecked():
    caller = parse(POINTER + CALLER)["g"]
    assert [entry.function for entry in check_bounds(caller).unchecked] == ["f"]
    assert not precondition(caller).is_exact
    with pytest.raises(AssertionError, match=r"llvm\.load"):
        assert_in_bounds(caller, strict=True)


def test_code_that_was_not_read_is_listed():
    module = Module(Source("def k(): ...", "k.py", "python"), [], [], [Omission(4, 5, "k is not read", "k")])
    [entry] = lint(module, Options()).unchecked
    assert entry.to_json() == {
        "line": 1,
        "column": 5,
        "message": "k is not read",
        "kind": "unread",
        "function": "k",
    }


def test_assert_in_bounds_warns_or_fails():
    with pytest.warns(UncheckedWarning, match=r"3:8: note: llvm\.load") as caught:
        assert_in_bounds(POINTER)
    assert caught[0].filename == __file__
    with pytest.raises(AssertionError, match=r"llvm\.load"):
        assert_in_bounds(POINTER, strict=True)
    with warnings.catch_warnings(action="error"):
        assert_in_bounds(POINTER.replace("-> f32", "-> f32 // polyregion: ignore[unchecked]"), strict=True)


@pytest.mark.parametrize(("text", "rule"), [(POINTER, "unchecked"), (LOADED, "unknown")])
def test_strict_fails_and_says_where_in_every_format(cli, text, rule):
    def run(*flags):
        assert cli("check", "-", *flags, stdin=text).status == 0
        strict = cli("check", "-", "--strict", *flags, stdin=text)
        assert strict.status == 1
        return strict.out

    assert f"[{rule}]" in run()
    assert "--strict fails the run for 1 place" in run("--select", "race")
    assert f"title={rule}::" in run("--format", "github")
    [sarif] = json.loads(run("--format", "sarif"))["runs"]
    [result] = sarif["results"]
    assert result["ruleId"] == sarif["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == rule
    [file] = json.loads(run("--format", "json"))["files"]
    assert len(file["unchecked"] + file["findings"]) == 1


def test_sarif_counts_what_it_does_not_list(cli):
    [run] = json.loads(cli("check", "-", "--format", "sarif", stdin=POINTER).out)["runs"]
    [invocation] = run["invocations"]
    assert invocation["executionSuccessful"] and not run["results"]
    assert "1 unmodelled op" in invocation["toolExecutionNotifications"][0]["message"]["text"]


def test_strict_in_the_configuration_and_with_a_baseline(cli, tmp_path):
    (tmp_path / "k.mlir").write_text(POINTER + LOADED.replace("@f", "@g"))
    assert cli("check", "k.mlir", "--write-baseline", "lax.json").status == 0
    (tmp_path / "pyproject.toml").write_text("[tool.polyregion]\nstrict = true\n")
    assert cli("check", "k.mlir").status == 1
    assert cli("check", "k.mlir", "--baseline", "lax.json").status == 1
    assert cli("check", "k.mlir", "--write-baseline", "strict.json").status == 0
    assert cli("check", "k.mlir", "--baseline", "strict.json").status == 0


def test_only_a_comment_that_names_it_hides_what_is_unchecked(cli):
    def status(comment):
        text = POINTER.replace("-> f32", f"-> f32 // polyregion: {comment}")
        return cli("check", "-", "--strict", stdin=text).status

    assert (status("ignore"), status("ignore[unchecked]")) == (1, 0)
    idle = LOADED.replace("return", "return // polyregion: ignore[unchecked]")
    assert "[unused-ignore]" in cli("check", "-", stdin=idle).out


def test_a_run_without_a_check_says_so(cli, tmp_path):
    (tmp_path / "plain.py").write_text("x = 1\n")
    assert "nothing was checked: there is no function" in cli("check", "plain.py").out
    assert "nothing was checked" in cli("check", "-", stdin="func.func @f() {\n return\n}").out
    assert "nothing was checked" not in cli("check", "-", stdin=POINTER).out


@pytest.mark.parametrize("slip", ["affine.stor", "affine.stroe", "afine.store", "affine.Store"])
def test_a_near_miss_is_shown_unasked(cli, slip):
    result = cli("check", "-", stdin=POINTER.replace("affine.store", slip))
    assert re.search(rf"4:3: note: {slip} .*did you mean affine.store\?", result.out)


def test_no_real_op_is_a_near_miss():
    headers = sorted(Path("/usr/lib/llvm-22/include/mlir/Dialect").rglob("*.h.inc"))
    if not headers:
        pytest.skip("libmlir-22-dev is not installed")
    declared = re.compile(r'StringLiteral\("([a-z_]+\.[\w.]+)"\);')
    names = {name for header in headers for name in declared.findall(header.read_text())}
    assert len(names) > 1000
    assert [name for name in sorted(names | {"linalgx.matmul", "tpu.barrier"}) if near_miss(name)] == []


@pytest.mark.parametrize(
    ("nesting", "is_shared_out"),
    [
        ("parallel wsloop", True),
        ("parallel wsloop simd", True),
        ("parallel loop", True),
        ("teams distribute", True),
        ("teams parallel distribute wsloop", True),
        ("simd", True),
        ("parallel simd", False),
        ("parallel taskloop", False),
        ("teams parallel wsloop", False),
        ("parallel parallel wsloop", False),
    ],
)
def test_a_team_whose_members_all_run_a_loop_is_unchecked(nesting, is_shared_out):
    body = "omp.loop_nest (%k) : index = (%i) to (%i) step (%i) {\nmemref.store %x, %m[%k] : memref<4xf32>\nomp.yield\n}"
    for name in reversed(nesting.split()):
        end = "omp.terminator" if name in ("parallel", "teams") else ""
        body = f"omp.{name} {{\n{body}\n{end}\n}}"
    unchecked = check_bounds(parse(f"func.func @f({ARGUMENTS}) {{\n{body}\nreturn\n}}")).unchecked
    assert [entry.kind for entry in unchecked] == ([] if is_shared_out else ["parallel"])
