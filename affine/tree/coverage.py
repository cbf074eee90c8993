"""Which ops do something that no analysis looks at, as it follows from their declarations."""

from __future__ import annotations

from enum import StrEnum

from .cache import per_function
from .calls import body_of
from .contents import contents_of
from .control import LoopOp
from .functions import Call, Function, KernelCall, Module
from .nodes import Node
from .semantics import Effects, Reach, Results, Threads, semantics
from .sizes import ArrayOp
from .teams import is_parallel, runs_in_threads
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
    return threads not in (Threads.NONE, Threads.GRID) and not _is_one_shared_loop(op)


def launched_kernel(op: Node) -> Function | None:
    """The kernel that an op launches, if its body is in view."""
    kernel = body_of(op) if isinstance(op, KernelCall) else None
    return kernel if kernel and kernel.launch_sizes else None


def is_launched_only_in(module: Module, function: Function) -> bool:
    """Whether it is a kernel that is launched here, and whose name is used for nothing else."""
    if not function.launch_sizes or function.is_referenced:
        return False
    hosts = (host for host in (*module.functions, *module.hosts) if not host.launch_sizes)
    launched = (kernel for host in hosts for kernel in _launched_by(host) if kernel)
    return any(_is_version_of(kernel, function) for kernel in launched)


def _is_version_of(kernel: Function, function: Function) -> bool:
    """A launch that passes other ranks or types runs another function of the same source."""
    return kernel is function or (kernel.name == function.name and kernel.location == function.location)


@per_function
def _launched_by(host: Function) -> set[Function | None]:
    return set(map(launched_kernel, host.walk()))


def is_launch_of_unseen_kernel(op: Call) -> bool:
    return isinstance(op, KernelCall) and not (op.callee and op.callee.regions and op.callee.launch_sizes)


def is_stray_device_code(function: Function) -> bool:
    """Whether GPU threads are to run it, though it is no kernel and nothing in view calls it."""
    if function.launch_sizes or function.name is None:
        return False
    if not (runs_in_threads(function) or contents_of(function).has(Call)):
        return False
    return function not in _callees_in(function.part) and any(map(runs_in_threads, _run_by(function)))


def _run_by(function: Function) -> list[Function]:
    """It, and all that it calls without starting other threads."""
    found, seen = [function], {function}
    for caller in found:
        for op in contents_of(caller).ops:
            callee = body_of(op)
            if callee and callee not in seen and not _starts_threads(op):
                seen.add(callee)
                found.append(callee)
    return found


def _starts_threads(call: Node) -> bool:
    return isinstance(call, KernelCall) or any(map(is_parallel, call.ancestors()))


@per_function
def _callees_in(part: Function) -> set[Function | None]:
    callers = (part, *(op for op in part.walk() if isinstance(op, Function)))
    return {body_of(op) for caller in callers for op in caller.walk()}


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
