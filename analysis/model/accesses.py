"""What one execution of an op touches: a subscript for each lane, and the lanes that are active."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import itemgetter

from polyregion.affine.tree import Access, Constant, Lanes, Value, Verbatim
from polyregion.affine.tree.types import BOOL

from ..presburger.conditions import FALSE, TRUE, Condition, NonNegative, all_of, any_of, less, truth, within
from ..presburger.terms import ZERO, Role, Term, Unknown, Variable, floordiv, mod
from .buffers import Buffer, delinearize, linearize
from .model import Model, describe
from .rules.integers import vscale
from .rules.views import wrapped

_MAX_MASK_DEPTH = 16


@dataclass(slots=True)
class Footprint:
    """The elements of `buffer` at `index`, for each value of `lanes` at which `active` holds."""

    buffer: Buffer
    index: tuple[Term, ...]
    lanes: tuple[Variable, ...] = ()
    active: Condition = TRUE
    #: Why it may be any other elements instead.
    doubt: str | None = None

    def placed(self) -> tuple[Footprint, tuple[Term, ...]]:
        """Its place in the allocation. An element that covers several there gets a lane over those."""
        place = self.buffer.locate(self.index)
        if self.buffer.width == 1:
            return self, place
        part, inside = lane(Term(self.buffer.width))
        wider = replace(self, lanes=(*self.lanes, part), active=all_of((self.active, inside)))
        return wider, (place[0] + part.term,)


def lane(count: Term) -> tuple[Variable, Condition]:
    """A new variable, and the condition that it lies in `0..count - 1`."""
    variable = Variable(Role.LOCAL, 0, max(count.high - 1, 0))
    return variable, all_of((NonNegative([variable.term]), NonNegative([count - variable.term - 1])))


def whole(buffer: Buffer) -> Footprint:
    """Every element of a buffer."""
    pairs = [lane(size) for size in buffer.shape or ()]
    lanes = tuple(variable for variable, _ in pairs)
    doubt = f"{buffer.allocation.label} has no rank" if buffer.shape is None else None
    return Footprint(
        buffer, tuple(v.term for v in lanes), lanes, all_of(inside for _, inside in pairs), doubt
    )


def written_index(model: Model, access: Access) -> list[Term]:
    """The subscripts as they stand in the source."""
    return list(model.apply(*access.indices, access.op)) if access.indices else []


def unsliced(access: Access) -> list[int]:
    """The dimensions that have one subscript and no lanes. Under NumPy's rules, only those wrap."""
    sliced = {lanes.dimension for lanes in access.lanes}
    return [k for k in range(len(access.indices.map.results) if access.indices else 0) if k not in sliced]


def footprint(model: Model, access: Access) -> Footprint:
    buffer = model.buffer(access.memref)
    if access.indices is None or access.unmodelled or buffer.shape is None:
        everything = whole(buffer)
        return replace(everything, doubt=access.unmodelled or everything.doubt)
    index, shape = written_index(model, access), buffer.shape
    if access.wraps:
        for k in unsliced(access):
            index[k] = wrapped(index[k], shape[k])
    if access.burst:
        return _burst(model, access, Footprint(buffer, tuple(index)))
    if not access.lanes and not masks(access):
        return Footprint(buffer, tuple(index))
    axes: list[tuple[int, Variable]] = []
    active = []
    for lanes in access.lanes:
        if lanes.dimension is not None:
            variable, inside = lane(_count(model, lanes))
            index[lanes.dimension] += variable.term * lanes.step
            active += [
                inside,
                within(index[lanes.dimension], shape[lanes.dimension]) if lanes.clipped else TRUE,
            ]
            axes.append((lanes.dimension, variable))
    position = [variable.term for _, variable in sorted(axes, key=itemgetter(0))]
    active += [_enabled(model, access, mask, position) for mask in masks(access)]
    return Footprint(buffer, tuple(index), tuple(variable for _, variable in axes), all_of(active))


