"""The shape of a nest: which of its loops form a band that can be transformed as one."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise

from polyregion.affine.tree import Function, Loop, LoopOp, Node, Value
from polyregion.affine.tree.calls import body_of, followed_callee, reached_from
from polyregion.affine.tree.flow import is_failure, yielded
from polyregion.affine.tree.semantics import Control, semantics

from ..dependences.analysis import Analysis
from ..dependences.kinds import order_reason
from ..dependences.reductions import accumulations_of
from ..model.effects.callees import freeing_op, has_unknown_effects
from ..model.model import Model
from ..model.schedule import is_written_band
from ..model.wording import describe


def band_spanning(loops: Sequence[Loop]) -> tuple[Loop, ...]:
    """All loops from the outermost of these to the innermost."""
    if not isinstance(loops, Iterable) or not all(isinstance(loop, Loop) for loop in loops):
        raise TypeError(f"expected loops from function.loops, not {loops!r}")
    if not loops:
        raise ValueError("expected at least one loop")
    innermost = max(loops, key=lambda loop: loop.depth)
    nest = (*innermost.op.loops, *innermost.op.dimensions)[: innermost.depth]
    if len(set(loops)) < len(loops) or not set(loops) <= set(nest):
        raise ValueError("the loops must be different, and nested in one another")
    return nest[min(loop.depth for loop in loops) - 1 :]


def perfect_nest(analysis: Analysis, loop: Loop) -> list[Loop]:
    """`loop`, and each loop in it that holds all of its effects."""
    nests = [node.loops[loop.depth - 1 :] for node in analysis.names if loop in node.loops] or [(loop,)]
    nest = [column[0] for column in zip(*nests, strict=False) if len(set(column)) == 1]
    while len(nest) > 1 and band_obstacle(analysis, nest):
        nest.pop()
    return nest


def order_obstacle(loops: Iterable[Loop], accumulators: Collection[Value] = ()) -> str | None:
    """Why one of these loops must keep its order whatever it does to memory, if one must."""
    for loop in loops:
        if reason := order_reason(loop.op, accumulators):
            return f"loop {loop.iv}: {reason}"
    return None


def stop_obstacle(model: Model, ops: Iterable[Node]) -> str | None:
    """Nothing may pass an op that may stop the program. One with unknown effects may, or may wait."""
    for op in ops:
        if has_unknown_effects(op):
            return f"the effects of {describe(op)} are not known"
        if _may_stop(model, op):
            return f"{describe(op)} may stop the program"
    return None


def passing_obstacle(model: Model, ops: Sequence[Node]) -> str | None:
    """Why nothing may pass one of these ops: it may stop the program, or it shows when it runs."""
    if obstacle := stop_obstacle(model, ops):
        return obstacle
    for op in filter(_does_io, ops):
        return f"{describe(op)} prints or reads a clock"
    return None


def _ops_run_by(function: Function) -> Iterator[Node]:
    return (op for reached in reached_from(function) for op in reached.walk())


def _does_io(op: Node) -> bool:
    if callee := body_of(op):
        return any(semantics(inner).does_io for inner in _ops_run_by(callee))
    return semantics(op).does_io


def _may_stop(model: Model, op: Node) -> bool:
    if callee := body_of(op):
        return any(map(is_failure, _ops_run_by(callee)))
    if semantics(op).control is not Control.ASSERT:
        return False
    condition = model.terms.get(op.operands[0])
    return condition is None or not condition.value


def frees(op: Node) -> bool:
    callee = followed_callee(op)
    return freeing_op(callee) is not None if callee else semantics(op).frees


def band_obstacle(analysis: Analysis, band: Sequence[Loop], reassociate: bool = False) -> str | None:
    """Why a band cannot be reordered whatever its dependences are, if it cannot."""
    if flaw := _imperfection(analysis, band[0], band[-1]):
        return f"the nest is not perfect: {flaw}"
    return order_obstacle(band, _accumulators(analysis.model, ops_of(band)) if reassociate else ())


def ops_of(loops: Iterable[Loop]) -> list[LoopOp]:
    return list(dict.fromkeys(loop.op for loop in loops))


def passes_carried_through(nest: Sequence[LoopOp]) -> bool:
    """Whether each loop only hands its carried values to the next, so that they are those of the nest."""
    for outer, inner in pairwise(nest):
        if inner.parent is not outer or (inner.inits, inner.results) != (
            tuple(outer.carried),
            yielded(outer.body),
        ):
            return False
    return all(len(op.carried) == len(op.results) and not op.shares_carried for op in nest)


def _accumulators(model: Model, nest: Sequence[LoopOp]) -> list[Value]:
    """The carried values that the nest as a whole accumulates into."""
    if not passes_carried_through(nest):
        return []
    accumulations = accumulations_of(model)
    return [value for op in nest for value in op.carried if accumulations.carried(op, value)]


def _imperfection(analysis: Analysis, outer: Loop, inner: Loop) -> str | None:
    def is_between(node: Node) -> bool:
        return outer in node.loops and inner not in node.loops

    for node in filter(is_between, analysis.names):
        return f"{describe(node)} is outside {inner.iv}"
    schedule = analysis.model.schedule
    for repetition in schedule.path(inner.op)[len(schedule.path(outer.op)) :]:
        if not is_written_band(repetition):
            return f"{describe(repetition.level.op)} lies between its loops"
    for effect in analysis.effects:
        allocation = effect.allocation
        if allocation is None or not allocation.levels or inner not in effect.node.loops:
            continue
        if allocation.value.owner and is_between(allocation.value.owner):
            return f"{allocation.label} is made between its loops"
    return None
