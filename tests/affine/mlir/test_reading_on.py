"""The reader goes on after an error, and takes what other dialects and hands write."""

import re

import pytest

from polyregion.affine import parse
from polyregion.analysis import check_bounds


def overflowing(name, body="", op="func.func"):
    return f"""{op} @{name}(%A: memref<4xf32>) {{
  affine.for %i = 0 to 5 {{
    affine.load %A[%i] : memref<4xf32>
    {body}
  }}
  return
}}
"""


def indented(text):
    return "module {\n" + re.sub(r"(?m)^(?=.)", "  ", text) + "}\n"


def failing(module):
    return [check.node.function.name for check in check_bounds(module) if check.verdict == "out-of-bounds"]


BREAKS = {
    "bracket": "affine.load %A[0 : memref<4xf32>",
    "undefined": "affine.load %A[%nope] : memref<4xf32>",
    "open brace": "affine.for %j = 0 to 2 {",
    "extra brace": "}",
    "string": 'my.op "open',
    "parenthesis": "my.op (%i",
    "block": "cf.br ^nowhere",
}


@pytest.mark.parametrize("wrap", [str, indented, lambda text: f"module {{\n{text}}}\n"], ids=range(3))
@pytest.mark.parametrize("position", range(3))
@pytest.mark.parametrize("op", ["func.func", "my.func"])
@pytest.mark.parametrize("body", BREAKS.values(), ids=BREAKS)
def test_a_broken_function_hides_no_other(body, op, position, wrap):
    functions = [overflowing("a"), overflowing("b")]
    functions.insert(position, overflowing("broken", body, op))
    module = parse(wrap("".join(functions)), strict=False)
    assert [name for name in failing(module) if name != "broken"] == ["a", "b"]
    assert module.errors


def test_each_broken_function_has_its_error(cli):
    text = "".join(overflowing(f"f{k}", BREAKS["bracket"] if k % 2 else "") for k in range(4))
    result = cli("check", "-", stdin=text)
    assert result.status == 2
    assert (result.out.count("expected ']'"), result.out.count("[out-of-bounds]")) == (2, 2)


def test_the_generic_form_is_read_on_too(mlir_opt):
    text = mlir_opt("".join(map(overflowing, "abc")), "--mlir-print-op-generic", "--mlir-print-debuginfo")
    module = parse(text.replace('"affine.load"(', '"affine.load"((', 1), strict=False)
    assert (failing(module), len(module.errors)) == (["b", "c"], 1)


def test_stray_text_between_functions():
    module = parse(overflowing("a") + "k.mlir:3:1: warning: odd\n  ^\n" + overflowing("b"), strict=False)
    assert failing(module) == ["a", "b"] and len(module.errors) <= 1


def test_nothing_is_proved_of_a_broken_function_or_by_its_comments(cli):
    callee = "func.func private @callee(%A: memref<4xf32>, %n: index) {\n  memref.load %A[%n] : memref<4xf32>\n  return\n}\n"
    broken = overflowing(
        "broken",
        "// polyregion: assume 0 <= %n < 4\n    call @callee(%A, %i : // polyregion: ignore[race]",
    )
    caller = """func.func @caller(%A: memref<4xf32>) {
  %c0 = arith.constant 0 : index
  call @callee(%A, %c0) : (memref<4xf32>, index) -> ()
  call @broken(%A) : (memref<4xf32>) -> ()
  return
}"""
    out = cli("check", "-", "-v", stdin=broken + callee + caller).out
    assert "@callee stays in bounds only if" in out and "@broken could not be read" in out
    assert "unused-ignore" not in out


def test_a_broken_alias_is_never_taken_for_something_else():
    text = "#layout = affine_map<(i) -> (i +)>\n" + overflowing("a").replace("xf32", "xf32, #layout")
    module = parse(text, strict=False)
    assert (module.functions, [error.location.line for error in module.errors]) == ([], [1])


