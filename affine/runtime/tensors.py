"""Tensors at run time: buffers in row-major order that no op changes once they are made."""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import Any

from ..tree import Node, Value
from ..tree.sizes import ArrayOp, Extent, Product, Size, Sum, Tiles
from . import geometry
from .buffers import Buffer
from .codegen import Env
from .geometry import Point
from .machine import Machine

#: How many elements NumPy moves for the price of one step.
ELEMENTS_PER_STEP = 256


def element_at(tensor: Buffer, index: Point) -> Any:
    """0 outside the tensor, where an op has faulted before."""
    address, outside = tensor.locate(index)
    if outside or not geometry.contains(tensor.sizes, index):
        return tensor.element.zero
    return tensor.element.load(tensor.allocation, address)


def put(tensor: Buffer, index: Point, value: Any) -> None:
    """Set an element of a tensor that is being made."""
    tensor.element.store(tensor.allocation, tensor.locate(index)[0], value)


def tabulate(
    machine: Machine, op: Node, like: Value, sizes: Point, element: Callable[[Point], Any]
) -> Buffer:
    """A new tensor with the elements of `like`'s type."""
    tensor = machine.allocate(op, like.memref_type, sizes)
    machine.spend(geometry.count(sizes), op)
    for index in geometry.points(sizes):
        put(tensor, index, element(index))
    return tensor


def duplicate(machine: Machine, op: Node, tensor: Value, env: Env) -> Buffer:
    """A copy that an op may change. A faulty reshape is not copied, so that accesses still fault."""
    source: Buffer = env[tensor]
    old, count = source.allocation, geometry.count(source.sizes)
    if not source.is_inside:
        return source
    if count * source.element.size != old.size:
        return tabulate(machine, op, tensor, source.sizes, lambda index: element_at(source, index))
    copy = machine.allocate(op, tensor.memref_type, source.sizes)
    new = copy.allocation
    new.written, new.objects = dict(old.written), dict(old.objects)
    if new.data is not None and old.data is not None:
        machine.spend(count // ELEMENTS_PER_STEP, op)
        new.data[:] = old.data
    return copy


def size_of(size: Size, env: Env) -> int:
    match size:
        case int():
            return size
        case Extent(array, dimension):
            static = (array.memref_type.shape or ())[dimension]
            return int(env[array].sizes[dimension]) if static is None else static
        case Sum(parts):
            return sum(size_of(part, env) for part in parts)
        case Product(parts):
            return prod(size_of(part, env) for part in parts)
        case Tiles(whole, tile):
            return -(-size_of(whole, env) // size_of(tile, env))
    return int(env[size])


def sizes_agree(machine: Machine, op: ArrayOp, env: Env) -> bool:
    """If not, the first two that differ are a fault."""
    for agreement in op.agreements():
        extent, size = size_of(agreement.extent, env), size_of(agreement.size, env)
        if extent == size or (agreement.is_limit and extent < size):
            continue
        if agreement.stretches and env[agreement.stretches]:
            continue
        array, (first, second) = agreement.extent.array, agreement.sides
        shape = env[array].sizes
        index = tuple(min(extent, size) if k == agreement.extent.dimension else 0 for k in range(len(shape)))
        message = f"in {op.notation.op(op.name)}, {first} is {extent}, but {second} is {size}"
        machine.fault("out-of-bounds", message, op, env, array, (index, shape))
        return False
    return True
