"""Puts the bodies of functions in place of their calls."""

from __future__ import annotations

from collections import deque

from ..tree import Call, Exit, ExitKind, Forward, Function, Global, Grid, Node, Region, Value
from ..tree.calls import followed_callee, returns_to
from ..tree.emitter import Emitter, locate
from ..tree.functions import KernelCall
from ..tree.nodes import Counterparts, Undefined
from ..tree.rewriting import clone, holders, replace_op
from ..tree.semantics import Control, semantics
from ..tree.teams import INLINED, CalleeBody

#: Calls stay calls once this many ops have been copied for one function.
MAX_INLINED_OPS = 20_000


class Inliner:
    """`originals` has the op as it is written for each one that it has copied."""

    def __init__(self) -> None:
        self.originals: dict[Node, Node] = {}

    def copy_of(self, function: Function) -> Function:
        copies: Counterparts = {op: op for op in function.walk() if isinstance(op, Function | Global)}
        copy = clone(function, copies)
        self.originals.update((copies[op], op) for op in function.walk())
        return copy

    def inline_calls(self, holder: Node) -> None:
        """Inline the calls in `holder`, and those that they make."""
        pending = deque(op for op in holder.walk() if isinstance(op, Call))
        while pending and len(self.originals) < MAX_INLINED_OPS:
            call = pending.popleft()
            if callee := inlinable_callee(call):
                ops = _in_place_of(call, self.copy_of(callee), bool(returns_to(call, callee)))
                replace_op(call, ops)
                pending += (inner for op in ops for inner in op.walk() if isinstance(inner, Call))


def inlinable_callee(op: Node) -> Function | None:
    callee = None if isinstance(op, KernelCall) else followed_callee(op)
    if callee is None or callee.launch_sizes or any(isinstance(each, Grid) for each in holders(callee)):
        return None
    return callee


def _in_place_of(call: Call, callee: Function, gives_results: bool) -> list[Node]:
    """Ops that do what the call does. Unless it `gives_results`, nothing is known of those."""
    (body,) = callee.regions
    body.entry.arguments = []
    returns = [op for op in callee.walk() if _is_return(op)]
    results = call.results if gives_results else ()
    emitter = Emitter(call)
    emitter.emit(Forward(call.arguments, callee.arguments))
    if call.results and not gives_results:
        emitter.emit(Node("polyregion.results", call.arguments)).define(*call.results)

    if all(op in _last_ops(body) for op in returns):
        holder = Node("scf.execute_region")
        ends: list[Node] = [Node("scf.yield", op.operands[: len(results)]) for op in returns]
    else:
        holder = loop = CalleeBody(tuple(emitter.result(Undefined(), result.type) for result in results))
        carried = [Value(result.name, result.type) for result in results]
        body.entry.arguments = [loop.dimensions[0].iv, *carried]
        ends = [Exit(ExitKind.CONTINUE, loop, op.operands[: len(results)]) for op in returns]
    for old, new in zip(returns, ends, strict=True):
        replace_op(old, [locate(new, old)])
    holder.attributes = {INLINED: callee.name}
    holder.adopt(body)
    emitter.emit(holder).define(*results)
    return emitter.take()


def _is_return(op: Node) -> bool:
    if isinstance(op, Exit):
        return op.kind is ExitKind.RETURN
    return semantics(op).control is Control.RETURN


def _last_ops(region: Region) -> list[Node]:
    return [block.ops[-1] for block in region.blocks if block.ops]
