"""The variables that a loop assigns. One is carried only if an iteration, or the code after, reads it.

A carried variable is first taken to keep the type and shape that it had before the loop. Where the
body shows otherwise, the next pass treats it as unknown.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple

from ...tree import Node, Value
from ...tree.emitter import Body, InsertionPoint
from ...tree.types import BOOL, MemRefType
from ..numpy.lists import lengths_changed_in
from ..translation.branches import common_kind, merged, passed, share_unverified
from ..translation.context import Context, Departure, Frame, FrameKind
from ..translation.conversions import array, typed_integer, with_shape
from ..translation.integer_types import IntegerType
from ..translation.machine import carrier, widened
from ..translation.values import (
    OBJECT,
    UNRANKED,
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
)

Binders = dict[str, list[ast.stmt | None]]


class _Variable(NamedTuple):
    #: Its value at the top of the body, and after the loop.
    inside: Item
    after: Item


class _Part(NamedTuple):
    """An item of a tuple of this `length` in the variable `whole`. It is carried like a variable."""

    whole: str
    position: int
    length: int


class Repetition:
    """A loop's op and body. `run` translates the body, and leaves the variables as they are after it."""

    def __init__(
        self, cx: Context, op: Node, body: Body, assigned: Binders, targets: Collection[str] = ()
    ) -> None:
        self.cx, self.op, self.body, self.here = cx, op, body, cx.here
        self.names = (*assigned, *targets, *lengths_changed_in(cx, cx.here))
        self.frame = Frame(op, FrameKind.LOOP, assigned=assigned, targets=targets)
        if getattr(cx.here, "orelse", None):
            self.frame.break_flag = f"the break of the loop at line {cx.here.lineno}"
            self.names += (self.frame.break_flag,)
            cx.variables[self.frame.break_flag] = Flag(False)
        self.before, self.entry = cx.reserve(), cx.variables
        cx.emit(op)
        cx.attach(op, body)
        cx.helpers.append(self)
        self.top, self.after = cx.reserve(body), cx.reserve()
        self.bottom = InsertionPoint()
        self.end: Variables | None = None
        self._carried: list[Value] = []
        self._variables: dict[str, _Variable] = {}
        self._parts: dict[str, _Part] = {}

    def run(self, translate: Callable[[], None]) -> None:
        cx, was_dead = self.cx, self.cx.is_dead
        cx.variables = self.entry | {name: Lazy(partial(self._inside, name)) for name in self.names}
        cx.frames.append(self.frame)
        cx.is_dead = False
        with cx.inside(self.body):
            translate()
        self.body.ops.append(self.bottom)
        self.end = None if cx.is_dead else cx.variables
        cx.frames.pop()
        cx.variables = self.entry | {name: Lazy(partial(self._after, name)) for name in self.names}
        cx.is_dead = was_dead

    def _inside(self, name: str) -> Item:
        return self._variable(name).inside

    def _after(self, name: str) -> Item:
        return self._variable(name).after

    def _variable(self, name: str) -> _Variable:
        if name not in self._variables:
            self._variables[name] = self._carry(name)
        return self._variables[name]

    def _lookup(self, variables: Variables, name: str) -> Item | None:
        if name not in self._parts:
            return lookup(variables, name)
        whole, position, length = self._parts[name]
        group = lookup(variables, whole)
        if isinstance(group, Group) and group.has_exact_length and len(group.items) == length:
            return group.items[position]
        self.cx.facts.vary(Origin((self.here, whole)), Kind.ANY)
        return None

    def _carries_parts(self, name: str, first: Group) -> bool:
        is_settled = Origin((self.here, name)) not in self.cx.facts.varying and name not in self._parts
        return is_settled and first.has_exact_length and bool(first.items) and not self.frame.has_threads

    def _carry_parts(self, name: str, length: int) -> _Variable:
        parts = {f"{name}[{k}]": _Part(name, k, length) for k in range(length)}
        self._parts |= parts
        inside, after = zip(*map(self._variable, parts), strict=True)
        return _Variable(Group(inside), Group(after))

    def _carry(self, name: str) -> _Variable:
        cx, op, first = self.cx, self.op, self._lookup(self.entry, name)
        if isinstance(first, Array) and not (self.frame.rebinds(name) or name in self._parts):
            return _Variable(first, first)  # It is only updated in place.
        if isinstance(first, Group) and self._carries_parts(name, first):
            return self._carry_parts(name, len(first.items))
        argument, result = Value(name, OBJECT, op), Value(name, OBJECT, op)
        with cx.at(self.here, self.top):
            inside = self._like(first, argument)
        with cx.at(self.here, self.after):
            outside = self._like(first, result)
        with cx.at(self.here, self.before):
            init = passed(cx, first, argument, _type_of(inside))
        if init in cx.vague:
            cx.vague.update((argument, result))
        op.operands += (init,)
        op.results += (result,)
        position = len(self.body.yielded)
        self.body.arguments.append(argument)
        self.body.yielded.append(argument)
        self._carried.append(argument)
        cx.later.append(partial(self._close, name, position, inside))
        return _Variable(inside, outside)

    def _like(self, first: Item | None, value: Value) -> Item:
        cx, own = self.cx, Origin((self.here, value.name))
        if own in cx.facts.varying:
            return merged(cx, value, [first], own, cx.facts.varying[own])
        if isinstance(first, Linear):
            type = cx.facts.widened.get(own) or typed_integer(cx, first).type
            value.type = carrier(type)
            return widened(cx, value, type)
        if isinstance(first, Flag):
            value.type = BOOL
            return Flag(value)
        if isinstance(first, Array) and first.keeps_shape:
            return with_shape(cx, value, first, own)
        return merged(cx, value, [first], own, common_kind([first]))

    def _close(self, name: str, position: int, head: Item) -> None:
        """Pass a variable on from each end of an iteration, and see whether it is still like `head`."""
        cx, argument = self.cx, self._carried[position]
        last = head if self.end is None else self._lookup(self.end, name)
        with cx.at(self.here, self.bottom):
            self.body.yielded[position] = self._leaving(name, head, last, argument)
        for departure in self.frame.departures:
            with cx.at(self.here, departure.gap):
                value = self._departing(name, head, departure, argument)
            # Variables are closed in any order, so the others have their arguments until their turn.
            operands = [*departure.op.operands, *self._carried[len(departure.op.operands) :]]
            operands[position] = value
            departure.op.operands = tuple(operands)

    def _departing(self, name: str, head: Item, departure: Departure, argument: Value) -> Value:
        item = self._lookup(departure.variables, name)
        value = argument if item is head else self._leaving(name, head, item, argument)
        if (self._parts[name].whole if name in self._parts else name) not in departure.unsettled:
            return value
        self.cx.facts.vary(Origin((self.here, name)), Kind.ANY)
        return self.cx.result(Node("python.variable", (value,)), argument.type or OBJECT, name)

    def _leaving(self, name: str, head: Item, item: Item | None, argument: Value) -> Value:
        cx, own, first = self.cx, Origin((self.here, name)), self._lookup(self.entry, name)
        if isinstance(head, Array) and isinstance(item, Array | Opaque):
            array(cx, item, head.rank)
        if not isinstance(head, Linear | Flag):
            share_unverified(cx, [head, item], own)
        if own in cx.facts.varying or not (_fits(cx, first, head, item) and self._holds(own, head, item)):
            cx.facts.vary(own, Kind.NUMBER if self._stays_a_number(first) else common_kind([first, item]))
        # An integer that is one by its uses makes an integer of whatever it is given.
        is_guess = isinstance(head, Linear) and own not in cx.facts.integers and not isinstance(item, Linear)
        following = argument if is_guess else passed(cx, item, argument, _type_of(head))
        if argument.type == OBJECT and isinstance(following.type, MemRefType):
            argument.type = UNRANKED
            self.op.results[self._carried.index(argument)].type = UNRANKED
        return following

    def _stays_a_number(self, first: Item | None) -> bool:
        """Numba gives one type to the values that meet, as they do after a loop that need not run."""
        cx = self.cx
        is_guess = isinstance(first, Linear) and not cx.vague.isdisjoint(first.terms)
        return cx.is_compiled and is_scalar(first) and not is_guess and not _may_end_by_break_alone(self.here)

    def _holds(self, own: Origin, head: Item, item: Item | None) -> bool:
        """Whether some type holds both. If it is not that of `head`, the next pass starts with it."""
        if not (isinstance(head, Linear) and isinstance(item, Linear)):
            return True
        type = self.cx.common_type(
            self.cx.facts.widened.get(own, head.type), typed_integer(self.cx, item).type
        )
        if type and type != head.type and not (type.is_plain and head.type.is_plain):
            self.cx.facts.widen(own, type)
        return type is not None


def _type_of(item: Item) -> IntegerType | None:
    return item.type if isinstance(item, Linear) else None


def _may_end_by_break_alone(loop: ast.AST) -> bool:
    """As under `while True`, or if its `else` returns."""
    match loop:
        case ast.While(test=ast.Constant()):
            return True
        case ast.While(orelse=orelse) | ast.For(orelse=orelse):
            return bool(orelse)
    return False


def _fits(cx: Context, first: Item | None, head: Item, item: Item | None) -> bool:
    """Whether all that `head` takes for granted from its `first` value holds of `item` too."""
    if isinstance(first, Array) and isinstance(head, Array) and first.keeps_shape:
        if not isinstance(item, Array) or not item.keeps_shape:
            return False
        element = head.value.memref_type.element
        if IntegerType.of(element) and item.value.memref_type.element not in (element, OBJECT):
            return False
        has_its_rank = item.has_exact_rank or not head.has_exact_rank or cx.is_compiled
        sizes, wanted = ([size.replaced(cx.returned_sizes) for size in each.sizes] for each in (item, head))
        return sizes == wanted and has_its_rank
    if isinstance(first, Linear | Flag):
        return type(item) is type(first)
    return common_kind([first]) in (Kind.ANY, common_kind([item]))
