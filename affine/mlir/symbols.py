"""Ties calls and `get_global`s to what they name, within their own module."""

from __future__ import annotations

from collections.abc import Iterable

from ..tree import Call, Function, GetGlobal, Global, Node
from .runner import runner_semantics


def link(ops: Iterable[Node], mentioned: set[str]) -> None:
    """Resolve the symbols of `ops`. Functions named in `mentioned` have uses other than calls."""
    tables: dict[Node, dict[str, Node]] = {}

    def find(scope: Node, name: str) -> Node | None:
        if scope not in tables:
            tables[scope] = {symbol: op for op in scope.children() if (symbol := _symbol(op)) is not None}
        return tables[scope].get(name)

    for op in ops:
        if isinstance(op, Function):
            op.is_referenced = op.name in mentioned
            if op.parent and (outer := op.parent.function).name is not None:
                outer.nested += (op,)
        elif isinstance(op, Call | GetGlobal):
            first, *rest = op.symbol.split("::@")
            target = next(filter(None, (find(scope, first) for scope in _scopes(op))), None)
            for name in rest:
                target = target and find(target, name)
            if isinstance(op, Call) and isinstance(target, Function):
                op.callee = target
                if not target.regions and target not in target.part.broken:
                    op.declared = op.declared or runner_semantics(op.symbol)
            elif isinstance(op, GetGlobal) and isinstance(target, Global):
                op.target = target


def _scopes(op: Node) -> Iterable[Node]:
    """The ops around `op`, out to its module. Unknown ops among them may be symbol tables too."""
    scope = op.parent
    while scope is not None:
        yield scope
        scope = None if scope.name in ("builtin.module", "gpu.module") else scope.parent


def _symbol(op: Node) -> str | None:
    if isinstance(op, Function):
        return op.name
    name = op.symbol if isinstance(op, Global) else op.attributes.get("sym_name")
    return name if isinstance(name, str) else None
