"""Conditions and `while` loops that hold their code in regions."""

from __future__ import annotations

from ...algebra.maps import IntegerSet
from ...tree import Block, If, LoopOp, Node, Region
from ...tree.types import BOOL
from ..parser import Parser
from ..printer import Printer, prints
from ..registry import custom, generic, integers, returning
from ..validity import yields_results
from .loops import arrow_types, assignments


@custom("affine.if", "scf.if")
def _read_if(p: Parser, name: str) -> Node:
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


@generic("affine.if", "scf.if", spelled="condition")
def _generic_if(p: Parser, op: Node) -> Node:
    condition = op.attributes["condition"] if op.name == "affine.if" else None
    assert isinstance(condition, IntegerSet | None) and len(op.regions) == 2
    assert len(op.operands) == (len(condition.variables) if condition else 1)
    node = If(op.name, op.operands, condition)
    then, otherwise = op.regions
    node.adopt(then, otherwise if otherwise.entry.ops else Region([Block()]))
    return node


@prints(If)
def _print_if(p: Printer, op: If) -> str | None:
    if not all(yields_results(op, region) for region in op.regions):
        return None
    if op.condition is not None:
        test = f"affine_set<{op.condition}>{p.map_operands(op.operands, op.condition.num_dims)}"
    elif op.operands[0].type == BOOL:
        test = p.value(op.operands[0])
    else:
        return None
    then, otherwise = op.regions
    text = f"{op.name} {test}{p.arrow(op)} {p.region(then)}"
    if otherwise.entry.ops or otherwise.end:
        text += f" else {p.region(otherwise)}"
    return text + p.attributes(op)


@custom("scf.while")
def _read_while(p: Parser, name: str) -> Node:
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


@prints("scf.while")
def _print_while(p: Printer, op: Node) -> str | None:
    if isinstance(op, LoopOp):  # A pass has made a counted loop of it.
        return None
    before, after = op.regions
    carried = p.assignments(before.entry.arguments, op.operands)
    regions = f"{p.region(before)} do {p.region(after, declares_arguments=True)}"
    return f"scf.while ({carried}) : {p.signature(op)} {regions}{p.attributes(op, 'attributes ')}"


@custom("scf.condition")
def _read_condition(p: Parser, name: str) -> Node:
    node = Node(name, tuple(p.values("(")))
    if len(node.operands) != 1:
        raise ValueError("scf.condition takes one condition")
    p.optional_attributes(node)
    node.operands += tuple(p.typed_values())
    return node


@prints("scf.condition")
def _print_condition(p: Printer, op: Node) -> str:
    return f"scf.condition({p.value(op.operands[0])}){p.attributes(op)}{p.typed(op.operands[1:])}"


@custom("scf.index_switch")
def _read_index_switch(p: Parser, name: str) -> Node:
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


@generic("scf.index_switch", spelled="cases")
def _generic_index_switch(p: Parser, op: Node) -> Node:
    node = Node(op.name, (op.operands[0],))
    node.attributes = {"cases": integers(op.attributes["cases"])}
    assert len(op.regions) == len(node.attributes["cases"]) + 1
    return node


@prints("scf.index_switch")
def _print_index_switch(p: Printer, op: Node) -> str:
    default, *others = op.regions
    text = f"scf.index_switch {p.values(op.operands)}{p.attributes(op)}"
    if op.results:
        text += f" -> {p.types(op.results)}"
    for case, region in zip(op.attributes["cases"], others, strict=True):
        text += f" case {case} {p.region(region)}"
    return f"{text} default {p.region(default)}"
