"""Unknown values, and the use of a value as an integer, a truth value, an array or an operand."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from ...tree import Access, Node, Subview, Value
from ...tree.parameters import size_label
from ...tree.types import BOOL, INDEX, MemRefType, Type
from .context import Context
from .facts import Arrays
from .integer_types import IntegerType
from .integers import as_index, as_value, compare, select
from .machine import convert, declared, literal
from .values import (
    NUMBER,
    OBJECT,
    ONE,
    UNRANKED,
    ZERO,
    Array,
    Flag,
    Group,
    Item,
    Kind,
    Linear,
    NoValue,
    Opaque,
    Origin,
    Rounding,
)


def measure(cx: Context, memref: Value) -> tuple[Linear, ...]:
    """The sizes of a memref."""

    def dynamic(dimension: int) -> Value:
        op = Node("memref.dim", (memref,))
        op.attributes = {"index": dimension}
        return cx.result(op, INDEX, size_label(memref, dimension))

    shape = memref.memref_type.shape or ()
    return tuple(Linear.of(dynamic(k) if size is None else size) for k, size in enumerate(shape))


def memref_type(sizes: Sequence[Linear], element: Type = OBJECT) -> MemRefType:
    return MemRefType(
        tuple(None if size.terms or size.constant < 0 else size.constant for size in sizes), element
    )


def why_unverified(cx: Context, origins: Iterable[Origin], among: Arrays = Arrays.ALL) -> str | None:
    """Why the shape of an array with these origins, which is `among` such arrays, may change."""
    for origin in origins:
        if reason := cx.facts.unverified_shapes.get(origin.root):
            return reason
    return cx.facts.blanket.get(Arrays.ALL) or cx.facts.blanket.get(among)


def unknown_array(
    cx: Context, value: Value, rank: int, origins: tuple[Origin, ...], type: MemRefType | None = None
) -> Array:
    value.type = type or MemRefType((None,) * rank, OBJECT)
    unverified_shape = why_unverified(cx, origins, Arrays.OF_UNKNOWN_ORIGIN)
    return Array(
        value, measure(cx, value), origins, False, unverified_shape=unverified_shape, may_be_ragged=True
    )


def classify(cx: Context, value: Value, kind: Kind, origins: tuple[Origin, ...]) -> Item:
    """A new value that nothing is known about, with the type that its uses have shown."""
    own = origins[0]
    if kind is Kind.ANY and own in cx.facts.mappings:
        kind = Kind.MAPPING
    if kind is Kind.ANY and (rank := cx.facts.rank(own)):
        return unknown_array(cx, value, rank, origins)
    if kind in (Kind.ANY, Kind.NUMBER) and own in cx.facts.integers:
        value.type = INDEX
        if kind is Kind.ANY:
            cx.vague.add(value)
        return Linear.of(value)
    if kind is Kind.NUMBER:
        value.type = NUMBER
    return Opaque(value, kind, origins)


def unknown(
    cx: Context,
    name: str,
    operands: Iterable[Value] = (),
    kind: Kind = Kind.ANY,
    root: Hashable = None,
    label: str | None = None,
) -> Item:
    """The result of an unmodelled op. It may hold any array among the operands."""
    op = Node(name, tuple(operands))
    holds = kind in (Kind.ANY, Kind.MAPPING) and any(
        isinstance(value.type, MemRefType) for value in op.operands
    )
    value = cx.result(op, UNRANKED if holds else OBJECT, label)
    return taken_from_use(cx, classify(cx, value, kind, (Origin(root or cx.here),)))


def taken_from_use(cx: Context, item: Item) -> Item:
    """Note as a premise what only its uses show of a new value."""
    if isinstance(item, Linear) and item.plain:
        cx.premises.append((item.plain, "`{}` is a signed integer"))
    elif isinstance(item, Array) and not item.has_exact_rank:
        cx.premises.append((item.value, f"`{{}}` has rank {item.rank}"))
    return item


def unknown_integer(
    cx: Context, name: str, operands: Iterable[Value] = (), label: str | None = None
) -> Linear:
    value = cx.result(Node(name, tuple(operands)), INDEX, label)
    cx.vague.discard(value)
    return Linear.of(value)


def no_value(cx: Context) -> NoValue:
    return NoValue(cx.result(Node("python.constant"), OBJECT), Kind.OTHER)


def unknown_flag(cx: Context, *items: Item) -> Flag:
    return Flag(cx.result(Node("python.test", inspected(cx, items)), BOOL))


def integer(cx: Context, item: Item) -> Linear:
    """A value that is used where only an integer will do, and is cast to an index."""
    return typed_integer(cx, item).untyped


def cast(cx: Context, item: Item, type: IntegerType) -> Linear:
    """A number of any kind as an integer of `type`."""
    if isinstance(item, Linear | Flag):
        return convert(cx, typed_integer(cx, item), type)
    value = cx.result(Node("python.int", inspected(cx, [item])), INDEX)
    cx.vague.discard(value)
    return declared(cx, value, type)


def typed_integer(cx: Context, item: Item) -> Linear:
    """A value that is used where only an integer will do, with its width and sign."""
    if isinstance(item, Linear):
        return literal(item) if cx.is_compiled else item
    if isinstance(item, Flag):
        return select(cx, item, ONE, ZERO)
    if isinstance(item, Opaque):
        cx.facts.need_integer(item)
    return unknown_integer(cx, "python.index", inspected(cx, [item]))


def rounded(cx: Context, item: Item, way: Rounding) -> Linear | None:
    """An integer that stands for `item` in a comparison with an integer, if there is one.

    An argument that is only compared may be a float. But `i < x` is `i < ceil(x)`, so `x` can be taken
    for an integer as long as all of its comparisons round it the same `way`.
    """
    if isinstance(item, Linear | Flag):
        return typed_integer(cx, item)
    if not isinstance(item, Opaque) or item.shifted is None:
        return None
    argument, shift = item.shifted
    if Origin(argument.name) in cx.facts.truncated:  # What `int()` is given is taken not to be NaN.
        way = way.without_nan
    chosen = cx.rounding.setdefault(argument, way)
    if chosen is not way and chosen.without_nan is way.without_nan and argument in cx.limits:
        cx.premises.append((argument, "`{}` is not NaN"))
    elif chosen is not way:
        cx.facts.note_comparison([Origin(argument.name)] if argument in cx.offered_rounding else ())
        return None
    argument.type = INDEX
    return Linear.of(argument) + shift


def rounded_if_free(cx: Context, item: Item, way: Rounding) -> Linear | None:
    """The same for `int()` or a callee. These give way to the function's own comparisons."""
    if not isinstance(item, Opaque) or item.shifted is None:
        return None
    argument, shift = item.shifted
    chosen = cx.rounding.get(argument)
    if way is Rounding.TO_ZERO and chosen and chosen.without_nan in (Rounding.DOWN, Rounding.UP):
        return _towards_zero(cx, Linear.of(argument) + shift, chosen.without_nan)
    if way is Rounding.TO_ZERO and shift != ZERO:
        return None
    if chosen is None and Origin(argument.name) not in cx.facts.compared:
        cx.offered_rounding.add(argument)
    elif chosen is not way:
        return None
    return rounded(cx, item, way)


