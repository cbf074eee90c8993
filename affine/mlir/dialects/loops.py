"""What the loops of `affine` and `scf` share."""

from __future__ import annotations

from collections.abc import Sequence

from ...tree import Exit, Index, LoopOp, Range, Region, Value, ValueMap
from ...tree.types import Type
from ..parser import Parser
from ..printer import Printer
from ..registry import returning


def new_loop(name: str, loops: Sequence[Range], inits: Sequence[Value] = ()) -> LoopOp:
    for loop in loops:
        if not (loop.lower.map.results and loop.upper.map.results):
            raise ValueError("a loop bound needs at least one result")
        if name.startswith("affine.") and not (isinstance(loop.step, int) and loop.step > 0):
            raise ValueError(f"the step of {name} must be positive, not {loop.step}")
    node = LoopOp(name, loops, tuple(inits))
    if not name.endswith(".for"):
        node.is_parallel = True
    if name == "scf.forall":
        node.shares_carried = True
    return node


def read_body(p: Parser, node: LoopOp, carried: Sequence[Value], types: Sequence[Type]) -> LoopOp:
    """Read the body and the attributes after it."""
    if carried and len(carried) != len(types):
        raise p.error(f"expected {len(carried)} result types, one for each carried value")
    for value, init, type in zip(carried, node.inits, types, strict=False):
        value.type = type
        p.annotate(init, type, p.pos)
    node.adopt(p.region([*(loop.iv for loop in node.dimensions), *carried]))
    p.optional_attributes(node)
    return returning(node, *types) if types else node


def assignments(p: Parser) -> tuple[list[Value], list[Value]]:
    """`(%new = %old, ...)`: the new names, and the values that they start as."""

    def assignment() -> tuple[Value, Value]:
        name = p.new_value()
        p.expect("=")
        return name, p.value()

    pairs = p.bracketed("(", assignment)
    return [name for name, _ in pairs], [value for _, value in pairs]


def arrow_types(p: Parser) -> list[Type]:
    return p.result_types() if p.accept("->") else []


def ranges_of(
    ivs: Sequence[Value], lowers: Sequence[ValueMap], uppers: Sequence[ValueMap], steps: Sequence[Index]
) -> list[Range]:
    if not len(ivs) == len(lowers) == len(uppers) == len(steps):
        raise ValueError(f"expected {len(ivs)} lower bounds, upper bounds and steps")
    return [Range(*parts) for parts in zip(ivs, lowers, uppers, steps, strict=True)]


def first_arguments(region: Region, count: int) -> list[Value]:
    return [region.entry.arguments[position] for position in range(count)]


def simple_bound(bound: ValueMap) -> Index | None:
    """The one constant or value that a bound is, if it is no more than that."""
    result, *others = bound.map.results
    if others or not result.is_Atom:
        return None
    if result.is_Integer:
        return int(result)
    return bound.operands[bound.map.variables.index(result)]


def is_plain_loop(op: LoopOp) -> bool:
    """Whether it counts up and runs to its end, as MLIR's loops do."""
    if any(loop.descending for loop in op.dimensions):
        return False
    return not any(isinstance(inner, Exit) for inner in op.walk())


def print_ivs(p: Printer, op: LoopOp) -> str:
    return p.values(loop.iv for loop in op.dimensions)


def print_carried(p: Printer, op: LoopOp, keyword: str = "iter_args") -> str:
    return f" {keyword}({p.assignments(op.carried, op.inits)})" if op.carried else ""


def print_body(p: Printer, op: LoopOp) -> str:
    return f" {p.region(op.regions[0])}{p.attributes(op)}"
