"""Two-way branches, the variables that meet after them, and the ways out of a region."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Sequence
from functools import partial

from ...tree import Exit, ExitKind, If, Node, Value
from ...tree.emitter import Body
from ...tree.types import BOOL, INDEX, MemRefType, Type
from ..source.scopes import Definition, Reference
from .context import Context, Departure, Frame, FrameKind
from .conversions import (
    classify,
    integer,
    measure,
    one_value,
    release,
    typed_integer,
    unknown_flag,
    why_unverified,
)
from .integer_types import EITHER_SIGN, IntegerType
from .integers import as_update, as_value, negate
from .machine import carrier, coerced, narrowed, widened
from .truncation import is_truncated, known_truncation
from .values import (
    OBJECT,
    UNRANKED,
    ZERO,
    Array,
    Flag,
    Group,
    Item,
    Kind,
    Lazy,
    Linear,
    Opaque,
    Origin,
    Variables,
    is_scalar,
    lookup,
    origins_of,
)

_MAX_ORIGINS = 16


def common_kind(items: Sequence[Item | None]) -> Kind:
    """The kind that covers all of these values. None is an unbound variable."""
    kinds = {_kind_of(item) for item in items if item is not None}
    return kinds.pop() if len(kinds) == 1 else Kind.ANY


def _kind_of(item: Item) -> Kind:
    if isinstance(item, Opaque):
        return item.kind
    return Kind.NUMBER if is_scalar(item) else Kind.ANY


def merged(cx: Context, value: Value, items: Sequence[Item | None], own: Origin, kind: Kind) -> Item:
    """`value`, which is one of several values that have no closer description in common."""
    origins = tuple(dict.fromkeys((own, *(origin for item in items for origin in origins_of(item)))))
    share_unverified(cx, items, own)
    holds = any(
        isinstance(item, Array | Opaque) and isinstance(item.value.type, MemRefType) for item in items
    )
    value.type = UNRANKED if holds else OBJECT
    return classify(cx, value, kind, origins[:_MAX_ORIGINS])


def share_unverified(cx: Context, items: Sequence[Item | None], own: Origin) -> None:
    """If the shape of one of several values that meet can change, then so can that of the others."""
    for item in items:
        release(cx, item)
    origins = [own, *(origin for item in items for origin in origins_of(item))]
    if reason := why_unverified(cx, origins):
        cx.facts.distrust(origins, reason)


def passed(cx: Context, item: Item | None, to: Value, type: IntegerType | None = None) -> Value:
    """The value to yield for `item`, so that it becomes `to`, of `type`. None is an unbound variable."""
    if item is None:
        return cx.result(Node("python.unbound"), to.type or OBJECT, to.name)
    if type and isinstance(item, Linear):
        item = coerced(cx, typed_integer(cx, item), type)
    if to.type == INDEX:
        return as_update(cx, integer(cx, item), to.name)
    if type and isinstance(item, Linear):
        return narrowed(cx, item, type.bits)
    return one_value(cx, item)


def _are_alike(first: Item, second: Item) -> bool:
    """Whether they are tuples of one known length, or arrays of one rank that keep their shapes."""
    if isinstance(first, Group) and isinstance(second, Group):
        return first.has_exact_length and second.has_exact_length and len(first.items) == len(second.items)
    if isinstance(first, Array) and isinstance(second, Array):
        return first.keeps_shape and second.keeps_shape and first.rank == second.rank
    return False


class Junction:
    """The end of an `If`. Values from its live arms become its results."""

    def __init__(self, cx: Context, op: If, bodies: Sequence[Body], live: Sequence[bool]) -> None:
        self.cx, self.op, self.here = cx, op, cx.here
        self.bodies = bodies
        self.live = live
        self.gaps = [cx.reserve(body) for body in bodies]
        self.after = cx.reserve()

    @property
    def _may_be_pruned(self) -> bool:
        """Numba may settle a test of constants or of `is None` before it unifies the types of the arms."""
        test = self.op.operands[0].owner
        return test is not None and not test.is_function and not test.operands

    def variable(self, name: str, arms: Sequence[Variables]) -> Item:
        items = [lookup(arm, name) if live else None for arm, live in zip(arms, self.live, strict=True)]
        return self.join(items, name, (self.here, name))

    def join(self, items: Sequence[Item | None], name: str, root: Hashable) -> Item:
        with self.cx.at(self.here, self.after):
            return self._join(items, name, root)

    def _join(self, items: Sequence[Item | None], name: str, root: Hashable) -> Item:
        reaching = [item for item, live in zip(items, self.live, strict=True) if live]
        first, last = reaching[0], reaching[-1]
        is_portable = isinstance(first, Reference | Definition) or (
            isinstance(first, Linear) and not first.terms
        )
        is_same = first is not None and first == last and (len(reaching) > 1 or is_portable)
        if isinstance(first, Linear) and isinstance(last, Linear):
            type = self.cx.common_type(*(typed_integer(self.cx, end).type for end in (first, last)))
            if (
                type
                and type.is_signed
                and self._may_be_pruned
                and first.type.is_signed != last.type.is_signed
            ):
                type = EITHER_SIGN
            if type and is_same and first.type == last.type:
                return first
            if type and type.is_signed and first.type == last.type == type and type.bits == 32:
                return widened(self.cx, self._result(items, Value(name, carrier(type), self.op), type), type)
            if type:
                return Linear.of(self._result(items, Value(name, INDEX, self.op), type)).typed(type)
        elif first is not None and is_same:
            return first
        if isinstance(first, Flag) and isinstance(last, Flag):
            return Flag(self._result(items, Value(name, BOOL, self.op)))
        if isinstance(first, Group) and isinstance(last, Group) and _are_alike(first, last):
            places = range(len(last.items))
            rows = ([i.items[k] if isinstance(i, Group) else None for i in items] for k in places)
            return Group(tuple(self._join(row, f"{name}[{k}]", (root, k)) for k, row in enumerate(rows)))
        value = Value(name, OBJECT, self.op)
        if isinstance(first, Array) and isinstance(last, Array) and _are_alike(first, last):
            self._result(items, value)
            return self._array(value, first, last, root)
        item = merged(self.cx, value, reaching, Origin(root), common_kind(reaching))
        self._result(items, value)
        if isinstance(item, Opaque) and is_truncated(self.cx, name) and all(map(known_truncation, reaching)):
            parts = list(map(known_truncation, items))
            item.truncated = Linear.of(self._result(parts, Value(f"int({name})", INDEX, self.op)))
        if isinstance(item, Opaque) and all(isinstance(each, Opaque) and each.ends for each in reaching):
            ends = [each.ends if isinstance(each, Opaque) and each.ends else (ZERO, ZERO) for each in items]
            results = (Value(f"{name}.{end}", INDEX, self.op) for end in ("start", "stop"))
            item.ends = tuple(map(Linear.of, map(self._result, zip(*ends, strict=True), results)))
        return item

    def _array(self, value: Value, first: Array, last: Array, root: Hashable) -> Array:
        pairs = list(zip(first.sizes, last.sizes, strict=True))
        elements = {first.value.memref_type.element, last.value.memref_type.element}
        element = elements.pop() if len(elements) == 1 else OBJECT
        value.type = MemRefType(tuple(a.fixed if a == b else None for a, b in pairs), element)
        # Sizes that both arms share are defined outside them.
        rows = zip(pairs, measure(self.cx, value), strict=True)
        sizes = tuple(a if a == b and all(self.live) else size for (a, b), size in rows)
        origins = (Origin(root), *first.origins[:4], *last.origins[:4])
        is_exact = first.has_exact_rank and last.has_exact_rank
        return Array(value, sizes, origins, is_exact, may_be_ragged=first.may_be_ragged or last.may_be_ragged)

    def _result(self, items: Sequence[Item | None], result: Value, type: IntegerType | None = None) -> Value:
        placeholders: dict[Type | None, Item] = {INDEX: ZERO, BOOL: Flag(False)}
        idle = ZERO if type else placeholders.get(result.type)
        for item, live, body, gap in zip(items, self.live, self.bodies, self.gaps, strict=True):
            with self.cx.inside(gap):
                body.yielded.append(passed(self.cx, item if live else idle, result, type))
            if body.yielded[-1] in self.cx.vague:
                self.cx.vague.add(result)
        self.op.results += (result,)
        return result


Arm = Callable[[], Item | None]


def branch(cx: Context, test: Flag, then: Arm, otherwise: Arm, bodies: Sequence[Body] = ()) -> Item | None:
    """Translate both arms under `test`. If they give values, the result is that of the one that ran."""
    op = cx.emit(If("scf.if", [as_value(cx, test)]))
    bodies = bodies or (cx.body(()), cx.body(()))
    before, was_dead = cx.variables, cx.is_dead
    arms, results, live = [], [], []
    for arm, body in zip((then, otherwise), bodies, strict=True):
        cx.variables, cx.is_dead = dict(before), False
        with cx.inside(body):
            results.append(arm())
        arms.append(cx.variables)
        live.append(not cx.is_dead)
    cx.attach(op, *bodies)
    cx.is_dead = was_dead or not any(live)
    junction = Junction(cx, op, bodies, live if any(live) else [True, True])
    cx.variables = dict(before)
    first, second = (arm if is_live else before for arm, is_live in zip(arms, junction.live, strict=True))
    for name in {**before, **arms[0], **arms[1]}:
        if not first.get(name) is second.get(name) is before.get(name):
            cx.variables[name] = Lazy(partial(junction.variable, name, arms))
    if results[0] is None:
        return None
    return junction.join(results, cx.text.quote(op.start, op.end), cx.here)


def choose(cx: Context, test: Flag, then: Callable[[], Item], otherwise: Callable[[], Item]) -> Item:
    """`then() if test else otherwise()`."""
    item = branch(cx, test, then, otherwise)
    assert item is not None
    return item


def leave_loop(cx: Context, kind: ExitKind) -> Frame:
    """`break` or `continue`. Returns the loop, which adds the operands once it knows what it carries."""
    frame = cx.innermost(FrameKind.LOOP, FrameKind.FUNCTION)
    if frame is None or frame.kind is not FrameKind.LOOP:
        raise cx.text.source.error(cx.text.span(cx.here)[0], f"'{kind}' outside loop")
    gap = cx.reserve()
    op = cx.emit(Exit(kind, frame.op))
    crossed = cx.frames[cx.frames.index(frame) + 1 :]
    unsettled = {name for inner in crossed for name in inner.assigned}
    frame.departures.append(Departure(op, gap, dict(cx.variables), unsettled))
    cx.is_dead = True
    return frame


def leave_function(cx: Context, is_raise: bool, operands: tuple[Value, ...] = ()) -> None:
    """`raise` or `return`. What may be caught, or ends only an inner function, leaves just that region."""
    frame = (
        cx.innermost(FrameKind.FUNCTION, FrameKind.CATCH) if is_raise else cx.innermost(FrameKind.FUNCTION)
    )
    if frame is None:
        cx.emit(Exit(ExitKind.RAISE if is_raise else ExitKind.RETURN, None, operands))
    else:
        if not cx.innermost(FrameKind.FUNCTION):  # It may also not be caught.
            branch(cx, unknown_flag(cx), lambda: _escape(cx), lambda: None)
        cx.emit(Exit(ExitKind.BREAK, frame.op, operands))
    cx.is_dead = True


def _escape(cx: Context) -> None:
    cx.emit(Exit(ExitKind.RAISE))
    cx.is_dead = True


def require(cx: Context, test: Flag, message: ast.expr | None = None) -> None:
    """Raise unless `test` holds."""

    def fail() -> None:
        if message:
            cx.evaluate(message)
        leave_function(cx, is_raise=True)

    is_plain = message is None or isinstance(message, ast.Constant)
    if isinstance(test.value, Value) and is_plain and not cx.innermost(FrameKind.FUNCTION, FrameKind.CATCH):
        cx.emit(Node("cf.assert", (test.value,)))
    elif test.value is not True or not is_plain:
        branch(cx, negate(cx, test), fail, lambda: None)
