"""Ops that make tensors and index them. One that writes does so to a copy."""

from __future__ import annotations

from collections.abc import Callable

from ...tree import Node, Value
from ...tree.sizes import ArrayOp, SizeCheck
from ...tree.tensors import Concat, Conversion, Generate, NewTensor, Pad, Regroup, Slice, TensorAccess
from .. import geometry
from ..buffers import Buffer
from ..codegen import Env, Step, evaluator
from ..geometry import Point
from ..machine import Machine, bind, runs, values
from ..numbers import MAX_LANES
from ..tensors import duplicate, element_at, put, size_of, sizes_agree, tabulate
from .accesses import Toucher, access_step
from .memory import checked_sizes
from .transfers import copy_elements, fill


def _new_result(machine: Machine, op: ArrayOp, env: Env) -> Buffer:
    """Its one result, as zeros."""
    (result,) = op.results
    pairs = zip(op.sizes_of(result) or (), result.memref_type.shape or (), strict=True)
    sizes = tuple(size_of(size, env) if static is None else static for size, static in pairs)
    env[result] = tensor = machine.allocate(op, result.memref_type, checked_sizes(machine, op, env, sizes))
    return tensor


@runs(SizeCheck)
def _size_check(machine: Machine, op: SizeCheck) -> Step:
    def step(env: Env) -> None:
        sizes_agree(machine, op, env)

    return step


def _box(
    buffer: Buffer, starts: Point, sizes: Point, steps: Point | None = None, dropped: Point = ()
) -> Buffer:
    """A view of a box that lies inside a buffer's shape."""
    strides, kept = steps or (1,) * len(sizes), [k for k in range(len(sizes)) if k not in dropped]

    def to_source(index: Point) -> Point:
        moved = dict(zip(kept, index, strict=True))
        return tuple(start + moved.get(k, 0) * strides[k] for k, start in enumerate(starts))

    offset = buffer.offset + geometry.dot(starts, buffer.strides)
    own = tuple(sizes[k] for k in kept), tuple(buffer.strides[k] * strides[k] for k in kept)
    return buffer.view(offset, *own, to_source)


def _copy(machine: Machine, op: Node, name: Value, source: Buffer, target: Buffer) -> None:
    """Between two buffers of one shape, unless a faulty reshape has made one of them."""
    if source.is_inside and target.is_inside:
        sides = Toucher(machine, op.function, name, False, {name: source})
        copy_elements(machine, op, sides, Toucher(machine, op.function, name, True, {name: target}))


@runs(NewTensor)
def _new_tensor(machine: Machine, op: NewTensor) -> Step:
    def step(env: Env) -> None:
        tensor = _new_result(machine, op, env)
        if len(op.elements) == 1:
            fill(machine, op, Toucher(machine, op, op.results[0], True, env), env[op.elements[0]])
            return
        for index, element in zip(geometry.points(tensor.sizes), op.elements, strict=False):
            put(tensor, index, env[element])

    return step


@runs(Generate, Pad)
def _generate(machine: Machine, op: Generate | Pad) -> Step:
    """As in MLIR's lowering, a pad's region runs for every element."""
    body = machine.region(op, op.regions[0])

    def step(env: Env) -> None:
        tensor = _new_result(machine, op, env)
        if not sizes_agree(machine, op, env):
            return
        for index in machine.points(op, tensor.sizes):
            bind(env, op.indices, index)
            (element,) = body(env)
            put(tensor, index, element)
        if isinstance(op, Pad):
            source = env[op.operands[0]]
            _copy(machine, op, op.results[0], source, _box(tensor, values(env, op.low), source.sizes))

    return step


@runs(Concat)
def _concat(machine: Machine, op: Concat) -> Step:
    def step(env: Env) -> None:
        tensor = _new_result(machine, op, env)
        starts = [0] * len(tensor.sizes)
        for part in op.operands if sizes_agree(machine, op, env) else ():
            _copy(machine, op, part, env[part], _box(tensor, tuple(starts), env[part].sizes))
            starts[op.dimension] += env[part].sizes[op.dimension]

    return step


@runs(Regroup)
def _regroup(machine: Machine, op: Regroup) -> Step:
    def step(env: Env) -> None:
        sizes = _new_result(machine, op, env).sizes
        if sizes_agree(machine, op, env):
            copy = duplicate(machine, op, op.operands[0], env)
            env[op.results[0]] = copy.flat_view(copy.element, copy.base, 0, sizes, geometry.row_major(sizes))

    return step