def _towards_zero(cx: Context, whole: Linear, way: Rounding) -> Linear:
    """`int()` of a number that is `whole` when it is rounded this `way`."""
    is_same = compare(cx, "sge" if way is Rounding.DOWN else "sle", whole, ZERO)
    nearer = whole + 1 if way is Rounding.DOWN else whole - 1
    return select(cx, is_same, whole, select(cx, unknown_flag(cx), whole, nearer))


def truth(cx: Context, item: Item) -> Flag:
    if isinstance(item, Flag):
        return item
    if isinstance(item, Array) and item.is_list and not item.unverified_shape:
        return compare(cx, "ne", item.sizes[0], ZERO)
    number = rounded(cx, item, Rounding.NONE)
    return unknown_flag(cx, item) if number is None else compare(cx, "ne", number, ZERO)


def array(cx: Context, item: Item, rank: int = 1) -> Array:
    """A value that is used as an array of at least this rank. The result's rank may still be less."""
    if isinstance(item, Array):
        if item.rank < rank and not item.has_exact_rank:
            cx.facts.need_rank(item.origins, rank)
        return item
    origins = item.origins if isinstance(item, Opaque) else ()
    cx.facts.need_rank(origins, rank)
    label = item.value.name if isinstance(item, Opaque) else None
    value = cx.result(Node("python.asarray", exposed(cx, [item])), UNRANKED, label)
    return unknown_array(cx, value, rank, origins or (Origin(cx.here),))