def masks(access: Access) -> list[Value]:
    """Its own mask, and that of a `vector.mask` around it."""
    around = access.parent.operands[:1] if access.parent and access.parent.name == "vector.mask" else ()
    return [mask for mask in (access.mask, *around) if mask is not None]


def _count(model: Model, lanes: Lanes) -> Term:
    return model.term(lanes.length) * (vscale(model) if lanes.scalable else 1)


def _burst(model: Model, access: Access, start: Footprint) -> Footprint:
    burst, shape = access.burst, start.buffer.shape or ()
    assert burst is not None
    variable, inside = lane(model.term(burst.length))
    step = variable.term
    if burst.stride is not None and burst.per_stride is not None:
        run = model.term(burst.per_stride)
        step = floordiv(step, run) * model.term(burst.stride) + mod(step, run)
    if not access.memref.memref_type.is_contiguous and step.high > 0:
        return replace(
            whole(start.buffer), doubt=f"{describe(access.op)} runs over {access.memref}, which has gaps"
        )
    if not shape:
        return replace(start, lanes=(variable,), active=inside)
    index = delinearize(linearize(start.index, shape) + step, shape)
    return Footprint(start.buffer, tuple(index), (variable,), inside)


def _enabled(model: Model, access: Access, mask: Value, position: Sequence[Term]) -> Condition:
    """Whether a mask enables the lane at `position`."""
    known = _mask_bit(model, mask, position, access.is_packed, _MAX_MASK_DEPTH)
    if known is not None:
        return known
    # The bit differs from lane to lane, so no two executions may be taken to share it.
    levels = model.scopes[access.op].repeating(access, "").levels
    return truth(Unknown(f"the mask {mask}", "is not known", levels, 0, 1).term)


def _mask_bit(
    model: Model, mask: Value, position: Sequence[Term], is_packed: bool, fuel: int
) -> Condition | None:
    op, shape = mask.owner, getattr(mask.type, "shape", None) or ()
    if op is None or mask not in op.results or len(shape) != len(position) or not fuel:
        return None
    is_fixed = not getattr(mask.type, "scalable", ())
    if op.name == "vector.create_mask" and len(op.operands) == len(position):
        return all_of(less(k, model.term(size)) for k, size in zip(position, op.operands, strict=True))
    if op.name == "vector.constant_mask" and is_fixed:
        written = re.search(
            r"\[([\d\s,]*)\]", "".join(piece for piece in op.syntax if isinstance(piece, str))
        )
        sizes = op.attributes.get("mask_dim_sizes") or [
            int(n[:18]) for n in re.findall(r"\d+", written[1] if written else "")
        ]
        return (
            all_of(less(k, size) for k, size in zip(position, sizes, strict=True))
            if len(sizes) == len(shape)
            else None
        )
    if op.name in ("vector.broadcast", "vector.splat") and [operand.type for operand in op.operands] == [
        BOOL
    ]:
        return truth(model.term(op.operands[0]))
    if op.name in ("arith.andi", "arith.ori") and not is_packed:
        first, second = (_mask_bit(model, operand, position, False, fuel // 2) for operand in op.operands)
        return first and second and (all_of if op.name == "arith.andi" else any_of)((first, second))
    if isinstance(op, Constant) and isinstance(op.value, Verbatim):
        return _constant_bit(
            op.value, linearize(position, list(map(Term, shape))) if position else ZERO, is_packed
        )
    return None


def _constant_bit(literal: Verbatim, position: Term, is_packed: bool) -> Condition | None:
    try:
        bits = "".join("1" if bit else "0" for bit in literal.elements(BOOL))
    except ValueError:
        return None
    if len(bits) == 1:
        return TRUE if bits == "1" else FALSE
    runs = [(0, bits.count("1"))] if is_packed else [run.span() for run in re.finditer("1+", bits)]
    return any_of(within(position - start, Term(end - start)) for start, end in runs)
