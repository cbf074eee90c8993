"""The statements of one scope, and which of them bind each name."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from .syntax import children, walk
from .text import Text

FunctionSyntax: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef

SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_WITHOUT_BLOCKS = frozenset((*SCOPES, ast.Assign, ast.AugAssign, ast.Expr, ast.Assert, ast.Return))


def own_expressions(statement: ast.stmt) -> list[ast.expr]:
    """Those outside its blocks. A `def` or `class` counts as having none."""
    if isinstance(statement, SCOPES):
        return []
    found = [child for child in children(statement) if isinstance(child, ast.expr)]
    return found + [item.context_expr for item in getattr(statement, "items", ())]


def statements(body: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    """Every statement of one scope, in source order."""
    stack = list(body)[::-1]
    while stack:
        statement = stack.pop()
        yield statement
        if type(statement) not in _WITHOUT_BLOCKS:
            stack += [inner for block in blocks(statement) for inner in block][::-1]


def blocks(statement: ast.stmt) -> list[list[ast.stmt]]:
    """The lists of statements directly in a compound statement."""
    if type(statement) is ast.For or type(statement) is ast.If:
        return [statement.body, statement.orelse]
    clauses = getattr(statement, "handlers", None) or getattr(statement, "cases", ())
    found = [getattr(statement, "body", None), *(clause.body for clause in clauses)]
    found += [getattr(statement, "orelse", None), getattr(statement, "finalbody", None)]
    return [block for block in found if block]


def target_names(target: ast.AST | None) -> list[str]:
    """The variables that an assignment to `target` binds."""
    if isinstance(target, ast.Name):
        return [target.id]
    if isinstance(target, ast.Tuple | ast.List):
        return [name for element in target.elts for name in target_names(element)]
    return target_names(target.value) if isinstance(target, ast.Starred) else []


def walrus_names(node: ast.AST) -> list[str]:
    return [inner.target.id for inner in walk(node) if isinstance(inner, ast.NamedExpr)]


def mentioned_names(node: ast.AST) -> list[str]:
    return list(dict.fromkeys(inner.id for inner in walk(node) if isinstance(inner, ast.Name)))


def is_generator(node: FunctionSyntax) -> bool:
    return any(isinstance(inner, ast.Yield | ast.YieldFrom) for inner in walk(node))


def outer_names(node: FunctionSyntax | ast.ClassDef, text: Text) -> set[str]:
    """The names that a definition may take from around it."""
    names = set(mentioned_names(node))
    if isinstance(node, ast.ClassDef) or text.declares_outer(*text.span(node)):
        return names
    own = {*binders(node.body, text), *(argument.arg for argument in parameters_of(node.args))}
    return names - own.difference(mentioned_names(node.args))


def parameters_of(arguments: ast.arguments) -> list[ast.arg]:
    every = (
        *arguments.posonlyargs,
        *arguments.args,
        arguments.vararg,
        *arguments.kwonlyargs,
        arguments.kwarg,
    )
    return [argument for argument in every if argument]


def _bound_by(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.For() | ast.AugAssign() | ast.AsyncFor() | ast.AnnAssign(value=ast.expr()):
            return target_names(statement.target)
        case ast.If() | ast.Expr() | ast.Assert() | ast.Return():
            return []
        case ast.Assign() | ast.Delete():
            return [name for target in statement.targets for name in target_names(target)]
        case ast.With() | ast.AsyncWith():
            return [name for item in statement.items for name in target_names(item.optional_vars)]
        case ast.Import() | ast.ImportFrom():
            return list(imported_paths(statement))
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return [statement.name]
        case ast.Try() | ast.TryStar():
            return [handler.name for handler in statement.handlers if handler.name]
        case ast.Match():
            patterns = (inner for case in statement.cases for inner in walk(case.pattern))
            return [name for p in patterns if (name := getattr(p, "name", None) or getattr(p, "rest", None))]
    return target_names(getattr(statement, "name", None))


def _bindings(
    statement: ast.stmt, known: dict[ast.stmt, list[tuple[str, ast.stmt]]]
) -> list[tuple[str, ast.stmt]]:
    """Each name that it or a statement within it binds. Each loop around it asks again."""
    if statement not in known:
        found = known[statement] = [(name, statement) for name in _bound_by(statement)]
        for block in () if type(statement) in _WITHOUT_BLOCKS else blocks(statement):
            for inner in block:
                found += _bindings(inner, known)
    return known[statement]


def binders(body: list[ast.stmt], text: Text) -> dict[str, list[ast.stmt | None]]:
    """For each name, the statements that bind it. None stands for a `:=`."""
    found: dict[str, list[ast.stmt | None]] = {}
    for statement in body:
        for name, binder in _bindings(statement, text.bindings):
            found.setdefault(name, []).append(binder)
    for statement in body if text.has_walrus else ():
        for name in walrus_names(statement):
            found.setdefault(name, []).append(None)
    return found


def imported_paths(statement: ast.Import | ast.ImportFrom) -> dict[str, str]:
    """What each name that an import binds is given."""
    if isinstance(statement, ast.ImportFrom):
        module = "." * statement.level + (statement.module or "")
        return {alias.asname or alias.name: f"{module}.{alias.name}" for alias in statement.names}
    paths = (
        (alias, alias.name if alias.asname else alias.name.partition(".")[0]) for alias in statement.names
    )
    return {alias.asname or path: path for alias, path in paths}


def _spelled_out(value: ast.Name, count: int) -> ast.expr:
    """A name that is unpacked, as a tuple of its items."""
    numbers = (ast.copy_location(ast.Constant(k), value) for k in range(count))
    return ast.Tuple([ast.copy_location(ast.Subscript(value, k, ast.Load()), value) for k in numbers])


def paired(name: str, target: ast.expr, value: ast.expr) -> ast.expr | None:
    """The part of `value` that goes to `name`, as in `H, W = 4, 5` and `H, W = SHAPE`."""
    if isinstance(target, ast.Name):
        return value if target.id == name else None
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Name):
        value = _spelled_out(value, len(target.elts))
    if not (isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple)):
        return None
    if any(isinstance(element, ast.Starred) for element in target.elts + value.elts):
        return None
    return next(filter(None, map(paired, [name] * len(target.elts), target.elts, value.elts)), None)