def sizes_of(cx: Context, item: Array) -> tuple[Linear, ...]:
    """The sizes that an array has at this point."""
    if item.unverified_shape is None:
        return item.sizes
    return tuple(unknown_integer(cx, "python.size") for _ in item.sizes)


def whole(cx: Context, item: Array, stored: Value | None = None) -> Access:
    """A load of all of an array, or a store to all of it."""
    op = Access("python.store" if stored else "python.load", item.value, None, bool(stored))
    op.wraps, op.stored = True, stored
    if stored is None:
        cx.result(op, OBJECT if item.is_list else NUMBER)
        return op
    return cx.emit(op)


def inspected(cx: Context, items: Iterable[Item]) -> tuple[Value, ...]:
    """The operands of an op that only reads these values, and keeps none of them."""
    values: list[Value] = []
    for item in items:
        if isinstance(item, Opaque):
            values.append(item.value)
        elif isinstance(item, Linear):
            values += item.terms
        elif isinstance(item, Flag) and isinstance(item.value, Value):
            values.append(item.value)
        elif isinstance(item, Array):
            values += whole(cx, item).results
        elif isinstance(item, Group):
            values += inspected(cx, item.items)
    return tuple(values)


def exposed(cx: Context, items: Iterable[Item]) -> tuple[Value, ...]:
    """The operands of an op that may do anything with these values."""
    values: list[Value] = []
    for item in items:
        if isinstance(item, Array):
            release(cx, item)
            values.append(item.value)
        elif isinstance(item, Group):
            values += exposed(cx, item.items)
        else:
            if isinstance(item, Opaque) and item.kind is Kind.ANY and item.value.type == OBJECT:
                item.value.type = UNRANKED
            values += inspected(cx, [item])
    return tuple(values)


def release(cx: Context, item: Item | None) -> None:
    """Note that a value goes where it cannot be followed."""
    if isinstance(item, Array) and item.is_list:
        cx.facts.distrust(item.origins, "is a list, whose length can change")


def one_value(cx: Context, item: Item) -> Value:
    """One SSA value that stands for anything."""
    if isinstance(item, Opaque | Array):
        return item.value
    if isinstance(item, Linear | Flag):
        return as_value(cx, item)
    operands = exposed(cx, [item])
    holds = any(isinstance(value.type, MemRefType) for value in operands)
    return cx.result(Node("python.object", operands), UNRANKED if holds else OBJECT)


def with_shape(cx: Context, value: Value, like: Array, own: Origin) -> Array:
    """An array of unknown origin that is known to have the shape of another: a slice of all of it."""
    value.type = memref_type(like.sizes, like.value.memref_type.element)
    if None in (value.memref_type.shape or ()):
        op = Subview(value, [0] * like.rank, [as_index(cx, size) for size in like.sizes], [1] * like.rank)
        op.wraps = True
        value = cx.result(op, value.memref_type, None if value in cx.anonymous else value.name)
    return replace(like, value=value, origins=(own, *like.origins[:8]), values=None)
