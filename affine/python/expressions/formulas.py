"""Plain functions that only do arithmetic, such as `cdiv(n, block)`. A host's call of one is expanded."""

from __future__ import annotations

import ast
import copy
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from ..source.scopes import Definition, Scope
from ..source.syntax import walk
from ..translation.context import Context
from ..translation.values import Item

_ARITHMETIC = (
    *(ast.Name, ast.Constant, ast.Tuple, ast.Attribute, ast.Subscript, ast.expr_context),
    *(ast.BinOp, ast.operator, ast.UnaryOp, ast.unaryop, ast.IfExp, ast.Compare, ast.cmpop),
)
_ROUNDS_OR_MEASURES = re.compile(r"(math|numpy)\.(ceil|floor)|builtins\.(int|float|len|min|max)")


class Formula(NamedTuple):
    """The body of a function: what it assigns, in order, and what it returns."""

    scope: Scope
    steps: list[tuple[str, ast.expr]]
    result: ast.expr


def formula_of(definition: Definition, call: ast.AST) -> Formula | None:
    """It stands where `call` does, which may be in another file."""
    node = definition.node
    if not isinstance(node, ast.FunctionDef) or node.decorator_list:
        return None
    *before, last = node.body
    if not (isinstance(last, ast.Return) and last.value):
        return None
    steps = []
    for statement in before:
        match statement:
            case ast.Assign([ast.Name(name)], value):
                steps.append((name, value))
            case ast.Expr(ast.Constant()):
                pass
            case _:
                return None
    scope = Scope(node, definition.scope.text, definition.scope)
    if not (_is_arithmetic(last.value, scope) and all(_is_arithmetic(value, scope) for _, value in steps)):
        return None
    return Formula(scope, [(name, _moved(value, call)) for name, value in steps], _moved(last.value, call))


def _is_arithmetic(expression: ast.expr, scope: Scope) -> bool:
    for node in walk(expression):
        if isinstance(node, ast.Call):
            if not _ROUNDS_OR_MEASURES.fullmatch(scope.path(node.func)):
                return False
        elif not isinstance(node, _ARITHMETIC):
            return False
    return True


@lru_cache(maxsize=256)
def _moved(expression: ast.expr, call: ast.AST) -> ast.expr:
    """Each pass over the caller must see the same copy, since facts are kept by node."""
    moved = copy.deepcopy(expression)
    for node in walk(moved):
        ast.copy_location(node, call)
    return moved


def expand(cx: Context, formula: Formula, arguments: Mapping[str, Item]) -> Item:
    """Its names mean what they do where it is written."""
    caller = cx.scope, cx.variables, cx.locals, cx.volatile, cx.outside
    cx.scope, cx.variables, cx.outside = formula.scope, dict(arguments), {}
    cx.locals, cx.volatile = frozenset(formula.scope.binders), frozenset()
    for name, value in formula.steps:
        cx.variables[name] = cx.evaluate(value)
    result = cx.evaluate(formula.result)
    cx.scope, cx.variables, cx.locals, cx.volatile, cx.outside = caller
    return result
