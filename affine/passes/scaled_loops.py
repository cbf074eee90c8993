"""Gives a counter to each `while` that halves or doubles a small value, so that `loop_recovery` takes it.

s = 4; while s > 0: body(s); s //= 2
->  s = 4; s_round = 0; while s_round < 3: body(s); s //= 2; s_round += 1
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..algebra.expressions import FloorDiv, dim
from ..algebra.maps import AffineMap
from ..tree import Apply, Exit, Function, Loop, Node, Value, ValueMap
from ..tree.emitter import Emitter
from ..tree.flow import carried_by, find_incoming, yielded
from ..tree.nodes import Counterparts
from ..tree.rewriting import clone, defined_by, holders, replace_op
from ..tree.types import INDEX
from .counters import Interval, Phis, find_counters, range_of_form
from .linear import LinearForm, constant_of
from .scalings import MAX_ROUNDS, Scaling, scaling_of
from .while_loops import (
    Comparison,
    Header,
    comparisons,
    conjuncts,
    header_of,
    invariants_of,
    is_while,
    needed_for,
)

#: Values below this overflow no type that a loop counts in.
_SMALL = Interval(0, 1 << 24)


class ScaledWhile(NamedTuple):
    """It goes on only while `flag` is `expected`. That `compares` a value that it scales with a fixed one."""

    op: Node
    header: Header
    flag: Value
    expected: bool
    compares: Comparison
    carried: Value
    scaling: Scaling
    invariants: Mapping[Value, Value | Node]
    phis: Phis

    @property
    def init(self) -> Value:
        return self.phis[self.carried][0]

    @property
    def limit(self) -> LinearForm:
        """The test holds where this is at least the value if that grows, and at least its opposite if not."""
        return self.compares.form.replacing(self.carried, LinearForm(0, {}))


def scaled_tests(op: Node) -> Iterator[ScaledWhile]:
    """The tests of a `while` that a scaled value moves towards."""
    header = header_of(op) if type(op) is Node and is_while(op) else None
    if header is None or not op.operands:
        return
    phis = find_incoming(op)
    scalings = {value: found for value in op.regions[0].entry.arguments if (found := scaling_of(value, phis))}
    if not scalings:
        return
    inside = {value for inner in (op, *op.walk()) for value in defined_by(inner)}
    invariants = invariants_of(header, {each.carried: each for each in find_counters(op, phis)}, inside)
    for flag, expected in conjuncts(header.flag, header.expected, header.ops):
        for compared in comparisons(flag, expected, header.ops):
            weights = compared.form.weights
            moving = [value for value in weights if value in inside and value not in invariants]
            scaling = scalings.get(moving[0]) if len(moving) == 1 else None
            if scaling and scaling.grows == (weights[moving[0]] < 0):
                yield ScaledWhile(op, header, flag, expected, compared, moving[0], scaling, invariants, phis)


def _most_rounds(loop: ScaledWhile) -> int | None:
    """After how many iterations its test is sure to fail, if that is few. It then goes on failing."""
    compared, phis = loop.compares, loop.phis
    first, limit = range_of_form(LinearForm.of(loop.init), phis), range_of_form(loop.limit, phis)
    if first.low < 0 or max(first.high, -limit.low, limit.high) > _SMALL.high:
        return None
    if compared.is_unsigned and not _compares_naturals(loop):
        return None
    for rounds in range(MAX_ROUNDS + 1):
        values = loop.scaling.repeated(rounds).image(first)
        slack = limit.plus(values.times(compared.form.weights[loop.carried]))
        if values.high > _SMALL.high or (compared.is_inequation and slack.low < -1):
            return None
        if slack.high < 0:
            return rounds
    return None


def _compares_naturals(loop: ScaledWhile) -> bool:
    forms = (LinearForm.of(value) for value in loop.compares.operands)
    others = (form for form in forms if form != LinearForm.of(loop.carried))
    return all(range_of_form(form, loop.phis).low >= 0 for form in others)


def _match(op: Node) -> tuple[ScaledWhile, int] | None:
    for loop in scaled_tests(op):
        rounds = _most_rounds(loop)
        if rounds is not None and _is_repeatable(loop):
            return loop, rounds
    return None


def _is_repeatable(loop: ScaledWhile) -> bool:
    """Whether its test can be made before the loop, for any value."""
    known = {loop.carried, *loop.invariants}
    inside = {*loop.op.regions[0].entry.arguments, *(value for op in loop.header.ops for value in op.results)}
    for op in needed_for(loop.header.ops, [loop.flag]):
        if op.regions or not all(value in known or value not in inside for value in op.operands):
            return False
        known.update(op.results)
    return True


def is_scaled_while(op: Node) -> bool:
    return _match(op) is not None


def count_rounds(function: Function) -> None:
    """Change `function` in place."""
    for op in holders(function):
        if found := _match(op):
            loop, most = found
            before = Emitter(op)
            rounds = _rounds_between(loop, before, 0, most)
            _test_instead(loop, _add_counter(loop, before), rounds)
            replace_op(op, [*before.take(), op])


def _rounds_between(loop: ScaledWhile, emitter: Emitter, least: int, most: int) -> Value:
    """The number of iterations, by bisection."""
    if least == most:
        return emitter.constant(least)
    middle = (least + most) // 2
    flag = _test_after(loop, emitter, middle)
    more, fewer = (
        _rounds_between(loop, emitter, middle + 1, most),
        _rounds_between(loop, emitter, least, middle),
    )
    return emitter.select(flag, more, fewer) if loop.expected else emitter.select(flag, fewer, more)


def _test_after(loop: ScaledWhile, emitter: Emitter, rounds: int) -> Value:
    """What the loop's flag is after so many iterations."""
    scaling, type = loop.scaling.repeated(rounds), loop.carried.type or INDEX
    if (first := constant_of(loop.init)) is not None:
        value = emitter.constant(scaling.image(Interval(first, first)).low, type)
    else:
        scaled = AffineMap(1, 0, (FloorDiv(dim(0) * scaling.factor + scaling.offset, scaling.divisor),))
        value = emitter.result(Apply("affine.apply", ValueMap(scaled, (loop.init,))), type)
    copies: Counterparts = {each: init for each, init in loop.invariants.items() if isinstance(init, Value)}
    copies[loop.carried] = value
    emitter.point.ops += [clone(op, copies) for op in needed_for(loop.header.ops, [loop.flag])]
    flag: Value = copies[loop.flag]
    return flag


