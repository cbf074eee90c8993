"""`for` loops and comprehensions."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial

from ...tree import LoopOp, Node, Range, Value
from ...tree.emitter import Body
from ...tree.types import INDEX
from ..numba.reductions import mark_unreduced
from ..numba.threads import has_one_exit
from ..numpy.arrays import allocate
from ..source.binders import binders, target_names, walrus_names
from ..translation.branches import branch
from ..translation.context import Context, Frame, FrameKind, translates
from ..translation.conversions import exposed, truth, unknown
from ..translation.integers import as_index, negate, trip_count, value_map
from ..translation.values import Certainty, Item, Kind, Linear, force
from .assignments import assign
from .carried import Binders, Repetition
from .iteration import Naming, Span, Walk, in_a_parallel_loop, in_threads, walk
from .regions import deferred, uncertain

Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


def _loop_op(cx: Context, spans: Sequence[Span], names: Sequence[str], is_prange: bool) -> LoopOp:
    loops = []
    for (start, stop, step), name in zip(spans, names, strict=True):
        bounds = value_map([start]), value_map([stop]), as_index(cx, step)
        loops.append(Range(Value(name, INDEX), *bounds, descending=(step.fixed or 0) < 0))
    op = LoopOp("python.prange" if is_prange else "python.for", loops)
    for loop in loops:
        loop.iv.owner = op
    return op


def _names(found: Walk, target: ast.expr) -> list[str]:
    """A name for each induction variable: the source's own, where it has one."""
    if found.naming is Naming.WHOLE and isinstance(target, ast.Name):
        return [target.id]
    parts = target.elts if isinstance(target, ast.Tuple | ast.List) else []
    named = {Naming.FIRST_PART: parts[:1], Naming.EACH_PART: parts}.get(found.naming, [])
    if len(named) == len(found.spans) and all(isinstance(node, ast.Name) for node in named):
        return [name for node in named for name in target_names(node)]
    stem = next(iter(target_names(target)), "item")
    if len(found.spans) == 1:
        return [f"{stem}_index"]
    return [f"{stem}_index{k}" for k in range(len(found.spans))]


def _is_parfor(cx: Context, found: Walk, statements: Sequence[ast.stmt]) -> Certainty:
    """Whether Numba makes a parfor of it, if the function has `parallel=True`. Other steps do not compile."""
    if not found.is_parallel or any(span.step.fixed != 1 for span in found.spans):
        return Certainty.NO
    return min(has_one_exit(statements, cx.locals), Certainty.MAYBE if found.may_be_range else Certainty.YES)


def _gets_threads(cx: Context, is_parfor: Certainty) -> Certainty:
    """An inner function may be called in another parfor, or not at all."""
    if not is_parfor:
        return Certainty.NO
    is_nested = max((frame.is_parfor for frame in cx.frames), default=Certainty.NO)
    if cx.innermost(FrameKind.FUNCTION):
        is_nested = max(is_nested, Certainty.MAYBE)
    return min(cx.parallel_option, is_parfor, is_nested.opposite)


def _repeat(
    cx: Context,
    found: Walk,
    loop: ast.AST,
    target: ast.expr,
    body: Body,
    assigned: Binders,
    run: Callable[[], None],
) -> Repetition:
    is_parfor = _is_parfor(cx, found, loop.body if isinstance(loop, ast.For | ast.AsyncFor) else ())
    threads = _gets_threads(cx, is_parfor)
    if threads and cx.is_compiled:
        found = in_threads(cx, found, threads)
    elif is_parfor and cx.parallel_option and cx.is_compiled:
        found = in_a_parallel_loop(found)
    op = _loop_op(cx, found.spans, _names(found, target), found.is_parallel)
    op.collects = isinstance(loop, Comprehension) and not isinstance(loop, ast.SetComp)
    body.arguments += [loop.iv for loop in op.dimensions]
    repetition = Repetition(cx, op, body, assigned, target_names(target))
    repetition.frame.is_parfor, repetition.frame.has_threads = is_parfor, threads
    if found.is_parallel and cx.parallel_option and any(span.step.fixed != 1 for span in found.spans):
        cx.omit(target, "this prange is not checked for races, as its step is not 1")
    if threads:
        op.is_parallel, op.may_be_serial = True, threads is Certainty.MAYBE
        op.outlives_errors = cx.is_compiled
        cx.finishing.append(partial(mark_unreduced, op, loop, assigned, cx.scope))

    def translate() -> None:
        assign(cx, target, found.item([Linear({loop.iv: 1}) for loop in op.dimensions]))
        run()

    repetition.run(translate)
    return repetition


