"""The printer, with mlir-opt as the judge: MLIR stays the same program, and Python becomes valid MLIR."""

import importlib.util
import re

import pytest
from mlir_normal_form import each_part, normal_form, with_todays_names
from support import CASES, ROOT

from polyregion.affine import parse, parse_python
from polyregion.affine.passes.lowering import lower
from polyregion.affine.tree import Forward

pytestmark = pytest.mark.usefixtures("mlir_opt")

KEPT = ROOT / "tests/inputs/flags-and-attributes.mlir"
PYTHON_TESTS = ROOT / "tests/affine/python"


def parts_of(path):
    return re.split(r"(?m)^.*// -----.*$", path.read_text(encoding="utf-8"))


def assert_printing_keeps(parts):
    """Returns how many of the parts MLIR accepts. Those are tried as written and in the generic form."""
    generic, _ = each_part(parts, "--mlir-print-op-generic")
    pairs = [pair for pair in zip(parts, generic, strict=True) if pair[1].strip()]
    if not pairs:
        return 0
    texts = [text for pair in pairs for text in pair]
    # mlir-opt cannot read all that it prints, so a text goes through it twice only where that is needed.
    twins = [
        text if with_todays_names(once) == once else with_todays_names(once)
        for text, once in zip(texts, each_part(texts)[0], strict=True)
    ]
    printed = [str(parse(text)) for text in texts]
    wanted, _ = each_part(twins, "--mlir-print-local-scope")
    found, errors = each_part(printed, "--mlir-print-local-scope")
    for ours, theirs in zip(found, wanted, strict=True):
        assert ours.strip(), errors
        assert normal_form(ours) == normal_form(theirs)
    # Local scope leaves out the resources.
    for ours, theirs in zip(printed, texts, strict=True):
        assert re.findall(r"(?s)\{-#.*?#-\}", ours) == re.findall(r"(?s)\{-#.*?#-\}", theirs)
    return len(pairs)


def test_flags_and_attributes_are_kept():
    assert assert_printing_keeps(parts_of(KEPT)) == len(parts_of(KEPT))


def test_the_corpus_is_printed_as_the_same_programs(corpus):
    assert (
        assert_printing_keeps([part for path in sorted(corpus.rglob("*.mlir")) for part in parts_of(path)])
        > 100
    )


def test_overflow_flags_are_on_the_node(mlir_opt):
    flags = ["", " overflow<nsw>", " overflow<nuw, nsw>", " overflow<none>", " {overflow}"]
    body = "".join(f"%v{k} = arith.addi %i, %i{flag} : i32\n" for k, flag in enumerate(flags * 2))
    text = f"func.func @f(%i: i32) {{\n{body}return\n}}"
    for form in (text, mlir_opt(text, "--mlir-print-op-generic")):
        found = [op.attributes.get("overflow") for op in parse(form)["f"].body.ops[:-1]]
        assert found == [None, {"nsw"}, {"nsw", "nuw"}, None, None] * 2


def test_a_recovered_loop_is_printed_as_valid_mlir():
    text = """func.func @f(%A: memref<8xindex>) -> index {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c8 = arith.constant 8 : index
      %r:2 = scf.while (%i = %c0) : (index) -> (index, index) {
        %more = arith.cmpi slt, %i, %c8 : index
        scf.condition(%more) %i, %c1 : index, index
      } do {
      ^bb0(%j: index, %one: index):
        memref.store %one, %A[%j] : memref<8xindex>
        %next = arith.addi %j, %c1 : index
        scf.yield %next : index
      }
      return %r#0 : index
    }"""
    function = lower(parse(text)["f"]).function
    assert any(isinstance(op, Forward) for op in function.walk())
    (folded,), errors = each_part([str(function)], "--reconcile-unrealized-casts")
    assert "memref.store %c1" in folded, errors


def assert_valid(sources):
    modules = [parse_python(source, all_functions=True) for source in sources]
    printed, errors = each_part([str(root) for module in modules for root in (module, *module)])
    assert all(text.strip() for text in printed), errors


def test_python_kernels_are_printed_as_valid_mlir():
    paths = [*PYTHON_TESTS.glob("kernels/*.txt"), *ROOT.glob("examples/**/*.py"), *CASES.rglob("*.py")]
    assert_valid(path.read_text(encoding="utf-8") for path in paths)


def test_random_python_kernels_are_printed_as_valid_mlir():
    spec = importlib.util.spec_from_file_location("python_random", PYTHON_TESTS / "python_random.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    assert_valid(module.Kernel(seed).text for seed in range(100))


def test_what_mlir_cannot_say_is_in_attributes():
    source = "def f(a):\n for i in range(9, 0, -2):\n  if a[i]: break\n  a[1:3] = 0\ndef f(a): a[0] = 1"
    printed = str(parse_python(source, all_functions=True))
    for meaning in ("step = -2", "descending = true", "wraps = true", "length = ", "levels = 2", "@f_1("):
        assert meaning in printed