def _counter_name(scaled: Value) -> str:
    return f"{scaled.name}_round"


def scaled_value(loop: Loop) -> Value | None:
    """If a loop's variable is a counter that this pass has added, the value whose rounds it counts."""
    carried = carried_by(loop.iv.owner) if loop.iv.owner else ()
    return next((value for value in carried if _counter_name(value) == loop.iv.name), None)


def _add_counter(loop: ScaledWhile, before: Emitter) -> Value:
    """Make the loop carry one more value, which is the number of iterations so far."""
    op, name = loop.op, _counter_name(loop.carried)
    counters = [Value(name, INDEX, op) for _ in op.regions]
    for region, counter in zip(op.regions, counters, strict=True):
        region.entry.arguments = [*region.entry.arguments, counter]
    op.operands += (before.constant(0),)
    op.define(*op.results, Value(name, INDEX))
    if len(op.regions) > 1:
        loop.header.test.operands += (counters[0],)

    body, one = op.regions[-1].entry, before.constant(1)
    ends = [inner for inner in op.walk() if isinstance(inner, Exit) and inner.target is op]
    for end in [*ends, *(body.ops[-1:] if yielded(body) else ())]:
        if isinstance(end, Exit) and end.kind == "break":
            end.operands += (counters[-1],)
            continue
        emitter = Emitter(end)
        end.operands += (emitter.binary("arith.addi", counters[-1], one, name),)
        replace_op(end, [*emitter.take(), end])
    return counters[0]


def _test_instead(loop: ScaledWhile, counter: Value, rounds: Value) -> None:
    """The flag keeps its value in every iteration."""
    test = loop.flag.owner
    assert test is not None
    test.operands = (counter, rounds)
    test.attributes = {"predicate": "slt" if loop.expected else "sge"}
