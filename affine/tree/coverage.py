"""Which ops do something that no analysis looks at, as it follows from their declarations."""

from __future__ import annotations

from enum import StrEnum

from .cache import per_function
from .calls import body_of, reached_from
from .control import Grid, Launch, LoopOp
from .functions import Call, Function, KernelCall
from .nodes import Node
from .rewriting import holders
from .semantics import Barrier, Effects, Reach, Results, Threads, semantics
from .sizes import ArrayOp
from .types import MemRefType, OpaqueType, ScalarType, TensorType, Type, VectorType

#: The builtin types that stay text, and are no way to any element.
_PLAIN_DATA = ("complex<", "none", "i0", "(")


class Gap(StrEnum):
    """Why something is unchecked. The values are the `kind` of an entry in JSON."""

    MEMREF = "memref"  # It takes one, and gets no verdict.
    TENSOR = "tensor"
    POINTER = "pointer"  # It takes a pointer, or a value of a type that may be one.
    MEMORY = "memory"  # It needs no operand to touch memory.
    SPELLING = "spelling"  # It is not known, but nearly has the name of an op that is.
    PARALLEL = "parallel"  # Its threads are not checked for races.
    UNREAD = "unread"  # It is an `Omission`.


_IN_REACH: dict[Reach, tuple[Gap, ...]] = {
    Reach.NOTHING: (),
    Reach.MEMREFS: (Gap.MEMREF,),
    Reach.ARRAYS: (Gap.MEMREF, Gap.TENSOR),
    Reach.HANDLES: (Gap.MEMREF, Gap.TENSOR, Gap.POINTER),
    Reach.ANYWHERE: (Gap.MEMREF, Gap.TENSOR, Gap.POINTER, Gap.MEMORY),
}


def memory_gap(op: Node) -> Gap | None:
    """How an op may touch elements unseen, if the model gives it no verdict. A call has one for memrefs."""
    declared = semantics(op)
    if declared.effects is Effects.NONE and declared.results is not Results.ADDRESS:
        return None
    given = {_gap_through(operand.type) for operand in op.operands}
    if isinstance(op, Call):
        is_opaque = declared.effects is Effects.CALL and not (op.callee and op.callee.regions)
        return Gap.POINTER if is_opaque and Gap.POINTER in given else None
    for gap in _IN_REACH[declared.reach]:
        if gap in given or gap is Gap.MEMORY:
            return gap
    return Gap.SPELLING if op.near_miss and op.declared is None else None


def _gap_through(type: Type | None) -> Gap | None:
    """A type that is not known, as some results of unknown ops have, may be a pointer."""
    match type:
        case ScalarType():
            return None
        case MemRefType():
            return Gap.MEMREF
        case VectorType(element=element):
            return _gap_through(element)
        case OpaqueType(text=text) if text.startswith("tensor"):
            return Gap.TENSOR
        case OpaqueType(text=text) if text.startswith(_PLAIN_DATA) or text.endswith(".token"):
            return None
    return Gap.POINTER


def has_unchecked_threads(op: Node) -> bool:
    """Whether it is the outermost op of a parallel construct that is not checked for races."""
    return _is_unchecked(op) and not any(map(_is_unchecked, op.ancestors()))


def _is_unchecked(op: Node) -> bool:
    threads = semantics(op).threads
    if threads is Threads.NONE:
        return False
    if threads is Threads.GRID:
        return not is_in_checked_launch(op) and not (op.function.launch_sizes and type(op) is Grid)
    return not _is_one_shared_loop(op)


def is_in_checked_launch(op: Node) -> bool:
    """Whether it is, or is in, a launch that cannot have a barrier, and so is checked for races."""
    launch = next((outer for outer in (op, *op.ancestors()) if isinstance(outer, Launch)), None)
    return launch is not None and launch in _launches_without_barriers(op.function)


@per_function
def _launches_without_barriers(function: Function) -> set[Node]:
    return {op for op in holders(function) if isinstance(op, Launch) and not _may_wait(op)}


def _may_wait(holder: Node) -> bool:
    callees = (callee for op in holder.walk() if (body := body_of(op)) for callee in reached_from(body))
    ops = (op for each in (holder, *callees) for op in each.walk() if not body_of(op))
    return any(semantics(op).barrier is not Barrier.NEVER for op in ops)


def launched_kernel(op: Node) -> Function | None:
    """The kernel that an op launches, if its threads are checked for races there."""
    kernel = body_of(op) if isinstance(op, KernelCall) else None
    return kernel if kernel and kernel.launch_sizes and not _may_wait(kernel) else None


def is_unchecked_kernel(function: Function) -> bool:
    """Whether it is a kernel that may be launched in a way that is not checked for races."""
    if not function.launch_sizes:
        return False
    return function.is_referenced or function not in _launched_kernels(function.part)


@per_function
def _launched_kernels(part: Function) -> set[Function | None]:
    hosts = (part, *(op for op in part.walk() if isinstance(op, Function)))
    return {launched_kernel(op) for host in hosts for op in host.walk()}


def _is_one_shared_loop(op: Node, teams: tuple[str, ...] = ()) -> bool:
    """Whether all that its threads do is to share out one parallel loop, which has a check of its own.

    Each of the `teams` around it needs a worksharing op of its kind, or all its members run the whole loop.
    """
    declared = semantics(op)
    work = [inner for inner in op.children() if inner.regions or _touches_memory(inner)]
    if len(work) != 1 or declared.threads not in (Threads.TEAM, Threads.WORKSHARING):
        return False
    if declared.threads is Threads.TEAM:
        teams += declared.teams
    elif served := [k for k, team in enumerate(teams) if team in declared.teams]:
        teams = teams[: served[-1]] + teams[served[-1] + 1 :]
    (only,) = work
    if isinstance(only, LoopOp):
        return only.is_parallel and declared.threads is Threads.WORKSHARING and not teams
    return _is_one_shared_loop(only, teams)


def _touches_memory(op: Node) -> bool:
    return semantics(op).effects is not Effects.NONE


def is_newer_than_first_release(op: Node) -> bool:
    """Whether version 0.1.0 gave it no verdict, so that the conditions in its baselines leave it out."""
    is_on_tensors = any(isinstance(value.type, TensorType) for value in op.operands[:1])
    is_new_kind = isinstance(op, ArrayOp | KernelCall) or (is_on_tensors and not isinstance(op, Call))
    return is_new_kind or op.name in ("gpu.memcpy", "gpu.memset", "vector.type_cast")
