"""The lists that a function makes and knows by one name alone, so that all that resizes them is in view."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from typing import NamedTuple

from .binders import FunctionSyntax
from .scopes import Scope

_METHODS = ("append", "insert", "extend", "pop", "remove", "clear", "reverse", "sort")
_HEAP_FUNCTIONS = ("heapq.heappush", "heapq.heappop", "heapq.heapify")
_READERS = ("builtins.len", "numpy.array", "builtins.sum", "builtins.min", "builtins.max")
_MAY_CHANGE_A_LIST = re.compile(rf"\.({'|'.join(_METHODS)})\b|heap")
#: Code that may run later or stop anywhere.
_UNCERTAIN = (
    *(ast.Try, ast.TryStar, ast.With, ast.Match),
    *(ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda, ast.GeneratorExp),
)


class OwnList(NamedTuple):
    #: The calls that change it.
    changes: list[ast.Call]
    #: Where its length matters: in `len`, a subscript or a test.
    measured: list[ast.Name]


def own_lists(function: FunctionSyntax, scope: Scope) -> dict[str, OwnList]:
    """By name. Whether such a variable holds a list at all is not told here."""
    if not _MAY_CHANGE_A_LIST.search(scope.text.source.text, *scope.text.span(function)):
        return {}
    uses = _Uses(function, scope)
    if "slice" in uses.by_name:  # A store through one may resize a list.
        return {}
    found = ((name, uses.own_list(names)) for name, names in uses.by_name.items())
    return {name: own for name, own in found if own}


class _Uses:
    def __init__(self, function: FunctionSyntax, scope: Scope) -> None:
        self._function = function
        self._scope = scope
        self._parents = {child: node for node in ast.walk(function) for child in ast.iter_child_nodes(node)}
        self.by_name: dict[str, list[ast.Name]] = defaultdict(list)
        for node in self._parents:
            if isinstance(node, ast.Name):
                self.by_name[node.id].append(node)

    def own_list(self, names: list[ast.Name]) -> OwnList | None:
        own = OwnList([], [])
        for name in names:
            if change := self._change(name):
                own.changes.append(change)
            elif self._is_measured(name):
                own.measured.append(name)
            elif not self._leaves_no_alias(name):
                return None
        if not own.changes:
            return None
        around = [self._ancestors(name) for name in names]
        if any(isinstance(node, _UNCERTAIN) for nodes in around for node in nodes):
            return None
        parallel = {node for call in own.changes for node in self._ancestors(call) if self._is_parallel(node)}
        is_private = all(parallel.issubset(nodes) for nodes in around)
        return own if is_private else None

    def _ancestors(self, node: ast.AST) -> list[ast.AST]:
        found = []
        while (node := self._parents[node]) is not self._function:
            found.append(node)
        return found

    def _is_parallel(self, node: ast.AST) -> bool:
        match node:
            case ast.For(iter=ast.Call(function)):
                return any(path.endswith(("prange", "pndindex")) for path in self._scope.paths(function))
        return False

    def _change(self, name: ast.Name) -> ast.Call | None:
        """The call that changes it here, if that is all of a statement or of its right side."""
        parent = self._parents[name]
        match parent, self._parents.get(parent):
            case ast.Attribute(attr=method), ast.Call(function) as call if function is parent:
                is_change = method in _METHODS
            case ast.Call(function, [first, *_]) as call, _ if first is name:
                is_change = self._scope.path(function) in _HEAP_FUNCTIONS
            case _:
                return None
        return call if is_change and isinstance(self._parents[call], ast.Expr | ast.Assign) else None

    def _is_measured(self, name: ast.Name) -> bool:
        match self._parents[name]:
            case ast.Subscript(value, index, context) if value is name:
                return not isinstance(index, ast.Slice) and not isinstance(context, ast.Del)
            case ast.Call(function, [only]) if only is name:
                return self._scope.path(function) in _READERS
        return self._is_tested(name)

    def _is_tested(self, node: ast.AST) -> bool:
        match parent := self._parents[node]:
            case ast.If(test) | ast.While(test) | ast.IfExp(test) | ast.Assert(test):
                return test is node
            case ast.UnaryOp(ast.Not()):
                return True
            case ast.BoolOp():
                return self._is_tested(parent)
        return False

    def _leaves_no_alias(self, name: ast.Name) -> bool:
        parent = self._parents[name]
        match parent:
            case ast.Assign([target], value) | ast.AnnAssign(target, value=value) if target is name:
                return isinstance(value, ast.List | ast.ListComp | ast.BinOp | ast.Call)
            case ast.For(iter=iterated) | ast.comprehension(iter=iterated):
                return iterated is name
            case ast.Tuple():
                return isinstance(self._parents[parent], ast.Return)
        return isinstance(parent, ast.Return)
