"""Conditions, `scf.while`, branches between blocks, and terminators."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...algebra.maps import IntegerSet
from ...tree import Block, If, Node, Region, Successor, Value
from ...tree.types import BOOL
from ..foreign import starts_statement
from ..registry import RENAMED, custom, formerly, generic, integers, returning, segments
from .loops import arrow_types, assignments

if TYPE_CHECKING:
    from ..parser import Parser

formerly("cf", "br", "cond_br", "assert", "switch")
formerly("func", "return")
RENAMED.update({"affine.terminator": "affine.yield", "loop.terminator": "scf.yield"})

TERMINATORS = ("func.return", "gpu.return", "affine.yield", "scf.yield", "scf.reduce.return")


@custom(*TERMINATORS, "memref.atomic_yield", "memref.alloca_scope.return")
def _terminator(p: Parser, name: str) -> Node:
    node = Node(name)
    p.optional_attributes(node)
    if not starts_statement(p):
        node.operands = tuple(p.separated(p.value))
        p.colon(node)
        p.typed(node.operands)
    return node


@generic(*TERMINATORS)
def _generic_terminator(p: Parser, op: Node) -> Node:
    return Node(op.name, op.operands)


@custom("affine.if", "scf.if")
def _if(p: Parser, name: str) -> Node:
    if name == "scf.if":
        node = If(name, [p.value()])
        p.annotate(node.operands[0], BOOL, p.pos)
    else:
        condition = p.integer_set()
        node = If(name, p.map_operands(condition), condition)
    returning(node, *arrow_types(p))
    node.adopt(p.region(), p.region() if p.keyword("else") else Region([Block()]))
    p.optional_attributes(node)
    return node


@generic("affine.if", "scf.if")
def _generic_if(p: Parser, op: Node) -> Node:
    condition = op.attributes["condition"] if op.name == "affine.if" else None
    assert isinstance(condition, IntegerSet | None) and len(op.regions) == 2
    assert len(op.operands) == (len(condition.variables) if condition else 1)
    return If(op.name, op.operands, condition)


@custom("scf.while")
def _while(p: Parser, name: str) -> Node:
    carried, inits = assignments(p) if p.peek("(") else ([], [])
    p.expect(":")
    at, signature = p.skip(), p.signature()
    if len(signature.inputs) != len(inits):
        raise p.error(f"expected {len(inits)} operand types, not {len(signature.inputs)}", at)
    for value, init, type in zip(carried, inits, signature.inputs, strict=True):
        value.type = type
        p.annotate(init, type, at)
    node, before = Node(name, tuple(inits)), p.region(carried)
    p.expect("do")
    node.adopt(before, p.region())
    if p.keyword("attributes"):
        p.optional_attributes(node)
    return returning(node, *signature.results)


@custom("scf.condition")
def _condition(p: Parser, name: str) -> Node:
    node = Node(name, tuple(p.values("(")))
    if len(node.operands) != 1:
        raise ValueError("scf.condition takes one condition")
    p.optional_attributes(node)
    node.operands += tuple(p.typed_values())
    return node


@custom("cf.assert")
def _assert(p: Parser, name: str) -> Node:
    node = Node(name, (p.value(),))
    p.expect(",")
    node.attributes = {"msg": p.optional_string() or ""}
    p.optional_attributes(node)
    return node


@generic("cf.assert")
def _generic_assert(p: Parser, op: Node) -> Node:
    node = Node(op.name, (op.operands[0],))
    node.attributes = {"msg": str(op.attributes.get("msg", ""))}
    return node


def _branch(name: str, tested: tuple[Value, ...], successors: list[Successor]) -> Node:
    node = Node(name, tested)
    node.successors = tuple(successors)
    return node


@custom("cf.br", "cf.cond_br")
def _br(p: Parser, name: str) -> Node:
    if name == "cf.br":
        node = _branch(name, (), [p.successor()])
    else:
        condition = p.value()
        if p.keyword("weights"):
            p.balanced()
        p.expect(",")
        taken = p.successor()
        p.expect(",")
        node = _branch(name, (condition,), [taken, p.successor()])
    p.optional_attributes(node)
    return node


@generic("cf.br", "cf.cond_br")
def _generic_br(p: Parser, op: Node) -> Node:
    tested, *passed = [(), op.operands] if op.name == "cf.br" else segments(op, 3)
    assert len(tested) == len(passed) - 1
    return _branch(op.name, tested, _passing(op, passed))


def _passing(op: Node, passed: list[tuple[Value, ...]]) -> list[Successor]:
    return [Successor(target.block, values) for target, values in zip(op.successors, passed, strict=True)]


@custom("cf.switch")
def _switch(p: Parser, name: str) -> Node:
    """Its successors are the default and then one for each of the attribute `case_values`."""
    cases: list[int] = []

    def case() -> Successor:
        if not p.keyword("default"):
            cases.append(p.integer())
        p.expect(":")
        return p.successor()

    tested = [p.value()]
    p.expect(":")
    p.typed(tested)
    p.expect(",")
    node = _branch(name, tuple(tested), p.bracketed("[", case))
    if len(node.successors) != len(cases) + 1:
        raise ValueError("cf.switch needs one default")
    node.attributes = {"case_values": cases}
    p.optional_attributes(node)
    return node


@generic("cf.switch")
def _generic_switch(p: Parser, op: Node) -> Node:
    tested, default, rest = segments(op, 3)
    passed, cases = [default], integers(op.attributes.get("case_values", []))
    for count in integers(op.attributes["case_operand_segments"]):
        passed.append(rest[:count])
        rest = rest[count:]
    assert len(tested) == 1 and len(passed) == len(cases) + 1
    node = _branch(op.name, tested, _passing(op, passed))
    node.attributes = {"case_values": cases}
    return node


@custom("scf.index_switch")
def _index_switch(p: Parser, name: str) -> Node:
    """As in the generic form, its regions are the default and then one for each of `cases`."""
    node, cases, regions = Node(name, (p.value(),)), [], []
    p.optional_attributes(node)
    types = p.separated(p.type) if p.accept("->") else []
    while p.keyword("case"):
        cases.append(p.integer())
        regions.append(p.region())
    p.expect("default")
    node.adopt(p.region(), *regions)
    node.attributes = {**node.attributes, "cases": cases}
    return returning(node, *types)
