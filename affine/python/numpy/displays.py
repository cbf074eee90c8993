"""Arrays and lists that are written out, such as a table of offsets."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ...tree.types import ScalarType, Type
from ..translation.choices import pick
from ..translation.context import Context
from ..translation.conversions import inspected, unknown
from ..translation.integer_types import IntegerType
from ..translation.values import OBJECT, Array, Group, Interval, Item, Kind, Linear, is_scalar
from .arrays import allocate, wanted_rank
from .contents import note_elements, with_values


def array_of(cx: Context, rows: Group, element: Type | None) -> Array | None:
    """`np.array(rows)`, with this type of elements if one is given. None if its shape is not known."""
    found = _shape(rows)
    if found is None:
        return None
    shape, is_exact = found
    unknown(cx, "python.fill", inspected(cx, [rows]), Kind.OTHER)
    if not is_exact and wanted_rank(cx) > len(shape):
        return None
    sizes, constants = [Linear.of(size) for size in shape], _constants(rows)
    if not constants or not _holds(element or ScalarType("i64"), constants):
        return allocate(cx, sizes, element or OBJECT, has_exact_rank=is_exact)
    values = Interval(Linear.of(min(constants)), Linear.of(max(constants)))
    table = with_values(cx, partial(allocate, cx, sizes, element or ScalarType("i64")), values)
    note_elements(cx, table, partial(_item_at, cx, rows))
    return table


def list_of(cx: Context, items: Sequence[Item]) -> Array:
    made = allocate(cx, [Linear.of(len(items))], is_list=True)
    if _constants(Group(tuple(items))):
        note_elements(cx, made, partial(_item_at, cx, Group(tuple(items))))
    return made


def _shape(item: Item) -> tuple[tuple[int, ...], bool] | None:
    """The shape of nested tuples, and whether their leaves are all known to be scalars."""
    if not isinstance(item, Group):
        return None if isinstance(item, Array) else ((), is_scalar(item))
    rows = [_shape(row) for row in item.items]
    shapes = {row and row[0] for row in rows} or {()}
    inner = shapes.pop()
    if shapes or inner is None or not item.has_exact_length:
        return None
    return (len(rows), *inner), all(row and row[1] for row in rows)


def _constants(rows: Group) -> list[int]:
    """Its leaves, if they are all signed constants."""
    found, pending = [], list(rows.items)
    for item in pending:
        if isinstance(item, Group) and item.has_exact_length:
            pending += item.items
        elif isinstance(item, Linear) and not item.terms and item.type.is_plain:
            found.append(item.constant)
        else:
            return []
    return found


def _holds(element: Type, constants: Sequence[int]) -> bool:
    type = IntegerType.of(element)
    if type is None:
        return False
    least = -(1 << (type.bits - 1)) if type.is_signed else 0
    return least <= min(constants) and max(constants) < least + (1 << type.bits)


def _item_at(cx: Context, rows: Item, index: Sequence[Linear]) -> Item:
    for position in index:
        assert isinstance(rows, Group)
        rows = pick(cx, rows.items, position)
    return rows
