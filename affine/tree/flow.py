"""How values flow through regions and branches, as it follows from each op's declaration.

A result of `scf.if`, a carried value and a block argument are all what LLVM calls a phi: one of several
other values. `incoming` lists those for each.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from .cache import per_function
from .control import Exit, ExitKind, LoopOp
from .functions import Function
from .nodes import Block, Node
from .semantics import Control, RegionFlow, Results, semantics
from .values import Value


class Handover(NamedTuple):
    """Each of `targets` may become the one of `sources` at its position. No `sources` is values not known."""

    sources: Sequence[Value] | None
    targets: Sequence[Value]

    @property
    def is_known(self) -> bool:
        return self.sources is not None and len(self.sources) == len(self.targets)


def yielded(block: Block) -> tuple[Value, ...]:
    """The operands of the block's yield."""
    if block.ops and semantics(block.ops[-1]).control is Control.YIELD:
        return block.ops[-1].operands
    return ()


def always_exits(block: Block) -> bool:
    """Whether an `Exit` is sure to be reached before the end of the block."""
    # Conditions may be nested too deeply for recursion. Inner blocks are listed later, and decided first.
    blocks = [block]
    for outer in blocks:
        blocks += [region.entry for op in outer.ops if _is_choice(op) for region in op.regions]
    exiting: set[Block] = set()
    for current in reversed(blocks):
        for op in current.ops:
            if isinstance(op, Exit) or (_is_choice(op) and exiting.issuperset(r.entry for r in op.regions)):
                exiting.add(current)
    return block in exiting


def _is_choice(op: Node) -> bool:
    return bool(op.regions) and semantics(op).regions is RegionFlow.ONE_OF


def carried_by(op: Node) -> Sequence[Value]:
    """The arguments that a loop of any kind passes from one iteration to the next."""
    if isinstance(op, LoopOp):
        return () if op.shares_carried else op.carried
    if op.regions and semantics(op).regions in (RegionFlow.WHILE, RegionFlow.UNTIL_EXIT):
        return op.regions[0].entry.arguments
    return ()


def inits_of(op: Node) -> Sequence[Value]:
    """What the values of `carried_by` start as."""
    return op.inits if isinstance(op, LoopOp) else op.operands


def handovers(op: Node) -> Iterator[Handover]:
    """The values that an op passes on: its own operands, and what the ends of its regions give it."""
    declared = semantics(op)
    for source, target in declared.forwards(op):
        yield Handover([source], [target])
    for successor in op.successors:
        is_branch = declared.control is Control.BRANCH
        yield Handover(successor.arguments if is_branch else None, successor.block.arguments)
    if isinstance(op, Exit):
        yield from _of_exit(op)
    elif op.regions and not op.is_function:
        yield from _of_regions(op, declared.regions)


def _of_exit(op: Exit) -> Iterator[Handover]:
    loop = op.target
    if loop is None or not carried_by(loop):
        return
    if op.kind is ExitKind.CONTINUE:
        yield from _next_iteration(loop, op.operands)
    else:
        yield Handover(op.operands, loop.results)


def _next_iteration(loop: Node, values: Sequence[Value] | None) -> Iterator[Handover]:
    yield Handover(values, carried_by(loop))
    if isinstance(loop, LoopOp):  # There may be no next one.
        yield Handover(values, loop.results)


def _of_regions(op: Node, flow: RegionFlow) -> Iterator[Handover]:
    if semantics(op).results is not Results.FORWARDED:
        return
    if flow in (RegionFlow.RUNS_ONCE, RegionFlow.ONE_OF):
        for position in range(len(op.regions)):
            for values in _ends(op, position, Control.YIELD):
                yield Handover(values, op.results)
    elif flow is RegionFlow.WHILE and len(op.regions) == 2:
        yield Handover(op.operands, carried_by(op))
        for values in _ends(op, 0, Control.CONDITION):
            passed = values and values[1:]
            yield Handover(passed, op.regions[1].entry.arguments)
            yield Handover(passed, op.results)
        for values in _ends(op, 1, Control.YIELD):
            yield Handover(values, carried_by(op))
    elif flow in (RegionFlow.COUNTED, RegionFlow.UNTIL_EXIT) and carried_by(op):
        yield from _next_iteration(op, inits_of(op))
        for values in _ends(op, 0, Control.YIELD):
            yield from _next_iteration(op, values)


def _ends(op: Node, position: int, expected: Control) -> Iterator[Sequence[Value] | None]:
    """What each block that can end a region gives back, or None if it ends in some other op."""
    for block in op.regions[position].blocks:
        last = block.ops[-1] if block.ops else None
        if (last and last.successors) or always_exits(block):
            continue
        yield last.operands if last and semantics(last).control is expected else None


def _ancestors(op: Node | None) -> Iterator[Node]:
    while op is not None and (op := op.parent):
        yield op


def backward_slice(values: Iterable[Value], inputs: Callable[[Value], Iterable[Value]]) -> Iterator[Value]:
    """These values, their `inputs`, the inputs of those, and so on. Each comes once, the nearest first."""
    reached = list(dict.fromkeys(values))
    seen = set(reached)
    for value in reached:
        yield value
        new = [each for each in dict.fromkeys(inputs(value)) if each not in seen]
        reached += new
        seen.update(new)


def find_incoming(root: Node) -> dict[Value, list[Value]]:
    """For each phi of an op and its regions, all of whose sources are known, those sources.

    The first source of a carried value is its init.
    """
    found: dict[Value, list[Value]] = {}
    incomplete: set[Value] = set()
    for op in (root, *root.walk()):
        if isinstance(op, Exit) and op.target is not root and root not in _ancestors(op.target):
            continue
        for handover in handovers(op):
            if not handover.is_known:
                incomplete.update(handover.targets)
                continue
            for source, target in zip(handover.sources or (), handover.targets, strict=True):
                found.setdefault(target, []).append(source)
    return {target: sources for target, sources in found.items() if target not in incomplete}


@per_function
def incoming(function: Function) -> dict[Value, list[Value]]:
    """The same for a function that is complete, worked out once."""
    return find_incoming(function)


def is_failure(op: Node) -> bool:
    """Whether the program may end at it with an error: an assertion, or a `raise`."""
    return semantics(op).control is Control.ASSERT or (isinstance(op, Exit) and op.kind is ExitKind.RAISE)
