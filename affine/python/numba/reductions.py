"""The variables that a parallel loop carries: those that Numba reduces, and the rest, which race.

Each thread has its own copy of such a variable. Numba combines the copies only if all that the loop does with
it is `v += x`, `v = v * x`, `v = max(v, x)` and the like. Of an array it combines only updates in place.
"""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ...tree import LoopOp, Unreduced, Value
from ...tree.emitter import locate
from ...tree.flow import yielded
from ...tree.rewriting import replace_uses
from ...tree.types import MemRefType
from ..source.binders import paired, target_names
from ..source.scopes import Scope
from ..source.syntax import children, walk

#: For each operator, the one by which the threads' copies are combined.
_OPERATORS: dict[type[ast.AST], str] = {ast.Add: "+", ast.Sub: "+", ast.Mult: "*", ast.Div: "*"}
_FUNCTIONS = ("builtins.min", "builtins.max")


class _Update(NamedTuple):
    operator: str
    #: Where the old value is read.
    operand: ast.expr


def mark_unreduced(
    op: LoopOp, loop: ast.AST, assigned: Mapping[str, Sequence[ast.stmt | None]], scope: Scope
) -> None:
    """In a finished tree, make the loop see each value that it does not reduce through an `Unreduced`."""
    for carried, *ends in zip(op.carried, op.inits, yielded(op.body), strict=True):
        binders = assigned.get(carried.name, ())
        culprit = _culprit(carried.name, loop, binders, scope) or _rebinding_of_array(ends, binders)
        if culprit is None:
            continue
        copy = Value(carried.name, carried.type)
        replace_uses(op, {carried: copy})
        marker = locate(Unreduced([carried], [copy]), scope.text.position(culprit))
        marker.name, marker.parent = "python.race", op
        is_default = _is_default(carried.name, loop, assigned, scope)
        marker.is_sure_to_be_read = not (is_default or _is_temporary(carried.name, loop, scope))
        op.body.ops.insert(0, marker)


def _rebinding_of_array(values: Sequence[Value], binders: Sequence[ast.stmt | None]) -> ast.stmt | None:
    """Numba compiles `total = total + row`, and leaves `total` as it was before the loop."""
    if not any(isinstance(value.type, MemRefType) and value.type.shape for value in values):
        return None
    return next((binder for binder in binders if not isinstance(binder, ast.AugAssign)), None)


def _is_temporary(name: str, loop: ast.AST, scope: Scope) -> bool:
    """Whether nothing around the loop sets it up or reads its last value.

    It then seems to be carried where one test guards its assignment, and a like one its use.
    """
    pending: list[ast.AST] = [scope.node]
    for node in pending:
        if _is_name(node, name) or (isinstance(node, ast.arg) and node.arg == name):
            return False
        if node is not loop and not _is_another_prange(node, loop, scope):
            pending += children(node)
    return True


def _is_default(name: str, loop: ast.AST, assigned: Collection[str], scope: Scope) -> bool:
    """Whether all iterations assign it before they read it or else none does, and nothing reads it later.

    So it is with `if ragged: window = ...`, where `ragged` and the other `window` come from before the loop.
    """
    if not isinstance(loop, ast.For):
        return False
    names = [node for node in walk(scope.node) if isinstance(node, ast.Name) and node.id == name]
    if any(node.lineno > (loop.end_lineno or loop.lineno) for node in names):
        return False
    return _is_assigned_first(name, loop.body, {*assigned, *target_names(loop.target)})


def _is_assigned_first(
    name: str, block: Sequence[ast.stmt], changing: Collection[str], is_read_later: bool = False
) -> bool:
    """Whether no test that can change lets a read of it be reached without an assignment."""
    mentioning = [s for s in block if any(_is_name(node, name) for node in walk(s))]
    match mentioning:
        case [ast.Assign(value=value) as first, *_]:
            return _binds(name, first) and not any(_is_name(node, name) for node in walk(value))
        case [ast.If(test, body, orelse), *rest] if _is_fixed(test, changing):
            if any(_binds(name, statement) for statement in rest):
                return False
            arms = [arm for arm in (body, orelse) if any(_binds(name, statement) for statement in arm)]
            return all(_is_assigned_first(name, arm, changing, is_read_later or bool(rest)) for arm in arms)
        case [ast.For(body=body) | ast.While(body=body) | ast.If(body=body, orelse=[])] if not is_read_later:
            return _is_assigned_first(name, body, changing)
    return False


def _binds(name: str, statement: ast.stmt) -> bool:
    names = (node for node in walk(statement) if isinstance(node, ast.Name))
    return any(node.id == name and isinstance(node.ctx, ast.Store) for node in names)


