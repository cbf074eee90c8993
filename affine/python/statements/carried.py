"""The variables that a loop assigns. One is carried only if an iteration, or the code after, reads it.

A carried variable is first taken to keep the type and shape that it had before the loop. Where the
body shows otherwise, the next pass treats it as unknown.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection
from functools import partial

from ...tree import Node, Value
from ...tree.emitter import Body, InsertionPoint
from ...tree.types import BOOL, INDEX, MemRefType
from ..translation.branches import common_kind, merged, passed, share_unverified
from ..translation.context import Carried, Context, Frame, FrameKind
from ..translation.conversions import array, with_shape
from ..translation.values import (
    OBJECT,
    UNRANKED,
    Array,
    Flag,
    Item,
    Kind,
    Lazy,
    Linear,
    Opaque,
    Origin,
    Variables,
    lookup,
)

Binders = dict[str, list[ast.stmt | None]]


class Repetition:
    """A loop's op and body. `run` translates the body, and leaves the variables as they are after it."""

    def __init__(
        self, cx: Context, op: Node, body: Body, assigned: Binders, targets: Collection[str] = ()
    ) -> None:
        self.cx, self.op, self.body, self.here = cx, op, body, cx.here
        self.names = (*assigned, *targets)
        self.frame = Frame(op, FrameKind.LOOP, assigned=assigned, targets=targets)
        self.before, self.entry = cx.reserve(), cx.variables
        cx.emit(op)
        cx.attach(op, body)
        cx.helpers.append(self)
        self.top, self.after = cx.reserve(body), cx.reserve()
        self.bottom = InsertionPoint()
        self.end: Variables | None = None
        self.span: tuple[Linear, Linear, int] | None = None
        self._pairs: dict[str, tuple[Item, Item]] = {}

    def run(self, translate: Callable[[], None]) -> None:
        cx, was_dead = self.cx, self.cx.is_dead
        cx.variables = self.entry | {name: Lazy(partial(self._read, name, 0)) for name in self.names}
        cx.frames.append(self.frame)
        cx.is_dead = False
        with cx.inside(self.body):
            translate()
        self.body.ops.append(self.bottom)
        self.end = None if cx.is_dead else cx.variables
        cx.frames.pop()
        cx.variables = self.entry | {name: Lazy(partial(self._read, name, 1)) for name in self.names}
        cx.is_dead = was_dead

    def _read(self, name: str, side: int) -> Item:
        """The variable at the top of the body (side 0) or after the loop (side 1)."""
        if name not in self._pairs:
            self._pairs[name] = self._carry(name)
        return self._pairs[name][side]

    def _carry(self, name: str) -> tuple[Item, Item]:
        cx, op, first = self.cx, self.op, lookup(self.entry, name)
        if isinstance(first, Array) and not self.frame.rebinds(name):
            return first, first  # It is only updated in place.
        argument, result = Value(name, OBJECT, op), Value(name, OBJECT, op)
        with cx.at(self.here, self.top):
            inside = self._like(first, argument)
        with cx.at(self.here, self.after):
            outside = self._like(first, result)
        with cx.at(self.here, self.before):
            init = passed(cx, first, argument)
        if init in cx.vague:
            cx.vague.update((argument, result))
        op.operands += (init,)
        op.results += (result,)
        position = len(self.body.yielded)
        self.body.arguments.append(argument)
        self.body.yielded.append(argument)
        cx.later.append(partial(self._close, name, position, inside, init))
        return inside, outside

    def _like(self, first: Item | None, value: Value) -> Item:
        cx, own = self.cx, Origin((self.here, value.name))
        if own in cx.facts.varying:
            return merged(cx, value, [first], own, cx.facts.varying[own])
        if isinstance(first, Linear | Flag):
            value.type = INDEX if isinstance(first, Linear) else BOOL
            return Linear.of(value) if isinstance(first, Linear) else Flag(value)
        if isinstance(first, Array) and first.keeps_shape:
            return with_shape(cx, value, first, own)
        return merged(cx, value, [first], own, common_kind([first]))

    def _close(self, name: str, position: int, head: Item, init: Value) -> None:
        """Yield the value for the next iteration, and see whether it is like the one before."""
        cx, argument = self.cx, self.body.yielded[position]
        last = head if self.end is None else lookup(self.end, name)
        with cx.at(self.here, self.bottom):
            following = self._leaving(name, head, last, argument)
        ends = [following]
        for op, gap, variables in self.frame.departures:
            if (item := lookup(variables, name)) is not head:
                with cx.at(self.here, gap):
                    ends.append(self._leaving(name, head, item, argument))
                op.operands += (ends[-1],)
        if len(ends) > 1 or self.frame.exits_through_try:
            with cx.at(self.here, self.bottom):
                following = cx.result(Node("python.merge", (following,)), argument.type or OBJECT, name)
        self.body.yielded[position] = following
        if not self.frame.exits_through_try:
            values = init, argument, self.op.results[position]
            has_exits = bool(self.frame.departures)
            cx.carried.append(
                Carried(self.here, self.body, self.span, *values, (self.top, self.after), has_exits, ends)
            )

    def _leaving(self, name: str, head: Item, item: Item | None, argument: Value) -> Value:
        cx, own, first = self.cx, Origin((self.here, name)), lookup(self.entry, name)
        if isinstance(head, Array) and isinstance(item, Array | Opaque):
            array(cx, item, head.rank)
        if not isinstance(head, Linear | Flag):
            share_unverified(cx, [head, item], own)
        if self.frame.exits_through_try:
            cx.facts.vary(own, Kind.ANY)
        elif own in cx.facts.varying or not _fits(first, head, item):
            cx.facts.vary(own, common_kind([first, item]))
        # An integer that is one by its uses makes an integer of whatever it is given.
        is_guess = argument.type == INDEX and own not in cx.facts.integers and not isinstance(item, Linear)
        following = argument if is_guess else passed(cx, item, argument)
        if argument.type == OBJECT and isinstance(following.type, MemRefType):
            argument.type = UNRANKED
            self.op.results[self.body.arguments.index(argument) - len(self.body.arguments)].type = UNRANKED
        return following


def _fits(first: Item | None, head: Item, item: Item | None) -> bool:
    """Whether all that `head` takes for granted from its `first` value holds of `item` too."""
    if isinstance(first, Array) and isinstance(head, Array) and first.keeps_shape:
        if not isinstance(item, Array) or not item.keeps_shape:
            return False
        return item.sizes == head.sizes and (item.has_exact_rank or not head.has_exact_rank)
    if isinstance(first, Linear | Flag):
        return type(item) is type(first)
    return common_kind([first]) in (Kind.ANY, common_kind([item]))
