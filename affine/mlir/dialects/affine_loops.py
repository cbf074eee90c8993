"""`affine.for` and `affine.parallel`."""

from __future__ import annotations

from itertools import accumulate

from ...algebra.expressions import Expr
from ...algebra.grammar import ExpressionReader
from ...algebra.maps import AffineMap
from ...text.scanner import quote
from ...tree import LoopOp, Node, Range, Value, ValueMap
from ...tree.affine_operands import is_top_level
from ...tree.types import INDEX
from ..parser import Parser
from ..printer import Printer, prints
from ..registry import custom, enumerator, generic, integers
from .accesses import ATOMIC_KINDS
from .loops import (
    arrow_types,
    assignments,
    first_arguments,
    is_plain_loop,
    new_loop,
    print_body,
    print_carried,
    print_ivs,
    ranges_of,
    read_body,
    simple_bound,
)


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


def _positive_step(p: Parser) -> int:
    start, step = p.skip(), p.integer()
    if step <= 0:
        raise p.error(f"the step of an affine loop must be positive, not {step}", start)
    return step


def _attribute(op: Node, name: str, old_name: str) -> AffineMap:
    found = op.attributes[name if old_name not in op.attributes else old_name]
    assert isinstance(found, AffineMap)
    return found


def _split_operands(op: Node, lower: AffineMap, upper: AffineMap) -> list[tuple[Value, ...]]:
    middle, last = len(lower.variables), len(lower.variables) + len(upper.variables)
    assert last <= len(op.operands)
    return [op.operands[:middle], op.operands[middle:last], op.operands[last:]]


@custom("affine.for")
def _read_affine_for(p: Parser, name: str) -> Node:
    iv = p.new_value(INDEX)
    p.expect("=")
    start, lower = p.skip(), _bound(p, "max")
    p.expect("to")
    upper = _bound(p, "min")
    step = _positive_step(p) if p.keyword("step") else 1
    if lower.map.results and upper.map.results:
        p.remembered[name, f"{p.text[start : p.pos]} "] = lower, upper, step
    carried, inits = assignments(p) if p.keyword("iter_args") else ([], [])
    return read_body(p, new_loop(name, [Range(iv, lower, upper, step)], inits), carried, arrow_types(p))


@generic("affine.for", spelled="lowerBoundMap upperBoundMap lower_bound upper_bound step")
def _generic_affine_for(p: Parser, op: Node) -> Node:
    lower, upper = (
        _attribute(op, "lowerBoundMap", "lower_bound"),
        _attribute(op, "upperBoundMap", "upper_bound"),
    )
    low, high, inits = _split_operands(op, lower, upper)
    loop = Range(
        first_arguments(op.regions[0], 1)[0],
        ValueMap(lower, low),
        ValueMap(upper, high),
        op.attributes["step"],
    )
    return new_loop(op.name, [loop], inits)


@prints("affine.for")
def _print_affine_for(p: Printer, op: LoopOp) -> str | None:
    (loop,) = op.dimensions
    if not (is_plain_loop(op) and isinstance(loop.step, int)):
        return None
    text = f"affine.for {p.value(loop.iv)} = {_print_bound(p, op, loop.lower, 'max')}"
    text += f" to {_print_bound(p, op, loop.upper, 'min')}"
    if loop.step != 1:
        text += f" step {loop.step}"
    return text + print_carried(p, op) + p.arrow(op) + print_body(p, op)


def _print_bound(p: Printer, op: LoopOp, bound: ValueMap, combiner: str) -> str:
    simple = simple_bound(bound)
    if isinstance(simple, int):
        return str(simple)
    # A bare value is a symbol to MLIR, which an induction variable is not.
    if simple and (simple in bound.operands[bound.map.num_dims :] or is_top_level(simple)):
        return p.value(simple)
    if len(bound.map.results) > 1:
        return f"{combiner} {p.applied(bound)}"
    return p.applied(bound)


@custom("affine.parallel")
def _read_affine_parallel(p: Parser, name: str) -> Node:
    def bounds(before: str, combiner: str) -> list[ValueMap]:
        def results(reader: ExpressionReader) -> list[Expr]:
            return p.bracketed("(", reader.sum) if p.keyword(combiner) else [reader.sum()]

        p.expect(before)
        return p.bracketed("(", lambda: p.affine_expressions(results))

    ivs = p.bracketed("(", lambda: p.new_value(INDEX))
    lowers, uppers = bounds("=", "max"), bounds("to", "min")
    steps = p.bracketed("(", lambda: _positive_step(p)) if p.keyword("step") else [1] * len(ivs)
    node = new_loop(name, ranges_of(ivs, lowers, uppers, steps))
    if p.keyword("reduce"):
        node.reductions = tuple(p.bracketed("(", lambda: p.optional_string() or p.word()))
    return read_body(p, node, (), arrow_types(p))


@generic(
    "affine.parallel",
    spelled="lowerBoundsMap lowerBoundsGroups upperBoundsMap upperBoundsGroups steps reductions",
)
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
    node = new_loop(op.name, ranges_of(first_arguments(op.regions[0], len(steps)), lowers, uppers, steps))
    node.reductions = tuple(enumerator(kind, ATOMIC_KINDS) for kind in op.attributes.get("reductions", ()))
    return node


@prints("affine.parallel")
def _print_affine_parallel(p: Printer, op: LoopOp) -> str | None:
    def bound(applied: ValueMap, combiner: str) -> str:
        results = p.expressions(applied)
        return results[0] if len(results) == 1 else f"{combiner}({', '.join(results)})"

    if not (is_plain_loop(op) and all(isinstance(loop.step, int) for loop in op.dimensions)):
        return None
    lower = ", ".join(bound(loop.lower, "max") for loop in op.dimensions)
    upper = ", ".join(bound(loop.upper, "min") for loop in op.dimensions)
    steps = p.values(loop.step for loop in op.dimensions)
    text = f"{op.name} ({print_ivs(p, op)}) = ({lower}) to ({upper}) step ({steps})"
    if op.reductions:
        text += f" reduce ({', '.join(map(quote, op.reductions))})"
    return text + p.arrow(op) + print_body(p, op)
