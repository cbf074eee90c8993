"""The loops over the blocks and threads of a GPU kernel, and what they tell the ops that ask for ids."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .control import GridQuery, Range
from .nodes import Node
from .types import INDEX
from .values import Index, Value, ValueMap

AXES = ("x", "y", "z")
WARP_SIZE = 32
#: What makes the `resolved` of each query: ids and sizes, of blocks (0) or of threads (1).
_PARTS = {
    "gpu.block_id": [("id", 0)],
    "gpu.thread_id": [("id", 1)],
    "gpu.grid_dim": [("size", 0)],
    "gpu.block_dim": [("size", 1)],
    "gpu.global_id": [("id", 0), ("size", 1), ("id", 1)],
}
QUERIES = tuple(_PARTS)
LANE_QUERIES = ("gpu.lane_id", "gpu.subgroup_id")
#: All results of this op in one block of threads start at the same address.
DYNAMIC_SHARED_MEMORY = "gpu.dynamic_shared_memory"
_WORKGROUP_SPACE = re.compile(r"3(\s*:\s*\w+)?|.*<(workgroup|shared)>", re.IGNORECASE)


def grid_ranges(ids: Sequence[Value], sizes: Sequence[Index]) -> list[Range]:
    return [Range(iv, ValueMap.of(0), ValueMap.of(size)) for iv, size in zip(ids, sizes, strict=True)]


def asked_by(op: Node) -> list[tuple[str, int]]:
    """The ids and sizes that an op needs, each by its position among those of the blocks and the threads."""
    if not isinstance(op, GridQuery):
        return []
    axis = AXES.index(op.attributes["dimension"])
    return [(kind, level * len(AXES) + axis) for kind, level in _PARTS.get(op.name, ())]


def asks_for_an_id(op: Node) -> bool:
    """Whether its result differs from thread to thread, though its operands do not say how."""
    if isinstance(op, GridQuery):
        return not (op.resolved or op.is_size)
    return op.name in LANE_QUERIES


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
    return kernel.notation.grid_id(level, AXES[axis], next(names, None))


def size_parameter(kernel: Node, position: int) -> Value:
    """A new value for one of the six sizes that a launch passes."""
    level, axis = divmod(position, len(AXES))
    return Value(kernel.notation.grid_size(level, AXES[axis]), INDEX, kernel)


def launch_sizes(kernel: Node, known: Sequence[Index | None] = (None,) * 6) -> tuple[Index | None, ...]:
    """The `known` sizes, and a parameter for each other one that the kernel asks for, or for whose id."""
    sizes = list(known)
    for position in {position for op in kernel.walk() for _, position in asked_by(op)}:
        if sizes[position] is None:
            sizes[position] = size_parameter(kernel, position)
    return tuple(sizes)


def is_workgroup_memory(memref: Value) -> bool:
    """In a kernel, whether this names memory that the threads of a block share, and other blocks lack."""
    owner = memref.owner
    if owner and not owner.is_function and owner.name in ("gpu.workgroup", DYNAMIC_SHARED_MEMORY):
        return True
    space = getattr(memref.type, "memory_space", None)
    return space is not None and _WORKGROUP_SPACE.fullmatch(space) is not None
