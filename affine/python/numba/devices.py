"""Which functions under `cuda.jit` are kernels, that a launch runs, and which are device functions."""

from __future__ import annotations

import ast
from typing import NamedTuple, TypeAlias

from ..source.binders import statements
from ..source.scopes import Definition, Scope
from ..source.syntax import children, walk
from .compilations import role_of
from .decorators import Role, application
from .options import option


class Use(NamedTuple):
    """One mention of a name, which may be compiled and given a grid on the way to its `end`."""

    #: The call that runs it, or the variable that it is assigned to. None if it goes anywhere else.
    end: ast.Call | str | None
    has_grid: bool


Uses: TypeAlias = dict[str, list[Use]]


def is_for_gpu(definition: Definition) -> bool:
    return (definition.options or {}).get("target") == "cuda" or role_of(definition) is Role.GPU


def is_launched(definition: Definition) -> bool:
    """Without `device=True`, it is still a device function if it returns something or is only called."""
    if definition.is_device_function or not is_for_gpu(definition) or option(definition, "device") is True:
        return False
    results = (s.value for s in statements(definition.node.body) if isinstance(s, ast.Return))
    if any(result and ast.unparse(result) != "None" for result in results):
        return False
    uses = uses_in(definition.scope.module).get(definition.node.name, [])
    return not uses or not all(isinstance(use.end, ast.Call) and not use.has_grid for use in uses)


def uses_in(module: Scope) -> Uses:
    """Those of each name and attribute in a file, whatever scope it is in."""
    known = module.home.cache if module.home else {}
    if uses_in not in known:
        parents = {child: node for node in walk(module.node) for child in children(node)}
        found = known[uses_in] = {}
        for node in parents:
            if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
                name = node.id if isinstance(node, ast.Name) else node.attr
                found.setdefault(name, []).append(_use(node, parents, module))
    uses: Uses = known[uses_in]
    return uses


def _use(node: ast.AST, parents: dict[ast.AST, ast.AST], module: Scope) -> Use:
    has_grid = False
    while True:
        parent = parents[node]
        match parent:
            case ast.Subscript(value) if value is node:
                has_grid = True
            case ast.Attribute(attr="forall") if getattr(parents[parent], "func", None) is parent:
                has_grid, parent = True, parents[parent]
            case ast.Call(func) if func is node:
                return Use(parent, has_grid)
            case ast.Call(args=[first, *_]) if first is node and _compiles(parent, module):
                pass
            case ast.Assign([ast.Name(alias)]):
                return Use(alias, has_grid)
            case _:
                return Use(None, has_grid)
        node = parent


def _compiles(call: ast.Call, module: Scope) -> bool:
    return "jit" in ast.unparse(call.func) and application(call, module) is not None