def run_else(cx: Context, repetition: Repetition, block: list[ast.stmt]) -> None:
    """The `else` of a loop, which runs unless a `break` has ended it."""
    if repetition.frame.break_flag and repetition.frame.has_break:
        has_ended = negate(cx, truth(cx, force(cx.variables[repetition.frame.break_flag])))
        branch(cx, has_ended, lambda: cx.run(block), lambda: None, (cx.body(block), cx.body(())))
    else:
        cx.run(block)


@translates(ast.For, ast.AsyncFor)
def _for(cx: Context, node: ast.For) -> None:
    found, body = walk(cx, node.iter, node.target), cx.body(node.body, node.iter)
    repetition = _repeat(
        cx, found, node, node.target, body, binders(node.body, cx.text), lambda: cx.run(node.body)
    )
    run_else(cx, repetition, node.orelse)


def _generate(cx: Context, node: Comprehension, position: int = 0) -> Walk | None:
    """The loops of a comprehension from one of its `for` clauses inward. Returns what that one runs over."""
    if position == len(node.generators):
        parts = (node.key, node.value) if isinstance(node, ast.DictComp) else (node.elt,)
        unknown(cx, "python.collect", exposed(cx, [cx.evaluate(part) for part in parts]), Kind.OTHER)
        return None
    clause = node.generators[position]

    def filtered(tests: Sequence[ast.expr]) -> None:
        if tests:
            branch(cx, cx.test(tests[0]), lambda: filtered(tests[1:]), lambda: None)
        else:
            _generate(cx, node, position + 1)

    found, assigned = walk(cx, clause.iter, clause.target), walrus_names(node) if cx.text.has_walrus else []
    with cx.at(node if position == 0 else clause.target):
        body = cx.body(())
        _repeat(
            cx,
            found,
            node,
            clause.target,
            body,
            {name: [None] for name in assigned},
            lambda: filtered(clause.ifs),
        )
    return found


def _own_names(node: Comprehension) -> list[str]:
    return [name for clause in node.generators for name in target_names(clause.target)]


def _run_comprehension(cx: Context, node: Comprehension) -> Walk | None:
    before = dict(cx.variables)
    found = _generate(cx, node)
    for name in _own_names(node):
        cx.variables.pop(name, None)
        if name in before:
            cx.variables[name] = before[name]
    return found


@translates(ast.ListComp, ast.SetComp, ast.DictComp)
def _comprehension(cx: Context, node: Comprehension) -> Item:
    found = _run_comprehension(cx, node)
    if not isinstance(node, ast.ListComp):
        return unknown(cx, "python.dict", (), Kind.MAPPING)
    if found and len(node.generators) == len(found.spans) == 1 and not node.generators[0].ifs:
        start, stop, step = found.spans[0]
        return allocate(cx, [trip_count(cx, start, stop, step)], is_list=True)
    return unknown(cx, "python.list")


@translates(ast.GeneratorExp)
def _generator(cx: Context, node: ast.GeneratorExp) -> Item:
    """It may be run in part, and later unless it goes straight to a function that consumes it."""

    def run() -> None:
        _run_comprehension(cx, node)

    if walrus := walrus_names(node):
        cx.volatile |= set(walrus)
    if node not in cx.consumed:
        return deferred(cx, node, (), [node], run)
    before = cx.variables
    uncertain(cx, Frame(Node("python.generator"), FrameKind.FUNCTION), [([node], run)])
    cx.variables = before
    return unknown(cx, "python.generator")
