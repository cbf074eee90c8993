"""What all the `return`s of a kernel have in common, and the results that a call of it gets.

A call then has a result for each number and array. The model knows those in terms of the arguments.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

from ...tree import Call, Value
from ...tree.types import BOOL, INDEX, MemRefType
from .branches import common_kind
from .context import Context
from .conversions import classify, taken_from_use, typed_integer, unknown_array, why_unverified
from .machine import from_true_value
from .values import OBJECT, UNRANKED, ZERO, Array, Flag, Group, Item, Kind, Linear, Opaque, Origin


def common_form(cx: Context, items: Sequence[Item]) -> Item | None:
    """A value of the form that all of these have, if any. Only its types and sizes mean anything."""
    groups = [item.items for item in items if isinstance(item, Group) and item.has_exact_length]
    if len(groups) == len(items) and len(set(map(len, groups))) == 1:
        parts = [common_form(cx, column) for column in zip(*groups, strict=True)]
        return Group(tuple(filter(None, parts))) if all(parts) else None
    arrays = [item for item in items if isinstance(item, Array) and item.keeps_shape]
    if len(arrays) == len(items):
        return _common_array(arrays)
    if not all(isinstance(item, Linear | Flag | Opaque) for item in items):
        return None
    if all(isinstance(item, Flag) for item in items):
        return Flag(False)
    numbers = [item for item in items if isinstance(item, Linear) and cx.vague.isdisjoint(item.terms)]
    if len(numbers) == len(items) and (type := cx.common_type(*(typed_integer(cx, n).type for n in numbers))):
        return ZERO.typed(type)
    is_number = common_kind(items) is Kind.NUMBER and not any(
        isinstance(item, Linear) and item not in numbers for item in items
    )
    return Opaque(Value("", OBJECT), Kind.NUMBER if is_number else Kind.ANY)


def _common_array(arrays: Sequence[Array]) -> Array | None:
    first, types = arrays[0], {item.value.type for item in arrays}
    if any(item.rank != first.rank for item in arrays):
        return None
    axes = zip(*(item.sizes for item in arrays), strict=True)
    return replace(
        first,
        sizes=tuple(sizes[0] if len(set(sizes)) == 1 else Linear.of(Value("", INDEX)) for sizes in axes),
        value=Value("", types.pop() if len(types) == 1 else MemRefType((None,) * first.rank, OBJECT)),
        has_exact_rank=all(item.has_exact_rank for item in arrays),
        may_be_ragged=any(item.may_be_ragged for item in arrays),
    )


def _leaves(form: Item, root: Hashable) -> Iterator[tuple[Item, Origin]]:
    if isinstance(form, Group):
        for k, part in enumerate(form.items):
            yield from _leaves(part, (root, k))
    else:
        yield form, Origin(root)


def suits_uses(cx: Context, form: Item) -> bool:
    """The callee has given its arguments the least rank that it needs, and the caller may show a higher."""
    for leaf, origin in _leaves(form, cx.here):
        is_open = isinstance(leaf, Opaque) and leaf.kind is Kind.ANY
        if not is_open and cx.facts.rank(origin) > getattr(leaf, "rank", 0):
            return False
    return True


def receive(cx: Context, op: Call, form: Item) -> Item:
    """Emit a call whose callee returns values of this form."""
    cx.emit(op)
    return _received(cx, op, form, cx.here, cx.text.quote(op.start, op.end))


def note_sizes(cx: Context, form: Item, result: Item, passed: Mapping[Value, Linear]) -> None:
    """Note the sizes in `result` that follow from what is `passed` for the callee's integers and sizes."""
    for (leaf, _), (received, _) in zip(_leaves(form, None), _leaves(result, None), strict=True):
        if not (isinstance(leaf, Array) and isinstance(received, Array)):
            continue
        for given, size in zip(leaf.sizes, received.sizes, strict=True):
            if size.plain and given.terms.keys() <= passed.keys():
                cx.returned_sizes[size.plain] = given.replaced(passed).replaced(cx.returned_sizes)


def _received(cx: Context, op: Call, form: Item, root: Hashable, name: str) -> Item:
    if isinstance(form, Group):
        parts = enumerate(form.items)
        return Group(tuple(_received(cx, op, part, (root, k), f"{name}[{k}]") for k, part in parts))
    value, origins = Value(name, OBJECT, op), (Origin(root),)
    op.results += (value,)
    cx.anonymous.add(value)
    if isinstance(form, Array):
        result = unknown_array(cx, value, form.rank, origins, form.value.memref_type)
        if form.has_exact_rank and not form.may_be_ragged:  # So it is no list.
            result.unverified_shape = why_unverified(cx, origins)
        return replace(result, has_exact_rank=form.has_exact_rank, may_be_ragged=form.may_be_ragged)
    if isinstance(form, Flag):
        value.type = BOOL
        return Flag(value)
    if isinstance(form, Linear):
        value.type = INDEX
        if not cx.vague.isdisjoint(op.operands):
            cx.vague.add(value)
        return Linear.of(value) if form.type.is_plain else from_true_value(cx, value, form.type)
    assert isinstance(form, Opaque)
    if form.kind is Kind.ANY and any(isinstance(operand.type, MemRefType) for operand in op.operands):
        value.type = UNRANKED
    return taken_from_use(cx, classify(cx, value, form.kind, origins))
