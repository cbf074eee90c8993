"""Shapes that must agree: of an operator's operands, and of an array with the place that it is written to.

Numba raises for `a + b` and `a[:] = b`. For `a += b` and `out=` it compares nothing, and reads past the end.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...tree import Function, Value
from ...tree.sizes import NeededSize, SizeCheck
from ...tree.types import OpaqueType, ScalarType, Type
from ..translation.context import Context
from ..translation.conversions import array, inspected, sizes_of, unknown, unknown_integer
from ..translation.integers import any_of, as_index, as_value, compare, select
from ..translation.values import OBJECT, ONE, Array, Flag, Item, Kind, Linear, Opaque, Origin, is_scalar
from .arrays import Shape, allocate, wanted_rank

#: Besides those of `arith` and `math`, the ops that give a number if their operands are numbers.
_ARITHMETIC = frozenset(
    f"python.{name}"
    for name in ("binary", "unary", "compare", "numpy.sqrt", "numpy.exp", "numpy.log", "numpy.power")
)


class Need(NamedTuple):
    """`array` must have `size` in `dimension`, unless one of them `stretches`. Messages call it `words`."""

    array: Array
    dimension: int
    size: Linear
    words: str
    stretches: Flag = Flag(False)

    @property
    def is_plainly_met(self) -> bool:
        return self.stretches.value is True or self.array.sizes[self.dimension] == self.size


class Target(NamedTuple):
    """The shape of a place that is written, and what the source calls that place."""

    sizes: Sequence[Linear]
    name: str


def check_sizes(cx: Context, name: str, needs: Sequence[Need]) -> None:
    """A check, unless all of these are plainly met. Messages call the operation `name`."""
    sizes = [
        NeededSize(item.value, k, as_index(cx, size), words, as_value(cx, flag) if flag.value else None)
        for item, k, size, words, flag in (need for need in needs if not need.is_plainly_met)
    ]
    if sizes:
        cx.emit(SizeCheck(f"python.{name}", sizes))


def demand_sizes(cx: Context, name: str, needs: Sequence[Need]) -> None:
    """The same for an operation that raises, and so does no harm with an array of unknown origin."""
    check_sizes(cx, name, [need for need in needs if not need.array.may_be_ragged])


def untyped_inputs(item: Item) -> list[Value] | None:
    """The arguments and globals that make `item` a number if they are numbers. None if more is in doubt."""
    if is_scalar(item):
        return []
    if not isinstance(item, Opaque) or item.kind is not Kind.ANY:
        return None
    inputs, pending = [], [item.value]
    for value in pending:
        op = value.owner
        if isinstance(value.type, ScalarType):
            continue
        if isinstance(op, Function) or (op and op.name == "python.global"):
            inputs.append(value)
        elif op and (op.name in _ARITHMETIC or op.name.startswith(("arith.", "math."))):
            pending += [operand for operand in op.operands if operand not in pending]
        else:
            return None
    return inputs if all(isinstance(value.type, OpaqueType) for value in inputs) else None


def is_taken_for_number(cx: Context, item: Item) -> bool:
    """An argument that nothing shows to be an array has the least rank that fits its uses: none."""
    inputs = untyped_inputs(item)
    cx.premises += [(value, "`{}` is a number") for value in inputs or ()]
    return inputs is not None


def common_shape(cx: Context, items: Sequence[Item]) -> Shape | None:
    """Broadcast operands, of which some are arrays, against each other. None if the result is not known."""
    arrays = [item for item in items if isinstance(item, Array)]
    rank = max(item.rank for item in arrays)
    if any(item.is_list or (item.rank < rank and not item.has_exact_rank) for item in arrays):
        return None
    others = [item for item in items if not (isinstance(item, Array) or is_scalar(item))]
    if others and wanted_rank(cx) > rank:
        return None
    if not all(is_taken_for_number(cx, item) for item in others):
        return None
    for item in arrays:
        array(cx, item, wanted_rank(cx))
    sizes, words, needs = [ONE] * rank, [""] * rank, list[Need]()
    for item in arrays:
        for k, size in enumerate(sizes_of(cx, item)):
            axis = rank - item.rank + k
            if sizes[axis] == ONE:
                sizes[axis], words[axis] = size, f"dimension {k} of {item.value.name}"
            elif size not in (ONE, sizes[axis]):
                stretches, is_one = compare(cx, "eq", sizes[axis], ONE), compare(cx, "eq", size, ONE)
                needs.append(Need(item, k, sizes[axis], words[axis], any_of(cx, stretches, is_one)))
                sizes[axis] = select(cx, stretches, size, sizes[axis])
    is_exact = all(item.has_exact_rank for item in arrays)
    if not any(item.may_be_ragged or item.unverified_shape for item in arrays):
        demand_sizes(cx, "broadcast", needs)
    return Shape(sizes, is_exact)


def elementwise(cx: Context, items: Sequence[Item], element: Type = OBJECT) -> Item:
    """The result of an operator on operands of which some are arrays."""
    shape = common_shape(cx, items)
    operands = inspected(cx, items)
    if shape is None:
        cx.facts.need_rank([Origin(cx.here)], 1)
        return unknown(cx, "python.elementwise", operands)
    unknown(cx, "python.elementwise", operands, Kind.OTHER)
    return allocate(cx, shape.sizes, element, has_exact_rank=shape.has_exact_rank)


def _stretched_to(cx: Context, item: Array, target: Target) -> list[Need]:
    """Each of its sizes is 1 or the target's. Those that the target lacks are 1."""
    needs = []
    for k, size in enumerate(item.sizes):
        axis = len(target.sizes) - item.rank + k
        if axis < 0:
            needs.append(Need(item, k, ONE, f"what {target.name} has room for"))
        elif size != target.sizes[axis]:
            words = f"dimension {axis} of {target.name}"
            needs.append(Need(item, k, target.sizes[axis], words, compare(cx, "eq", size, ONE)))
    return needs


def _is_aligned(item: Array, target: Target) -> bool:
    return item.keeps_shape and (item.has_exact_rank or item.rank >= len(target.sizes))


def unknown_target(cx: Context, name: str) -> Target:
    return Target([unknown_integer(cx, "python.size", label=f"the shape of {name}")], name)


def check_assignment(cx: Context, target: Target, item: Item) -> None:
    """`target[...] = item`. It raises, so what is not known of the shapes cannot do harm."""
    if isinstance(item, Array) and _is_aligned(item, target):
        demand_sizes(cx, "assignment", _stretched_to(cx, item, target))


def check_update(cx: Context, target: Target, item: Item) -> None:
    """`target += item`, or a function of `item` with `out=target`."""
    if isinstance(item, Array) and _is_aligned(item, target):
        check_sizes(cx, "update", _stretched_to(cx, item, target))
    elif isinstance(item, Array | Opaque) and not is_taken_for_number(cx, item):
        stand_in = allocate(cx, unknown_target(cx, item.value.name).sizes)
        stand_in.value.name = item.value.name
        check_sizes(cx, "update", _stretched_to(cx, stand_in, target))
