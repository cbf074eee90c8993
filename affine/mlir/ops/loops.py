"""The loops of `affine` and `scf`."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

from ...algebra.expressions import Expr
from ...algebra.grammar import ExpressionReader
from ...algebra.maps import AffineMap
from ...tree import Index, LoopOp, Node, Range, Region, Value, ValueMap
from ...tree.types import INDEX, Type
from ..registry import RENAMED, custom, enumerator, generic, integers, mixed, returning, segments
from .memory import ATOMIC_KINDS

if TYPE_CHECKING:
    from ..parser import Parser

RENAMED.update({f"loop.{name}": f"scf.{name}" for name in ("for", "parallel", "if", "yield", "reduce")})
RENAMED["scf.foreach_thread"] = "scf.forall"


def _loop_op(name: str, loops: Sequence[Range], inits: Sequence[Value] = ()) -> LoopOp:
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


def _finish(p: Parser, node: LoopOp, carried: Sequence[Value], types: Sequence[Type]) -> LoopOp:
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


def _bound(p: Parser, combiner: str) -> ValueMap:
    has_combiner, start = p.keyword(combiner), p.skip()
    simple = p.optional_value() or p.optional_integer()
    if simple is not None:
        return ValueMap.of(simple)
    if not (p.peek("#") or p.peek("(") or p.peek("affine_map")):
        raise p.error("expected a loop bound")
    bound = p.applied_map()
    if len(bound.map.results) > 1 and not has_combiner:
        raise p.error(f"a bound with several results needs '{combiner}' before it", start)
    return bound


@custom("affine.for")
def _affine_for(p: Parser, name: str) -> Node:
    iv = p.new_value(INDEX)
    p.expect("=")
    start, lower = p.skip(), _bound(p, "max")
    p.expect("to")
    upper = _bound(p, "min")
    step = _positive_step(p) if p.keyword("step") else 1
    if lower.map.results and upper.map.results:
        p.remembered[name, f"{p.text[start : p.pos]} "] = lower, upper, step
    carried, inits = assignments(p) if p.keyword("iter_args") else ([], [])
    return _finish(p, _loop_op(name, [Range(iv, lower, upper, step)], inits), carried, arrow_types(p))


def _positive_step(p: Parser) -> int:
    start, step = p.skip(), p.integer()
    if step <= 0:
        raise p.error(f"the step of an affine loop must be positive, not {step}", start)
    return step


@custom("scf.for")
def _scf_for(p: Parser, name: str) -> Node:
    is_unsigned, iv = p.keyword("unsigned"), p.new_value(INDEX)
    bounds = []
    for before in ("=", "to", "step"):
        p.expect(before)
        bounds.append(p.value())
    carried, inits = assignments(p) if p.keyword("iter_args") else ([], [])
    types = arrow_types(p)
    if p.accept(":"):
        iv.type = p.type()
    node = _loop_op(name, [Range(iv, ValueMap.of(bounds[0]), ValueMap.of(bounds[1]), bounds[2])], inits)
    node.is_unsigned = bool(is_unsigned)
    return _finish(p, node, carried, types)


def _loops(
    ivs: Sequence[Value], lowers: Sequence[ValueMap], uppers: Sequence[ValueMap], steps: Sequence[Index]
) -> list[Range]:
    if not len(ivs) == len(lowers) == len(uppers) == len(steps):
        raise ValueError(f"expected {len(ivs)} lower bounds, upper bounds and steps")
    return [Range(*parts) for parts in zip(ivs, lowers, uppers, steps, strict=True)]


def _each(bounds: Sequence[Index]) -> list[ValueMap]:
    return [ValueMap.of(bound) for bound in bounds]


@custom("affine.parallel")
def _affine_parallel(p: Parser, name: str) -> Node:
    def bounds(before: str, combiner: str) -> list[ValueMap]:
        def results(reader: ExpressionReader) -> list[Expr]:
            return p.bracketed("(", reader.sum) if p.keyword(combiner) else [reader.sum()]

        p.expect(before)
        return p.bracketed("(", lambda: p.affine_expressions(results))

    ivs = p.bracketed("(", lambda: p.new_value(INDEX))
    lowers, uppers = bounds("=", "max"), bounds("to", "min")
    steps = p.bracketed("(", lambda: _positive_step(p)) if p.keyword("step") else [1] * len(ivs)
    node = _loop_op(name, _loops(ivs, lowers, uppers, steps))
    if p.keyword("reduce"):
        node.reductions = tuple(p.bracketed("(", lambda: p.optional_string() or p.word()))
    return _finish(p, node, (), arrow_types(p))


@custom("scf.parallel", "scf.forall")
def _scf_parallel(p: Parser, name: str) -> Node:
    def indices(before: str) -> list[Index]:
        p.expect(before)
        return p.bracketed("(", p.index)

    ivs = p.bracketed("(", lambda: p.new_value(INDEX))
    if p.peek("in"):
        loops = _loops(ivs, _each([0] * len(ivs)), _each(indices("in")), [1] * len(ivs))
    else:
        loops = _loops(ivs, _each(indices("=")), _each(indices("to")), indices("step"))
    carried, inits = assignments(p) if p.keyword("shared_outs") else ([], [])
    if p.keyword("init"):
        inits = p.values("(")
    return _finish(p, _loop_op(name, loops, inits), carried, arrow_types(p))


def _attribute(op: Node, name: str, old_name: str) -> AffineMap:
    found = op.attributes[name if old_name not in op.attributes else old_name]
    assert isinstance(found, AffineMap)
    return found


def _split_operands(op: Node, lower: AffineMap, upper: AffineMap) -> list[tuple[Value, ...]]:
    middle, last = len(lower.variables), len(lower.variables) + len(upper.variables)
    assert last <= len(op.operands)
    return [op.operands[:middle], op.operands[middle:last], op.operands[last:]]


def _ivs(region: Region, count: int) -> list[Value]:
    return [region.entry.arguments[position] for position in range(count)]


@generic("affine.for")
def _generic_affine_for(p: Parser, op: Node) -> Node:
    lower, upper = (
        _attribute(op, "lowerBoundMap", "lower_bound"),
        _attribute(op, "upperBoundMap", "upper_bound"),
    )
    low, high, inits = _split_operands(op, lower, upper)
    loop = Range(
        _ivs(op.regions[0], 1)[0], ValueMap(lower, low), ValueMap(upper, high), op.attributes["step"]
    )
    return _loop_op(op.name, [loop], inits)


@generic("affine.parallel")
def _generic_affine_parallel(p: Parser, op: Node) -> Node:
    steps = integers(op.attributes["steps"])

    def bounds(whole: AffineMap, operands: tuple[Value, ...], groups: str) -> list[ValueMap]:
        sizes = integers(op.attributes.get(groups, [1]))
        ends = list(accumulate(sizes * len(steps) if len(sizes) == 1 else sizes))
        parts = (whole.results[start:end] for start, end in zip([0, *ends], ends, strict=False))
        return [ValueMap(AffineMap(whole.num_dims, whole.num_symbols, part), operands) for part in parts]

    lower, upper = _attribute(op, "lowerBoundsMap", ""), _attribute(op, "upperBoundsMap", "")
    low, high, _ = _split_operands(op, lower, upper)
    lowers, uppers = bounds(lower, low, "lowerBoundsGroups"), bounds(upper, high, "upperBoundsGroups")
    node = _loop_op(op.name, _loops(_ivs(op.regions[0], len(steps)), lowers, uppers, steps))
    node.reductions = tuple(enumerator(kind, ATOMIC_KINDS) for kind in op.attributes.get("reductions", ()))
    return node


@generic("scf.for")
def _generic_scf_for(p: Parser, op: Node) -> Node:
    operands = op.operands
    loops = _loops(_ivs(op.regions[0], 1), _each(operands[:1]), _each(operands[1:2]), operands[2:3])
    node = _loop_op(op.name, loops, operands[3:])
    node.is_unsigned = "unsignedCmp" in op.attributes
    return node


@generic("scf.parallel", "scf.forall")
def _generic_scf_parallel(p: Parser, op: Node) -> Node:
    *dynamic, inits = segments(op, 4)
    bounds: Sequence[Sequence[Index]] = dynamic
    if op.name == "scf.forall":
        names = ("staticLowerBound", "staticUpperBound", "staticStep")
        bounds = [mixed(op.attributes[name], values) for name, values in zip(names, dynamic, strict=True)]
    ivs = _ivs(op.regions[0], len(bounds[0]))
    return _loop_op(op.name, _loops(ivs, _each(bounds[0]), _each(bounds[1]), bounds[2]), inits)
