"""The statements at the top of a file, as the body of a function."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from .binders import FunctionSyntax, outer_names
from .scopes import Definition, Scope

_DEFINITIONS = FunctionSyntax | ast.ClassDef
_IMPORTS = ast.Import | ast.ImportFrom
_IS_MAIN = "__name__ == '__main__'"


def top_level(module: Scope) -> Definition | None:
    """It lacks the imports and definitions that the module's scope resolves just as well.

    It stands where the code after the last definition does, so that the comments there are its own.
    """
    body = [statement for statement in _as_a_script(module) if not _only_declares(statement, module)]
    if not body:
        return None
    last = max((s.lineno for s in module.node.body if isinstance(s, _DEFINITIONS)), default=0)
    node = ast.parse("def _(): pass").body[0]
    assert isinstance(node, ast.FunctionDef)
    node.name, node.body = "<module>", body
    ast.copy_location(node, body[-1])
    first = next((statement for statement in body if statement.lineno > last), body[-1])
    node.lineno, node.col_offset = first.lineno, first.col_offset
    return Definition(node, module, is_host=True, is_top_level=True)


def shared_names(module: Scope) -> set[str]:
    """The globals that the definitions which `top_level` lacks may use, whenever they are called."""
    definitions = (statement for statement in _as_a_script(module) if isinstance(statement, _DEFINITIONS))
    return {name for node in definitions for name in outer_names(node, module.text)}


def _as_a_script(module: Scope) -> Iterator[ast.stmt]:
    """Its statements, with those under `if __name__ == "__main__"` in place of that test."""
    for statement in module.node.body:
        if isinstance(statement, ast.If) and not statement.orelse and ast.unparse(statement.test) == _IS_MAIN:
            yield from statement.body
        else:
            yield statement


def _only_declares(statement: ast.stmt, module: Scope) -> bool:
    if isinstance(statement, _DEFINITIONS):
        return len(module.binders[statement.name]) == 1
    if isinstance(statement, ast.Try) and all(isinstance(inner, _IMPORTS) for inner in statement.body):
        return not (statement.orelse or statement.finalbody)
    return isinstance(statement, _IMPORTS)
