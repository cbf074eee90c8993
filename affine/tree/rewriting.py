"""Copying ops and changing a tree. Only change a tree that no analysis has seen, such as a fresh copy."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

from .nodes import Block, Counterparts, Node, Region
from .values import Value

N = TypeVar("N", bound=Node)


def clone(op: N, counterparts: Counterparts | None = None) -> N:
    """A copy of an op and all that is in it, with the same names and source positions. It is in no block.

    Values from outside that `counterparts` has are replaced, and nested ops that it has are not copied.
    It gains the copy of each op, value, block, region and loop.
    """
    counterparts = {} if counterparts is None else counterparts
    # In two steps, since a value may be used before the block that defines it.
    originals: list[Node] = [op]
    for original in originals:
        _copy_definitions(original, counterparts)
        originals += [child for child in original.children() if child not in counterparts]
    for original in originals:
        copy = counterparts[original]
        copy.operands = tuple([counterparts.get(value, value) for value in original.operands])
        copy.parent = None if original is op else counterparts[original.parent]
        for block in (block for region in original.regions for block in region.blocks):
            counterparts[block].ops = [counterparts[inner] for inner in block.ops]
        copy._retarget(counterparts)
    result: N = counterparts[op]
    return result


def _copy_definitions(op: Node, counterparts: Counterparts) -> None:
    copy = counterparts[op] = object.__new__(type(op))
    vars(copy).update(vars(op))
    for value in defined_by(op):
        counterparts[value] = Value(value.name, value.type, copy)
    for region in op.regions:
        for block in region.blocks:
            counterparts[block] = Block([counterparts[value] for value in block.arguments], (), block.label)
        blocks = [counterparts[block] for block in region.blocks]
        counterparts[region] = Region(blocks, region.start, region.end)
    copy.results = tuple([counterparts[result] for result in op.results])
    copy.regions = tuple([counterparts[region] for region in op.regions])


def defined_by(op: Node) -> Iterator[Value]:
    """Its results, the arguments of its blocks, and the names that an unknown syntax binds."""
    yield from op.results
    yield from dict.fromkeys(piece for piece in op.syntax if isinstance(piece, Value))
    for region in op.regions:
        for block in region.blocks:
            yield from block.arguments


def holders(root: Node) -> list[Node]:
    """`root` and the ops in it that have regions, outer ones first. It is much faster than `walk`."""
    found = [root]
    for holder in found:
        for region in holder.regions:
            for block in region.blocks:
                found += [op for op in block.ops if op.regions and not op.is_function]
    return found


def users(root: Node) -> dict[Value, list[tuple[Node, int]]]:
    """For each value, the ops in `root` that use it, each with the operand's position."""
    found: dict[Value, list[tuple[Node, int]]] = {}
    for op in root.walk():
        for position, operand in enumerate(op.operands):
            found.setdefault(operand, []).append((op, position))
    return found


def replace_uses(root: Node, replacements: Mapping[Value, Value]) -> None:
    """Make every op in the regions of `root` use the new value in place of the old."""
    for op in root.walk():
        if any(operand in replacements for operand in op.operands):
            op.operands = tuple([replacements.get(operand, operand) for operand in op.operands])


def block_of(op: Node) -> Block:
    """The block that holds an op. Raises ValueError if there is none."""
    for region in op.parent.regions if op.parent else ():
        for block in region.blocks:
            if op in block.ops:
                return block
    raise ValueError(f"{op!r} is in no block")


def replace_op(op: Node, others: Sequence[Node]) -> None:
    """Put `others`, which may include `op` or be none, where `op` stands. Uses are left as they are."""
    ops, parent = block_of(op).ops, op.parent
    position = ops.index(op)
    ops[position : position + 1] = others
    op.parent = None
    for other in others:
        other.parent = parent
