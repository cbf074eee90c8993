"""The call graph: which calls can be followed into their callees, and what those return."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf

from .cache import per_function
from .control import Exit, ExitKind
from .flow import always_exits, is_failure
from .functions import Call, Function, KernelCall
from .nodes import Node
from .semantics import Control, semantics
from .types import ScalarType
from .values import Value

#: A call is followed only if no chain of calls from it is longer than this.
MAX_CALL_DEPTH = 32


def body_of(op: Node) -> Function | None:
    """The callee of a call, if its body shows all that the call does."""
    if not isinstance(op, Call) or op.declared is not None:
        return None
    callee = op.callee
    if callee is None or not callee.regions or callee.omissions:
        return None
    return callee if len(callee.arguments) == len(op.arguments) else None


def passed_values(op: Node, callee: Function) -> dict[Value, Value]:
    """The operand of a call for each argument of a callee that `body_of` gives."""
    return dict(zip(callee.arguments, op.operands, strict=False))


def followed_callee(op: Node) -> Function | None:
    """The same, unless it leads to recursion or too deep. So whatever follows calls may itself recurse."""
    callee = body_of(op)
    return callee if callee and _height(callee) <= MAX_CALL_DEPTH else None


def reached_from(function: Function) -> list[Function]:
    """The function, and each one with a body that it calls through any depth of calls."""
    reached, seen = [function], {function}
    for current in reached:
        reached += [callee for callee in _callees(current) if callee not in seen]
        seen.update(_callees(current))
    return reached


def returns_to(op: Node, callee: Function) -> Sequence[Node]:
    """The ops whose operands become the results of a call. There are none unless all of them are known."""
    found = () if isinstance(op, KernelCall) or runs_off_its_end(callee) else ends_of(callee)
    are_numbers = all(isinstance(value.type, ScalarType) for end in found for value in end.operands)
    if isinstance(op, Call) and op.packs_results and not are_numbers:
        return ()
    return found if all(len(each.operands) == len(op.results) for each in found) else ()


@per_function
def ends_of(function: Function) -> list[Node]:
    """The ops by which it returns."""
    ops = list(function.walk())
    exits: list[Node] = [op for op in ops if isinstance(op, Exit) and op.kind is ExitKind.RETURN]
    return exits or [op for op in ops if semantics(op).control is Control.RETURN]


@per_function
def runs_off_its_end(function: Function) -> bool:
    """Whether it may also return by none of its `ends_of`, as a Python function does."""
    return all(isinstance(end, Exit) for end in ends_of(function)) and not always_exits(function.body)


@per_function
def may_raise(function: Function) -> bool:
    """Whether it has an assertion or a `raise`, or a call that can be followed to one."""
    callees = filter(None, map(followed_callee, function.walk()))
    return any(map(is_failure, function.walk())) or any(map(may_raise, callees))


@per_function
def _callees(function: Function) -> list[Function]:
    return list(dict.fromkeys(filter(None, map(body_of, function.walk()))))


def _height(function: Function) -> float:
    """The number of functions in the longest chain of calls from it, which is infinite with recursion."""
    heights = _known_heights(function.part)
    pending, entered = [function], set()
    while pending:
        current = pending[-1]
        if current in heights:
            pending.pop()
        elif current in entered:
            heights[current] = 1 + max((heights.get(callee, inf) for callee in _callees(current)), default=0)
        else:
            entered.add(current)
            pending += [callee for callee in _callees(current) if callee not in entered]
    return heights[function]


@per_function
def _known_heights(part: Function) -> dict[Function, float]:
    return {}
