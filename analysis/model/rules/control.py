"""Conditions, early exits and asserts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from polyregion.affine.passes.linear import is_undefined
from polyregion.affine.tree import Constant, Exit, ExitKind, Forward, If, Node, Value
from polyregion.affine.tree.flow import always_exits, yielded
from polyregion.affine.tree.semantics import RegionFlow
from polyregion.affine.tree.table import OpTable

from ...presburger.conditions import (
    FALSE,
    TRUE,
    Condition,
    all_of,
    any_of,
    as_term,
    at_least,
    equal,
    negation,
    truth,
)
from ...presburger.terms import is_parametric
from ..assumptions.assertions import Assertion
from ..builder import Claim, EarlyExit, ModelBuilder, region_rule, rule, width
from ..values.choices import bind_one_of, one_of, without_many_cases
from ..walk import walk_region
from .regions import forward_handovers, region_runs, walk_regions

rule(Forward)(forward_handovers)

#: The condition under which each region of an op runs, if it is known.
_CHOICES = OpTable[Callable[[ModelBuilder, Any], Sequence[Condition]]]()


def _merge(builder: ModelBuilder, result: Value, choices: Sequence[tuple[Condition, Value]]) -> None:
    """Make `result` the value whose condition holds. Of several memrefs, only the sizes are known."""
    choices = [(when, value) for when, value in choices if not is_undefined(value)]
    conditions, values = [when for when, _ in choices], [value for _, value in choices]
    if len(set(values)) == 1:
        builder.forward(result, values[0])
    elif values and width(result):
        chosen = one_of(conditions, list(map(builder.term, values)))
        builder.assign(result, without_many_cases(builder, result, chosen))
    elif values:
        bind_one_of(builder, result, conditions, values)


@rule("arith.select")
def _select(builder: ModelBuilder, op: Node) -> None:
    condition, then, otherwise = op.operands
    if width(condition) or condition.type is None:
        holds = truth(builder.term(condition))
        _merge(builder, op.results[0], [(holds, then), (negation(holds), otherwise)])


@region_rule(RegionFlow.ONE_OF)
def _one_of(builder: ModelBuilder, op: Node) -> Sequence[EarlyExit]:
    outside, exits = builder.scope, []
    choose = _CHOICES.get(op)
    conditions = choose(builder, op) if choose else ()
    if len(conditions) != len(op.regions):
        return walk_regions(builder, op, outside.guarded(region_runs(op)), outside)
    for region, condition in zip(op.regions, conditions, strict=True):
        exits += [
            leave.under(condition) for leave in walk_region(builder, op, region, outside.where(condition))
        ]
    if op.results:
        builder.scope = outside
        _merge_yields(builder, op, conditions)
    return [leave for leave in exits if leave.condition is not FALSE]


@_CHOICES.register(If)
def _then_or_else(builder: ModelBuilder, op: If) -> Sequence[Condition]:
    if op.condition is None:
        holds = truth(builder.term(op.operands[0]))
    else:
        sides = zip(builder.apply(op.condition, op.operands, op), op.condition.constraints, strict=True)
        holds = all_of(equal(side, 0) if c.is_equality else at_least(side, 0) for side, c in sides)
    return holds, negation(holds)


@_CHOICES.register("scf.index_switch")
def _default_or_case(builder: ModelBuilder, op: Node) -> Sequence[Condition]:
    numbers = op.attributes.get("cases", ())
    if len(op.operands) != 1 or not all(isinstance(number, int) for number in numbers):
        return ()
    if len(set(numbers)) < len(numbers):
        return ()
    (tested,) = op.operands
    term = builder.term(tested)
    cases = [equal(as_term(truth(term)) if width(tested) == 1 else term, number) for number in numbers]
    return negation(any_of(cases)), *cases


def _merge_yields(builder: ModelBuilder, op: Node, conditions: Sequence[Condition]) -> None:
    # A branch that always leaves has nothing to yield.
    blocks = (region.entry for region in op.regions)
    arms = [
        (when, yielded(block))
        for when, block in zip(conditions, blocks, strict=True)
        if not always_exits(block)
    ]
    if all(len(values) == len(op.results) for _, values in arms):
        for position, result in enumerate(op.results):
            _merge(builder, result, [(when, values[position]) for when, values in arms])


@rule(Exit)
def _exit(builder: ModelBuilder, op: Exit) -> Sequence[EarlyExit]:
    return [EarlyExit(op.kind, op.target, TRUE)]


def _is_among_branches(op: Node) -> bool:
    return any(len(region.blocks) > 1 for around in op.ancestors() for region in around.regions)


@rule("cf.assert")
def _assert(builder: ModelBuilder, op: Node) -> Sequence[EarlyExit]:
    condition, line = truth(builder.term(op.operands[0])), op.location.line
    builder.assertions.append(Assertion(builder.scope, condition, line))
    is_deliberate = condition is FALSE and isinstance(op.operands[0].owner, Constant)
    if op.parent is not builder.function and (is_deliberate or _is_among_branches(op)):
        builder.hidden_asserts.append(f"the assertion at line {line} does not fail")
    if is_deliberate:
        # A deliberate stop assumes nothing, and must prove nothing about what follows it.
        builder.scope = builder.scope.guarded(f"control passes the assertion at line {line}")
        return ()
    if op.parent is builder.function and not builder.scope.levels:
        error = partial(op.source.error, op.start)
        builder.assumptions_to_validate.append(Claim(builder.scope, condition, error))
    return stop_unless(builder, op, condition, f"the assertion at line {line} holds")


def stop_unless(builder: ModelBuilder, op: Node, condition: Condition, words: str) -> Sequence[EarlyExit]:
    """Control gets past `op` only where `condition` holds. One on data is assumed, in these `words`."""
    if any(leaf.is_unknown and not is_parametric(leaf) for leaf in condition.leaves):
        builder.scope = builder.scope.assuming(condition, words)
        if op.parent is not builder.function:
            builder.hidden_asserts.append(words)
        return ()
    if condition is TRUE:
        return ()
    return [EarlyExit(ExitKind.RAISE, None, negation(condition), is_assertion=True)]
