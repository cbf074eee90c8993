"""`x[...]`: an access to an array, or an entry of something else."""

from __future__ import annotations

import ast
from typing import NamedTuple

from ..tree import Access, Value
from .context import Context, translates
from .conversions import exposed, inspected, integer, unknown
from .scopes import Reference
from .selections import Selection, Slice, Subscript, access_to, items_in, load, selected, store
from .tuples import subscript_tuple
from .values import NUMBER, UNRANKED, Array, Group, Item, Linear, Opaque

_NO_ARRAYS = (
    "numpy.",
    "builtins.",
    "typing.",
    "sys.",
    "os.",
    "numba.float",
    "numba.int",
    "numba.uint",
    "numba.types.",
)


def _subscripts(cx: Context, node: ast.expr) -> list[Subscript]:
    found = []
    for element in node.elts if isinstance(node, ast.Tuple) else [node]:
        what: Item | Slice | str
        if type(element) is ast.Name or type(element) is ast.BinOp:
            what = cx.evaluate(element)
        elif isinstance(element, ast.Slice):
            ends = (element.lower, element.upper, element.step)
            what = Slice(
                *(None if _is_none(cx, end) or not end else integer(cx, cx.evaluate(end)) for end in ends)
            )
        elif isinstance(element, ast.Constant) and element.value is ...:
            what = "..."
        else:
            what = "None" if _is_none(cx, element) else cx.evaluate(element)
        span = cx.text.span(element)
        if isinstance(what, Group) and element is node:
            return [Subscript(item, span) for item in what.items]
        found.append(Subscript(what, span))
    return found


def _is_none(cx: Context, node: ast.expr | None) -> bool:
    if isinstance(node, ast.Attribute):
        return node.attr == "newaxis" and cx.scope.path(node) == "numpy.newaxis"
    return isinstance(node, ast.Constant) and node.value is None


class Entry(NamedTuple):
    """A subscript that is no array access: a key of a dict, a field of a record, an item of a tuple."""

    container: Item
    subscripts: list[Subscript]

    def read(self, cx: Context) -> Item:
        container, keys = self.container, [what for what, _ in self.subscripts]
        if isinstance(container, Group) and len(keys) == 1 and not isinstance(keys[0], str):
            key = keys[0]
            return subscript_tuple(cx, container, tuple(key) if isinstance(key, Slice) else key)
        is_text = isinstance(container, Opaque) and container.kind == "text"
        return unknown(cx, "python.getitem", self._operands(cx), "text" if is_text else "any")

    def write(self, cx: Context, item: Item) -> None:
        unknown(cx, "python.setitem", self._operands(cx) + exposed(cx, [item]), "other")

    def _operands(self, cx: Context) -> tuple[Value, ...]:
        container = self.container
        if isinstance(container, Opaque) and container.kind == "mapping":
            container.value.type = UNRANKED  # Its entries are memory that iterations can share.
        return exposed(cx, [container]) + home_of(container) + inspected(cx, items_in(self.subscripts))


def home_of(item: Item) -> tuple[Value, ...]:
    """The array that an element was loaded from. If it is a record, its fields still lie there."""
    owner = item.value.owner if isinstance(item, Opaque) else None
    return (owner.memref,) if isinstance(owner, Access) else ()


def _is_entry(container: Item, subscripts: list[Subscript]) -> bool:
    if isinstance(container, Group) or (
        isinstance(container, Reference) and container.path.startswith(_NO_ARRAYS)
    ):
        return True
    if isinstance(container, Opaque) and container.kind in ("mapping", "text"):
        return True
    return any(isinstance(what, Opaque) and what.kind == "text" for what, _ in subscripts)


def locate(cx: Context, node: ast.Subscript) -> Selection | Entry:
    """What `node` refers to. `a[i][j]` is `a[i, j]`, where `a` has the dimensions for it."""
    chain = [node]
    while isinstance(chain[-1].value, ast.Subscript):
        chain.append(chain[-1].value)
    container, held = cx.evaluate(chain[-1].value), list[Subscript]()
    for link in reversed(chain):
        subscripts = _subscripts(cx, link.slice)
        if held and not all(isinstance(what, Linear | Slice) for what, _ in subscripts):
            with cx.at(link.value):
                container, held = load(cx, selected(cx, container, held)), []
        subscripts, held = held + subscripts, []
        if link is node:
            break
        if _leaves_axes(cx, container, subscripts):
            held = subscripts
            continue
        with cx.at(link):
            container = read(cx, _place(cx, container, subscripts))
    return _place(cx, container, subscripts)


def _leaves_axes(cx: Context, container: Item, subscripts: list[Subscript]) -> bool:
    if not isinstance(container, Array) or container.doubt or len(subscripts) >= container.rank:
        return False
    return all(isinstance(what, Linear) and cx.vague.isdisjoint(what.terms) for what, _ in subscripts)


def _place(cx: Context, container: Item, subscripts: list[Subscript]) -> Selection | Entry:
    return (
        Entry(container, subscripts)
        if _is_entry(container, subscripts)
        else selected(cx, container, subscripts)
    )


def read(cx: Context, place: Selection | Entry) -> Item:
    return place.read(cx) if isinstance(place, Entry) else load(cx, place)


def write(cx: Context, place: Selection | Entry, item: Item) -> None:
    if isinstance(place, Entry):
        place.write(cx, item)
    else:
        store(cx, place, item)


def read_for_update(cx: Context, place: Selection | Entry) -> Item:
    """The old contents of the target of `+=`: for a slice a load of its elements, and not a view."""
    if isinstance(place, Selection) and place.runs and place.is_full:
        return Opaque(cx.result(access_to(cx, place), NUMBER), "number")
    return read(cx, place)


@translates(ast.Subscript)
def _subscript(cx: Context, node: ast.Subscript) -> Item:
    return read(cx, locate(cx, node))
