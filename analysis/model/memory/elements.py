"""Loads that are sure to see what an argument held on entry, so that a fact about its elements applies."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from polyregion.affine.tree import Access, Function, Node, Value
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


class EntryLoads:
    def __init__(self, function: Function) -> None:
        self._function = function
        self._aliases = aliases_of(function, False)

    def reads_entry_value(self, load: Access, argument: Value) -> bool:
        """Whether a load from this argument or a view of it gives one element that no write can reach."""
        if load.is_write or load.lanes or argument not in self._function.arguments:
            return False
        if (
            not isinstance(argument.type, MemRefType)
            or load.memref.memref_type.element != argument.type.element
        ):
            return False
        position = self._positions[_outermost(load, self._function)]
        writes = self._first_writes
        return all(
            writes.get(storage, position + 1) > position for storage in self._aliases.storages(argument)
        )

    @cached_property
    def _positions(self) -> dict[Node, int]:
        """Of the function's own ops. Among several blocks, any may come first."""
        has_branches = len(self._function.regions[0].blocks) > 1
        return {op: 0 if has_branches else k for k, op in enumerate(self._function.children())}

    @cached_property
    def _first_writes(self) -> dict[Storage, int]:
        first: dict[Storage, int] = {}
        for outer, position in self._positions.items():
            for op in (outer, *outer.walk()):
                for operand in may_write(op):
                    for storage in self._aliases.storages(operand):
                        first.setdefault(storage, position)
        return first


def _outermost(op: Node, function: Function) -> Node:
    return next(outer for outer in (op, *op.ancestors()) if outer.parent is function)


def may_write(op: Node) -> list[Value]:
    """The memrefs that an op may write, or let something else write later."""
    if isinstance(op, Access):
        return [op.memref, *op.operands[1:]] if op.is_write else []
    declared = semantics(op)
    if declared.effects is Effects.NONE and declared.results is not Results.ADDRESS:
        return []
    return list(op.operands)
