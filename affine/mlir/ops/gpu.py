"""GPU launches and kernels, as a parallel loop over blocks around one over threads."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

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
from ...tree.types import INDEX, OpaqueType
from ..registry import custom, enumerator, generic, integers, returning, segments
from .loops import assignments
from .memory import with_sizes

if TYPE_CHECKING:
    from ..parser import Parser

AXES = ("x", "y", "z")
QUERIES = ("gpu.block_id", "gpu.thread_id", "gpu.grid_dim", "gpu.block_dim", "gpu.global_id")


def _new_query(name: str, axis: object, upper_bound: object) -> Node:
    node = GridQuery(name)
    node.attributes = {"dimension": enumerator(axis, AXES)}
    if isinstance(upper_bound, int):
        node.attributes["upper_bound"] = upper_bound
    return node


@custom(*QUERIES)
def _query(p: Parser, name: str) -> Node:
    node = _new_query(name, p.word("x, y or z"), p.integer() if p.keyword("upper_bound") else None)
    p.optional_attributes(node)
    return returning(node, INDEX)


@generic(*QUERIES)
def _generic_query(p: Parser, op: Node) -> Node:
    assert len(op.results) == 1
    return _new_query(op.name, op.attributes["dimension"], op.attributes.get("upper_bound"))


def _grid(name: str, ids: Sequence[Value], sizes: Sequence[Index]) -> LoopOp:
    pairs = zip(ids, sizes, strict=True)
    return Grid(name, [Range(iv, ValueMap.of(0), ValueMap.of(size)) for iv, size in pairs])


def _nest(
    place: Node, blocks: LoopOp, threads: LoopOp, body: Region, buffers: Sequence[Value], shared: int
) -> None:
    """Put `body` in `threads` and that in `blocks`. The first `shared` of `buffers` belong to a block."""
    allocations = []
    for position, buffer in enumerate(buffers):
        allocations.append(
            Alloc("gpu.workgroup" if position < shared else "gpu.private", with_sizes(buffer.type, ()))
        )
        allocations[-1].define(buffer)
    for node in (blocks, threads, *allocations):
        node.source, node.start, node.end = place.source, place.start, body.start
    body.entry.arguments = [loop.iv for loop in threads.dimensions]
    body.entry.ops[:0] = allocations[shared:]
    threads.adopt(body)
    outer = Block([loop.iv for loop in blocks.dimensions], [*allocations[:shared], threads])
    blocks.adopt(Region([outer], body.start, body.end))


def _resolve(threads: LoopOp, ids: Sequence[Index | None], sizes: Sequence[Index | None]) -> None:
    """`ids` and `sizes` are those of the blocks and then of the threads."""
    for op in threads.walk():
        if isinstance(op, GridQuery) and not op.resolved:
            k = AXES.index(op.attributes["dimension"])
            answers = [
                (ids[k],),
                (ids[3 + k],),
                (sizes[k],),
                (sizes[3 + k],),
                (ids[k], sizes[3 + k], ids[3 + k]),
            ]
            answer = answers[QUERIES.index(op.name)]
            if None not in answer:
                op.resolved = tuple(part for part in answer if part is not None)


def wrap_kernel(function: Function, num_workgroup_buffers: int) -> None:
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
        grids.append(_grid(op_name, ivs, extents))
        ids += ivs or [None] * 3
        sizes += extents or [None] * 3
    _nest(function, grids[0], grids[1], body, buffers, num_workgroup_buffers)
    _resolve(grids[1], ids, sizes)
    function.adopt(Region([Block(function.arguments, [grids[0]])], body.start, body.end))


def _id_name(function: Function, kind: str, axis: str) -> str:
    """The name that the kernel first gives to an id."""
    queries = (op for op in function.walk() if op.name == f"gpu.{kind}_id")
    return next(
        (op.results[0].name for op in queries if op.attributes["dimension"] == axis), f"{kind}_{axis}"
    )


def _new_launch(
    p: Parser,
    arguments: Sequence[Value],
    sizes: Sequence[Value],
    body: Region,
    buffers: Sequence[Value],
    shared: int,
) -> LoopOp:
    """`arguments` are the six ids and then the six names of the sizes, as in the generic form."""
    blocks, threads = (
        _grid("gpu.launch", arguments[:3], sizes[:3]),
        _grid("gpu.threads", arguments[3:6], sizes[3:]),
    )
    queries = []
    for position, name in enumerate(arguments[6:12]):
        queries.append(_new_query(QUERIES[2 + position // 3], position % 3, None))
        queries[-1].define(name)
        queries[-1].source, queries[-1].start = p.source, body.start
    body.entry.ops[:0] = queries
    blocks.source, blocks.start = p.source, p.text.rfind("gpu.launch", 0, body.start)
    _nest(blocks, blocks, threads, body, buffers, shared)
    for query in queries:
        query.results[0].owner = query
    _resolve(threads, arguments[:6], sizes)
    return blocks


@custom("gpu.launch")
def _launch(p: Parser, name: str) -> Node:
    is_async = p.keyword("async")
    if p.peek("["):
        p.values("[")
    triples: dict[str, tuple[list[Value], list[Value], list[Value]]] = {}
    while level := p.keyword("clusters", "blocks", "threads"):
        ids = p.bracketed("(", lambda: p.new_value(INDEX))
        p.expect("in")
        triples[level] = (ids, *assignments(p))
    if any(len(triples.get(level, [()])[k]) != 3 for level in ("blocks", "threads") for k in (0, -1)):
        raise p.error("expected 'blocks' and 'threads', each with three ids and three sizes")
    if p.keyword("dynamic_shared_memory_size"):
        p.value()
    while p.keyword("module", "function"):
        p.balanced()
    shared, private = (
        p.bracketed("(", p.argument) if p.keyword(space) else [] for space in ("workgroup", "private")
    )
    ids, names, sizes = (a + b for a, b in zip(triples["blocks"], triples["threads"], strict=True))
    clusters = [value for values in triples.get("clusters", ())[:2] for value in values]
    for value in (*names, *clusters):
        value.type = INDEX
    body = p.region([*ids, *names, *clusters, *shared, *private])
    node = _new_launch(p, [*ids, *names], sizes, body, [*shared, *private], len(shared))
    p.optional_attributes(node)
    return returning(node, *[OpaqueType("!gpu.async.token")] * bool(is_async))


@generic("gpu.launch")
def _generic_launch(p: Parser, op: Node) -> Node:
    is_segmented = {"operandSegmentSizes", "operand_segment_sizes"} & op.attributes.keys()
    sizes = [part[0] for part in segments(op, 7)[1:]] if is_segmented else op.operands[:6]
    arguments = op.regions[0].entry.arguments
    buffers = [argument for argument in arguments[12:] if argument.type != INDEX]
    assert len(arguments) >= 12
    return _new_launch(
        p, arguments, sizes, op.regions[0], buffers, int(op.attributes.get("workgroup_attributions", 0))
    )
