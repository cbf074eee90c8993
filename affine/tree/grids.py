"""The loops over the blocks and threads of a GPU kernel, and what they tell the ops that ask for ids."""

from __future__ import annotations

from collections.abc import Sequence

from .control import GridQuery, Range
from .nodes import Node
from .values import Index, Value, ValueMap

AXES = ("x", "y", "z")
#: What makes the `resolved` of each query: ids and sizes, of blocks (0) or of threads (1).
_PARTS = {
    "gpu.block_id": [("id", 0)],
    "gpu.thread_id": [("id", 1)],
    "gpu.grid_dim": [("size", 0)],
    "gpu.block_dim": [("size", 1)],
    "gpu.global_id": [("id", 0), ("size", 1), ("id", 1)],
}
QUERIES = tuple(_PARTS)


def grid_ranges(ids: Sequence[Value], sizes: Sequence[Index]) -> list[Range]:
    return [Range(iv, ValueMap.of(0), ValueMap.of(size)) for iv, size in zip(ids, sizes, strict=True)]


def asked_by(op: Node) -> list[tuple[str, int]]:
    """The ids and sizes that an op needs, each by its position among those of the blocks and the threads."""
    if not isinstance(op, GridQuery):
        return []
    axis = AXES.index(op.attributes["dimension"])
    return [(kind, level * len(AXES) + axis) for kind, level in _PARTS.get(op.name, ())]


def resolve_queries(threads: Node, ids: Sequence[Index | None], sizes: Sequence[Index | None]) -> None:
    """`ids` and `sizes` are those of the blocks and then of the threads."""
    given = {"id": ids, "size": sizes}
    for op in threads.walk():
        if isinstance(op, GridQuery) and not op.resolved:
            answer = [given[kind][position] for kind, position in asked_by(op)]
            if answer and None not in answer:
                op.resolved = tuple(part for part in answer if part is not None)


def id_name(kernel: Node, position: int) -> str:
    """The name that a kernel first gives to an id."""
    level, axis = divmod(position, len(AXES))
    names = (op.results[0].name for op in kernel.walk() if asked_by(op) == [("id", position)])
    return next(names, f"{('block', 'thread')[level]}_{AXES[axis]}")
