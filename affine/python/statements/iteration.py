"""What a `for` runs over, as nested counted loops and the item that their variables select."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from ...tree import Function
from ..expressions.atoms import evaluate_all, evaluate_sequence, is_outside
from ..expressions.calls import path_of
from ..expressions.tuples import need_length
from ..numpy.arrays import may_be_array
from ..numpy.selections import row
from ..translation.branches import require
from ..translation.choices import pick
from ..translation.context import Context
from ..translation.conversions import array, exposed, integer, typed_integer, unknown, unknown_integer
from ..translation.integer_types import EITHER_SIGN, INT, SMALL_UINT64, IntegerType, of_range
from ..translation.integers import (
    all_of,
    compare,
    is_size,
    maximum,
    minimum,
    multiply,
    select,
    trip_count,
)
from ..translation.machine import convert, is_nonnegative, read_as_signed, true_value
from ..translation.values import ONE, ZERO, Array, Certainty, Group, Item, Kind, Linear, Opaque


class Span(NamedTuple):
    """`range(start, stop, step)`. A step that is not a constant is known not to be negative."""

    start: Linear
    stop: Linear
    step: Linear = ONE


class Naming(Enum):
    """Where the induction variables stand in a loop's target."""

    WHOLE = auto()  # for i in range(n)
    FIRST_PART = auto()  # for i, x in enumerate(a)
    EACH_PART = auto()  # for i, j in np.ndindex(m, n)
    NOWHERE = auto()


class Walk(NamedTuple):
    """One loop for each span, outermost first. `item` gives the target's value from their variables."""

    spans: Sequence[Span]
    item: Callable[[Sequence[Linear]], Item]
    is_parallel: bool = False
    naming: Naming = Naming.NOWHERE
    #: The arguments of a `prange`, as they were given.
    ends: Sequence[Linear] = ()
    #: Whether the source leaves it open which of the two it is, a `prange` or a `range`.
    may_be_range: bool = False


class Counted(NamedTuple):
    """A walk by position: `item(k)` for k from 0 while below `length`."""

    length: Linear
    item: Callable[[Linear], Item]


def walk(cx: Context, node: ast.expr, target: ast.expr | None) -> Walk:
    """Evaluate what a loop runs over."""
    with cx.at(node):
        is_either = isinstance(node, ast.Call) and _is_either_range(cx, node.func)
        name = "numba.prange" if is_either else _callee(cx, node)
        if isinstance(node, ast.Call) and (found := _special(cx, name, node, target)):
            return found._replace(may_be_range=is_either)
        item = evaluate_sequence(cx, node)
        if isinstance(item, Opaque) and item.ends:
            return _typed_range(cx, list(item.ends))
        return _by_position(_counted_item(cx, item, node))


def _is_either_range(cx: Context, function: ast.expr) -> bool:
    """As after `loop = prange if parallel else range`, outside the function."""
    return is_outside(cx, function) and cx.scope.paths(function) == {"builtins.range", "numba.prange"}


