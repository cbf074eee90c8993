"""Checks that a tree is well formed. Readers accept more than this; passes and builders must keep to it."""

from __future__ import annotations

from collections.abc import Iterator

from ..text.limits import deep_recursion
from .control import Exit, If, LoopOp
from .flow import handovers
from .memory import accesses_of
from .nodes import Block, Node, Region
from .rewriting import defined_by
from .semantics import RegionFlow, semantics
from .types import ShapedType
from .values import Value


class VerificationError(Exception):
    """A tree is not well formed. That is a bug in whatever made it."""


def verify(root: Node) -> None:
    """Raise VerificationError, with every problem and its position, unless `root` is well formed."""
    with deep_recursion():
        problems = [f"{op.location}: {op.name}: {what}" for op, what in _problems(root, _outside(root))]
    if problems:
        raise VerificationError("\n".join(problems))


def _outside(root: Node) -> set[Value]:
    """The values that the ops around `root` define. Their order is not its business."""
    visible: set[Value] = set()
    around = root.parent
    while around is not None:
        visible.update(defined_by(around), *(op.results for op in around.children()))
        around = around.parent
    return visible


def _problems(op: Node, visible: set[Value]) -> Iterator[tuple[Node, str]]:
    for operand in op.operands:
        if operand not in visible:
            yield op, f"{operand} is not defined where it is used"
    for value in defined_by(op):
        if value.owner is not op:
            yield op, f"{value} has another owner"
    for what in _ill_shaped(op):
        yield op, what
    bound = {piece for piece in op.syntax if isinstance(piece, Value)}
    for region in op.regions:
        yield from _in_region(op, region, visible | bound)


def _ill_shaped(op: Node) -> Iterator[str]:
    for access in accesses_of(op):
        type = access.memref.type
        if not isinstance(type, ShapedType):
            yield f"{access.memref} is not a memref"
        elif access.map is not None and len(access.map.results) != type.rank:
            yield f"{access.memref} has rank {type.rank}, but {len(access.map.results)} subscripts"
    if isinstance(op, If) and len(op.regions) != 2:
        yield "it needs two regions"
    if isinstance(op, LoopOp):
        ivs = [loop.iv for loop in op.dimensions]
        if len(op.regions) != 1 or op.body.arguments[: len(ivs)] != ivs:
            yield "its body must start with its induction variables"
            return
    if isinstance(op, Exit) and op.target is not None and op.target not in op.ancestors():
        yield "it is not inside its target"
        return
    for sources, targets in handovers(op):
        if sources is not None and len(sources) != len(targets):
            yield f"it passes {len(sources)} values where {len(targets)} are needed"


def _in_region(owner: Node, region: Region, outside: set[Value]) -> Iterator[tuple[Node, str]]:
    is_graph = semantics(owner).regions is RegionFlow.UNKNOWN or owner.name in (None, "builtin.module")
    dominated = {block: set(region.blocks) - _reached(region, block) for block in region.blocks}
    for block in region.blocks:
        visible = outside | set(block.arguments)
        for other in region.blocks:
            if is_graph or (other is not block and block in dominated[other]):
                visible.update(other.arguments, *(op.results for op in other.ops))
        for op in block.ops:
            if op.parent is not owner:
                yield op, "it has another parent"
            if semantics(op).is_terminator and op is not block.ops[-1]:
                yield op, "a terminator must end its block"
            if any(successor.block not in dominated for successor in op.successors):
                yield op, "it branches out of its region"
            yield from _problems(op, visible)
            visible.update(op.results)


def _reached(region: Region, avoiding: Block) -> set[Block]:
    """The blocks that control can reach from the entry without passing through one of them."""
    reached, pending = set[Block](), [region.entry]
    while pending:
        block = pending.pop()
        if block is not avoiding and block not in reached:
            reached.add(block)
            pending += [successor.block for op in block.ops for successor in op.successors]
    return reached
