"""How the integers that a loop carries change, from def-use chains alone.

If each iteration changes `k` by between `low` and `high`, then after t of them `k` lies between
`first + low * t` and `first + high * t`. With `low == high` it is an induction variable. With 0 and 1 it
is the `k` of `if keep(x): out[k] = x; k += 1`.
"""

from __future__ import annotations

from collections import Counter as Tally
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from math import inf
from typing import Any, NamedTuple, TypeAlias

from ..algebra.expressions import FloorDiv, dim
from ..tree import Apply, Function, GridQuery, LoopOp, Node, Value
from ..tree.flow import carried_by, inits_of
from ..tree.rewriting import defined_by
from ..tree.table import OpTable
from .linear import LinearForm, bits_of, constant_of, definition, is_product, is_undefined, is_wide

#: For each phi, the values that it may be, as `flow.incoming` gives them.
Phis: TypeAlias = Mapping[Value, Sequence[Value]]
_RANGE_DEPTH = 4
#: A bound that has moved this often lies on a cycle, and would move forever.
_MOVES_BEFORE_WIDENING = 3
#: For each width, how far those moves lead a value that wraps within an ordinary number of them.
_LEAPS = {32: 1 << 20, 64: 1 << 40}


class Interval(NamedTuple):
    """The integers from `low` to `high`, which may be infinite."""

    low: Any = -inf
    high: Any = inf

    @property
    def value(self) -> int | None:
        return self.low if self.low == self.high else None

    def plus(self, other: Interval) -> Interval:
        return Interval(self.low + other.low, self.high + other.high)

    def times(self, factor: int) -> Interval:
        return Interval(*sorted((self.low * factor, self.high * factor)))


ANY, UNCHANGED = Interval(), Interval(0, 0)


def hull(intervals: Iterable[Interval]) -> Interval:
    lows, highs = zip(*intervals, strict=True)
    return Interval(min(lows), max(highs))


class Counter(NamedTuple):
    """A value that a loop carries. The changes are `ANY` where nothing is known of them."""

    carried: Value
    init: Value
    #: Its change from the start of one iteration to the start of the next.
    step: Interval
    #: The loop's result that it ends up as, and the change in the last iteration that leads there.
    result: Value | None
    last_step: Interval
    #: Whether it only ever keeps its value or takes that of the induction variable, as in a search.
    is_position: bool


def find_counters(loop: Node, phis: Phis) -> list[Counter]:
    """A counter for each value that a loop of any kind carries, unless the loop is malformed."""
    carried = carried_by(loop)
    if not all(value in phis for value in carried):
        return []
    inside = {value for op in (loop, *loop.walk()) for value in defined_by(op)} - {*carried, *loop.results}
    inits = inits_of(loop)
    steps = [change(value, phis[value][1:], phis, inside) for value in carried]
    positions = _positions(loop, zip(carried, inits, steps, strict=True))
    counters = []
    for number, (value, init, step) in enumerate(zip(carried, inits, steps, strict=True)):
        result, last = _result_of(loop, number, phis, inside)
        sources = _phi_sources([*phis[value][1:], *last], phis, inside)
        is_position = bool(positions) and sources <= {value, *positions}
        counters.append(Counter(value, init, step, result, change(value, last, phis, inside), is_position))
    return counters


def _result_of(
    loop: Node, position: int, phis: Phis, inside: Container[Value]
) -> tuple[Value | None, Sequence[Value]]:
    """The result that a carried value ends up as, and what the last iteration may give for it."""
    carried = carried_by(loop)
    if len(loop.regions) == 1:
        result = loop.results[position] if len(loop.results) == len(carried) else None
        if result not in phis:
            return None, ()
        assert result is not None
        return result, phis[result][1:] if isinstance(loop, LoopOp) else phis[result]
    # The results of a loop with a separate test are whatever that test passes on.
    for result in loop.results:
        if result in phis and change(carried[position], phis[result], phis, inside) != ANY:
            return result, phis[result]
    return None, ()


def _positions(loop: Node, carried: Iterable[tuple[Value, Value, Interval]]) -> set[Value]:
    """A single loop's induction variable, and the carried values that start and step as it does."""
    if not isinstance(loop, LoopOp) or len(loop.dimensions) != 1:
        return set()
    (only,) = loop.dimensions
    twins = {
        value
        for value, init, step in carried
        if step.value == only.step and LinearForm.of(init).as_map() == only.lower
    }
    return {only.iv, *twins}


def _phi_sources(values: Sequence[Value], phis: Phis, inside: Container[Value]) -> set[Value]:
    """What these values may be, through any number of phis `inside`."""
    reached = _slice(values, lambda value: phis.get(value, ()) if value in inside else ())
    return {value for value in reached if value not in phis or value not in inside}


def _slice(roots: Sequence[Value], inputs: Callable[[Value], Iterable[Value]]) -> list[Value]:
    """The roots and all that they are computed from, inputs first as far as cycles allow."""
    order, seen, stack = list[Value](), set[Value](), [(Value("", None), iter(roots))]
    while stack:
        fresh = next((value for value in stack[-1][1] if value not in seen), None)
        if fresh is None:
            order.append(stack.pop()[0])
        else:
            seen.add(fresh)
            stack.append((fresh, iter(inputs(fresh))))
    return order[:-1]


