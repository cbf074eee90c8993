"""Puts a region into loop-closed form, as LLVM's LCSSA does.

A value that a cycle of blocks defines is one thing in each iteration, and another after the last. The model
has one term for each value, so a block outside the cycle uses it by a second name, which is never printed.
"""

from __future__ import annotations

from ..tree import Block, Forward, Region, Value
from ..tree.emitter import locate
from .cfg import ControlFlowGraph, all_ops, values_of


def close_loops(region: Region) -> None:
    graph = ControlFlowGraph(region)
    if graph.unreached or not graph.back_edges or not graph.is_reducible:
        return
    cycle_of: dict[Value, set[Block]] = {}
    # Inner loops come later, and have the last word.
    for header in sorted(graph.back_edges, key=graph.position.__getitem__):
        blocks = graph.natural_loop(header)
        cycle_of.update((value, blocks) for block in blocks for value in values_of(block))
    for block in graph.order:
        ops = all_ops(block)
        used = (value for op in ops for value in op.operands if value in cycle_of)
        names = {value: Value(value.name, value.type) for value in used if block not in cycle_of[value]}
        if not names:
            continue
        for op in ops:
            op.operands = tuple(names.get(value, value) for value in op.operands)
        renaming = locate(Forward([*names], [*names.values()]), block.ops[0])
        renaming.end, renaming.is_implicit = renaming.start, True
        block.ops.insert(0, renaming)
