"""The races and divergent barriers of threads in words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from polyregion.affine.tree import Node
from polyregion.affine.tree.spans import header_span

from ..threads.hazards import Hazard
from ..threads.witnesses import Thread, ThreadWitness
from .messages import parameter_text, subject
from .remarks import Explanation, remark_at


def explain_hazard(hazard: Hazard) -> Explanation:
    op = hazard.node
    message = _race_headline(hazard) if hazard.is_race else _barrier_headline(hazard)
    lines = list(_example(hazard, hazard.witness)) if hazard.witness else []
    if hazard.reason:
        lines.append(hazard.reason)
    notes = []
    if hazard.is_race and hazard.other and hazard.other.location[:2] != op.location[:2]:
        notes.append(remark_at(hazard.other, "the other access", header_span(hazard.other)))
    if launch := hazard.launch:
        notes.append(remark_at(launch, "in this launch", header_span(launch)))
    return Explanation(remark_at(op, message, header_span(op), lines), notes)


def _race_headline(hazard: Hazard) -> str:
    op, other = hazard.node, hazard.other
    assert other is not None
    verb = "races" if hazard.rule == "race" else "may race"
    rival = "itself" if other is op else f"the {subject(other).removeprefix('the ')} {_where(other, op)}"
    message = f"{subject(op)} {verb} with {rival} in another {hazard.unit}"
    return f"{message}, but only to store the same value" if hazard.rule == "benign-race" else message


def _where(op: Node, seen_from: Node) -> str:
    location = op.location
    return (
        f"at line {location.line}" if op.source is seen_from.source else f"at {location.path}:{location.line}"
    )


def _barrier_headline(hazard: Hazard) -> str:
    if hazard.other:
        return f"threads that end {_where(hazard.other, hazard.node)} do not reach this barrier"
    if hazard.rule == "divergent-barrier":
        return "only some threads reach this barrier"
    return "it may be that only some threads reach this barrier"


def _example(hazard: Hazard, witness: ThreadWitness) -> Iterator[str]:
    if setting := setting_text(hazard, witness):
        yield f"with {setting}:"
    first, second = witness.threads
    if not hazard.is_race:
        yield f"{first.label} reaches it{_when(first)}, and {second.label} does not"
        return
    for thread, effect in zip(witness.threads, hazard.effects, strict=True):
        verb = "writes" if effect.writes else "reads"
        yield f"{thread.label} {verb} {thread.element}{_when(thread)}"
    if first.block == second.block:
        yield "no barrier lies between the two"
    else:
        yield "a barrier orders only the threads of one block"


def setting_text(hazard: Hazard, witness: ThreadWitness) -> str:
    parts = []
    if witness.grid:
        noun = "block" if max(witness.grid) == 1 else "blocks"
        threads = "thread" if max(witness.block) == 1 else "threads"
        parts.append(f"{shape_text(witness.grid)} {noun} of {shape_text(witness.block)} {threads}")
    if given := parameter_text(hazard.function, witness.parameters, witness.relevant):
        parts.append(given)
    return ", ".join(parts)


def shape_text(sizes: Sequence[int]) -> str:
    rank = max((axis for axis, size in enumerate(sizes) if size > 1), default=0) + 1
    return "x".join(map(str, sizes[:rank]))


def _when(thread: Thread) -> str:
    values = ", ".join(f"{name} = {value}" for name, value in thread.iteration.items())
    return f" at {values}" if values else ""
