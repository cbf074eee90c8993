"""The races and divergent barriers of threads in words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from polyregion.affine.tree import Node
from polyregion.affine.tree.memory import op_of
from polyregion.affine.tree.spans import header_span
from polyregion.affine.tree.teams import calls_around, teams_in

from ..threads.hazards import Hazard
from ..threads.witnesses import Thread, ThreadWitness
from .messages import parameter_text, subject
from .remarks import Explanation, remark_at
from .report import Execution, Remark


def explain_hazard(hazard: Hazard) -> Explanation:
    op, site, other = hazard.node, hazard.site, hazard.other
    message = _race_headline(hazard) if hazard.is_race else _barrier_headline(hazard)
    lines = list(_example(hazard, hazard.witness)) if hazard.witness else []
    if hazard.reason:
        lines.append(hazard.reason)
    notes = []
    if site is not op:
        message = f"in this {'launch' if site is hazard.launch else 'call'}, {message}"
        notes.append(_note(op, "the access" if hazard.is_race else "the barrier"))
    if hazard.is_race and other and other.location[:2] != op.location[:2]:
        notes.append(_note(other, "the other access"))
    if hazard.launch and hazard.launch is not site:
        notes.append(_note(hazard.launch, "in this launch"))
    remark = remark_at(site, message, header_span(site), lines)
    if hazard.is_race and hazard.witness and site is op:
        remark.execution = _execution(hazard, hazard.witness)
    return Explanation(remark, notes)


def _execution(hazard: Hazard, witness: ThreadWitness) -> Execution:
    thread, op = witness.threads[0], hazard.node
    values = dict(thread.iteration)
    # The parameters of a launcher or a caller are not those of the function that holds the op.
    if not (hazard.launch or calls_around(op_of(op))):
        values |= witness.parameters
        teams = teams_in(op.function)
        ids = [str(loop.iv) for loop in op.loops if loop.op in teams]
        if len(ids) == len(position := thread.block + thread.thread):
            values |= zip(ids, position, strict=True)
    return Execution(values, witness.grid + witness.block, thread.index)


def _note(op: Node, message: str) -> Remark:
    return remark_at(op, message, header_span(op))


def _race_headline(hazard: Hazard) -> str:
    op, other = hazard.node, hazard.other
    assert other is not None
    verb = "races" if hazard.rule == "race" else "may race"
    rival = (
        "itself" if other is op else f"the {subject(other).removeprefix('the ')} at {_line(other, hazard)}"
    )
    message = f"{subject(op)} {verb} with {rival} in another {hazard.unit}"
    return f"{message}, but only to store the same value" if hazard.rule == "benign-race" else message


def _line(op: Node, hazard: Hazard) -> str:
    path, line, _ = op.location
    return f"line {line}" if path == hazard.site.source.path else f"{path}:{line}"


def _barrier_headline(hazard: Hazard) -> str:
    barrier = "this barrier"
    if hazard.site is not hazard.node:
        barrier = f"the barrier at {_line(hazard.node, hazard)}"
    if hazard.other:
        return f"threads that end at {_line(hazard.other, hazard)} do not reach {barrier}"
    if hazard.rule == "divergent-barrier":
        return f"only some threads reach {barrier}"
    return f"it may be that only some threads reach {barrier}"


def _example(hazard: Hazard, witness: ThreadWitness) -> Iterator[str]:
    if setting := setting_text(hazard, witness):
        yield f"with {setting}:"
    first, second = witness.threads
    if not hazard.is_race:
        yield f"{first.label} reaches it{_when(first, hazard)}, and {second.label} does not"
        return
    for thread, effect in zip(witness.threads, hazard.effects, strict=True):
        verb = "writes" if effect.writes else "reads"
        yield f"{thread.label} {verb} {thread.element}{_when(thread, hazard)}"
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


def _when(thread: Thread, hazard: Hazard) -> str:
    """Its iteration, and the calls that it is in."""
    text = ""
    if thread.iteration:
        text = " at " + ", ".join(f"{name} = {value}" for name, value in thread.iteration.items())
    if calls := calls_around(op_of(thread.node)):
        text += ", called from " + " from ".join(_line(call, hazard) for call in calls)
    return text