def _is_fixed(test: ast.expr, changing: Collection[str]) -> bool:
    """Whether it is made of constants and of variables that keep their values."""
    parts = list(walk(test))
    if any(isinstance(part, ast.Call | ast.Subscript | ast.NamedExpr) for part in parts):
        return False
    return not any(isinstance(part, ast.Name) and part.id in changing for part in parts)


def _is_another_prange(node: ast.AST, loop: ast.AST, scope: Scope) -> bool:
    match node:
        case ast.For(iter=ast.Call(function)) if scope.path(function).endswith("prange"):
            return loop not in walk(node)
    return False


def _culprit(
    name: str, loop: ast.AST, binders: Sequence[ast.stmt | None], scope: Scope
) -> ast.stmt | ast.expr | None:
    """The assignment to blame, unless the variable is a reduction."""
    parts = loop.body if isinstance(loop, ast.For | ast.AsyncFor) else [loop]
    mentions = [node for part in parts for node in walk(part) if _is_name(node, name)]
    if not binders or None in binders:  # It is the loop's own variable, or is bound by `:=`.
        every = (node for node in walk(loop) if isinstance(node, ast.Name) and node.id == name)
        return next(node for node in every if isinstance(node.ctx, ast.Store))
    updates: list[_Update] = []
    # With a second assignment, a temporary might hold a value that is out of date.
    temporaries = _temporaries(parts, scope) if len(binders) == 1 else {}
    temporaries.pop(name, None)
    for statement in filter(None, binders):
        found = _updates(name, statement, scope, temporaries)
        if found is None:
            return statement
        updates += found
    reads = {node for node in mentions if isinstance(getattr(node, "ctx", None), ast.Load)}
    operators = {update.operator for update in updates if update.operator}
    if len(operators) <= 1 and reads <= {update.operand for update in updates}:
        return None
    return binders[0]


def _is_name(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name


def _temporaries(body: Sequence[ast.AST], scope: Scope) -> dict[str, ast.expr]:
    """The value of each variable that is assigned in the body, read once, and mentioned nowhere else."""
    names = [node for node in walk(scope.node) if isinstance(node, ast.Name)]
    reads = Counter(node.id for node in names if isinstance(node.ctx, ast.Load))
    writes = Counter(node.id for node in names if not isinstance(node.ctx, ast.Load))
    found = {}
    for node in (node for part in body for node in walk(part)):
        match node:
            case ast.Assign(targets=[ast.Name(id=name)]) if reads[name] == writes[name] == 1:
                found[name] = node.value
    return found


def _written_out(value: ast.expr, temporaries: Mapping[str, ast.expr]) -> ast.expr:
    """`s + x` for `t`, after `t = s + x`."""
    for _ in temporaries:
        if isinstance(value, ast.Name):
            value = temporaries.get(value.id, value)
    return value


def _updates(
    name: str, statement: ast.stmt, scope: Scope, temporaries: Mapping[str, ast.expr]
) -> list[_Update] | None:
    """How a statement combines the variable with something else, if that is all it does."""
    match statement:
        case ast.AugAssign() if type(statement.op) in _OPERATORS:
            return [_Update(_OPERATORS[type(statement.op)], statement.target)]
        case (
            ast.Assign(targets=[target], value=value)
            | ast.AnnAssign(target=target, value=ast.expr() as value)
        ):
            own = paired(name, target, value)
            return _combinations(name, own, scope, temporaries) if own else None
    return None


def _combinations(
    name: str, value: ast.expr, scope: Scope, temporaries: Mapping[str, ast.expr]
) -> list[_Update] | None:
    operator = ""
    operands: list[ast.expr] = []
    value = _written_out(value, temporaries)
    match value:
        case ast.Name():
            operands = [value]
        case ast.IfExp():
            then, otherwise = (
                _combinations(name, arm, scope, temporaries) for arm in (value.body, value.orelse)
            )
            return then + otherwise if then and otherwise else None
        case ast.BinOp(op=ast.Add() | ast.Mult()):
            operator, operands = _OPERATORS[type(value.op)], [value.left, value.right]
        case ast.BinOp(op=ast.Sub() | ast.Div()):
            operator, operands = _OPERATORS[type(value.op)], [value.left]
        case ast.Call(args=[_, _]) if scope.path(value.func) in _FUNCTIONS:
            operator, operands = scope.path(value.func), value.args
    operands = [_written_out(operand, temporaries) for operand in operands]
    own = [operand for operand in operands if _is_name(operand, name)]
    return [_Update(operator, own[0])] if own else None
