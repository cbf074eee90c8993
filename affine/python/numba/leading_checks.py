"""The ranks and shapes that a function starts by insisting on, as in `assert a.shape == (4, 8)`."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from ..source.scopes import Assigned, Scope
from ..source.syntax import walk
from ..source.text import Text
from ..translation.facts import MAX_ARRAY_RANK
from .types import Declared, Form


def _asserted_equalities(body: list[ast.stmt], text: Text) -> Iterator[tuple[ast.expr, ast.expr]]:
    """The equalities that the checks at the very top of a function insist on."""
    for statement in body:
        match statement:
            case ast.Assert(test, None | ast.Constant()) | ast.If(
                test, [ast.Raise(ast.Name() | ast.Call(args=[] | [ast.Constant()]))], []
            ):
                relation, joint = (
                    (ast.Eq, ast.And) if isinstance(statement, ast.Assert) else (ast.NotEq, ast.Or)
                )
            case ast.Expr(ast.Constant()):
                continue
            case _:
                return
        for part in test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, joint) else [test]:
            if re.search(r"[\[:]|\w\s*\(", text.segment(part)) and any(map(_may_access, walk(part))):
                return  # It runs before the checks that follow.
            match part:
                case ast.Compare(
                    ast.Attribute(ast.Name(), "ndim" | "shape") as left, [operator], [right]
                ) if isinstance(operator, relation):
                    yield left, right


def _may_access(node: ast.AST) -> bool:
    if isinstance(node, ast.Subscript):
        return getattr(node.value, "attr", None) != "shape"
    return isinstance(node, ast.NamedExpr) or (
        isinstance(node, ast.Call) and getattr(node.func, "id", None) != "len"
    )


def _size(node: ast.expr, scope: Scope) -> int | None:
    binding = scope.resolve(node.id) if isinstance(node, ast.Name) else None
    node = binding.node if isinstance(binding, Assigned) and binding.scope != scope else node
    return node.value if isinstance(node, ast.Constant) and type(node.value) is int else None


def narrow_types(scope: Scope, found: dict[str, Declared]) -> None:
    """Narrow the types of arguments to the ranks and shapes that the function starts by insisting on."""
    for left, right in _asserted_equalities(scope.node.body, scope.text):
        match left, right:
            case ast.Attribute(ast.Name(name), "ndim"), _:
                rank, shape = _size(right, scope), None
            case ast.Attribute(ast.Name(name), "shape"), ast.Tuple(sizes) if not any(
                isinstance(size, ast.Starred) for size in sizes
            ):
                rank, shape = len(sizes), tuple(_size(size, scope) for size in sizes)
            case _:
                continue
        old = found.get(name)
        if old and rank is not None and rank <= MAX_ARRAY_RANK and old.rank in (None, rank) and not old.shape:
            found[name] = old._replace(form=Form.ARRAY, rank=rank, shape=shape)
