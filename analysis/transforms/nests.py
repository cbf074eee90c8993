"""The shape of a nest: which of its loops form a band that can be transformed as one."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from polyregion.affine import Loop, Node

from ..dependences.analysis import Analysis
from ..dependences.kinds import order_reason
from ..model.callees import has_unknown_effects
from ..model.schedule import is_written_band
from ..model.wording import describe


def band_spanning(loops: Sequence[Loop]) -> tuple[Loop, ...]:
    """All loops from the outermost of these to the innermost."""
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


def order_obstacle(loops: Iterable[Loop]) -> str | None:
    """Why one of these loops must keep its order whatever it does to memory, if one must."""
    for loop in loops:
        if reason := order_reason(loop.op):
            return f"loop {loop.iv}: {reason}"
    return None


def unknown_obstacle(ops: Iterable[Node]) -> str | None:
    """An op with unknown effects may stop the program or wait for other threads, so nothing may pass it."""
    for op in ops:
        if has_unknown_effects(op):
            return f"the effects of {describe(op)} are not known"
    return None


def band_obstacle(analysis: Analysis, band: Sequence[Loop]) -> str | None:
    """Why a band cannot be reordered whatever its dependences are, if it cannot."""
    if flaw := _imperfection(analysis, band[0], band[-1]):
        return f"the nest is not perfect: {flaw}"
    return order_obstacle(band)


def _imperfection(analysis: Analysis, outer: Loop, inner: Loop) -> str | None:
    def is_between(node: Node) -> bool:
        return outer in node.loops and inner not in node.loops

    for node in filter(is_between, analysis.names):
        return f"line {node.location.line} is outside {inner.iv}"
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
