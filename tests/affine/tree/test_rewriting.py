"""Cloning, replacing uses, verifying and pickling trees."""

import copy
import pickle

import pytest
from support import CASES, ROOT, function

from polyregion.affine import parse, parse_file, parse_python
from polyregion.affine.text.limits import MAX_REGION_DEPTH
from polyregion.affine.tree import Access, Module, Node, accesses_of
from polyregion.affine.tree.rewriting import clone, defined_by, replace_op, replace_uses
from polyregion.affine.tree.verifier import VerificationError, verify

PATHS = [*sorted((ROOT / "tests/inputs").glob("*.mlir")), *sorted(CASES.glob("*.mlir"))]


def everything(root):
    yield root
    for op in root.children():
        yield from everything(op)


def objects(root):
    ops = [part for op in everything(root) for part in (op, *accesses_of(op))]
    return {item for op in ops for item in (op, *op.operands, *defined_by(op), *op.loops, *op.regions)}


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_a_clone_is_the_same_program_and_shares_nothing(path):
    module = parse_file(path)
    copies = [clone(part) for part in module.parts]
    assert str(Module(module.source, copies)) == str(module)
    for part, twin in zip(module.parts, copies, strict=True):
        verify(part)
        verify(twin)
        assert objects(part).isdisjoint(objects(twin))


def test_every_field_follows_the_operands():
    """After all uses of a value are replaced, the printer finds it nowhere but at its definition."""
    for each in parse_file(ROOT / "tests/inputs/every-op.mlir"):
        used = dict.fromkeys(value for op in each.walk() for value in op.operands)
        stand_ins = Node("test.values")
        stand_ins.define(*(type(value)(value.name, value.type) for value in used))
        for position, value in enumerate(used):
            value.name = f"old{position}_"
        replace_uses(each, dict(zip(used, stand_ins.results, strict=True)))
        text = str(each)
        assert [value for value in used if text.count(value.name) > 1] == []


def test_clone_replaces_values_from_outside():
    f = function(
        "affine.for %i = 0 to %n { affine.load %A[%i] : memref<4xf32> }",
        "%A: memref<4xf32>, %n: index, %m: index",
    )
    (loop,), (_, n, m) = f.loops, f.arguments
    replace_op(loop.op, [loop.op, clone(loop.op, {n: m})])
    verify(f)
    assert [each.upper.operands for each in f.loops] == [(n,), (m,)]
    assert [access.subscripts for access in f.accesses] == [(each.iv,) for each in f.loops]


LOOP = "%r = scf.for %i = %c0 to %n step %c1 iter_args(%s = %c0) -> index {\n%t = arith.addi %s, %i : index\nmemref.load %A[%t] : memref<4xf32>\nscf.yield %t : index }"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f, ops: ops.insert(0, ops.pop(1)), "%t is not defined"),
        (lambda f, ops: ops.insert(1, ops.pop(2)), "must end its block"),
        (lambda f, ops: setattr(ops[2], "operands", ()), "passes 0 values where 1"),
        (lambda f, ops: setattr(ops[0], "parent", f), "another parent"),
        (lambda f, ops: setattr(ops[0].results[0], "owner", f), "another owner"),
        (lambda f, ops: setattr(f.body.ops[-1], "operands", ops[0].results), "%t is not defined"),
        (lambda f, ops: setattr(ops[1], "operands", ops[1].operands[::-1]), "not a memref"),
    ],
)
def test_the_verifier_finds(damage, message):
    f = function(LOOP, "%A: memref<4xf32>, %n: index")
    verify(f)
    damage(f, f.loops[0].op.body.ops)
    with pytest.raises(VerificationError, match=message):
        verify(f)


def test_the_verifier_knows_dominance():
    body = "cf.cond_br %b, ^left, ^end\n^left:\n%x = arith.addi %c1, %c1 : index\ncf.br ^end\n^end:\n%y = arith.addi %x, %x : index"
    with pytest.raises(VerificationError, match="%x is not defined"):
        verify(function(body, "%b: i1"))
    verify(function(body.replace("^left, ^end", "^left, ^left"), "%b: i1"))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_trees_at_the_limits_survive_copying(duplicate):
    chain = "".join(f"%v{k + 1} = arith.addi %v{k}, %v0 : index\n" for k in range(5000))
    depth = MAX_REGION_DEPTH - 5
    nest = "affine.for %i = 0 to 2 {\n" * depth + "memref.load %A[%v5000] : memref<4xf32>" + "}" * depth
    modules = [
        parse(f"func.func @f(%A: memref<4xf32>, %v0: index) {{\n{chain}{nest}\nreturn }}"),
        parse_file(ROOT / "tests/inputs/every-op.mlir"),
        parse_python("def f(a):\n  for x in a:\n    if x: break", all_functions=True),
    ]
    for module in modules:
        accesses = [access for each in module for access in each.accesses]
        twins, twin = duplicate((accesses, module))
        assert str(twin) == str(module) and twin.source is twin.functions[0].source
        assert twins == [access for each in twin for access in each.accesses]
        assert all(isinstance(access, Access) and access not in accesses for access in twins)
