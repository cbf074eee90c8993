"""The fast path for static loop nests: intervals on the tree as it is written, with no model.

It answers only where the model could have nothing to report: each op is a sequential loop, a condition on
loop variables, arithmetic, a static allocation, or a load or store that intervals keep inside a static shape.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any, TypeAlias

from polyregion.affine import AffineMap, IntegerSet
from polyregion.affine.tree import Access, Alloc, Apply, Constant, Function, If, LoopOp, Node, Value
from polyregion.affine.tree.grids import asks_for_an_id
from polyregion.affine.tree.semantics import Barrier, Control, Effects, Results, semantics
from polyregion.affine.tree.types import INDEX, MemRefType

from ..model.values.large_maps import LARGE_CONSTANT
from ..presburger.from_sympy import CompiledMap, compiled
from ..presburger.terms import Role, Variable

Interval: TypeAlias = tuple[int, int]


class _NeedsModel(Exception):
    pass


def safe_accesses(function: Function) -> list[Access] | None:
    """All that gets a check, in source order, if all is safe and nothing else is to be said."""
    if function.launch_sizes or function.omissions or function.is_host:
        return None
    if any(map(_has_dynamic_shape, function.arguments)):
        return None  # It is all but sure to be accessed.
    walk = _Walk()
    for argument in function.arguments:
        walk.note_shape(argument)
    try:
        walk.regions_of(function)
    except (_NeedsModel, KeyError, ArithmeticError, RecursionError):
        return None
    return sorted(walk.accesses, key=attrgetter("start"))


def _has_dynamic_shape(value: Value) -> bool:
    return isinstance(value.type, MemRefType) and None in (value.type.shape or ())


class _Walk:
    """A value that is in neither table is not known, and its use raises KeyError."""

    def __init__(self) -> None:
        self.accesses: list[Access] = []
        self._intervals: dict[Value, Interval] = {}
        self._shapes: dict[Value, Sequence[Any]] = {}

    def note_shape(self, value: Value) -> None:
        type = value.type
        shape = type.shape if isinstance(type, MemRefType) and type.layout is None else None
        if shape is not None and None not in shape:
            self._shapes[value] = shape

    def regions_of(self, op: Node) -> None:
        for region in op.regions:
            if len(region.blocks) > 1:
                raise _NeedsModel
            for inner in region.blocks[0].ops:
                if inner.declared or (inner.regions and type(inner) not in (LoopOp, If)):
                    raise _NeedsModel
                _STEPS[type(inner)](self, inner)

    def _results(self, map: AffineMap | IntegerSet, operands: Sequence[Value]) -> Sequence[Interval]:
        return _image(compiled(map), *[self._intervals[value] for value in operands])

    def access(self, op: Access) -> None:
        if op.map is None or op.lanes or op.unmodelled:
            raise _NeedsModel
        shape = self._shapes[op.operands[0]]
        for (low, high), size in zip(self._results(op.map, op.subscripts), shape, strict=True):
            if low < 0 or high >= size:
                raise _NeedsModel
        self.accesses.append(op)

    def loop(self, op: LoopOp) -> None:
        if len(op.dimensions) != 1 or op.is_parallel or op.is_unsigned or op.shares_carried:
            raise _NeedsModel
        [loop] = op.dimensions
        step = loop.step
        least_step, most_step = (step, step) if isinstance(step, int) else self._intervals[step]
        if least_step <= 0 or most_step >= LARGE_CONSTANT or loop.descending or loop.iv.type is not INDEX:
            raise _NeedsModel
        lowers, uppers = self._results(*loop.lower), self._results(*loop.upper)
        self._intervals[loop.iv] = _values_of_loop(
            lowers, uppers, least_step if least_step == most_step else 1
        )
        self.regions_of(op)

    def condition(self, op: If) -> None:
        """It needs no guard to prove an access, but one that may divide by 0 or overflow has no meaning."""
        if op.condition is None:
            raise _NeedsModel
        self._results(op.condition, op.operands)
        self.regions_of(op)

    def apply(self, op: Apply) -> None:
        lows, highs = zip(*self._results(*op.expressions), strict=True)
        pick = max if op.is_maximum else min
        self._intervals[op.results[0]] = pick(lows), pick(highs)

    def constant(self, op: Constant) -> None:
        result = op.results[0]
        if result.type is INDEX and isinstance(op.value, int) and abs(op.value) < LARGE_CONSTANT:
            self._intervals[result] = op.value, op.value

    def alloc(self, op: Alloc) -> None:
        self.note_shape(op.results[0])

    def plain(self, op: Node) -> None:
        declared = semantics(op)
        is_inert = declared.effects is Effects.NONE and declared.results is not Results.ADDRESS
        is_straight = declared.control in _STRAIGHT and declared.barrier is Barrier.NEVER
        if not (is_inert and is_straight) or op.successors or asks_for_an_id(op):
            raise _NeedsModel


_STRAIGHT = (Control.NEXT, Control.YIELD, Control.RETURN)
#: By the exact class, since a subclass may mean more.
_STEPS: dict[type[Node], Callable[[_Walk, Any], None]] = {
    Access: _Walk.access,
    LoopOp: _Walk.loop,
    If: _Walk.condition,
    Apply: _Walk.apply,
    Constant: _Walk.constant,
    Alloc: _Walk.alloc,
    Node: _Walk.plain,
}


@lru_cache(maxsize=1 << 14)
def _image(map: CompiledMap, *operands: Interval) -> tuple[Interval, ...]:
    """The interval of each result. All numbers are so small that no sum of them overflows."""
    results = map.results([Variable(Role.LOCAL, low, high).term for low, high in operands])
    is_affine = not any(leaf.is_unknown for term in results for leaf in term.leaves)
    largest = max((max(-term.low, term.high) for term in results), default=0)
    if not is_affine or max(largest, map.largest_constant) >= LARGE_CONSTANT:
        raise _NeedsModel
    return tuple((term.low, term.high) for term in results)


@lru_cache(maxsize=1 << 14)
def _values_of_loop(lowers: Sequence[Interval], uppers: Sequence[Interval], step: int) -> Interval:
    """For a loop that never runs, any interval will do."""
    if not (lowers and uppers):
        raise _NeedsModel
    low, last_start = map(max, zip(*lowers, strict=True))
    high = min(high for _, high in uppers) - 1
    if low == last_start:
        high -= (high - low) % step
    return low, max(low, high)
