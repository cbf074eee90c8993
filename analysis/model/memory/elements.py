"""Loads that are sure to see what an argument held on entry, so that a fact about its elements applies."""

from __future__ import annotations

from typing import NamedTuple

from polyregion.affine.tree import Access, Function, Node, Value
from polyregion.affine.tree.cache import per_function
from polyregion.affine.tree.calls import followed_callee, passed_values
from polyregion.affine.tree.semantics import Effects, Results, semantics
from polyregion.affine.tree.types import MemRefType

from ...presburger.conditions import Condition
from ...presburger.terms import Variable
from .aliases import Storage, aliases_of


class ElementFact(NamedTuple):
    """`condition` holds with each element of the argument `memref` in place of `element`."""

    memref: Value
    element: Variable
    condition: Condition
    words: str


def reads_entry_value(function: Function, load: Access, argument: Value) -> bool:
    """Whether a load from this argument or a view of it gives one element that no write can reach."""
    return not (load.is_write or load.lanes) and has_entry_values(function, load, load.memref, argument)


def has_entry_values(function: Function, op: Node, view: Value, argument: Value) -> bool:
    """Whether a view of this argument has elements that no write can reach before `op` has finished."""
    if argument not in function.arguments or not isinstance(argument.type, MemRefType):
        return False
    if view.memref_type.element != argument.type.element:
        return False
    position, writes = _positions(function)[_outermost(op, function)], _first_writes(function)
    storages = aliases_of(function, False).storages(argument)
    return all(writes.get(storage, position + 1) > position for storage in storages)


@per_function
def _positions(function: Function) -> dict[Node, int]:
    """Of the function's own ops. Among several blocks, any may come first."""
    has_branches = len(function.regions[0].blocks) > 1
    return {op: 0 if has_branches else k for k, op in enumerate(function.children())}


@per_function
def _first_writes(function: Function) -> dict[Storage, int]:
    aliases, first = aliases_of(function, False), dict[Storage, int]()
    for outer, position in _positions(function).items():
        for op in (outer, *outer.walk()):
            for operand in may_write(op):
                for storage in aliases.storages(operand):
                    first.setdefault(storage, position)
    return first


def _outermost(op: Node, function: Function) -> Node:
    return next(outer for outer in (op, *op.ancestors()) if outer.parent is function)


def may_write(op: Node) -> list[Value]:
    """The memrefs that an op may write, or let something else write later."""
    if isinstance(op, Access):
        return [op.memref, *op.operands[1:]] if op.is_write else []
    if callee := followed_callee(op):
        passed = passed_values(op, callee)
        return [operand for argument, operand in passed.items() if not _only_reads(callee, argument)]
    declared = semantics(op)
    if declared.effects is Effects.NONE and declared.results is not Results.ADDRESS:
        return []
    return list(op.operands)


def _only_reads(function: Function, argument: Value) -> bool:
    if not isinstance(argument.type, MemRefType) or argument in aliases_of(function, False).escapes:
        return False
    return argument not in _first_writes(function)
