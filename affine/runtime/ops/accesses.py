"""Loads and stores: of one element, of lanes, and atomic ones. Every element goes through `touch`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial, reduce
from typing import Any

import numpy as np

from ...tree import Access, Lanes, Node, Value
from ...tree.memory import op_of
from .. import geometry
from ..arithmetic import combiner
from ..buffers import Buffer, Outside
from ..codegen import Env, Step, direct_access, evaluator
from ..geometry import Point
from ..machine import Machine, bind, runs, values
from ..numbers import MAX_LANES, Unsupported, scalar_type, spread
from ..outcomes import Event
from ..storage import Allocation


def freed(allocation: Allocation) -> list[tuple[Node, str]]:
    """The notes for a fault on an allocation that is no longer live."""
    assert allocation.freed_by is not None
    by_scope = bool(allocation.freed_by.regions)
    how = "freed on leaving the scope that starts" if by_scope else "freed"
    return [(allocation.origin, "allocated"), (allocation.freed_by, how)]


class Toucher:
    """One execution of an op on one memref. It reports the first element that faults, and no other."""

    def __init__(self, machine: Machine, op: Node, memref: Value, is_write: bool, env: Env) -> None:
        self.machine = machine
        self.op = op
        self.memref = memref
        self.is_write = is_write
        self.env = env
        self.buffer: Buffer = env[memref]
        self.has_faulted = False

    @classmethod
    def of(cls, machine: Machine, access: Access, env: Env) -> Toucher:
        return cls(machine, access, access.memref, access.is_write, env)

    @property
    def is_clear(self) -> bool:
        """Whether no element in the shape can fault, and none has to be traced."""
        allocation, is_traced = self.buffer.allocation, self.machine.on_event and isinstance(self.op, Access)
        is_allowed = allocation.is_writable if self.is_write else allocation.is_live
        return is_allowed and self.buffer.is_inside and not is_traced

    def touch(self, index: Point) -> int | None:
        """Check and trace one element. Returns its address, or None if it faults."""
        buffer, op, on_event = self.buffer, self.op, self.machine.on_event
        allocation, (address, outside) = buffer.allocation, buffer.locate(index)
        is_allowed = allocation.is_writable if self.is_write else allocation.is_live
        is_fault = not (is_allowed and outside is None and geometry.contains(buffer.sizes, index))
        if on_event is not None and isinstance(op, Access):
            iteration, size = self.machine.iteration(op, self.env), buffer.element.size
            for is_write in (False, True) if op.atomic else (self.is_write,):
                on_event(Event(op, iteration, index, is_write, allocation, address, size, is_fault))
        if is_fault:
            self.report(index, outside)
        return None if is_fault else address

    def load(self, index: Point) -> Any:
        address, element = self.touch(index), self.buffer.element
        return element.zero if address is None else element.load(self.buffer.allocation, address)

    def store(self, index: Point, value: Any) -> None:
        if (address := self.touch(index)) is not None and value is not None:
            self.buffer.element.store(self.buffer.allocation, address, value)

    def report(self, index: Point, outside: Outside | None = None) -> None:
        if self.has_faulted:
            return
        self.has_faulted = True
        op, memref, buffer = op_of(self.op), self.memref, self.buffer
        what, fault = f"{'store to' if self.is_write else 'load of'} {memref}", self.machine.fault
        here, allocation = (index, buffer.sizes), buffer.allocation
        if not geometry.contains(buffer.sizes, index):
            k = next(k for k, i in enumerate(index) if not 0 <= i < buffer.sizes[k])
            fault("out-of-bounds", f"{what} is out of bounds in dimension {k}", op, self.env, memref, here)
        elif outside is not None:
            message = f"{what}{list(index)} is outside its allocation"
            fault("out-of-bounds", message, op, self.env, memref, outside, [(allocation.origin, "allocated")])
        elif not allocation.is_live:
            fault(
                "use-after-free", f"{what} after it was freed", op, self.env, memref, here, freed(allocation)
            )
        else:
            fault("read-only", f"{what}, which is constant", op, self.env, memref, here)


def is_masked(op: Node) -> bool:
    return op.parent is not None and op.parent.name == "vector.mask"


def results_of(op: Node) -> tuple[Value, ...]:
    """In the short form of `vector.mask`, only the mask's results are written."""
    return op.parent.results if op.parent and is_masked(op) and not op.results else op.results


def mask_of(op: Node, env: Env, own: Value | None = None) -> Any:
    """The lanes that its `own` mask and that of a `vector.mask` around it enable. None if it has neither."""
    masks = [own] if own else []
    if op.parent and is_masked(op):
        masks.append(op.parent.operands[0])
    return np.asarray(reduce(np.logical_and, (env[mask] for mask in masks))) if masks else None


def from_the_end(index: Point, sizes: Point, dimensions: Iterable[int]) -> Point:
    """NumPy's rule for `dimensions`: -n..-1 count from the end. Other subscripts stay as they are."""
    wrapped = {k for k in dimensions if -sizes[k] <= index[k] < 0}
    return tuple(i + sizes[k] if k in wrapped else i for k, i in enumerate(index))


