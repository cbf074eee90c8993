"""Loops: their induction variables, carried values and early exits."""

from __future__ import annotations

from collections.abc import Sequence

from polyregion.affine.tree import Exit, Grid, Loop, LoopOp, Node
from polyregion.affine.tree.flow import yielded

from ...presburger.conditions import (
    FALSE,
    Substitution,
    all_of,
    any_of,
    at_least,
    equal,
    exists,
    less,
    negation,
    truth,
)
from ...presburger.terms import ZERO, Role, Term, Unknown, Variable, ceildiv, floordiv, maximum, minimum
from ..model import Leave, Model, describe, rule, width
from ..scopes import UNBOUNDED_ABOVE, UNBOUNDED_BELOW, Induction, Requirement, Scope, is_fixed_by
from ..walk import count_from, forward, guessed, increment, unmodelled, walk_region
from .integers import signed, unsigned


@rule(LoopOp, Grid)
def _loop(model: Model, op: LoopOp) -> Sequence[Leave]:
    scopes = [model.scope]
    for loop in op.dimensions:
        scopes.append(_enter(model, loop, scopes[-1]))
    model.inner_levels[op] = scopes[-1].levels
    if op.inits and len(op.dimensions) == 1:
        _carry(model, op, scopes[-1])
    leaves = walk_region(model, op, op.regions[0], scopes[-1])
    if leaves:
        leaves = [leave for leave in leaves if (leave.kind, leave.target) != ("continue", op)]
        for scope in scopes[:0:-1]:
            leaves = _stop(model, op, scope, leaves)
    return [leave for leave in leaves if leave.target is not op]


def _enter(model: Model, loop: Loop, outside: Scope) -> Scope:
    op = loop.op
    lowers, uppers = model.apply(*loop.lower, op), model.apply(*loop.upper, op)
    if isinstance(loop.step, int) and loop.step > 0 and not (loop.descending or op.is_unsigned):
        induction = Induction(loop, outside, lowers, uppers, loop.step)
        model.terms[loop.iv] = induction.term
        return Scope(outside, induction)
    step, bits = model.term(loop.step), width(loop.iv) or 64
    is_wrapped = op.is_unsigned and min(lowers[0].low, uppers[0].low, step.low) < 0
    if is_wrapped:
        lowers, uppers, (step,) = (
            [unsigned(model, t, bits) for t in terms] for terms in (lowers, uppers, [step])
        )
    stride = -step if loop.descending else step
    if loop.descending:
        lowers, uppers = [uppers[0] + 1], [lowers[0] + 1]
    if stride.high <= 0:
        lowers, uppers = [UNBOUNDED_BELOW], [UNBOUNDED_ABOVE]
    is_regular = not step.parts and stride.low > 0
    fixed_step = step.constant if is_regular else -1 if loop.descending else 1
    induction = Induction(loop, outside, lowers, uppers, fixed_step)
    model.terms[loop.iv] = signed(induction.term, bits) if is_wrapped else induction.term
    scope = Scope(outside, induction)
    if not is_regular:
        _step_irregularly(scope, induction, stride)
    return scope


def _step_irregularly(scope: Scope, induction: Induction, stride: Term) -> None:
    """A step that is not a positive constant: only the first iteration is certain to run."""
    assert scope.parent is not None
    loop = induction.loop
    if stride.low <= 0:
        why = f"the step of {describe(loop.op)} is not positive"
        scope.requirements += (Requirement(scope.parent, at_least(stride, 1), why),)
    if stride.high <= 0:
        scope.doubt = f"{describe(loop.op)}, whose step is not positive, runs"
        return
    hit = Unknown(f"whether {loop.iv} takes a value", f"depends on its step {loop.step}", scope.levels, 0, 1)
    advance = (induction.term - induction.first) * induction.sign
    scope.conditions = (any_of((equal(advance, 0), all_of((at_least(advance, stride), truth(hit.term))))),)


def _carry(model: Model, op: LoopOp, scope: Scope) -> None:
    """A carried value that changes by a constant in each iteration is a function of the iteration."""
    induction, nexts = scope.level, yielded(op.body)
    assert isinstance(induction, Induction)
    if not len(op.carried) == len(op.inits) == len(nexts) == len(op.results):
        return
    if any(isinstance(inner, Exit) and inner.target is op for inner in op.walk()):
        return
    for carried, init, following, result in zip(op.carried, op.inits, nexts, op.results, strict=True):
        change = increment(following, carried)
        if change == 0:
            forward(model, carried, init)
            forward(model, result, init)
        elif change and (scope.conditions or scope.doubt):
            count_from(model, carried, init, [change], f"is carried by {describe(op)}")
        elif change:
            done = floordiv((induction.term - induction.first) * induction.sign, induction.step)
            trips = maximum(
                [ZERO, ceildiv(minimum(induction.uppers) - maximum(induction.lowers), induction.step)]
            )
            model.assign(carried, model.term(init) + done * change)
            model.assign(result, model.term(init) + trips * change)


def _stop(model: Model, op: LoopOp, scope: Scope, leaves: list[Leave]) -> list[Leave]:
    """Keep only the iterations that no earlier one has stopped, and return how this loop is left."""
    induction = scope.level
    assert isinstance(induction, Induction) and scope.parent is not None
    domain, outer = scope.own_condition(), scope.parent.levels
    is_exact = [
        not scope.doubt
        and all(
            is_fixed_by(leaf, outer) for leaf in leave.condition.leaves | domain.leaves if leaf.is_unknown
        )
        for leave in leaves
    ]
    stops = any_of(leave.condition for leave, exact in zip(leaves, is_exact, strict=True) if exact)
    if stops is not FALSE:
        earlier = Variable(Role.LOCAL, induction.low, induction.high)
        stopped = Substitution({induction: earlier.term}).condition(all_of((domain, stops)))
        precedes = less((earlier.term - induction.term) * induction.sign, 0)
        scope.conditions += (negation(exists(earlier, all_of((stopped, precedes)))),)
    if all(is_exact):
        runs = scope.own_condition()
        return [
            leave._replace(condition=exists(induction, all_of((runs, leave.condition)))) for leave in leaves
        ]
    if any(leave.kind != "assert" for leave in leaves):
        scope.doubt = f"{describe(op)} gets that far"
    return guessed(model, op, leaves, scope.parent)


@rule("scf.while")
def _while(model: Model, op: Node) -> Sequence[Leave]:
    """Its regions repeat in doubt, but the second knows that the first one's condition held."""
    test = op.regions[0].entry.ops[-1] if len(op.regions) == 2 and op.regions[0].entry.ops else op
    if test.name != "scf.condition" or not test.operands or any(len(r.blocks) > 1 for r in op.regions):
        return unmodelled(model, op)
    before, after = (region.entry for region in op.regions)
    inside = model.scope.repeating(op, f"{describe(op)} gets that far")
    model.inner_levels[op] = inside.levels
    received = dict(zip(test.operands[1:], after.arguments, strict=False))
    for carried, init, following in zip(before.arguments, op.operands, yielded(after), strict=False):
        step = increment(following, received.get(carried, carried))
        count_from(model, carried, init, [step], f"is carried by {describe(op)}")
    walk_region(model, op, op.regions[0], inside)
    for argument, value in zip(after.arguments, test.operands[1:], strict=False):
        forward(model, argument, value)
    walk_region(model, op, op.regions[1], model.scope.where(truth(model.term(test.operands[0]))))
    return ()
