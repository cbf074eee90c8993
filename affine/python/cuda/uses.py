"""Whether all launches of a kernel, or all calls of a device function, are in view."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator

from ...tree import Call, Function, Omission
from ...tree.functions import KernelCall
from ..numba.devices import Uses, is_for_gpu, uses_in
from ..source.binders import parameters_of, statements
from ..source.scopes import Definition, Reference, Scope
from ..source.syntax import walk

_MAY_LAUNCH = re.compile(r"\]\s*\(|forall")


def note_references(module: Scope, functions: Iterable[Function], callers: Iterable[Function]) -> None:
    """Mark those of `functions` that the file names other than in a call that one of `callers` holds."""
    followed: dict[Function, set[tuple[int, int]]] = {function: set() for function in functions}
    # A call that passes other ranks or types leads to another version of the same source.
    by_place = {function.location: spans for function, spans in followed.items()}
    for caller in callers if followed else ():
        for op in caller.walk():
            is_judged = isinstance(op, KernelCall) or not caller.is_host
            if isinstance(op, Call) and op.callee and op.callee.location in by_place and is_judged:
                by_place[op.callee.location].add((op.start, op.end))
    for function, spans in followed.items():
        calls = _calls_of(function.name or "", uses_in(module))
        function.is_referenced = any(call is None or module.text.span(call) not in spans for call in calls)
        function.launched_in = _launching_file(module, function) if function.launch_sizes else None


def _launching_file(module: Scope, kernel: Function) -> str | None:
    """Another checked file that launches it."""
    own = module.resolve(kernel.name or "")
    if module.home is None or not isinstance(own, Definition):
        return None
    for other in module.home.project.launching(own.node.name, module):
        for scope in (other, *(each.inner for each in other.definitions())):
            if any(_is_plain_launch(each, scope, own) for each in statements(scope.node.body)):
                return other.text.source.path
    return None


def _is_plain_launch(statement: ast.stmt, scope: Scope, kernel: Definition) -> bool:
    """Whether it launches the kernel with each argument written out, and so is judged."""
    match statement:
        case ast.Expr(ast.Call(ast.Subscript(named), passed, [])) if scope.lookup(named) == kernel:
            is_spread = any(isinstance(argument, ast.Starred) for argument in passed)
            return not is_spread and len(passed) == len(parameters_of(kernel.node.args))
    return False


def unjudged_launches(module: Scope, callers: Iterable[Function]) -> Iterator[Omission]:
    """The statements that seem to be launches, and that none of `callers` has as one."""
    text = module.text
    if not _MAY_LAUNCH.search(text.source.text):
        return
    judged = {(op.start, op.end) for caller in callers for op in caller.walk() if isinstance(op, KernelCall)}
    is_about_cuda = "cuda" in text.source.text
    for call in (node.value for node in walk(module.node) if isinstance(node, ast.Expr)):
        kernel = _launched(call, module, is_about_cuda)
        if kernel and text.span(call) not in judged:
            yield Omission(*text.span(call), f"the launch of {text.quote(*text.span(kernel))} is not checked")


def _launched(call: ast.expr, module: Scope, is_about_cuda: bool) -> ast.expr | None:
    """The kernel of `kernel[...](...)` or `kernel.forall(n)(...)`.

    Unless its definition is in view, it may be a table of functions instead. Then two of three signs must
    hold: the file speaks of CUDA, sizes are written out, and the kernel is imported from out of view.
    """
    match call:
        case ast.Call(ast.Call(ast.Attribute(kernel, "forall"))):
            has_sizes = True
        case ast.Call(ast.Subscript(kernel, ast.Tuple(entries))):
            has_sizes = 2 <= len(entries) <= 4
        case ast.Call(ast.Subscript(kernel, ast.Name() | ast.Call() | ast.Attribute())):
            has_sizes = False
        case _:
            return None
    if is_about_cuda and has_sizes:
        return kernel
    meaning = module.lookup(kernel)
    if isinstance(meaning, Definition) and is_for_gpu(meaning):
        return kernel
    return kernel if isinstance(meaning, Reference) and (is_about_cuda or has_sizes) else None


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
