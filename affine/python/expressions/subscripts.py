"""`x[...]`: an access to an array, or an entry of something else."""

from __future__ import annotations

import ast
from typing import NamedTuple, TypeAlias

from ...tree import Access, Value
from ..numpy.picking import Picked, picked
from ..numpy.selections import Marker, Selection, Slice, Subscript, access_to, items_in, load, selected, store
from ..source.scopes import Definition, Reference
from ..translation.context import Context, translates
from ..translation.conversions import exposed, inspected, integer, unknown
from ..translation.library import LIBRARY, Arguments
from ..translation.values import NUMBER, UNRANKED, Array, Group, Item, Kind, Linear, Opaque, is_scalar
from .atoms import evaluate_sequence
from .tuples import subscript_tuple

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
    if isinstance(node, ast.Tuple):
        return [Subscript(_meaning(cx, element), cx.text.span(element)) for element in node.elts]
    what, span = _meaning(cx, node), cx.text.span(node)
    if isinstance(what, Group):
        return [Subscript(item, span) for item in what.items]
    return [Subscript(what, span)]


def _meaning(cx: Context, node: ast.expr) -> Item | Slice | Marker:
    if type(node) is ast.Name or type(node) is ast.BinOp:  # As nearly always.
        return cx.evaluate(node)
    if isinstance(node, ast.Slice):
        return Slice(*(_slice_part(cx, part) for part in (node.lower, node.upper, node.step)))
    if isinstance(node, ast.Constant) and node.value is ...:
        return Marker.ELLIPSIS
    return Marker.NEW_AXIS if _is_none(cx, node) else cx.evaluate(node)


def _slice_part(cx: Context, node: ast.expr | None) -> Linear | None:
    if node is None or _is_none(cx, node):
        return None
    return integer(cx, cx.evaluate(node))


def _is_none(cx: Context, node: ast.expr) -> bool:
    if isinstance(node, ast.Attribute):
        return node.attr == "newaxis" and cx.scope.path(node) == "numpy.newaxis"
    return isinstance(node, ast.Constant) and node.value is None


class Entry(NamedTuple):
    """A subscript that is no array access: a key of a dict, a field of a record, an item of a tuple."""

    container: Item
    subscripts: list[Subscript]

    def read(self, cx: Context) -> Item:
        container, keys = self.container, [what for what, _ in self.subscripts]
        if isinstance(container, Group) and len(keys) == 1 and not isinstance(keys[0], Marker):
            key = keys[0]
            return subscript_tuple(cx, container, tuple(key) if isinstance(key, Slice) else key)
        if isinstance(container, Definition):
            call = Arguments(".__getitem__", [container, *items_in(self.subscripts)], {})
            if configured := LIBRARY[call.name](cx, call):
                return configured
        is_text = isinstance(container, Opaque) and container.kind is Kind.TEXT
        return unknown(cx, "python.getitem", self._operands(cx), Kind.TEXT if is_text else Kind.ANY)

    def write(self, cx: Context, item: Item) -> None:
        """Numba fills a field that is an array from one of any size."""
        is_key = isinstance(self.container, Opaque) and self.container.kind is Kind.MAPPING
        name = "python.setentry" if is_key or is_scalar(item) else "python.setfield"
        unknown(cx, name, self._operands(cx) + exposed(cx, [item]), Kind.OTHER)

    def _operands(self, cx: Context) -> tuple[Value, ...]:
        container = self.container
        if isinstance(container, Opaque) and container.kind is Kind.MAPPING:
            container.value.type = UNRANKED  # Its entries are memory that iterations can share.
        return exposed(cx, [container]) + home_of(container) + inspected(cx, items_in(self.subscripts))


Place: TypeAlias = Selection | Picked | Entry


def home_of(item: Item) -> tuple[Value, ...]:
    """The array that an element was loaded from. If it is a record, its fields still lie there."""
    owner = item.value.owner if isinstance(item, Opaque) else None
    return (owner.memref,) if isinstance(owner, Access) else ()


def _is_entry(container: Item, subscripts: list[Subscript]) -> bool:
    if isinstance(container, Group | Definition) or (
        isinstance(container, Reference) and container.path.startswith(_NO_ARRAYS)
    ):
        return True
    if isinstance(container, Opaque) and container.kind in (Kind.MAPPING, Kind.TEXT):
        return True
    return any(isinstance(what, Opaque) and what.kind is Kind.TEXT for what, _ in subscripts)


def locate(cx: Context, node: ast.Subscript) -> Place:
    """What `node` refers to. `a[i][j]` is `a[i, j]`, where `a` has the dimensions for it."""
    chain = [node]
    while isinstance(chain[-1].value, ast.Subscript):
        chain.append(chain[-1].value)
    evaluate = Context.evaluate if isinstance(chain[-1].slice, ast.Slice) else evaluate_sequence
    container, held = evaluate(cx, chain[-1].value), list[Subscript]()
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
    if not isinstance(container, Array) or container.unverified_shape or len(subscripts) >= container.rank:
        return False
    return all(isinstance(what, Linear) and cx.vague.isdisjoint(what.terms) for what, _ in subscripts)


def _place(cx: Context, container: Item, subscripts: list[Subscript]) -> Place:
    if _is_entry(container, subscripts):
        return Entry(container, subscripts)
    return picked(cx, container, subscripts) or selected(cx, container, subscripts)


def read(cx: Context, place: Place) -> Item:
    return load(cx, place) if isinstance(place, Selection) else place.read(cx)


def write(cx: Context, place: Place, item: Item) -> None:
    if isinstance(place, Selection):
        store(cx, place, item)
    else:
        place.write(cx, item)


def read_for_update(cx: Context, place: Place) -> Item:
    """The old contents of the target of `+=`: for a slice a load of its elements, and not a view."""
    if isinstance(place, Selection) and place.runs and place.is_full:
        return Opaque(cx.result(access_to(cx, place), NUMBER), Kind.NUMBER)
    return read(cx, place)


@translates(ast.Subscript)
def _subscript(cx: Context, node: ast.Subscript) -> Item:
    return read(cx, locate(cx, node))