@runs(Conversion)
def _conversion(machine: Machine, op: Conversion) -> Step:
    (result,) = op.results

    def step(env: Env) -> None:
        source = Toucher.of(machine, op.accesses[0], env)
        env[result] = machine.allocate(op, result.memref_type, source.buffer.sizes)
        copy_elements(machine, op, source, Toucher(machine, op, result, True, env))

    return step


@runs("bufferization.dealloc_tensor")
def _dealloc_tensor(machine: Machine, op: Node) -> Step:
    return lambda env: None


@runs(TensorAccess)
def _tensor_access(machine: Machine, op: TensorAccess) -> Step:
    if op.name in ("tensor.gather", "tensor.scatter"):
        return _scattered(machine, op)
    access = access_step(machine, op)

    def on_a_copy(env: Env) -> None:
        old = env[op.memref]
        env[op.memref] = new = duplicate(machine, op, op.memref, env)
        try:
            access(env)
        finally:
            env[op.memref] = old
        env.update(dict.fromkeys(op.results, new))

    return on_a_copy if op.is_write else access


@runs(Slice)
def _slice(machine: Machine, op: Slice) -> Step:
    assert op.indices is not None
    offsets = evaluator(op.indices)

    def step(env: Env) -> None:
        large = Toucher.of(machine, op, env)
        if op.is_write and not op.is_in_place:
            env[op.results[0]] = large.buffer = duplicate(machine, op, op.memref, env)
        small = env[op.stored] if op.stored else _new_result(machine, op, env)
        sizes = tuple(max(size, 0) for size in values(env, (lanes.length for lanes in op.lanes)))
        if sizes_agree(machine, op, env) and geometry.count(sizes):
            _move_slice(large, small, offsets(env), sizes, values(env, (lanes.step for lanes in op.lanes)))

    return step


def _move_slice(large: Toucher, small: Buffer, starts: Point, sizes: Point, steps: Point) -> None:
    machine, op = large.machine, large.op
    assert isinstance(op, Slice)
    box = _box(large.buffer, starts, sizes, steps, op.dropped)
    outside = geometry.first_outside_box(starts, steps, sizes, large.buffer.sizes)
    if outside is None and large.is_clear:
        _copy(machine, op, op.memref, *((small, box) if op.is_write else (box, small)))
    elif outside is not None and geometry.count(sizes) > MAX_LANES:
        large.report(outside)
    else:
        machine.spend(geometry.count(sizes), op)
        for index in geometry.points(small.sizes):
            if op.is_write:
                large.store(box.to_source(index), element_at(small, index))
            else:
                put(small, index, large.load(box.to_source(index)))


def _scattered(machine: Machine, op: TensorAccess) -> Step:
    """The small tensor has the leading dimensions of the indices, and then the rest of the large one's."""
    (result,), indices, *stored = op.results, *op.operands[1:]
    picked = op.attributes["scatter_dims" if stored else "gather_dims"]

    def places(env: Env, rank: int) -> tuple[Point, Callable[[Point], Point]]:
        sizes, (*batch, _) = env[op.memref].sizes, env[indices].sizes
        kept = [k for k in range(len(sizes)) if k not in picked or rank == len(batch) + len(sizes)]

        def place(index: Point) -> Point:
            found = dict(zip(kept, index[len(batch) :], strict=True))
            found |= {k: element_at(env[indices], (*index[: len(batch)], j)) for j, k in enumerate(picked)}
            return tuple(found[k] for k in range(len(sizes)))

        return (*batch, *(1 if k in picked else sizes[k] for k in kept)), place

    def gather(env: Env) -> None:
        large, (sizes, place) = Toucher.of(machine, op, env), places(env, result.memref_type.rank or 0)
        env[result] = tabulate(machine, op, result, sizes, lambda index: large.load(place(index)))

    def scatter(env: Env) -> None:
        large, small = Toucher.of(machine, op, env), env[stored[0]]
        sizes, place = places(env, len(small.sizes))
        env[result] = large.buffer = duplicate(machine, op, op.memref, env)
        machine.spend(geometry.count(sizes), op)
        for index in geometry.points(sizes):
            large.store(place(index), element_at(small, index))

    return scatter if stored else gather
