"""Loops: their induction variables, carried values and early exits."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice

from polyregion.affine.tree import ExitKind, Loop, LoopOp, Node
from polyregion.affine.tree.control import NegativeStep
from polyregion.affine.tree.semantics import Control, RegionFlow, Threads, semantics

from ...presburger.conditions import (
    FALSE,
    Condition,
    Substitution,
    all_of,
    any_of,
    at_least,
    equal,
    exists,
    less,
    negation,
    select,
    truth,
)
from ...presburger.terms import ONE, Role, Term, Unknown, Variable, maximum, minimum, mod
from ..builder import EarlyExit, ModelBuilder, region_rule, width
from ..memory.carried_memrefs import bind_carried_memrefs
from ..scopes import UNBOUNDED_ABOVE, UNBOUNDED_BELOW, Induction, Requirement, Scope, is_fixed_by
from ..values.counters import (
    bind_counted,
    bind_counted_result,
    bind_monotone_result,
    bind_uncounted,
    counters_of,
)
from ..values.overflow import signed_range, unsigned_range
from ..values.widths import signed, unsigned
from ..walk import walk_region
from ..wording import describe, origin
from .regions import region_runs, under_unknown_guards, unknown_regions, walk_regions


@region_rule(RegionFlow.COUNTED)
def _counted(builder: ModelBuilder, op: LoopOp) -> Sequence[EarlyExit]:
    inside = builder.scope
    if op.shares_carried:
        _share(builder, op)
    for loop in op.dimensions:
        inside = _enter(builder, loop, inside)
    builder.inner_levels[op] = inside.levels
    if op.results:
        _bind_carried(builder, op, inside)
    exits = walk_region(builder, op, op.regions[0], inside)
    # On a GPU, an exit ends only the thread that takes it.
    if not exits or semantics(op).threads is Threads.GRID:
        return ()
    exits = [leave for leave in exits if (leave.kind, leave.target) != (ExitKind.CONTINUE, op)]
    if op.outlives_errors:
        exits = [leave for leave in exits if not leave.is_assertion]
    for scope in islice(inside.chain(), len(op.dimensions)):
        exits = _stop(builder, op, scope, exits)
    return [leave for leave in exits if leave.target is not op]


def _share(builder: ModelBuilder, op: LoopOp) -> None:
    """Each tensor that the iterations share is one piece of memory for the length of the loop."""
    for shared in op.carried:
        allocation = builder.buffer(shared).allocation
        allocation.levels, allocation.is_fresh, allocation.is_shared = builder.scope.levels, True, True


def _induction(
    builder: ModelBuilder,
    loop: Loop,
    outside: Scope,
    lowers: Sequence[Term],
    uppers: Sequence[Term],
    step: int,
) -> Induction:
    lowering = builder.lowering
    if lowering.is_identity:
        return Induction(loop, outside, lowers, uppers, step)
    induction = Induction(lowering.as_written(loop), outside, lowers, uppers, step)
    induction.op = lowering.as_written(loop.op)
    induction.is_recovered = not lowering.is_written(loop)
    return induction


def _enter(builder: ModelBuilder, loop: Loop, outside: Scope) -> Scope:
    op, step = loop.op, loop.step
    lowers, uppers = builder.apply(*loop.lower, op), builder.apply(*loop.upper, op)
    if step != 1 and (wrapping := _enter_wrapping(builder, loop, outside, lowers, uppers)):
        return wrapping
    if not (isinstance(step, int) and step > 0) or loop.descending or op.is_unsigned:
        return _enter_any(builder, loop, outside, lowers, uppers)
    induction = _induction(builder, loop, outside, lowers, uppers, step)
    builder.terms[loop.iv] = induction.term
    return Scope(outside, induction)


def _enter_any(
    builder: ModelBuilder, loop: Loop, outside: Scope, lowers: Sequence[Term], uppers: Sequence[Term]
) -> Scope:
    """A loop that counts down, is unsigned, or has its step in a value."""
    step, bits = builder.term(loop.step), width(loop.iv) or 64
    is_wrapped = loop.op.is_unsigned and min(lowers[0].low, uppers[0].low, step.low) < 0
    if is_wrapped:
        lowers, uppers = [unsigned(builder, lowers[0], bits)], [unsigned(builder, uppers[0], bits)]
        step = unsigned(builder, step, bits)
    sign = -1 if loop.descending else 1
    stride = step * sign
    if loop.descending:
        lowers, uppers = [uppers[0] + 1], [lowers[0] + 1]
    if loop.op.negative_step is not NegativeStep.UNDEFINED and stride.low <= 0:
        return _enter_either_way(builder, loop, outside, maximum(lowers), minimum(uppers), stride)
    if stride.high <= 0:
        lowers, uppers = [UNBOUNDED_BELOW], [UNBOUNDED_ABOVE]
    is_regular = not step.parts and stride.low > 0
    induction = _induction(builder, loop, outside, lowers, uppers, step.constant if is_regular else sign)
    builder.terms[loop.iv] = signed(induction.term, bits) if is_wrapped else induction.term
    scope = Scope(outside, induction)
    if not is_regular:
        _step_irregularly(scope, induction, stride)
    return scope


def _enter_either_way(
    builder: ModelBuilder, loop: Loop, outside: Scope, low: Term, end: Term, stride: Term
) -> Scope:
    """A loop through `low..end - 1` that has a meaning even if `stride` is not positive.

    In iteration t its variable is then `first + stride * t`, and the induction is `first + t`.
    """
    if loop.descending:
        induction = _induction(builder, loop, outside, [UNBOUNDED_BELOW], [end], -1)
    else:
        induction = _induction(builder, loop, outside, [low], [UNBOUNDED_ABOVE], 1)
    induction.finite_bounds = [low], [end]
    induction.variable_step = maximum([stride, ONE])
    moved, turns = induction.term - induction.first, less(stride, 1)
    turned, advance = induction.first + moved * stride, moved * induction.sign
    builder.terms[loop.iv] = select(turns, turned, induction.term)
    goes_on = {
        NegativeStep.ENDLESS: less(low, end),
        NegativeStep.ENDLESS_AFTER_FIRST: any_of((less(advance, 1), less(low + 1, end))),
        NegativeStep.DESCENDS: all_of((less(stride, 0), less(end, turned))),
        NegativeStep.DESCENDS_INCLUSIVE: all_of((less(stride, 0), at_least(turned, end - 1))),
    }[loop.op.negative_step]
    scope = Scope(outside, induction)
    runs = any_of((all_of((turns, goes_on)), all_of((negation(turns), less(advance, end - low)))))
    scope.conditions = (runs, _is_on_step(advance, stride))
    scope.requirements += (_positive_step(loop, outside, stride)._replace(is_followed=True),)
    return scope


def _positive_step(loop: Loop, outside: Scope, stride: Term) -> Requirement:
    return Requirement(outside, at_least(stride, 1), f"the step of {describe(loop.op)} is not positive")


def _enter_wrapping(
    builder: ModelBuilder, loop: Loop, outside: Scope, lowers: Sequence[Term], uppers: Sequence[Term]
) -> Scope | None:
    """A loop whose last step can pass the end of its type. It then goes on with any values."""
    op, bits, step = loop.op, width(loop.iv) or 64, builder.term(loop.step)
    is_upward = not (loop.descending or op.is_unsigned)
    room = signed_range(bits).high - step.high
    for upper in uppers if is_upward else ():
        if upper.high <= room or builder.ordinary.of(upper, bits).high <= room:
            return None
    first, stop = maximum(lowers), minimum(uppers)
    if op.is_unsigned and min(first.low, stop.low, step.low) < 0:
        first, stop, step = (unsigned(builder, term, bits) for term in (first, stop, step))
    # A loop that counts down is mirrored, so that all count up.
    sign = -1 if loop.descending else 1
    first, stop, step = first * sign, stop * sign, step * sign
    limits = (unsigned_range(bits) if op.is_unsigned else signed_range(bits)).times(sign)
    last = stop - 1 if step.parts or step.constant <= 0 else stop - 1 - mod(stop - 1 - first, step)
    ordinary = builder.ordinary.of_count if op.is_unsigned else builder.ordinary.of
    is_machine_loop = ordinary(stop, bits).high <= limits.high + 1
    if step.high <= 0 or not is_machine_loop or ordinary(last + step, bits).high <= limits.high:
        return None

    builder.heed_limits(bits)
    builder.hidden_asserts.append(f"{describe(op)} ends")
    least, most = limits.times(sign)
    induction = _induction(builder, loop, outside, [Term(least)], [Term(most + 1)], sign)
    builder.terms[loop.iv] = signed(induction.term, bits) if op.is_unsigned else induction.term
    scope, position = Scope(outside, induction), induction.term * sign
    why = f"is not known, as its step can overflow {loop.iv.type}"
    hit = truth(Unknown(f"whether {loop.iv} takes a value", why, scope.levels, 0, 1).term)
    is_regular = all_of((at_least(position, first), _is_on_step(position - first, step)))
    has_wrapped = at_least(last + step, limits.high + 1)
    values = any_of((is_regular, all_of((has_wrapped, hit))))
    scope.conditions = (less(first, stop), less(position, stop), values)
    if op.negative_step is not NegativeStep.UNDEFINED and step.low <= 0:
        turns = less(step, 1)
        upward = all_of((negation(turns), *scope.conditions))
        scope.conditions = (any_of((upward, all_of((turns, hit)))),)
    return scope


def _step_irregularly(scope: Scope, induction: Induction, stride: Term) -> None:
    """A step that is not a positive constant. Unless it is positive, the variable may have any value."""
    assert scope.parent is not None
    loop = induction.loop
    if stride.low <= 0:
        scope.requirements += (_positive_step(loop, scope.parent, stride),)
    if stride.high <= 0:
        scope.unknown_guard = f"{describe(loop.op)}, whose step is not positive, runs"
        return
    advance = (induction.term - induction.first) * induction.sign
    scope.conditions = (_is_on_step(advance, stride),)
    induction.variable_step = maximum([stride, ONE])


def _is_on_step(advance: Term, stride: Term) -> Condition:
    return any_of((less(stride, 1), equal(mod(advance, stride), 0)))


def _bind_carried(builder: ModelBuilder, op: LoopOp, inside: Scope) -> None:
    outside, induction = builder.scope, inside.level
    has_step = isinstance(induction, Induction) and (induction.variable_step or not inside.conditions)
    is_regular = len(op.dimensions) == 1 and has_step and not inside.unknown_guard
    for counter in counters_of(builder, op):
        builder.scope = inside
        if is_regular and isinstance(induction, Induction):
            bind_counted(builder, counter, induction)
            builder.scope = outside
            bind_counted_result(builder, op, counter, induction)
        else:
            bind_uncounted(builder, counter, f"is carried by {describe(op)}")
            builder.scope = outside
            bind_monotone_result(builder, counter)
    bind_carried_memrefs(builder, op, induction if is_regular and isinstance(induction, Induction) else None)


def _stop(builder: ModelBuilder, op: LoopOp, scope: Scope, exits: list[EarlyExit]) -> list[EarlyExit]:
    """Keep only the iterations that no earlier one has stopped, and return how this loop is left."""
    induction = scope.level
    assert isinstance(induction, Induction) and scope.parent is not None
    domain, outer = scope.own_condition(), scope.parent.levels

    def is_exact(leave: EarlyExit) -> bool:
        unknowns = (leaf for leaf in leave.condition.leaves | domain.leaves if leaf.is_unknown)
        return not scope.unknown_guard and all(is_fixed_by(leaf, outer) for leaf in unknowns)

    exact = [leave for leave in exits if is_exact(leave)]
    stops = any_of(leave.condition for leave in exact)
    if stops is not FALSE and not scope.conditions and induction not in stops.leaves:
        scope.conditions = (any_of((equal(induction.term, induction.first), negation(stops))),)
    elif stops is not FALSE:
        earlier = Variable(Role.LOCAL, induction.low, induction.high)
        stopped = Substitution({induction: earlier.term}).condition(all_of((domain, stops)))
        precedes = less((earlier.term - induction.term) * induction.sign, 0)
        scope.conditions += (negation(exists(earlier, all_of((stopped, precedes)))),)
    if len(exact) == len(exits):
        runs = scope.own_condition()
        return [leave._replace(condition=exists(induction, leave.under(runs).condition)) for leave in exits]
    if not all(leave.is_assertion for leave in exits):
        scope.unknown_guard = f"{describe(op)} gets that far"
    return under_unknown_guards(builder, op, exits, scope.parent)


@region_rule(RegionFlow.UNTIL_EXIT)
def _until_exit(builder: ModelBuilder, op: Node) -> Sequence[EarlyExit]:
    outside = builder.scope
    inside = builder.repeating(op, outside, region_runs(op))
    for counter in counters_of(builder, op):
        bind_uncounted(builder, counter, origin(counter.carried))
        bind_monotone_result(builder, counter)
    bind_carried_memrefs(builder, op)
    return walk_regions(builder, op, inside, outside)


@region_rule(RegionFlow.WHILE)
def _while(builder: ModelBuilder, op: Node) -> Sequence[EarlyExit]:
    """Its regions repeat under an unknown guard, but the second knows that the first one's condition held."""
    if len(op.regions) != 2 or any(len(region.blocks) > 1 for region in op.regions):
        return unknown_regions(builder, op)
    before, after = op.regions
    test = before.entry.ops[-1] if before.entry.ops else op
    if semantics(test).control is not Control.CONDITION or not test.operands:
        return unknown_regions(builder, op)
    outside = builder.scope
    inside = builder.repeating(op, outside, f"{describe(op)} gets that far")
    for counter in counters_of(builder, op):
        bind_uncounted(builder, counter, f"is carried by {describe(op)}")
        bind_monotone_result(builder, counter)
    bind_carried_memrefs(builder, op)
    exits = walk_region(builder, op, before, inside)
    goes_on, *passed = test.operands
    for argument, value in zip(after.entry.arguments, passed, strict=False):
        builder.forward(argument, value)
    exits += walk_region(builder, op, after, builder.scope.where(truth(builder.term(goes_on))))
    return under_unknown_guards(builder, op, [leave for leave in exits if leave.target is not op], outside)
