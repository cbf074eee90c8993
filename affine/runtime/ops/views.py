"""Views. Each is checked when it is made, and remembers how its indices map to those of its source."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

from ...tree import (
    ByteView,
    CollapseShape,
    ExpandShape,
    ReinterpretCast,
    Reshape,
    StridedMetadata,
    Subview,
    Transpose,
    View,
)
from ...tree.views import TypeCast
from .. import geometry
from ..buffers import Buffer
from ..codegen import Env, Step
from ..geometry import Point
from ..machine import Machine, bind, runs, values
from ..storage import element_of
from .accesses import Toucher, from_the_end
from .memory import checked_sizes

Maker = Callable[[Machine, Any, Buffer, Env], Buffer]


def _view(kind: type[View]) -> Callable[[Maker], Maker]:
    def register(make: Maker) -> Maker:
        @runs(kind)
        def compile(machine: Machine, op: View) -> Step:
            return lambda env: env.update(dict.fromkeys(op.results, make(machine, op, env[op.base], env)))

        return make

    return register


def _leaves(machine: Machine, op: View, env: Env, index: Point) -> None:
    sizes = env[op.base].sizes
    k = next((k for k, i in enumerate(index) if not 0 <= i < sizes[k]), 0)
    message = f"{op.name} of {op.base} is out of bounds in dimension {k}"
    machine.fault("out-of-bounds", message, op, env, op.base, (index, sizes))


def _fits(
    machine: Machine, op: View, env: Env, lengths: Point, box: tuple[Point, Point] | None = None
) -> bool:
    """Whether the source holds `lengths` elements, from the starts and in the steps of `box`."""
    starts, steps = box or ((0,) * len(lengths), (1,) * len(lengths))
    if geometry.count(lengths) == 0:
        return True
    index = geometry.first_outside_box(starts, steps, lengths, env[op.base].sizes)
    if index is not None:
        _leaves(machine, op, env, index)
    return index is None


def _flat(machine: Machine, op: View, env: Env, view: Buffer) -> Buffer:
    if not view.is_inside and (outside := view.first_outside_allocation()):
        message = f"{op.name} of {op.base} reaches outside its allocation"
        machine.fault(
            "out-of-bounds", message, op, env, op.base, outside, [(view.allocation.origin, "allocated")]
        )
    return view


def _as_typed(op: View, sizes: Point) -> Point:
    """`sizes`, except where the view's type has a static one."""
    pairs = zip(op.type.shape or (), sizes, strict=True)
    return tuple(actual if size is None else size for size, actual in pairs)


def _pick(items: Sequence[int], positions: Sequence[int]) -> Point:
    return tuple(items[k] for k in positions)


def _has_layout(source: Buffer, op: View, sizes: Point) -> bool:
    """Whether a cast's strides and offset put each element where its source has it."""
    type, before = op.type, op.base.memref_type
    is_unchanged = before.shape is not None and before.layout == type.layout
    if is_unchanged or not type.is_strided or geometry.count(sizes) == 0:
        return True
    strides, offset = type.strides_and_offset() if type.layout else (geometry.row_major(sizes), 0)
    rows = zip(sizes, strides, source.strides, strict=True)
    return offset in (None, source.offset) and all(
        size == 1 or own in (None, real) for size, own, real in rows
    )


@_view(View)
def _cast(machine: Machine, op: View, source: Buffer, env: Env) -> Buffer:
    shape = op.type.shape if op.results else None
    if shape is None:
        return source
    if len(shape) != len(source.sizes):
        message = f"{op.base} has rank {len(source.sizes)}, not {len(shape)}"
        machine.fault("invalid", message, op, env, op.base, (None, source.sizes))
        sizes = tuple(size or 0 for size in shape)
        return source.flat_view(source.element, source.base, source.offset, sizes, geometry.row_major(sizes))
    sizes = _as_typed(op, source.sizes)
    if not _has_layout(source, op, sizes):
        layout = f"strides {list(source.strides)} and offset {source.offset}"
        message = f"{op.base} has {layout}, and not those of {op.type}"
        machine.fault("out-of-bounds", message, op, env, op.base, ((0,) * len(sizes), sizes))
    if sizes == source.sizes:
        return source
    fits = _fits(machine, op, env, sizes)
    return source.view(source.offset, sizes, source.strides, lambda index: index, fits=fits)


@_view(Subview)
def _subview(machine: Machine, op: Subview, source: Buffer, env: Env) -> Buffer:
    starts, steps = values(env, op.offsets), values(env, op.strides)
    sizes = checked_sizes(machine, op, env, values(env, op.sizes))
    kept = [k for k in range(len(sizes)) if k not in op.dropped]
    if op.wraps:
        starts = from_the_end(starts, source.sizes, op.dropped)
        if 0 in sizes and not geometry.contains(_pick(source.sizes, op.dropped), _pick(starts, op.dropped)):
            _leaves(machine, op, env, starts)
    fits = _fits(machine, op, env, sizes, (starts, steps))

    def to_source(index: Point) -> Point:
        moved = list(starts)
        for k, i in zip(kept, index, strict=True):
            moved[k] += i * steps[k]
        return tuple(moved)

    offset = source.offset + geometry.dot(starts, source.strides)
    strides = tuple(source.strides[k] * steps[k] for k in kept)
    return source.view(offset, _pick(sizes, kept), strides, to_source, fits=fits)


