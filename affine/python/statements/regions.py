"""`try`, `with`, `match` and inner functions: code that may or may not run, and may stop anywhere."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial

from ...tree import Node
from ...tree.emitter import InsertionPoint
from ..source.binders import FunctionSyntax, binders, mentioned_names, outer_names, parameters_of, statements
from ..source.scopes import Definition
from ..source.text import Syntax
from ..translation.branches import branch
from ..translation.context import Context, Frame, FrameKind, translates
from ..translation.conversions import exposed, release, unknown
from ..translation.facts import Arrays
from ..translation.values import Array, Flag, Group, Item, Kind, Lazy, Opaque, Variables, force, lookup
from .assignments import assign
from .exceptions import quiet_start


def _forget(cx: Context, names: Iterable[str], known: Variables, related: Sequence[str]) -> None:
    """Give variables values of which nothing is known, but that they may hold one of the `related`."""
    gap, here = cx.reserve(), cx.here

    def fresh(name: str, gap: InsertionPoint) -> Item:
        items = [
            item for other in related if isinstance(item := lookup(known, other), Array) or other == name
        ]
        with cx.at(here, gap):
            operands = exposed(cx, filter(None, items))
            return unknown(cx, "python.variable", operands, root=(here, name), label=name)

    cx.variables = known | {name: Lazy(partial(fresh, name, gap)) for name in names}


def uncertain(
    cx: Context, frame: Frame, parts: Sequence[tuple[Sequence[Syntax], Callable[[], None]]]
) -> None:
    """Emit the unknown op of `frame`, with a region for each part, which is a span and what translates it."""
    op, was_dead, bodies = cx.emit(frame.op), cx.is_dead, []
    cx.frames.append(frame)
    for span, translate in parts:
        bodies.append(cx.body(span))
        cx.is_dead = False
        with cx.inside(bodies[-1]):
            translate()
    cx.frames.pop()
    cx.attach(op, *bodies)
    cx.is_dead = was_dead


def _alternatives(
    cx: Context, node: ast.stmt, kind: FrameKind, clauses: Sequence[tuple[Syntax | None, list[ast.stmt]]]
) -> None:
    """Blocks, each after an optional test. The first of a `try` or `with` starts from known variables."""
    before, assigned = cx.variables, binders([node], cx.text)
    forget = partial(_forget, cx, assigned, before, [*mentioned_names(node), *assigned])

    def translate(position: int, test: Syntax | None, block: list[ast.stmt]) -> None:
        cx.variables = dict(before)
        if position or isinstance(node, ast.Match):
            forget()
        for item in getattr(node, "items", ()):
            entered = unknown(cx, "python.enter", exposed(cx, [cx.evaluate(item.context_expr)]), root=item)
            if item.optional_vars:
                assign(cx, item.optional_vars, entered)
        if isinstance(test, ast.expr):
            cx.evaluate(test)
        cx.run(block)

    parts = [(block, partial(translate, k, test, block)) for k, (test, block) in enumerate(clauses) if block]
    op = Node(f"python.{type(node).__name__.lower()}")
    uncertain(cx, Frame(op, kind, assigned=assigned), parts)
    forget()


@translates(ast.Try, ast.TryStar)
def _try(cx: Context, node: ast.Try) -> None:
    handlers = [(handler.type, handler.body) for handler in node.handlers]
    quiet = quiet_start(cx, node)
    cx.run(quiet)
    rest = node.body[len(quiet) :]
    if rest:
        clauses = [(None, rest), *handlers, (None, node.orelse), (None, node.finalbody)]
        _alternatives(cx, node, FrameKind.CATCH, clauses)
        return
    branch(cx, Flag(False), partial(_never_handled, cx, node, handlers), lambda: None)
    if node.orelse and node.finalbody:
        _alternatives(cx, node, FrameKind.CATCH, [(None, node.orelse), (None, node.finalbody)])
    else:
        cx.run(node.orelse + node.finalbody)


def _never_handled(
    cx: Context, node: ast.Try, handlers: Sequence[tuple[Syntax | None, list[ast.stmt]]]
) -> None:
    """Handlers that never run still get their checks, but no variable comes out of them."""
    _alternatives(cx, node, FrameKind.CATCH, [(None, []), *handlers])
    cx.is_dead = True


@translates(ast.With, ast.AsyncWith)
def _with(cx: Context, node: ast.With) -> None:
    before = cx.expects_failure
    cx.expects_failure |= cx.is_host and any(_asserts_failure(item.context_expr) for item in node.items)
    _alternatives(cx, node, FrameKind.CATCH, [(None, node.body)])
    cx.expects_failure = before


def _asserts_failure(manager: ast.expr) -> bool:
    """As `pytest.raises(...)`, `self.assertRaises(...)` and `np.testing.assert_raises(...)` do."""
    match manager:
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
            return "raises" in name.lower()
    return False


@translates(ast.Match)
def _match(cx: Context, node: ast.Match) -> None:
    unknown(cx, "python.subject", exposed(cx, [cx.evaluate(node.subject)]), Kind.OTHER)
    _alternatives(cx, node, FrameKind.MATCH, [(case.guard, case.body) for case in node.cases])


def deferred(
    cx: Context, node: Syntax, own: Collection[str], span: Sequence[Syntax], run: Callable[[], None]
) -> Item:
    """Code that runs later, when the variables that it reads may have other values. `own` are its locals."""
    before, mentioned = dict(cx.variables), mentioned_names(node)
    bound_once = (name for name in before if len(cx.scope.binders.get(name, ())) == 1)
    settled = {name for name in bound_once if name in cx.parameters or not cx.innermost(FrameKind.LOOP)}
    if cx.innermost(FrameKind.FUNCTION):
        settled.clear()
    changing = [name for name in mentioned if (name in before or name in cx.locals) and name not in settled]

    def translate() -> None:
        _forget(cx, [*changing, *own], before, mentioned)
        run()

    uncertain(cx, Frame(Node("python.closure"), FrameKind.FUNCTION), [(span, translate)])
    cx.variables = dict(before)
    cx.captured |= set(mentioned) - set(own)
    return _capturing(cx, node)


def _capturing(cx: Context, node: Syntax) -> Item:
    captured = [force(cx.variables[name]) for name in mentioned_names(node) if name in cx.variables]
    arrays = [
        item
        for item in captured
        if isinstance(item, Array | Group) or (isinstance(item, Opaque) and item.kind is Kind.MAPPING)
    ]
    return unknown(cx, "python.function", exposed(cx, arrays))


def _evaluate_defaults(cx: Context, arguments: ast.arguments, *others: ast.expr) -> None:
    for node in filter(None, (*others, *arguments.defaults, *arguments.kw_defaults)):
        release(cx, cx.evaluate(node))


@translates(ast.Lambda)
def _lambda(cx: Context, node: ast.Lambda) -> Item:
    _evaluate_defaults(cx, node.args)
    own = [argument.arg for argument in parameters_of(node.args)]
    return deferred(cx, node, own, [node.body], lambda: release(cx, cx.evaluate(node.body)))


@translates(ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
def _definition(cx: Context, node: FunctionSyntax | ast.ClassDef) -> None:
    own = list(binders(node.body, cx.text))
    if isinstance(node, ast.ClassDef):
        for part in (*node.decorator_list, *node.bases, *(keyword.value for keyword in node.keywords)):
            cx.evaluate(part)
    else:
        _evaluate_defaults(cx, node.args, *node.decorator_list)
        own += [argument.arg for argument in parameters_of(node.args)]
        definition = Definition(node, cx.scope)
        if cx.is_host or cx.linker.is_kernel(definition):  # It is checked on its own.
            if cx.text.reshapes(*cx.text.span(node)) or cx.text.shortens(*cx.text.span(node)):
                cx.facts.distrust_every(Arrays.ALL, f"may be changed in shape by {node.name}()")
            closure = _capturing(cx, node)
            cx.captured |= outer_names(node, cx.text)
            is_followed = cx.is_host and cx.linker.is_called(definition)
            cx.variables[node.name] = definition if is_followed else closure
            return
    own += [name for s in statements(node.body) if isinstance(s, ast.Global) for name in s.names]
    cx.variables[node.name] = deferred(cx, node, own, node.body, lambda: cx.run(node.body))
