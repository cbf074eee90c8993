"""The length of each of a function's own lists is one more of its variables, such as `len(stack)`."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace

from ...tree import Alloc, Node
from ..source.text import Syntax
from ..translation.branches import require
from ..translation.context import Context
from ..translation.conversions import unknown_integer, with_shape
from ..translation.integers import compare, maximum
from ..translation.library import Arguments
from ..translation.values import OBJECT, ZERO, Array, Item, Linear, Origin, lookup

_GROWTH = {".append": 1, ".insert": 1, "heapq.heappush": 1, ".pop": -1, ".remove": -1, "heapq.heappop": -1}


def _variable(name: str) -> str:
    return f"len({name})"


def start_length(cx: Context, name: str, item: Item) -> None:
    """A variable is given `item`, which may be a new list."""
    if name not in cx.own_lists or not isinstance(item, Array):
        return
    if item.is_list and isinstance(item.value.owner, Alloc):
        cx.followed_lists[item.value] = name
        cx.variables[_variable(name)] = item.sizes[0]


def _length(cx: Context, item: Item) -> tuple[str, Linear] | None:
    """The name and the present length of a list that is followed."""
    if not isinstance(item, Array) or item.value not in cx.followed_lists:
        return None
    name = cx.followed_lists[item.value]
    length = lookup(cx.variables, _variable(name))
    return (name, length) if isinstance(length, Linear) else None


def change_length(cx: Context, node: ast.Call, call: Arguments) -> None:
    """After any call. To take from an empty list raises."""
    found = _length(cx, call.positional[0]) if call.positional else None
    if found is None or node not in cx.own_lists[found[0]].changes:
        return
    name, length = found
    if call.name == ".clear":
        length = ZERO
    elif call.name == ".extend":
        added = unknown_integer(cx, "python.data", label=f"the number of items that {name} is extended by")
        length += maximum(cx, added, ZERO)
    elif growth := _GROWTH.get(call.name):
        length += growth
        if growth < 0:
            require(cx, compare(cx, "sge", length, ZERO))
    cx.variables[_variable(name)] = length


def as_it_is_now(cx: Context, node: ast.Name, item: Item) -> Item:
    """The value of a variable. If that is a list and its length matters here, one of the present length."""
    found = _length(cx, item)
    if found is None or not isinstance(item, Array) or node not in cx.own_lists[found[0]].measured:
        return item
    name, length = found
    value = cx.result(Node("python.list_view", (item.value,)), OBJECT, name)
    now = replace(item, sizes=(maximum(cx, length, ZERO),), origins=(), unverified_shape=None)
    return with_shape(cx, value, now, Origin(node))


def lengths_changed_in(cx: Context, loop: Syntax) -> Iterator[str]:
    start, end = cx.text.span(loop)
    for name, own in cx.own_lists.items():
        if any(start <= cx.text.span(call)[0] < end for call in own.changes):
            yield _variable(name)
