"""Walks over syntax, in the order of `ast.walk` but quicker.

They leave out the nodes that only say which operator or context another node has, such as `ast.Load`.
"""

from __future__ import annotations

import ast

_WITHOUT_SYNTAX = frozenset(("ctx", "op", "ops", "id", "attr", "arg", "kind", "type_comment"))
_is_syntax = ast.AST.__instancecheck__


class _Fields(dict[type, tuple[str, ...]]):
    """For each kind of node, the fields that may hold other nodes."""

    def __missing__(self, kind: type[ast.AST]) -> tuple[str, ...]:
        return self.setdefault(kind, tuple(name for name in kind._fields if name not in _WITHOUT_SYNTAX))


_FIELDS = _Fields()


def children(node: ast.AST) -> list[ast.AST]:
    found: list[ast.AST] = []
    _add_children(node, found)
    return found


def walk(root: ast.AST) -> list[ast.AST]:
    """It and all that is in it, breadth first."""
    found = [root]
    for node in found:
        if type(node) is not ast.Name and type(node) is not ast.Constant:
            _add_children(node, found)
    return found


def _add_children(node: ast.AST, found: list[ast.AST]) -> None:
    for name in _FIELDS[type(node)]:
        child = getattr(node, name, None)
        if type(child) is list:
            found += filter(_is_syntax, child)
        elif isinstance(child, ast.AST):
            found.append(child)
