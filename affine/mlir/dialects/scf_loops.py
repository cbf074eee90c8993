"""`scf.for`, `scf.parallel` and `scf.forall`."""

from __future__ import annotations

from collections.abc import Sequence

from ...tree import Index, LoopOp, Node, Range, ValueMap
from ...tree.types import INDEX
from ..parser import Parser
from ..printer import Printer, prints
from ..registry import RENAMED, custom, generic, mixed, segments
from .loops import (
    arrow_types,
    assignments,
    first_arguments,
    is_plain_loop,
    new_loop,
    print_body,
    print_carried,
    print_ivs,
    ranges_of,
    read_body,
    simple_bound,
)

RENAMED.update({f"loop.{name}": f"scf.{name}" for name in ("for", "parallel", "if", "yield", "reduce")})
RENAMED["scf.foreach_thread"] = "scf.forall"


def _each(bounds: Sequence[Index]) -> list[ValueMap]:
    return [ValueMap.of(bound) for bound in bounds]


def _print_ranges(p: Printer, op: LoopOp) -> list[str] | None:
    """The lower bounds, upper bounds and steps, each as a list. None if `scf` has no such loop."""
    ranges = [(simple_bound(loop.lower), simple_bound(loop.upper), loop.step) for loop in op.dimensions]
    if not is_plain_loop(op) or any(None in each for each in ranges):
        return None
    spell = p.value if op.name == "scf.forall" else p.operand
    return [", ".join(spell(each[k] or 0) for each in ranges) for k in range(3)]


@custom("scf.for")
def _read_scf_for(p: Parser, name: str) -> Node:
    is_unsigned, iv = p.keyword("unsigned"), p.new_value(INDEX)
    bounds = []
    for before in ("=", "to", "step"):
        p.expect(before)
        bounds.append(p.value())
    carried, inits = assignments(p) if p.keyword("iter_args") else ([], [])
    types = arrow_types(p)
    if p.accept(":"):
        iv.type = p.type()
    node = new_loop(name, [Range(iv, ValueMap.of(bounds[0]), ValueMap.of(bounds[1]), bounds[2])], inits)
    node.is_unsigned = bool(is_unsigned)
    return read_body(p, node, carried, types)


@generic("scf.for", spelled="unsignedCmp")
def _generic_scf_for(p: Parser, op: Node) -> Node:
    operands = op.operands
    loops = ranges_of(
        first_arguments(op.regions[0], 1), _each(operands[:1]), _each(operands[1:2]), operands[2:3]
    )
    node = new_loop(op.name, loops, operands[3:])
    node.is_unsigned = "unsignedCmp" in op.attributes
    return node


@prints("scf.for")
def _print_scf_for(p: Printer, op: LoopOp) -> str | None:
    ranges = _print_ranges(p, op)
    if ranges is None:
        return None
    (lower, upper, step), iv = ranges, op.dimensions[0].iv
    text = "scf.for unsigned" if op.is_unsigned else "scf.for"
    text += f" {p.value(iv)} = {lower} to {upper} step {step}{print_carried(p, op)}{p.arrow(op)}"
    if iv.type != INDEX:
        text += f" : {iv.type}"
    return text + print_body(p, op)


@custom("scf.parallel", "scf.forall")
def _read_scf_parallel(p: Parser, name: str) -> Node:
    def indices(before: str) -> list[Index]:
        p.expect(before)
        return p.bracketed("(", p.index)

    ivs = p.bracketed("(", lambda: p.new_value(INDEX))
    if p.peek("in"):
        loops = ranges_of(ivs, _each([0] * len(ivs)), _each(indices("in")), [1] * len(ivs))
    else:
        loops = ranges_of(ivs, _each(indices("=")), _each(indices("to")), indices("step"))
    carried, inits = assignments(p) if p.keyword("shared_outs") else ([], [])
    if p.keyword("init"):
        inits = p.values("(")
    return read_body(p, new_loop(name, loops, inits), carried, arrow_types(p))


@generic("scf.parallel", "scf.forall", spelled="staticLowerBound staticUpperBound staticStep")
def _generic_scf_parallel(p: Parser, op: Node) -> Node:
    *dynamic, inits = segments(op, 4)
    bounds: Sequence[Sequence[Index]] = dynamic
    if op.name == "scf.forall":
        names = ("staticLowerBound", "staticUpperBound", "staticStep")
        bounds = [mixed(op.attributes[name], values) for name, values in zip(names, dynamic, strict=True)]
    ivs = first_arguments(op.regions[0], len(bounds[0]))
    return new_loop(op.name, ranges_of(ivs, _each(bounds[0]), _each(bounds[1]), bounds[2]), inits)


@prints("scf.parallel", "scf.forall")
def _print_scf_parallel(p: Printer, op: LoopOp) -> str | None:
    ranges = _print_ranges(p, op)
    if ranges is None:
        return None
    lower, upper, step = ranges
    text = f"{op.name} ({print_ivs(p, op)}) = ({lower}) to ({upper}) step ({step})"
    if op.shares_carried:
        text += print_carried(p, op, "shared_outs")
    elif op.inits:
        text += f" init ({p.values(op.inits)})"
    return text + p.arrow(op) + print_body(p, op)
