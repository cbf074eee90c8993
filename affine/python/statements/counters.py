"""Bounds on the integers that loops carry, such as `k` in `if keep(x): out[k] = x; k += 1`.

If one iteration changes `k` by between `low` and `high`, then after t of them `k` lies between
`first + low * t` and `first + high * t`. Such a variable is clamped to that range, which changes no
value but tells the model what it could not see.
"""

from __future__ import annotations

from math import inf
from typing import NamedTuple

from ...tree import Access, Apply, Constant, LoopOp, Value
from ...tree.types import INDEX
from ..translation.context import Carried, Context
from ..translation.integers import as_value, divide, maximum, minimum, trip_count
from ..translation.values import Linear


class Interval(NamedTuple):
    low: float = -inf
    high: float = inf

    def plus(self, other: Interval) -> Interval:
        return Interval(self.low + other.low, self.high + other.high)


def _hull(intervals: list[Interval]) -> Interval:
    return Interval(min(part.low for part in intervals), max(part.high for part in intervals))


def _extent(value: Value) -> Interval:
    """The values that the form of a step allows."""
    op = value.owner
    if isinstance(op, Constant) and isinstance(op.value, int):
        return Interval(op.value, op.value)
    if op is not None and op.name == "arith.select":
        return _hull(
            [
                _extent(choice) if isinstance(choice.owner, Constant) else Interval()
                for choice in op.operands[1:]
            ]
        )
    if op is not None and op.name == "arith.maxsi":
        return Interval(
            max(_extent(part).low if isinstance(part.owner, Constant) else -inf for part in op.operands)
        )
    if isinstance(op, Apply) and op.name == "affine.apply" and len(op.operands) == 1:
        factor, variable = op.expressions.map.results[0].as_coeff_Mul()
        if variable.is_Symbol:
            return Interval(*sorted(int(factor) * end for end in _extent(op.operands[0])))
    return Interval(0) if op is not None and op.name == "memref.dim" else Interval()


class Drifts:
    """How far values lie from the carried values that they are computed from."""

    def __init__(self, cx: Context) -> None:
        self.choices = cx.choices
        self.loops = {
            value: carried for carried in cx.carried for value in (carried.argument, carried.result)
        }
        self._known: dict[tuple[Value, Value], Interval] = {}

    def per_iteration(self, carried: Carried) -> Interval:
        """It includes 0, since a loop may end early."""
        return _hull(
            [Interval(0, 0), *(self._between(carried.argument, value) for value in carried.following)]
        )

    def _between(self, start: Value, value: Value) -> Interval:
        if (start, value) not in self._known:
            self._known[start, value] = Interval()
            self._known[start, value] = self._compute(start, value)
        return self._known[start, value]

    def _compute(self, start: Value, value: Value) -> Interval:
        if value is start:
            return Interval(0, 0)
        if value in self.choices:
            return _hull([self._between(start, choice) for choice in self.choices[value]])
        if value in self.loops:
            low, high = self.per_iteration(self.loops[value])
            return self._between(start, self.loops[value].first).plus(Interval(low and -inf, high and inf))
        if value.owner is not None and value.owner.name == "arith.addi":
            return self._between(start, value.owner.operands[0]).plus(_extent(value.owner.operands[1]))
        return Interval()

    def takes_positions(self, carried: Carried) -> bool:
        """Whether it only ever keeps its value or takes that of the induction variable, as in a search."""
        pending, seen = list(carried.following), set[Value]()
        while pending:
            if (value := pending.pop()) not in seen:
                seen.add(value)
                pending += self.choices.get(value, ())
        return carried.span is not None and seen - self.choices.keys() <= {
            carried.argument,
            carried.body.arguments[0],
        }

    def sources(self, values: set[Value]) -> set[Value]:
        """The values, and all the integers that they are computed from."""
        pending, found = list(values), set(values)
        while pending:
            value = pending.pop()
            op = value.owner
            if value in self.loops:
                inputs = [self.loops[value].first]
            else:
                inputs = self.choices.get(value) or list(
                    () if op is None or isinstance(op, Access) else op.operands
                )
            pending += [other for other in inputs if other not in found]
            found.update(inputs)
        return found


def _is_exact_already(carried: Carried) -> bool:
    """Whether every iteration of a counted loop adds the same constant, which the model solves."""
    op, (value, *others) = carried.argument.owner, carried.following
    if not isinstance(op, LoopOp) or carried.span is None or carried.has_exits or others:
        return False
    step = value.owner
    if step is None or step.name != "arith.addi":
        return value is carried.argument
    return step.operands[0] is carried.argument and isinstance(step.operands[1].owner, Constant)


def bound_counters(cx: Context) -> None:
    """Clamp the carried integers that subscripts depend on. Any other may be a reduction, and is left."""
    counters = [
        c for c in cx.carried if c.argument.type == INDEX and c.following and not _is_exact_already(c)
    ]
    if not counters:
        return
    drifts = Drifts(cx)
    wanted = drifts.sources(cx.indexing)
    plans = [(c, None if drifts.takes_positions(c) else drifts.per_iteration(c)) for c in counters]
    for carried, drift in plans:
        op = carried.argument.owner
        assert op is not None
        if carried.argument in wanted and (raw := _clamp(cx, carried, carried.argument, drift)):
            carried.body.arguments[carried.body.arguments.index(carried.argument)] = raw
        if carried.result in wanted and (raw := _clamp(cx, carried, carried.result, drift)):
            op.results = tuple(raw if result is carried.result else result for result in op.results)


def _clamp(cx: Context, carried: Carried, value: Value, drift: Interval | None) -> Value | None:
    """Make `value` the clamped form of a new value, which is returned to take its place in the loop."""
    raw, is_inside = Value(value.name, INDEX, value.owner), value is carried.argument
    number = Linear.of(raw)
    with cx.at(carried.here, carried.gaps[not is_inside]):
        for which, limit in zip((maximum, minimum), _limits(cx, carried, drift, is_inside), strict=True):
            number = which(cx, number, limit) if limit else number
        clamp = as_value(cx, number).owner
    if number.plain is raw or clamp is None:
        return None
    clamp.define(value)
    return raw


def _limits(cx: Context, carried: Carried, drift: Interval | None, is_inside: bool) -> list[Linear | None]:
    """The least and greatest value at the top of the body, or after the loop. No `drift` is for a search."""
    first = Linear.of(carried.first)
    if carried.span is None:
        return [None if change else first for change in drift or Interval()]
    (start, stop, step), iv = carried.span, Linear.of(carried.body.arguments[0])
    if drift is None:
        low, high = (
            (start, iv if is_inside else stop - 1) if step > 0 else (iv if is_inside else stop + 1, start)
        )
        return [minimum(cx, first, low), maximum(cx, first, high)]
    count = divide(cx, "//", iv - start, Linear.of(step)) if is_inside else trip_count(cx, start, stop, step)
    return [first + count * change if isinstance(change, int) else None for change in drift]