@pytest.mark.parametrize("wrap", [str, indented])
def test_deleting_any_line_leaves_the_other_functions_as_they_were(wrap):
    lines = overflowing("victim", "affine.for %j = 0 to 2 {\n    }").splitlines(keepends=True)
    for k in range(len(lines)):
        text = overflowing("before") + "".join(lines[:k] + lines[k + 1 :]) + overflowing("after")
        assert {"before", "after"} <= set(failing(parse(wrap(text), strict=False))), lines[k]


def test_a_module_that_is_never_closed():
    module = parse(indented(overflowing("a") + overflowing("b"))[:-2], strict=False)
    assert (failing(module), [error.location.line for error in module.errors]) == (["a", "b"], [1])


def test_ops_without_a_prefix_in_another_dialect():
    text = """my.func @f(%p: !my.ptr, %x: i32, %A: memref<4xf32>) {
  %y = double %x : i32
  store %y, %p : !my.ptr
  %z = load %p : !my.ptr
  pipe %z
    through %y : i32
  fence
  affine.load %A[4] : memref<4xf32>
  finish %z : i32
}"""
    module = parse(text)
    names = ["double", "store", "load", "pipe", "fence", "affine.load", "finish"]
    assert [op.name for op in module["f"].walk()] == names
    assert [op.name for op in parse(str(module))["f"].walk()] == names
    assert failing(module) == ["f"]


@pytest.mark.parametrize(
    "body",
    [
        "%v = memref.load %A[%k] : memref<4xf32>\n %k = my.next %v : index",
        "%k = arith.addi %k, %n : index\n memref.load %A[%k] : memref<4xf32>",
        "%k = arith.addi %j, %n : index\n %j = arith.addi %k, %n : index\n memref.load %A[%j] : memref<4xf32>",
        "%B = memref.cast %B : memref<?xf32> to memref<?xf32>\n memref.load %B[%n] : memref<?xf32>",
        "memref.load %B[%n] : memref<?xf32>\n %B = memref.cast %A : memref<4xf32> to memref<?xf32>",
    ],
)
def test_a_graph_region_may_use_a_value_before_it_is_defined(body):
    module = parse(f"hw.func @f(%A: memref<4xf32>, %n: index) {{\n {body}\n}}")
    [load] = [check for check in check_bounds(module) if check.op == "memref.load"]
    assert load.verdict in ("unknown", "conditional")


def test_a_sign_may_stand_apart_from_its_number(mlir_opt):
    text = """memref.global constant @g : memref<2xi32> = dense<[- 1, 2]>
func.func @f(%A: memref<4xf32>) attributes {k = - 3 : i32} {
  %k = arith.constant - 1 : index
  %x = arith.constant - 1.5 : f32
  memref.load %A[%k] : memref<4xf32>
  affine.for %i = - 2 to 0 {
    affine.load %A[%i] : memref<4xf32>
  }
  return
}"""
    module = parse(text)
    assert mlir_opt(str(module)) == mlir_opt(text)
    assert [check.witness.index for check in check_bounds(module)] == [[-1], [-2]]
    table = module.parts[0].body.ops[0]
    assert table.initial.elements(table.type.element) == [-1, 2]


@pytest.mark.parametrize(
    ("name", "text", "language"),
    [
        ("k.c", "void f(float *a) { a[0] = 1; }", "C or C++"),
        ("k.cu", "__global__ void f(float *a) {\n  a[threadIdx.x] = 1;\n}", "CUDA"),
        ("k.txt", "#include <stdio.h>\nint main() {\n  return 0;\n}", "C or C++"),
        ("k.ll", "define void @f() {\n  ret void\n}", "LLVM IR"),
    ],
)
def test_another_language_is_named(cli, tmp_path, name, text, language):
    (tmp_path / name).write_text(text)
    result = cli("check", name)
    assert result.status == 2 and f"{name}:1:1: error: {language} is not read" in result.out
    assert "expected" not in result.out
