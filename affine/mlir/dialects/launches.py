"""`gpu.launch`. The arguments of its body other than ids become queries and allocations."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...tree import Grid, Index, Node, Region, Value
from ...tree.control import Launch
from ...tree.grids import AXES, grid_ranges, resolve_queries
from ...tree.types import INDEX, OpaqueType
from ..parser import Parser
from ..printer import CLAUSES, Printer, prints
from ..registry import SEGMENT_SIZES, custom, generic, returning, segments
from .kernels import kernel_body, nest, new_query, print_attributions
from .loops import assignments, simple_bound

#: What each three arguments of the body are, after the ids of blocks and threads.
_NAMED_BY_ARGUMENTS = ("gpu.grid_dim", "gpu.block_dim", "gpu.cluster_id", "gpu.cluster_dim")


def _new_launch(
    p: Parser, arguments: Sequence[Value], sizes: Sequence[Value], body: Region, shared: int
) -> Launch:
    """`arguments` are in the generic order: six ids, six sizes, six more for clusters, and the buffers.

    The first `shared` of the buffers belong to a block.
    """
    ids = arguments[:6]
    named = [value for value in arguments[6:] if value.type == INDEX]
    buffers = arguments[6 + len(named) :]
    blocks = Launch("gpu.launch", grid_ranges(ids[:3], sizes[:3]))
    threads = Grid("gpu.threads", grid_ranges(ids[3:], sizes[3:]))
    queries = []
    for position, value in enumerate(named):
        level, axis = divmod(position, len(AXES))
        query = new_query(_NAMED_BY_ARGUMENTS[level], axis, None)
        query.define(value)
        query.source, query.start = p.source, body.start
        queries.append(query)
    body.entry.ops[:0] = queries
    blocks.source, blocks.start = p.source, p.text.rfind("gpu.launch", 0, body.start)
    nest(p, blocks, blocks, threads, body, buffers, shared)
    resolve_queries(threads, ids, sizes)
    return blocks


class _Level(NamedTuple):
    """`(%ids) in (%names = %sizes)`."""

    ids: list[Value]
    names: list[Value]
    sizes: list[Value]


def _levels(p: Parser) -> dict[str, _Level]:
    levels = {}
    while keyword := p.keyword("clusters", "blocks", "threads"):
        ids = p.bracketed("(", lambda: p.new_value(INDEX))
        p.expect("in")
        levels[keyword] = _Level(ids, *assignments(p))
        for name in levels[keyword].names:
            name.type = INDEX
    are_triples = all(len(level.ids) == len(level.sizes) == len(AXES) for level in levels.values())
    if not (are_triples and "blocks" in levels and "threads" in levels):
        raise p.error("expected 'blocks' and 'threads', each with three ids and three sizes")
    return levels


@custom("gpu.launch")
def _read_launch(p: Parser, name: str) -> Node:
    is_async = p.keyword("async")
    dependencies = p.values("[") if p.peek("[") else []
    levels = _levels(p)
    blocks, threads, clusters = (
        levels["blocks"],
        levels["threads"],
        levels.get("clusters", _Level([], [], [])),
    )
    shared_memory_size = p.value() if p.keyword("dynamic_shared_memory_size") else None
    clauses = ""
    while keyword := p.keyword("module", "function"):
        clauses += f" {keyword}{p.balanced()}"
    shared = p.bracketed("(", p.argument) if p.keyword("workgroup") else []
    private = p.bracketed("(", p.argument) if p.keyword("private") else []
    arguments = blocks.ids + threads.ids + blocks.names + threads.names + clusters.ids + clusters.names
    arguments += shared + private
    node = _new_launch(p, arguments, blocks.sizes + threads.sizes, p.region(arguments), len(shared))
    node.dependencies = tuple(dependencies)
    node.cluster_sizes = tuple(clusters.sizes)
    node.shared_memory_size = shared_memory_size
    node.attributes = {CLAUSES: clauses}
    p.optional_attributes(node)
    return returning(node, OpaqueType("!gpu.async.token")) if is_async else node


@generic("gpu.launch", spelled="workgroup_attributions")
def _generic_launch(p: Parser, op: Node) -> Node:
    body = op.regions[0]
    assert len(body.entry.arguments) >= 12
    groups = [(), *((size,) for size in op.operands[:6])]
    if op.attributes.keys() & SEGMENT_SIZES:
        groups = segments(op)
    shared = int(op.attributes.get("workgroup_attributions", 0))
    node = _new_launch(p, body.entry.arguments, [group[0] for group in groups[1:7]], body, shared)
    node.dependencies = groups[0]
    node.cluster_sizes = tuple(size for group in groups[7:-1] for size in group)
    if len(groups) > 7 and groups[-1]:
        node.shared_memory_size = groups[-1][0]
    return node


@prints(Launch)
def _print_launch(p: Printer, op: Launch) -> str:
    def level(keyword: str, ids: Sequence[Value], names: Sequence[Value], sizes: Sequence[Index]) -> str:
        return f" {keyword}({p.values(ids)}) in ({p.assignments(names, sizes)})"

    kernel = kernel_body(op)
    ops = kernel.region.entry.ops
    count = 6 + 2 * len(op.cluster_sizes)
    named = [query.results[0] for query in ops[:count]]
    del ops[:count]
    text = "gpu.launch async" if op.results else "gpu.launch"
    if op.dependencies:
        text += f" [{p.values(op.dependencies)}]"
    if op.cluster_sizes:
        text += level("clusters", named[6:9], named[9:], op.cluster_sizes)
    for keyword, grid, names in (("blocks", op, named[:3]), ("threads", op.body.ops[-1], named[3:6])):
        assert isinstance(grid, Grid)
        sizes = [simple_bound(loop.upper) or 0 for loop in grid.dimensions]
        text += level(keyword, [loop.iv for loop in grid.dimensions], names, sizes)
    if op.shared_memory_size:
        text += f" dynamic_shared_memory_size {p.value(op.shared_memory_size)}"
    return f"{text}{p.clauses(op)}{print_attributions(p, kernel)} {p.region(kernel.region)}{p.attributes(op)}"