def _callee(cx: Context, node: ast.expr) -> str:
    """The full name of a function that is called directly."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        return path_of(cx.evaluate(node.func))
    function = root = node.func if isinstance(node, ast.Call) else None
    while isinstance(root, ast.Attribute):
        root = root.value
    if function is None or not isinstance(root, ast.Name):
        return ""
    return path_of(cx.evaluate(function)) if path_of(cx.evaluate(root)) else ""


def _special(cx: Context, name: str, node: ast.Call, target: ast.expr | None) -> Walk | None:
    arguments, keywords = node.args, {keyword.arg: keyword.value for keyword in node.keywords}
    if name in ("numpy.ndindex", "numba.pndindex") and not keywords:
        return _indices(cx, node, target)._replace(is_parallel=name.startswith("numba"))
    is_spread = any(isinstance(argument, ast.Starred) for argument in arguments)
    if name == "numba.prange" and is_spread and cx.parallel_option:
        cx.omit(node, "this prange is not checked for races, as its ends are not known")
    if not arguments or is_spread:
        return None
    parts = target.elts if isinstance(target, ast.Tuple) else []
    if name in ("builtins.range", "numba.prange") and len(arguments) <= 3 and not keywords:
        ends = [typed_integer(cx, cx.evaluate(argument)) for argument in arguments]
        found = _typed_range(cx, ends)
        return found if name == "builtins.range" else found._replace(is_parallel=True, ends=ends)
    if name == "builtins.enumerate" and keywords.keys() <= {"start"} and len(arguments) + len(keywords) <= 2:
        inner = _counted(cx, arguments[0])
        start = sum((integer(cx, cx.evaluate(n)) for n in (*arguments[1:], *keywords.values())), ZERO)
        return Walk(
            [Span(start, start + inner.length)],
            lambda k: Group((k[0], inner.item(k[0] - start))),
            naming=Naming.FIRST_PART,
        )
    if name == "builtins.zip" and not keywords:
        columns = [_counted(cx, argument) for argument in arguments]
        count = minimum(cx, *(column.length for column in columns))
        return _by_position(Counted(count, lambda k: Group(tuple(column.item(k) for column in columns))))
    if name == "builtins.reversed" and len(arguments) == 1 and not keywords:
        return _reversed(cx, walk(cx, arguments[0], target))
    if name == "numpy.ndenumerate" and len(arguments) == 1 and not keywords:
        rank = len(parts[0].elts) if parts and isinstance(parts[0], ast.Tuple) else 1
        return _elements(cx, array(cx, cx.evaluate(arguments[0]), rank), arguments[0])
    return None


def _typed_range(cx: Context, ends: list[Linear]) -> Walk:
    """Python counts with its own integers, and Numba in a type to which it casts the ends."""
    if cx.is_compiled:
        type = of_range([end.type for end in ends])
        ends = [convert(cx, end, type) if type.bits < 64 else end for end in ends]
    else:
        type, ends = INT, [true_value(cx, end) for end in ends]
    if type.may_be_huge and (len(ends) == 1 or all(map(is_nonnegative, ends[::2]))):
        type = SMALL_UINT64
    ends = [end.untyped for end in ends]
    found = _range(cx, Span(ZERO, *ends) if len(ends) == 1 else Span(*ends))
    return found if type.is_plain else _with_type(found, type)


def in_threads(cx: Context, found: Walk, threads: Certainty) -> Walk:
    """What a parallel loop runs over where it gets threads, as Numba then compiles its body again.

    Its variables are unsigned unless it has a start, and its ends are read as signed in their own width.
    """
    has_start = len(found.ends) > 1
    if threads is Certainty.MAYBE:
        is_signed = has_start and of_range([end.type for end in found.ends]).is_signed
        return found if is_signed else _with_type(found, EITHER_SIGN)
    if found.ends:
        ends = [ZERO, *(read_as_signed(cx, end) for end in found.ends[:2])]
        found = found._replace(spans=[Span(*ends[-2:])])
    return _with_type(found, INT if has_start else SMALL_UINT64)


def in_a_parallel_loop(found: Walk) -> Walk:
    """Numba compiles an inner `prange` again too, and then may count in a signed type whatever its ends."""
    is_signed = not found.ends or of_range([end.type for end in found.ends]).is_signed
    return found if is_signed else _with_type(found, EITHER_SIGN)


def _with_type(found: Walk, type: IntegerType) -> Walk:
    """A walk over integers or tuples of them, with another type for those."""

    def typed(item: Item) -> Item:
        if isinstance(item, Group):
            return Group(tuple(map(typed, item.items)), item.shape_of)
        return item.typed(type) if isinstance(item, Linear) else item

    return found._replace(item=lambda k: typed(found.item(k)))


def _by_position(counted: Counted) -> Walk:
    return Walk([Span(ZERO, counted.length)], lambda k: counted.item(k[0]))


def _range(cx: Context, span: Span) -> Walk:
    step = span.step
    if not step.fixed:
        require(cx, compare(cx, "ne", step, ZERO))
    if step.fixed or (step.terms and is_size(step)):
        return Walk([span], lambda k: k[0], naming=Naming.WHOLE)
    # A loop's step has a known sign, so this one counts its steps.
    return _by_position(_stepped(cx, span, lambda k: k[0]))


def _stepped(cx: Context, span: Span, item: Callable[[Sequence[Linear]], Item]) -> Counted:
    """The values `start + k * step`."""
    start, stop, step = span
    return Counted(trip_count(cx, start, stop, step), lambda k: item([start + multiply(cx, k, step)]))


def _indices(cx: Context, node: ast.Call, target: ast.expr | None) -> Walk:
    starred = node.args[0].value if len(node.args) == 1 and isinstance(node.args[0], ast.Starred) else None
    items, is_complete = ([cx.evaluate(starred)], True) if starred else evaluate_all(cx, node.args)
    wanted = len(target.elts) if isinstance(target, ast.Tuple) else None
    shape = items[0] if len(items) == 1 and isinstance(items[0], Group) else Group(tuple(items))
    need_length(cx, shape, wanted or 1)
    is_tuple = len(items) == 1 and shape is not items[0] and (starred or (wanted or 1) > 1)
    if is_tuple or not is_complete or not shape.items or any(isinstance(item, Array) for item in shape.items):
        return _by_position(_unknown_items(cx, shape, node))
    spans = [Span(ZERO, integer(cx, item)) for item in shape.items]
    return Walk(spans, lambda k: Group(tuple(k), shape.shape_of), naming=Naming.EACH_PART)


def _elements(cx: Context, base: Array, node: ast.expr) -> Walk:
    if base.unverified_shape or not base.rank:
        return _by_position(_unknown_items(cx, base, node))

    def item(index: Sequence[Linear]) -> Item:
        with cx.at(node):
            return Group((Group(tuple(index), base), row(cx, base, *index)))

    return Walk([Span(ZERO, size) for size in base.sizes], item)


def _reversed(cx: Context, inner: Walk) -> Walk:
    (start, stop, step), *others = inner.spans
    if others or not step.fixed:
        counted = _positions(cx, inner)
        return _by_position(Counted(counted.length, lambda k: counted.item(counted.length - k - 1)))
    if abs(step.fixed) == 1:
        last = stop - step
    else:
        last = start + (trip_count(cx, start, stop, step) - 1) * step.fixed
    return inner._replace(spans=[Span(last, start - step, step * -1)], is_parallel=False)


def _counted(cx: Context, node: ast.expr) -> Counted:
    return _positions(cx, walk(cx, node, None))


def _positions(cx: Context, found: Walk) -> Counted:
    if len(found.spans) == 1:
        return _stepped(cx, found.spans[0], found.item)

    def somewhere(span: Span) -> Linear:
        return maximum(cx, span.start, minimum(cx, unknown_integer(cx, "python.next"), span.stop - 1))

    runs = all_of(cx, *(compare(cx, "slt", span.start, span.stop) for span in found.spans))
    count = select(cx, runs, unknown_integer(cx, "python.len"), ZERO)
    return Counted(count, lambda _: found.item([somewhere(span) for span in found.spans]))


def _counted_item(cx: Context, item: Item, node: ast.expr) -> Counted:
    if isinstance(item, Group) and item.has_exact_length and item.items:
        return Counted(Linear.of(len(item.items)), lambda k: pick(cx, item.items, k))
    is_argument = isinstance(item, Opaque) and isinstance(item.value.owner, Function)
    is_element = isinstance(item, Opaque) and item.kind is Kind.NUMBER
    if may_be_array(item) and (is_argument or is_element or isinstance(item, Array)):
        base = array(cx, item)
        if base.rank and not base.unverified_shape:

            def element(position: Linear) -> Item:
                with cx.at(node):
                    return row(cx, base, position)

            return Counted(base.sizes[0], element)
    return _unknown_items(cx, item, node)


def _unknown_items(cx: Context, item: Item, node: ast.expr) -> Counted:
    operands = exposed(cx, [item])
    return Counted(
        unknown_integer(cx, "python.len"), lambda _: unknown(cx, "python.next", operands, root=(node, "item"))
    )
