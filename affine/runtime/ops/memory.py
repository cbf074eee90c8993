"""Allocation, deallocation, globals, and questions about a memref's shape."""

from __future__ import annotations

import numpy as np

from ...tree import Alloc, GetGlobal, Global, Node, Realloc, Value
from ...tree.grids import is_workgroup_memory
from ...tree.types import MemRefType
from .. import geometry
from ..buffers import Buffer
from ..codegen import Env, Step
from ..machine import Machine, computing, runs, values
from ..numbers import Unsupported
from .accesses import Toucher, freed
from .scalars import dense_elements
from .transfers import copy_elements, fill

_NOT_ON_THE_HEAP = ("memref.alloca", "memref.global", "gpu.workgroup", "gpu.private")


def checked_sizes(machine: Machine, op: Node, env: Env, sizes: geometry.Point) -> geometry.Point:
    """`sizes`, of which a negative one is a fault, and then counts as 0."""
    if min(sizes, default=0) < 0:
        machine.fault(
            "invalid", f"{op.results[0]} gets a negative size", op, env, op.results[0], (None, sizes)
        )
    return tuple(max(size, 0) for size in sizes)


@runs(Alloc)
def _alloc(machine: Machine, op: Alloc) -> Step:
    result, *tokens = op.results
    wanted, symbols, is_shared = op.sizes, op.symbols, is_workgroup_memory(result)

    def step(env: Env) -> None:
        env.update(dict.fromkeys(tokens))
        block = machine.block_team if is_shared else None
        if block and op in block.memory:
            env[result] = block.memory[op]
            return
        sizes = checked_sizes(machine, op, env, values(env, wanted))
        env[result] = buffer = machine.allocate(op, result.memref_type, sizes, values(env, symbols))
        if block:
            block.memory[op] = buffer
        elif op.name == "memref.alloca":
            machine.stack[-1].add(buffer.allocation)
        if isinstance(op, Realloc):
            _move(machine, op, op.previous, env)

    return step


def _move(machine: Machine, op: Alloc, previous: Value, env: Env) -> None:
    """What `memref.realloc` does once it has its new buffer."""
    sides = Toucher(machine, op, previous, False, env), Toucher(machine, op, op.results[0], True, env)
    common = tuple(map(min, sides[0].buffer.sizes, sides[1].buffer.sizes))
    for side in sides:
        side.buffer = side.buffer.view(side.buffer.offset, common, side.buffer.strides, lambda index: index)
    copy_elements(machine, op, *sides)
    _free(machine, op, previous, env)


def _free(machine: Machine, op: Node, memref: Value, env: Env) -> None:
    allocation = env[memref].allocation
    if not allocation.is_live:
        machine.fault("double-free", f"{memref} is freed twice", op, env, memref, related=freed(allocation))
    elif not allocation.origin.is_function and allocation.origin.name in _NOT_ON_THE_HEAP:
        message = f"{memref} comes from {allocation.origin.name}, so it cannot be freed"
        machine.fault("invalid", message, op, env, memref, related=[(allocation.origin, "allocated")])
    elif not (machine.block_team and allocation.origin in machine.block_team.memory):
        allocation.free(op)


@runs("memref.dealloc", "gpu.dealloc")
def _dealloc(machine: Machine, op: Node) -> Step:
    def step(env: Env) -> None:
        _free(machine, op, op.operands[-1], env)
        env.update(dict.fromkeys(op.results))

    return step


@runs("gpu.memset")
def _memset(machine: Machine, op: Node) -> Step:
    *_, memref, value = op.operands

    def step(env: Env) -> None:
        fill(machine, op, Toucher(machine, op, memref, True, env), env[value])
        env.update(dict.fromkeys(op.results))

    return step


@runs(GetGlobal)
def _get_global(machine: Machine, op: GetGlobal) -> Step:
    target = op.target
    if target is None:
        raise Unsupported(f"@{op.symbol} is not declared")

    is_shared = is_workgroup_memory(op.results[0])

    def buffer() -> Buffer:
        block = machine.block_team if is_shared else None
        memory = block.memory if block else machine.globals
        if target not in memory:
            memory[target] = _initial(machine, target, op.results[0])
        return memory[target]

    return computing(op, buffer)


def _initial(machine: Machine, op: Global, name: Value) -> Buffer:
    """A global that is external or uninitialized starts as zeros, as every allocation does."""
    type: MemRefType = op.type
    buffer = machine.allocate(op, type, tuple(size or 0 for size in type.shape or ()))
    count, element = geometry.count(buffer.sizes), buffer.element
    if count and op.initial is not None and op.initial.text not in ("uninitialized", "True"):
        numbers = dense_elements(op.initial, type.element, count * geometry.count(element.shape))
        target = Toucher(machine, op, name, True, {name: buffer})
        if len(numbers) == 1:
            fill(machine, op, target, numbers[0])
        elif not element.shape and element.dtype and (cells := buffer.descriptor(element.dtype)):
            cells.to_array()[...] = np.reshape(np.array(numbers, element.dtype), buffer.sizes)
        else:
            items = np.array(numbers, object).reshape(*buffer.sizes, *element.shape)
            for index in geometry.points(buffer.sizes):
                target.store(index, items[index])
    buffer.allocation.is_writable = not op.is_constant
    return buffer


@runs("memref.dim", "tensor.dim")
def _dim(machine: Machine, op: Node) -> Step:
    memref, (result,) = op.operands[0], op.results

    def step(env: Env) -> None:
        sizes, k = env[memref].sizes, env[op.operands[1]] if op.operands[1:] else op.attributes["index"]
        if not 0 <= k < len(sizes):
            machine.fault("invalid", f"{memref} has no dimension {k}", op, env, memref, (None, sizes))
        env[result] = sizes[k] if 0 <= k < len(sizes) else 0

    return step


@runs("memref.rank", "tensor.rank")
def _rank(machine: Machine, op: Node) -> Step:
    return computing(op, lambda buffer: len(buffer.sizes))
