"""GPU kernels, as a parallel loop over blocks around one over threads, and the ops that ask for ids."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...tree import (
    Alloc,
    Block,
    Function,
    Grid,
    GridQuery,
    Index,
    LoopOp,
    Node,
    Region,
    Value,
)
from ...tree.control import Launch
from ...tree.grids import AXES, QUERIES, grid_ranges, id_name, launch_sizes, resolve_queries
from ...tree.types import INDEX
from ..parser import Parser
from ..printer import Printer, prints
from ..registry import custom, enumerator, generic, integers, returning
from .allocations import with_sizes


def new_query(name: str, axis: object, upper_bound: object) -> Node:
    node = GridQuery(name)
    node.attributes = {"dimension": enumerator(axis, AXES)}
    if isinstance(upper_bound, int):
        node.attributes["upper_bound"] = upper_bound
    return node


@custom(*QUERIES)
def _read_query(p: Parser, name: str) -> Node:
    node = new_query(name, p.word("x, y or z"), p.integer() if p.keyword("upper_bound") else None)
    p.optional_attributes(node)
    return returning(node, INDEX)


@generic(*QUERIES, spelled="dimension upper_bound")
def _generic_query(p: Parser, op: Node) -> Node:
    assert len(op.results) == 1
    return new_query(op.name, op.attributes["dimension"], op.attributes.get("upper_bound"))


@prints(GridQuery)
def _print_query(p: Printer, op: Node) -> str:
    text = f"{op.name} {op.attributes['dimension']}"
    if "upper_bound" in op.attributes:
        text += f" upper_bound {op.attributes['upper_bound']}"
    return text + p.attributes(op)


def nest(
    p: Parser,
    place: Node,
    blocks: LoopOp,
    threads: LoopOp,
    body: Region,
    buffers: Sequence[Value],
    shared: int,
) -> None:
    """Put `body` in `threads` and that in `blocks`. The first `shared` of `buffers` belong to a block."""
    allocations = []
    for position, buffer in enumerate(buffers):
        name = "gpu.workgroup" if position < shared else "gpu.private"
        allocation = Alloc(name, with_sizes(buffer.type, ()))
        allocation.define(buffer)
        allocation.attribute_text = p.value_attributes.get(buffer, "").lstrip()
        allocations.append(allocation)
    for node in (blocks, threads, *allocations):
        node.source, node.start, node.end = place.source, place.start, body.start
    body.entry.arguments = [loop.iv for loop in threads.dimensions]
    body.entry.ops[:0] = allocations[shared:]
    threads.adopt(body)
    outer = Block([loop.iv for loop in blocks.dimensions], [*allocations[:shared], threads])
    blocks.adopt(Region([outer], body.start, body.end))


def wrap_kernel(p: Parser, function: Function, num_workgroup_buffers: int) -> None:
    """Give a kernel its loops, as far as its sizes are known, and its attributed buffers."""
    attributes, body = function.attributes, function.regions[0]
    buffers = function.body.arguments[len(function.arguments) :]
    known = [
        attributes.get(f"known_{kind}_size") or attributes.get(f"gpu.known_{kind}_size")
        for kind in ("grid", "block")
    ]
    extents = [integers(attribute) if attribute else [] for attribute in known]
    if any(len(level) not in (0, len(AXES)) for level in extents):
        raise ValueError("a known block or grid size needs 3 numbers")
    sizes: list[Index | None] = []
    for level in extents:
        sizes += level or [None] * len(AXES)
    if attributes.get("kernel") or "gpu.kernel" in attributes:
        function.launch_sizes = launch_sizes(function, sizes)
    if not (buffers or any(known)):
        return
    grids, ids = [], list[Index | None]()
    for op_name, level in zip(("gpu.blocks", "gpu.threads"), extents, strict=True):
        ivs = [Value(id_name(function, len(ids) + axis), INDEX) for axis in range(len(level))]
        grids.append(Grid(op_name, grid_ranges(ivs, level)))
        ids += ivs or [None] * len(AXES)
    nest(p, function, grids[0], grids[1], body, buffers, num_workgroup_buffers)
    resolve_queries(grids[1], ids, sizes)
    function.adopt(Region([Block(function.arguments, [grids[0]])], body.start, body.end))


class KernelBody(NamedTuple):
    """What `nest` made, taken apart again. `region` is a new one that holds the ops as they were written."""

    shared: Sequence[Node]
    private: Sequence[Node]
    region: Region


def is_wrapped(function: Function) -> bool:
    """Whether `wrap_kernel` has given it loops."""
    ops = function.body.ops if function.regions else []
    return bool(ops) and isinstance(ops[0], Grid) and not isinstance(ops[0], Launch)


def kernel_body(blocks: Node) -> KernelBody:
    *shared, threads = blocks.children()
    entry, *others = threads.regions[0].blocks
    private = [op for op in entry.ops if op.name == "gpu.private"]
    written = Block((), entry.ops[len(private) :], entry.label)
    return KernelBody(shared, private, Region([written, *others]))


def print_attributions(p: Printer, kernel: KernelBody) -> str:
    text = ""
    for space, buffers in (("workgroup", kernel.shared), ("private", kernel.private)):
        if buffers:
            text += f" {space}({', '.join(p.arguments(op.results) + p.attributes(op) for op in buffers)})"
    return text
