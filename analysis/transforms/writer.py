"""Loops and conditions that scan sets in the order of their times, from the AST that isl builds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

import islpy as isl
import sympy

from polyregion.affine.algebra.expressions import Expr, add
from polyregion.affine.passes.derivation import Derivation
from polyregion.affine.passes.dialects import Dialect
from polyregion.affine.tree import LoopOp, Node, Range, Value
from polyregion.affine.tree.emitter import Body, Emitter, N
from polyregion.affine.tree.types import INDEX

from ..model.schedule import IN, OUT
from ..presburger import sets
from ..presburger.from_isl import floor_of, to_sympy
from .expressions import Expressions, Op, kind_of, operands_of, operator_of
from .symbols import Symbols

Kind: Any = isl.ast_node_type
#: The values that each iteration hands to the next.
Carried: TypeAlias = Sequence[Value]


@contextmanager
def isl_options(**values: int) -> Iterator[None]:
    """isl keeps its options in the one context that all its objects share."""
    context = isl.DEFAULT_CONTEXT
    before = {name: getattr(context, f"get_{name}")() for name in values}
    try:
        for name, value in values.items():
            getattr(context, f"set_{name}")(value)
        yield
    finally:
        for name, value in before.items():
            getattr(context, f"set_{name}")(value)


def ast_of(times: Sequence[isl.Map], context: isl.Set) -> isl.AstNode:
    """Each time is one to one, and all have one length. Statement k is called `Sk`.

    Loops are atomic: statements with different bounds share one loop, and get guards.
    """
    schedule, length = isl.UnionMap("{ }"), times[0].dim(OUT)
    for number, time in enumerate(times):
        schedule = schedule.union(time.set_tuple_name(IN, f"S{number}"))
    # Unless both have their parameters in one order, isl writes guards that test the wrong one.
    context = context.align_params(schedule.get_space())
    schedule = schedule.align_params(context.get_space())
    iterators = isl.IdList.alloc(isl.DEFAULT_CONTEXT, length)
    for k in range(length):
        iterators = iterators.add(isl.Id(_iterator(k)))
    anywhere = ", ".join(f"t{k}" for k in range(length))
    build = isl.AstBuild.from_context(context).set_iterators(iterators)
    build = build.set_options(isl.UnionMap(f"{{ [{anywhere}] -> atomic[x] }}"))
    with isl_options(ast_build_scale_strides=0, ast_build_atomic_upper_bound=1, ast_build_detect_min_max=1):
        return build.node_from_schedule_map(schedule)


def _iterator(dimension: int) -> str:
    return f"t'{dimension:03}"


def _dimension(loop: isl.AstNode) -> int:
    return int(loop.for_get_iterator().get_id().get_name().removeprefix("t'"))


def _children(node: isl.AstNode) -> list[isl.AstNode]:
    kind = kind_of(node)
    if kind == Kind.block:
        children = node.block_get_children()
        return [children.get_at(k) for k in range(len(children))]
    if kind == Kind.if_:
        return [node.if_get_then_node(), *([node.if_get_else_node()] if node.if_has_else_node() else [])]
    return [node.for_get_body()] if kind == Kind.for_ else []


def _statements(node: isl.AstNode) -> list[int]:
    if kind_of(node) == Kind.user:
        return [int(node.user_get_expr().get_op_arg(0).get_id().get_name().removeprefix("S"))]
    return sorted({number for child in _children(node) for number in _statements(child)})


class Heading(NamedTuple):
    """What a new loop is called, the op whose source position it takes, and whether it is parallel."""

    name: str
    origin: Node
    is_parallel: bool = False


class _Rewriter(Emitter):
    def emit(self, op: N) -> N:
        op.is_rewritten = True
        return super().emit(op)


class Code:
    """Where new ops go, and what they are made from."""

    def __init__(self, derivation: Derivation, symbols: Symbols, dialect: Dialect, origin: Node) -> None:
        self.derivation, self.dialect = derivation, dialect
        self.emitter: Emitter = _Rewriter(origin)
        prologue = self.emitter.reserve()

        def symbol(name: str) -> Value:
            with self.emitter.inside(prologue):
                return symbols.value(name, derivation, self.emitter)

        self.expressions = Expressions(self.emitter, symbol)


class Writer:
    """A subclass says what the statements are, and how the loops are headed."""

    def __init__(self, code: Code, times: Sequence[isl.Map]) -> None:
        self.code, self.emitter, self.expressions = code, code.emitter, code.expressions
        self.times = times
        #: The dimensions of time that get a loop even where it has only one iteration. isl leaves those out.
        self.kept_dimensions: Sequence[int] = ()
        #: The new loops around the place that is being written, by their dimensions.
        self.loops: dict[int, LoopOp] = {}
        self._only_values: dict[Expr, Expr] = {}

    def heading(self, dimension: int, statements: Sequence[int]) -> Heading:
        raise NotImplementedError

    def statement(self, number: int, iteration: Sequence[Expr], carried: Carried) -> Carried:
        raise NotImplementedError

    @contextmanager
    def nested(self) -> Iterator[None]:
        """Around the writing of each region."""
        yield

    def write(self, node: isl.AstNode, carried: Carried = (), start: int = 0) -> Carried:
        """The dimensions before `start` have their loops."""
        kind = kind_of(node)
        if kind == Kind.block:
            for child in _children(node):
                carried = self.write(child, carried, start)
            return carried
        if kind == Kind.if_:
            return self._condition(node, carried, start)
        end = _dimension(node) if kind == Kind.for_ else self.times[0].dim(OUT)
        for dimension in (k for k in self.kept_dimensions if start <= k < end):
            if (only := self._only_value(dimension, _statements(node))) is not None:
                return self._single_iteration(node, dimension, only, carried)
        if kind == Kind.user:
            iteration = map(self.expressions.affine, operands_of(node.user_get_expr())[1:])
            return self.statement(
                _statements(node)[0], [self._only_values.get(e, e) for e in iteration], carried
            )
        test = node.for_get_cond()
        gap = 1 if operator_of(test) == Op.le else 0
        lowers = self.expressions.extremes(node.for_get_init(), Op.max)
        uppers = [add(last, gap) for last in self.expressions.extremes(test.get_op_arg(1), Op.min)]
        step = int(node.for_get_inc().get_val().to_str())
        return self._loop(node.for_get_body(), end, (lowers, uppers, step), carried)

    def _only_value(self, dimension: int, statements: Sequence[int]) -> Expr | None:
        """The one value of a dimension within the loops so far, if a formula gives it."""
        first, *others = (self.times[number].range() for number in statements)
        for other in others:
            first |= other
        points = first.project_out(sets.SET, dimension + 1, first.dim(sets.SET) - dimension - 1)
        for k in reversed(range(dimension)):
            points = points if k in self.loops else points.project_out(sets.SET, k, 1)
        values = isl.Map.from_range(points).move_dims(IN, 0, OUT, 0, len(self.loops))
        if not values.is_single_valued():
            return None
        pieces = values.as_pw_multi_aff().get_pw_aff(0).coalesce().get_pieces()
        if len(pieces) != 1:
            return None
        return floor_of(to_sympy(pieces[0][1], [sympy.Symbol(_iterator(k)) for k in self.loops]))

    def _single_iteration(self, node: isl.AstNode, dimension: int, only: Expr, carried: Carried) -> Carried:
        before = self._only_values
        self._only_values = before | {only: sympy.Symbol(_iterator(dimension))}
        results = self._loop(node, dimension, ([only], [add(only, 1)], 1), carried)
        self._only_values = before
        return results

    def _loop(
        self,
        inside: isl.AstNode,
        dimension: int,
        bounds: tuple[list[Expr], list[Expr], int],
        carried: Carried,
    ) -> Carried:
        name, origin, is_parallel = self.heading(dimension, _statements(inside))
        (lowers, uppers, step), iv = bounds, Value(name, INDEX)
        range = Range(iv, self.expressions.map(lowers), self.expressions.map(uppers), step)
        outside, self.emitter.position = self.emitter.position, origin
        op = self.loops[dimension] = self.emitter.emit(self.code.dialect.loop(range, carried, is_parallel))
        op.debug_info = origin.debug_info
        self.expressions.bind(_iterator(dimension), iv)
        arguments = _renewed(carried)
        body = Body([iv, *arguments], span=_span_of_body(origin))
        self._fill(body, inside, arguments, dimension + 1, self.code.dialect.terminator)
        del self.loops[dimension]
        self.emitter.position = outside
        return self._finish(op, [body], carried)

    def _condition(self, node: isl.AstNode, carried: Carried, start: int) -> Carried:
        expressions, dialect = self.expressions, self.code.dialect
        constraints = expressions.constraints(node.if_get_cond())
        test = expressions.integer_set(constraints) if constraints else expressions.test(node.if_get_cond())
        op, bodies = self.emitter.emit(dialect.condition(test)), [Body(), Body()]
        then, *otherwise = _children(node)
        for body, child in zip(bodies, (then, next(iter(otherwise), None)), strict=True):
            self._fill(body, child, carried, start, dialect.terminator_of(op))
        return self._finish(op, bodies, carried)

    def _fill(
        self, body: Body, node: isl.AstNode | None, carried: Carried, start: int, terminator: str
    ) -> None:
        with self.emitter.inside(body), self.nested():
            results = carried if node is None else self.write(node, carried, start)
            if results:
                self.emitter.emit(Node(terminator, tuple(results)))

    def _finish(self, op: Node, bodies: Sequence[Body], carried: Carried) -> Carried:
        self.emitter.attach(op, *bodies)
        op.define(*_renewed(carried))
        return op.results


def _span_of_body(origin: Node) -> tuple[int, int]:
    return (origin.regions[0].start, origin.regions[0].end) if origin.regions else (0, 0)


def _renewed(values: Carried) -> list[Value]:
    return [Value(value.name.partition("#")[0], value.type) for value in values]
