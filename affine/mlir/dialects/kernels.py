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
    Range,
    Region,
    Value,
    ValueMap,
)
from ...tree.control import Launch
from ...tree.types import INDEX
from ..parser import Parser
from ..printer import Printer, prints
from ..registry import custom, enumerator, generic, integers, returning
from .allocations import with_sizes

AXES = ("x", "y", "z")
QUERIES = ("gpu.block_id", "gpu.thread_id", "gpu.grid_dim", "gpu.block_dim", "gpu.global_id")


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


def grid_ranges(ids: Sequence[Value], sizes: Sequence[Index]) -> list[Range]:
    return [Range(iv, ValueMap.of(0), ValueMap.of(size)) for iv, size in zip(ids, sizes, strict=True)]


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


def resolve_queries(threads: LoopOp, ids: Sequence[Index | None], sizes: Sequence[Index | None]) -> None:
    """`ids` and `sizes` are those of the blocks and then of the threads."""
    for op in threads.walk():
        if not isinstance(op, GridQuery) or op.resolved or op.name not in QUERIES:
            continue
        block = AXES.index(op.attributes["dimension"])
        thread = block + len(AXES)
        answer = {
            "gpu.block_id": (ids[block],),
            "gpu.thread_id": (ids[thread],),
            "gpu.grid_dim": (sizes[block],),
            "gpu.block_dim": (sizes[thread],),
            "gpu.global_id": (ids[block], sizes[thread], ids[thread]),
        }[op.name]
        if None not in answer:
            op.resolved = tuple(part for part in answer if part is not None)


def wrap_kernel(p: Parser, function: Function, num_workgroup_buffers: int) -> None:
    """Give a kernel its loops, as far as its sizes are known, and its attributed buffers."""
    attributes, body = function.attributes, function.regions[0]
    buffers = function.body.arguments[len(function.arguments) :]
    known = [
        attributes.get(f"known_{kind}_size") or attributes.get(f"gpu.known_{kind}_size")
        for kind in ("grid", "block")
    ]
    if not (buffers or any(known)):
        return
    grids, ids, sizes = [], list[Index | None](), list[Index | None]()
    for op_name, kind, attribute in zip(
        ("gpu.blocks", "gpu.threads"), ("block", "thread"), known, strict=True
    ):
        extents = integers(attribute) if attribute else []
        if len(extents) not in (0, 3):
            raise ValueError("a known block or grid size needs 3 numbers")
        ivs = [Value(_id_name(function, kind, axis), INDEX) for axis in AXES[: len(extents)]]
        grids.append(Grid(op_name, grid_ranges(ivs, extents)))
        ids += ivs or [None] * 3
        sizes += extents or [None] * 3
    nest(p, function, grids[0], grids[1], body, buffers, num_workgroup_buffers)
    resolve_queries(grids[1], ids, sizes)
    function.adopt(Region([Block(function.arguments, [grids[0]])], body.start, body.end))


def _id_name(function: Function, kind: str, axis: str) -> str:
    """The name that the kernel first gives to an id."""
    queries = (op for op in function.walk() if op.name == f"gpu.{kind}_id")
    return next(
        (op.results[0].name for op in queries if op.attributes["dimension"] == axis), f"{kind}_{axis}"
    )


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