def change(base: Value, values: Sequence[Value], phis: Phis, inside: Container[Value]) -> Interval:
    """A range that holds `value - base` for each of `values`, following only definitions `inside`."""
    forms: dict[Value, LinearForm] = {}

    def inputs(value: Value) -> Iterable[Value]:
        if value is base or value not in inside:
            return ()
        if form := definition(value):
            forms[value] = form
            return form.weights
        return [source for source in phis.get(value, ()) if not is_undefined(source)]

    order = _slice(values, inputs)
    sources = {value: list(inputs(value)) for value in order}
    derived = _derived_from(base, sources)
    offsets = {value: ANY for value in order if value not in derived} | {base: UNCHANGED}

    def offset(value: Value) -> Interval | None:
        if value not in forms:
            known = [offsets[source] for source in sources[value] if source in offsets]
            return hull(known) if known else None
        form = forms[value]
        moving, *others = (source for source in form.weights if source in derived)
        if others or form.weights[moving] != 1:
            return ANY
        rest = LinearForm.sum(0, [(form, 1), (LinearForm.of(moving), -1)])
        return offsets[moving].plus(range_of_form(rest, phis)) if moving in offsets else None

    _settle([value for value in order if value not in offsets], offsets, offset)
    return hull(offsets.get(value, ANY) for value in values) if values else UNCHANGED


def _derived_from(base: Value, sources: Mapping[Value, Sequence[Value]]) -> set[Value]:
    users: dict[Value, list[Value]] = {}
    for value, inputs in sources.items():
        for source in inputs:
            users.setdefault(source, []).append(value)
    return set(_slice([base], lambda value: users.get(value, ())))


def _settle(
    values: Sequence[Value], offsets: dict[Value, Interval], compute: Callable[[Value], Interval | None]
) -> None:
    """The least fixed point, with widening."""
    moves, is_stable = Tally[Value](), False
    while not is_stable:
        is_stable = True
        for value in values:
            old, new = offsets.get(value), compute(value)
            if new is None or (old is not None and hull([old, new]) == old):
                continue
            moves[value] += 1
            if old is not None and moves[value] > _MOVES_BEFORE_WIDENING:
                new = _widened(old, new, bits_of(value))
            offsets[value] = hull([old or new, new])
            is_stable = False


def _widened(old: Interval, new: Interval, bits: int) -> Interval:
    """An infinite end says in which direction a value moves. One that leaps, as a hash does, has none."""
    if any(_LEAPS.get(bits, inf) <= abs(end) < inf for end in new):
        return ANY
    return Interval(-inf if new.low < old.low else old.low, inf if new.high > old.high else old.high)


_RANGES = OpTable[Callable[[Node, list[Interval]], Interval]]()
_RANGES.add(lambda op, parts: Interval(0, inf), "memref.dim")
_RANGES.add(lambda op, parts: Interval(*map(max, *parts)), "arith.maxsi")
_RANGES.add(lambda op, parts: Interval(*map(min, *parts)), "arith.minsi")


@_RANGES.register("arith.extui", "arith.index_castui")
def _range_of_a_flag(op: Node, parts: list[Interval]) -> Interval:
    return Interval(0, 1) if getattr(op.operands[0].type, "bits", None) == 1 else ANY


@_RANGES.register(GridQuery)
def _range_of_a_query(op: Node, parts: list[Interval]) -> Interval:
    assert isinstance(op, GridQuery)
    most = op.attributes.get("upper_bound", inf)
    if not op.is_size:
        return Interval(0, most - 1)
    size = op.resolved[0] if op.resolved else None
    number = constant_of(size) if isinstance(size, Value) else size
    return Interval(1, most) if number is None else Interval(number, number)


@_RANGES.register(Apply, "arith.muli")
def _range_of_a_product_or_quotient(op: Node, parts: list[Interval]) -> Interval:
    """That of numbers that are not negative. Of products, only those of a launch's sizes cannot wrap."""
    if not parts or min(part.low for part in parts) < 0:
        return ANY
    if is_product(op) and all(map(_is_size_of_a_launch, op.operands)):
        return Interval(parts[0].low * parts[1].low, inf)
    quotient, *others = op.map.results if isinstance(op, Apply) else [None]
    if others or not isinstance(quotient, FloorDiv) or len(parts) > 1:
        return ANY
    offset, divisor = quotient.args[0] - dim(0), quotient.args[1]
    if not (offset.is_Integer and divisor.is_Integer and divisor > 0):
        return ANY
    return Interval(*(end if end == inf else (end + int(offset)) // int(divisor) for end in parts[0]))


def _is_size_of_a_launch(value: Value) -> bool:
    op = value.owner
    return isinstance(op, GridQuery) or (isinstance(op, Function) and op.range_of(value) is not None)


def _range_of(value: Value, phis: Phis, depth: int) -> Interval:
    """The values that the form of a step allows."""
    if (number := constant_of(value)) is not None:
        return Interval(number, number)
    op = value.owner
    if isinstance(op, Function):
        return Interval(*op.range_of(value) or ANY)
    if op is None or not depth:
        return ANY
    if value in phis:
        return hull(_range_of(source, phis, depth - 1) for source in phis[value])
    if form := definition(value):
        found, half = range_of_form(form, phis, depth - 1), 1 << bits_of(value) - 1
        can_wrap = not is_wide(value) or any(half <= abs(end) < inf for end in found)
        return ANY if can_wrap else found
    rule = _RANGES.get(op)
    return rule(op, [_range_of(operand, phis, depth - 1) for operand in op.operands]) if rule else ANY


def range_of_form(form: LinearForm, phis: Phis, depth: int = _RANGE_DEPTH) -> Interval:
    total = Interval(form.constant, form.constant)
    for value, weight in form.weights.items():
        total = total.plus(_range_of(value, phis, depth).times(weight))
    return total
