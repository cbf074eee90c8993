"""Conditions, early exits and asserts."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from polyregion.affine.tree import Constant, Exit, ExitKind, Forward, If, Node, Value
from polyregion.affine.tree.flow import always_exits, yielded
from polyregion.affine.tree.semantics import RegionFlow
from polyregion.affine.tree.types import MemRefType

from ...presburger.conditions import FALSE, TRUE, Condition, all_of, at_least, equal, negation, select, truth
from ...presburger.terms import is_parametric
from ..assertions import Assertion
from ..builder import Claim, EarlyExit, ModelBuilder, region_rule, rule, width
from ..walk import walk_region
from .regions import forward_handovers, region_runs, walk_regions

rule(Forward)(forward_handovers)


def _merge(builder: ModelBuilder, result: Value, condition: Condition, then: Value, otherwise: Value) -> None:
    """Make `result` one of two values. A memref is then of unknown origin, but its sizes are known."""
    if width(result):
        builder.assign(result, select(condition, builder.term(then), builder.term(otherwise)))
    elif isinstance(result.type, MemRefType) and result.type.shape is not None:
        first, second = builder.buffer(then).shape, builder.buffer(otherwise).shape
        if first is not None and second is not None and len(first) == len(second) == result.type.rank:
            pairs = zip(first, second, strict=True)
            sizes = [builder.widen(f"a size of {result}", select(condition, *pair)) for pair in pairs]
            builder.buffers[result] = builder.trusted(result, sizes)


@rule("arith.select")
def _select(builder: ModelBuilder, op: Node) -> None:
    condition, then, otherwise = op.operands
    if width(condition) or condition.type is None:
        _merge(builder, op.results[0], truth(builder.term(condition)), then, otherwise)


@region_rule(RegionFlow.ONE_OF)
def _one_of(builder: ModelBuilder, op: Node) -> Sequence[EarlyExit]:
    outside = builder.scope
    if not isinstance(op, If):
        return walk_regions(builder, op, outside.guarded(region_runs(op)), outside)
    holds, exits = _condition(builder, op), []
    for region, condition in zip(op.regions, (holds, negation(holds)), strict=True):
        exits += [
            leave.under(condition) for leave in walk_region(builder, op, region, outside.where(condition))
        ]
    if op.results:
        _merge_yields(builder, op, holds)
    return [leave for leave in exits if leave.condition is not FALSE]


def _condition(builder: ModelBuilder, op: If) -> Condition:
    if op.condition is None:
        return truth(builder.term(op.operands[0]))
    sides = zip(builder.apply(op.condition, op.operands, op), op.condition.constraints, strict=True)
    return all_of(equal(side, 0) if c.is_equality else at_least(side, 0) for side, c in sides)


def _merge_yields(builder: ModelBuilder, op: If, holds: Condition) -> None:
    then, otherwise = (region.entry for region in op.regions)
    # A branch that always leaves has nothing to yield.
    if always_exits(then):
        then = otherwise
    elif always_exits(otherwise):
        otherwise = then
    if len(yielded(then)) == len(yielded(otherwise)) == len(op.results):
        for result, first, second in zip(op.results, yielded(then), yielded(otherwise), strict=True):
            _merge(builder, result, holds, first, second)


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
    is_outermost = op.parent is builder.function
    if is_outermost and not builder.scope.levels:
        error = partial(op.source.error, op.start)
        builder.assumptions_to_validate.append(Claim(builder.scope, condition, error))
    if any(leaf.is_unknown and not is_parametric(leaf) for leaf in condition.leaves):
        words = f"the assertion at line {line} holds"
        builder.scope = builder.scope.assuming(condition, words)
        if not is_outermost:
            builder.hidden_asserts.append(words)
        return ()
    if condition is TRUE:
        return ()
    return [EarlyExit(ExitKind.RAISE, None, negation(condition), is_assertion=True)]
