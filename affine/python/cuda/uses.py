"""Whether all launches of a kernel, or all calls of a device function, are in view."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from ...tree import Call, Function
from ...tree.functions import KernelCall
from ..numba.devices import Uses, uses_in
from ..source.scopes import Scope


def note_references(module: Scope, functions: Iterable[Function], callers: Iterable[Function]) -> None:
    """Mark those of `functions` that the file names other than in a call that one of `callers` holds."""
    followed: dict[Function, set[tuple[int, int]]] = {function: set() for function in functions}
    for caller in callers if followed else ():
        for op in caller.walk():
            is_judged = isinstance(op, KernelCall) or not caller.is_host
            if isinstance(op, Call) and op.callee in followed and is_judged:
                followed[op.callee].add((op.start, op.end))
    for function, spans in followed.items():
        calls = _calls_of(function.name or "", uses_in(module))
        function.is_referenced = any(call is None or module.text.span(call) not in spans for call in calls)


def _calls_of(name: str, uses: Uses) -> list[ast.Call | None]:
    """The call that each use of a name, or of an alias, leads to. None stands for any other use."""
    names, calls = [name], list[ast.Call | None]()
    for each in names:
        for use in uses.get(each, ()):
            if isinstance(use.end, str):
                names += [use.end] if use.end not in names else []
            else:
                calls.append(use.end)
    return calls
