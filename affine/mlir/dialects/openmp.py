"""OpenMP's loops. `omp.loop_nest` holds the bounds, and the wrappers around it share its iterations out."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ...algebra.maps import AffineMap
from ...tree import Constant, LoopOp, Node, Range, Value, ValueMap
from ...tree.control import NegativeStep
from ...tree.declarations import LOOP_WRAPPERS
from ...tree.semantics import Semantics, Threads, semantics
from ..parser import Parser
from ..printer import CLAUSES, Printer, prints
from ..registry import custom, generic, integers
from .loops import first_arguments, print_body, print_ivs, read_body

#: With these clauses, some iterations may depend on others.
_ORDERING = re.compile(r"\b(?:safelen|ordered)\b")


def _range(iv: Value, bounds: Sequence[Value], is_inclusive: bool) -> Range:
    start, stop, step = bounds
    constant = step.owner
    descending = isinstance(constant, Constant) and isinstance(constant.value, int) and constant.value < 0
    end = ValueMap.of(stop)
    if is_inclusive:
        end = ValueMap(AffineMap(1, 0, (end.map.results[0] + (-1 if descending else 1),)), end.operands)
    return Range(iv, ValueMap.of(start), end, step, descending)


def _new_nest(
    ivs: Sequence[Value], bounds: Sequence[Value], is_inclusive: bool, collapse: int, tiles: str
) -> LoopOp:
    """`bounds` are all starts, then all stops, then all steps."""
    count = len(ivs)
    if not count or len(bounds) != 3 * count:
        raise ValueError(f"expected {count} lower bounds, upper bounds and steps")
    ranges = [_range(iv, bounds[k::count], is_inclusive) for k, iv in enumerate(ivs)]
    node = LoopOp("omp.loop_nest", ranges)
    node.negative_step = NegativeStep.DESCENDS_INCLUSIVE if is_inclusive else NegativeStep.DESCENDS
    # Only the loops that are collapsed are shared out, and of a tiled one only the tiles.
    node.may_be_serial = collapse < count or bool(tiles)
    clauses = f" collapse({collapse})" if collapse > 1 else ""
    node.attributes = {"loop_inclusive": is_inclusive, CLAUSES: clauses + (tiles and f" tiles{tiles}")}
    return node


@custom("omp.loop_nest")
def _read_nest(p: Parser, name: str) -> Node:
    ivs = p.bracketed("(", p.new_value)
    p.expect(":")
    type = p.type()
    p.expect("=")
    bounds = p.values("(")
    p.expect("to")
    bounds += p.values("(")
    is_inclusive = bool(p.keyword("inclusive"))
    p.expect("step")
    bounds += p.values("(")
    collapse = max(p.bracketed("(", p.integer), default=1) if p.keyword("collapse") else 1
    tiles = p.balanced() if p.keyword("tiles") else ""
    for iv in ivs:
        iv.type = type
    for bound in bounds:
        p.annotate(bound, type, p.pos)
    return read_body(p, _new_nest(ivs, bounds, is_inclusive, collapse, tiles), [], [])


@generic("omp.loop_nest", spelled="loop_inclusive inclusive collapse_num_loops tile_sizes")
def _generic_nest(p: Parser, op: Node) -> Node:
    attributes, ivs = op.attributes, first_arguments(op.regions[0], len(op.operands) // 3)
    is_inclusive = "loop_inclusive" in attributes or "inclusive" in attributes
    sizes = ", ".join(map(str, integers(attributes.get("tile_sizes", []))))
    collapse = int(attributes.get("collapse_num_loops", 1))
    return _new_nest(ivs, op.operands, is_inclusive, collapse, sizes and f"({sizes})")


@prints("omp.loop_nest")
def _print_nest(p: Printer, op: LoopOp) -> str:
    starts, stops, steps = (p.values(op.operands[k : 3 * len(op.dimensions) : 3]) for k in range(3))
    inclusive = " inclusive" if op.attributes["loop_inclusive"] else ""
    text = f"{op.name} ({print_ivs(p, op)}) : {op.dimensions[0].iv.type} = ({starts}) to ({stops}){inclusive}"
    return f"{text} step ({steps}){p.clauses(op)}{print_body(p, op)}"


@generic(*LOOP_WRAPPERS)
def _wrapper(p: Parser, op: Node) -> Node:
    nest = _wrapped_loop(op)
    if nest is None:  # Until 2024 such an op was itself the loop.
        op.declared = Semantics(threads=Threads.WORKSHARING)
        return op
    nest.is_parallel = True
    if any(isinstance(piece, str) and _ORDERING.search(piece) for piece in op.syntax):
        nest.may_be_serial = True
    return op


def _wrapped_loop(op: Node) -> LoopOp | None:
    first = next(op.children(), None)
    if first is None or isinstance(first, LoopOp):
        return first if first and first.name == "omp.loop_nest" else None
    return _wrapped_loop(first) if semantics(first).threads is Threads.WORKSHARING else None