@_view(Transpose)
def _transpose(machine: Machine, op: Transpose, source: Buffer, env: Env) -> Buffer:
    order = op.permutation
    inverse = sorted(range(len(order)), key=order.__getitem__)
    sizes, strides = _pick(source.sizes, order), _pick(source.strides, order)
    return source.view(source.offset, sizes, strides, lambda index: _pick(index, inverse))


@_view(CollapseShape)
def _collapse(machine: Machine, op: CollapseShape, source: Buffer, env: Env) -> Buffer:
    parts = [_pick(source.sizes, group) for group in op.groups]
    innermost = [next((k for k in group[::-1] if source.sizes[k] != 1), group[-1]) for group in op.groups]
    strides = _pick(source.strides, innermost)
    is_strided = all(
        size == 1 or source.strides[k] == dense
        for group, part, stride in zip(op.groups, parts, strides, strict=True)
        for k, size, dense in zip(group, part, geometry.row_major(part, stride), strict=True)
    )

    def to_source(index: Point) -> Point:
        pairs = zip(index, parts, strict=True)
        return tuple(k for i, part in pairs for k in geometry.delinearize(i, part)) or (0,) * len(
            source.sizes
        )

    whole = tuple(map(prod, parts))
    sizes, rank = _as_typed(op, whole), len(whole)
    fits = geometry.count(sizes) == 0
    if not fits:
        index = to_source(geometry.first_outside_box((0,) * rank, (1,) * rank, sizes, whole) or (0,) * rank)
        fits = geometry.count(whole) > 0 and geometry.contains(source.sizes, index)
        if not fits:
            _leaves(machine, op, env, index)
    return source.view(
        source.offset, sizes, strides, to_source, fits=fits, is_strided=is_strided or 0 in sizes
    )


@_view(ExpandShape)
def _expand(machine: Machine, op: ExpandShape, source: Buffer, env: Env) -> Buffer:
    given = list(values(env, (1 if size is None else size for size in op.sizes)))
    for group, whole in zip(op.groups, source.sizes, strict=True):
        if missing := [k for k in group if op.sizes[k] is None]:
            given[missing[0]] = whole // max(prod(_pick(given, group)), 1)
    sizes = checked_sizes(machine, op, env, tuple(given))
    parts = [_pick(sizes, group) for group in op.groups]
    pairs = zip(parts, source.strides, strict=True)
    strides = tuple(k for part, stride in pairs for k in geometry.row_major(part, stride)) or (1,) * len(
        sizes
    )

    def to_source(index: Point) -> Point:
        pairs = zip(op.groups, parts, strict=True)
        return tuple(geometry.dot(_pick(index, group), geometry.row_major(part)) for group, part in pairs)

    if not op.groups and geometry.count(sizes) > 1:
        raise ValueError("a memref of rank 0 expands to sizes of 1 only")
    fits = _fits(machine, op, env, tuple(map(prod, parts)))
    return source.view(source.offset, sizes, strides, to_source, fits=fits)


@_view(ReinterpretCast)
def _reinterpret_cast(machine: Machine, op: ReinterpretCast, source: Buffer, env: Env) -> Buffer:
    (offset,), sizes = values(env, [op.offset]), checked_sizes(machine, op, env, values(env, op.sizes))
    view = source.flat_view(
        source.element, source.base, offset, _as_typed(op, sizes), values(env, op.strides)
    )
    return _flat(machine, op, env, view)


@_view(ByteView)
def _byte_view(machine: Machine, op: ByteView, source: Buffer, env: Env) -> Buffer:
    (shift,), sizes = values(env, [op.shift]), checked_sizes(machine, op, env, values(env, op.sizes))
    base = source.base + source.offset * source.element.size + shift
    view = source.flat_view(element_of(op.type.element), base, 0, sizes, geometry.row_major(sizes))
    return _flat(machine, op, env, view)


@_view(Reshape)
def _reshape(machine: Machine, op: Reshape, source: Buffer, env: Env) -> Buffer:
    """As in MLIR's lowering, a size that the type gives is not read."""
    shape, static = Toucher(machine, op, op.shape, False, env), op.type.shape
    if static is None:
        machine.spend(shape.buffer.sizes[0], op)
        static = (None,) * shape.buffer.sizes[0]
    sizes = tuple(shape.load((k,)) if size is None else size for k, size in enumerate(static))
    sizes = checked_sizes(machine, op, env, sizes)
    view = source.flat_view(source.element, source.base, source.offset, sizes, geometry.row_major(sizes))
    return _flat(machine, op, env, view)


@runs(StridedMetadata)
def _metadata(machine: Machine, op: StridedMetadata) -> Step:
    def step(env: Env) -> None:
        source: Buffer = env[op.base]
        start = source.flat_view(source.element, source.base, 0, (), ())
        bind(env, op.results, (start, source.offset, *source.sizes, *source.strides))

    return step


@_view(TypeCast)
def _type_cast(machine: Machine, op: TypeCast, source: Buffer, env: Env) -> Buffer:
    sizes = (*source.sizes, *source.element.shape)[: op.type.rank]
    start = source.base + source.offset * source.element.size
    view = source.flat_view(element_of(op.type.element), start, 0, sizes, geometry.row_major(sizes))
    return _flat(machine, op, env, view)
