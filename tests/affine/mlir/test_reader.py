"""The MLIR reader and printer."""

import re

import pytest
from nests import Nest
from support import CASES, ROOT, function
from workloads import dynamic_network, network

from polyregion.affine import ParseError, parse, parse_file
from polyregion.affine.mlir import attributes, operands, shortcuts
from polyregion.analysis import check_bounds

EVERY_OP = (ROOT / "tests/inputs/every-op.mlir").read_text()
DIALECTS = (ROOT / "tests/inputs/dialects.mlir").read_text()
TEXTS = [EVERY_OP, DIALECTS, *(path.read_text() for path in sorted(CASES.glob("*.mlir")))]


def outline(text):
    return [
        (check.op, check.verdict, check.witness and check.witness.index)
        for check in check_bounds(parse(text))
    ]


@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
def test_parse_print_parse(text):
    printed = str(parse(text))
    assert str(parse(printed)) == printed and outline(printed) == outline(text)


def test_mlir_reads_what_is_printed_as_the_same_program(mlir_opt):
    generic = mlir_opt(EVERY_OP, "--mlir-print-op-generic", "--mlir-print-debuginfo")
    assert mlir_opt(str(parse(EVERY_OP))) == mlir_opt(EVERY_OP) == mlir_opt(str(parse(generic)))
    assert outline(generic) == outline(EVERY_OP) == outline(mlir_opt(EVERY_OP, "--mlir-print-debuginfo"))


def test_old_spellings_are_printed_as_todays(mlir_opt):
    assert "memref.load" in mlir_opt(
        str(parse((CASES / "degenerate-shapes.mlir").read_text().replace("affine.load %cell", "load %cell")))
    )


def test_the_shortcuts_change_no_tree(monkeypatch, mlir_opt):
    def described(text):
        ops = [op for each in parse(text) for op in each.walk()]
        return str(parse(text)), [
            (type(op), op.start, op.end, [v.owner.start for v in op.operands]) for op in ops
        ]

    texts = [
        network(6),
        dynamic_network(6),
        mlir_opt(network(3), "--mlir-print-debuginfo"),
        *TEXTS,
        *(Nest(k).text for k in range(10)),
    ]
    fast = list(map(described, texts))
    for name in list(shortcuts.SHORTCUTS):
        monkeypatch.delitem(shortcuts.SHORTCUTS, name)
    monkeypatch.setattr(attributes, "_STATIC_MEMREF", re.compile("(?!)"))
    monkeypatch.setattr(operands, "_PLAIN_ARGUMENT", re.compile("(?!)"))
    assert list(map(described, texts)) == fast


def test_an_alias_may_mean_something_else_in_a_later_part():
    part = "#m = affine_map<() -> ({})>\n!t = memref<{}xf32>\nfunc.func @f(%A: !t) {{\n affine.for %i = 0 to #m() {{\n affine.load %A[%i] : !t\n }}\n return\n}}\n"
    text = "// -----\n".join(part.format(*sizes) for sizes in ((4, 4), (5, 4), (5, 5)))
    assert [check.verdict for check in check_bounds(parse(text))] == ["safe", "out-of-bounds", "safe"]
    with pytest.raises(KeyError, match="several functions"):
        parse(text)["f"]


def test_positions_and_structure():
    module = parse_file(ROOT / "examples/bugs/blur.mlir")
    access = module["blur"].accesses[1]
    assert (access.location.line, access.location.column, access.is_write) == (7, 12, False)
    assert [loop.iv.name for loop in access.loops] == ["y", "x"] and access.function is module["blur"]
    assert [each.name for each in parse(DIALECTS).functions] == ["old", "tiles", None]
    assert str(parse(DIALECTS).functions[2].accesses[0].origin) == "kernel.c:12:3"


def test_a_parallel_op_has_a_loop_for_each_variable():
    f = function(
        "affine.parallel (%i, %j) = (0, 0) to (2, 3) { affine.load %A[] : memref<f32> }", "%A: memref<f32>"
    )
    assert [(loop.iv.name, loop.depth) for loop in f.accesses[0].loops] == [("i", 1), ("j", 2)]


def test_calls_resolve_within_their_own_module():
    inner = "module { func.func @g() { return } func.func @f() { call @g() : () -> () return } }"
    text = (
        f"func.func @g() {{ return }} {inner} module {{ func.func @h() {{ call @g() : () -> () return }} }}"
    )
    module = parse(text)
    assert module["f"].body.ops[0].callee is module.functions[1] and module["h"].body.ops[0].callee is None


def test_an_indented_marker_in_a_function_is_a_comment():
    assert (
        len(
            function("  // -----\n// ----------\n affine.load %A[] : memref<f32>", "%A: memref<f32>").accesses
        )
        == 1
    )


@pytest.mark.parametrize(
    ("line", "column", "message"),
    [
        ("affine.load %A[0 : memref<4xf32>", 18, "expected ']'"),
        ("affine.load %A[%nope] : memref<4xf32>", 16, "%nope is not defined"),
        ("affine.load %A[0, 0] : memref<4xf32>", 1, "rank 1, but 2 subscripts"),
        ("affine.load %A[0] : memref<5xf32>", 21, "not a memref<5xf32>"),
        ("affine.for %i = 0 to 4 step 0 { }", 29, "must be positive"),
        ("affine.load %A[%n mod 0] : memref<4xf32>", 23, "divisor"),
        ("affine.for %i = 0 to #nope(%n) { }", 22, "#nope is not defined"),
        ("affine.for %i = 0 to 4 { } memref.load %A[%i] : memref<4xf32>", 43, "%i is not defined"),
        ("%a = arith.addi %b, %n : index %b = arith.addi %n, %n : index", 17, "used before"),
        ("%a, %b = arith.addi %n, %n : index", 10, "1 results, but 2"),
        ("this is not MLIR", 1, "expected an operation"),
        ("cf.br ^nowhere", 7, "not defined"),
        ('"affine.for"() ({}) : () -> ()', 1, "needs the attribute"),
        ("acme.op (%n", 9, r"expected '\)'"),
        ('acme.op "open', 9, "never closed"),
    ],
)
def test_errors_point_at_their_cause(line, column, message):
    with pytest.raises(ParseError, match=message) as raised:
        parse(f"func.func @f(%A: memref<4xf32>, %n: index) {{\n{line}\n}}", "bad.mlir")
    assert tuple(raised.value.location) == ("bad.mlir", 2, column)
    assert str(raised.value).endswith(f"| {' ' * (column - 1)}^")


def test_a_broken_part_loses_no_other():
    module = parse(
        "func.func @a() { return }\n// -----\nfunc.func @b() {\n// -----\nfunc.func @c() { return }",
        strict=False,
    )
    assert [each.name for each in module] == ["a", "c"] and [
        error.location.line for error in module.errors
    ] == [3]


def test_index_ops_are_read_as_their_arith_twins(mlir_opt):
    text = "func.func @f(%a: index) { %b = index.maxu %a, %a %c = index.cmp sle(%a, %b) return }"
    for form in (text, mlir_opt(text, "--mlir-print-op-generic")):
        first, second, _ = parse(form)["f"].body.ops
        assert (first.name, second.name, second.attributes["predicate"]) == (
            "arith.maxui",
            "arith.cmpi",
            "sle",
        )