@runs(Access)
def access_step(machine: Machine, op: Access) -> Step:
    if op.name in ("vector.gather", "vector.scatter"):
        return _scattered(machine, op)
    if op.unmodelled:
        raise Unsupported(op.unmodelled)
    if op.lanes or op.indices is None:
        return _wide(machine, op)
    subscripts = evaluator(op.indices)
    update = _atomic(machine, op) if op.atomic else None

    def general(env: Env) -> None:
        toucher, index = Toucher.of(machine, op, env), subscripts(env)
        if op.wraps:
            index = from_the_end(index, toucher.buffer.sizes, range(len(index)))
        if (mask := mask_of(op, env, op.mask)) is not None and not np.all(mask):
            env.update(dict.fromkeys(op.results, env.get(op.padding)))
        elif update is not None:
            update(toucher, index)
        elif op.is_write:
            stored = env[op.stored] if op.stored else None
            toucher.store(index, stored[()] if isinstance(stored, np.ndarray) else stored)
        else:
            env.update(dict.fromkeys(op.results, toucher.load(index)))

    has_value = op.stored if op.is_write else op.results
    is_plain = has_value and not (op.atomic or op.mask or is_masked(op) or machine.on_event)
    return direct_access(op, general) if is_plain else general


def _atomic(machine: Machine, op: Access) -> Callable[[Toucher, Point], None]:
    if op.regions:
        body = machine.region(op, op.regions[0])
    elif op.stored is not None:
        # Made after the touch, so that a run on zeros sees the access of an atomic that it cannot compute.
        type = scalar_type(op.stored.type or op.memref.memref_type.element)
        operator = cache(partial(combiner, str(op.atomic), type))

    def update(toucher: Toucher, index: Point) -> None:
        env, buffer, address = toucher.env, toucher.buffer, toucher.touch(index)
        old = new = (
            buffer.element.zero if address is None else buffer.element.load(buffer.allocation, address)
        )
        if op.regions:
            bind(env, op.regions[0].entry.arguments, [old])
            (new,) = body(env)
        elif op.stored is not None:
            new = operator()(old, env[op.stored])
        if address is not None:
            buffer.element.store(buffer.allocation, address, new)
        env.update(dict.fromkeys(op.results, old))

    return update


def _active_lanes(
    op: Access, lanes: tuple[Lanes, ...], counts: Point, steps: Point, start: Point, sizes: Point, mask: Any
) -> Iterator[tuple[Point, Point]]:
    """Each lane that is neither masked nor clipped, with the index that it touches."""
    moving = sorted((axis.dimension, k) for k, axis in enumerate(lanes) if axis.dimension is not None)
    if mask is not None:
        shape = [counts[k] for _, k in moving]
        mask = np.reshape(mask, shape) if np.size(mask) == geometry.count(shape) else mask
    packed = 0
    for lane in geometry.points(counts):
        if (
            mask is not None
            and not mask[lane if mask.ndim > len(moving) else tuple(lane[k] for _, k in moving)]
        ):
            continue
        index = list(start)
        if op.is_packed:
            index[-1] += packed
            packed += 1
        else:
            for dimension, k in moving:
                index[dimension] += lane[k] * steps[k]
        if all(index[d] < sizes[d] for d, k in moving if lanes[k].clipped):
            yield lane, tuple(index)


def _wide(machine: Machine, op: Access) -> Step:
    """An access with lanes, or of a whole memref."""
    subscripts = evaluator(op.indices) if op.indices else None

    def step(env: Env) -> None:
        toucher = Toucher.of(machine, op, env)
        sizes, element = toucher.buffer.sizes, toucher.buffer.element
        lanes = op.lanes if subscripts else tuple(Lanes(k, size) for k, size in enumerate(sizes))
        start = subscripts(env) if subscripts else (0,) * len(sizes)
        fixed = set(range(len(sizes))) - {axis.dimension for axis in lanes}
        start = from_the_end(start, sizes, fixed) if op.wraps else start
        counts = tuple(max(count, 0) for count in values(env, (axis.length for axis in lanes)))
        is_too_wide, mask = geometry.count(counts) > MAX_LANES, mask_of(op, env, op.mask)
        steps = values(env, (axis.step for axis in lanes))
        active = [] if is_too_wide else list(_active_lanes(op, lanes, counts, steps, start, sizes, mask))
        if op.wraps and not active and not all(0 <= start[k] < sizes[k] for k in fixed):
            toucher.report(start)
        if is_too_wide:
            raise Unsupported(f"it is over the limit of {MAX_LANES:,} lanes")
        machine.spend(geometry.count(counts), op)
        addresses = [(lane, toucher.touch(index)) for lane, index in active]
        shape, allocation = (*counts, *element.shape), toucher.buffer.allocation
        if not op.is_write:
            vector = spread(env[op.padding] if op.padding else element.zero, shape)
            for lane, address in addresses:
                vector[lane] = element.zero if address is None else element.load(allocation, address)
            env.update(dict.fromkeys(op.results, vector))
        elif op.stored is not None:
            vector = spread(env[op.stored], shape)
            for lane, address in addresses:
                if address is not None:
                    element.store(allocation, address, vector[lane])

    return step


def shifted(start: Point, distance: int, sizes: Point) -> Point:
    """The index that is `distance` elements after `start`, in row-major order."""
    if not geometry.contains(sizes, start):
        return start
    return geometry.delinearize(geometry.dot(start, geometry.row_major(sizes)) + distance, sizes)


def _scattered(machine: Machine, op: Access) -> Step:
    """`vector.gather` and `vector.scatter`, whose offsets count elements from the subscripts."""
    _, *subscripts, offsets, mask, vector = op.operands

    def step(env: Env) -> None:
        toucher, start, lanes = Toucher.of(machine, op, env), values(env, subscripts), env[vector].copy()
        machine.spend(lanes.size, op)
        enabled = mask_of(op, env, mask)
        for lane in geometry.points(lanes.shape):
            if enabled[lane]:
                index = shifted((*start[:-1], 0), start[-1] + env[offsets][lane], toucher.buffer.sizes)
                if op.is_write:
                    toucher.store(index, lanes[lane])
                else:
                    lanes[lane] = toucher.load(index)
        env.update(dict.fromkeys(results_of(op), lanes))

    return step
