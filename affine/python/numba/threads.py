"""Which `prange` loops Numba runs in threads.

It needs `parallel=True`, a step of 1 and a body that can be left only by its end. Such a loop is a *parfor*,
and of several nested ones only the outermost gets threads.
"""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator, Sequence

from ..source.binders import blocks, mentioned_names
from ..source.scopes import Definition
from ..source.syntax import walk
from ..translation.values import Certainty
from .options import is_compiled, option

_LOOPS = (ast.For, ast.While)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
#: Each gives the loops around it one more way out.
_EXITS = (ast.Return, ast.Raise, ast.Assert, ast.Try, ast.TryStar)


def parallel_option(definition: Definition) -> Certainty:
    """Whether a function is compiled so that its `prange` loops can be parfors."""
    if not is_compiled(definition):
        return Certainty.MAYBE
    found = _switch(option(definition, "parallel"))
    is_inlined = option(definition, "inline") not in (None, "never")
    # The body of an inlined function is compiled with the options of its caller.
    return max(found, Certainty.MAYBE) if is_inlined else found


def _switch(value: object) -> Certainty:
    if isinstance(value, dict):
        return _switch(value.get("prange", True))
    if value is None or isinstance(value, int):
        return Certainty.of(value)
    return _switch(getattr(value, "prange", None)) if hasattr(value, "prange") else Certainty.MAYBE


def has_one_exit(body: Sequence[ast.stmt], variables: Collection[str]) -> Certainty:
    """Whether a loop with this body always runs to its end, as far as Numba's compiler can see."""
    return max(_exits(body, variables, is_own_body=True), default=Certainty.NO).opposite


def _exits(body: Sequence[ast.stmt], variables: Collection[str], is_own_body: bool) -> Iterator[Certainty]:
    """For each way out, whether it is still there when dead branches have been pruned."""
    for statement in body:
        if isinstance(statement, _DEFINITIONS):
            continue
        found = []
        if isinstance(statement, _EXITS) or (is_own_body and isinstance(statement, ast.Break)):
            found.append(Certainty.YES)
        for block in blocks(statement):
            is_inner_body = isinstance(statement, _LOOPS) and block is statement.body
            found += _exits(block, variables, is_own_body and not is_inner_body)
        if isinstance(statement, ast.If | ast.Assert) and _may_be_pruned(statement.test, variables):
            found = [Certainty.MAYBE for _ in found]
        yield from found


def _may_be_pruned(test: ast.expr, variables: Collection[str]) -> bool:
    """Numba settles tests of globals, and comparisons with None, before it looks for loops."""
    if any(isinstance(node, ast.Constant) and node.value is None for node in walk(test)):
        return True
    return not any(name in variables for name in mentioned_names(test))
