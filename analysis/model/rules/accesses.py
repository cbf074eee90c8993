"""Loads, stores and transfers: their subscripts, and the access functions of those that are wide."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from operator import itemgetter

from polyregion.affine.tree import Access, Burst, If, Node, Transfer, Value

from ...presburger.conditions import Condition, Substitution, all_of, any_of, less, negation
from ...presburger.terms import Term, Unknown, Variable, floordiv, mod
from ..builder import ModelBuilder, rule, width
from ..memory.accesses import AccessFunction, from_the_end, lane, whole
from ..memory.buffers import Buffer, delinearize, linearize
from ..memory.elements import reads_entry_value
from ..memory.reloads import only_reads
from ..scopes import Scope
from ..wording import describe
from .masks import enabled, masks_of


@rule(Access)
def access_rule(builder: ModelBuilder, op: Access) -> None:
    builder.checked.append(op)
    buffer = builder.buffer(op.operands[0])
    lanes = op.lanes
    masks = masks_of(op) if lanes or type(op.parent) is Node else ()
    if op.map is not None:
        builder.subscripts[op] = builder.apply(op.map, op.subscripts, op)
    if op.map is None or lanes or masks or op.unmodelled or buffer.shape is None:
        builder.wide_accesses[op] = _wide(builder, op, buffer, masks)
    elif op.results and width(op.results[0]):
        _load_integer(builder, op, buffer)
    if op.stored and buffer.allocation.is_fresh and width(op.stored):
        builder.term(op.stored)  # For the invariants of the array's elements.


def _load_integer(builder: ModelBuilder, load: Access, buffer: Buffer) -> None:
    if only_reads(load) and (earlier := builder.reloads.repeated_by(load, builder.subscripts[load])):
        builder.terms[load.results[0]] = builder.term(earlier.results[0])
    if builder.element_facts:
        _assume_of_element(builder, load, buffer)


def _assume_of_element(builder: ModelBuilder, load: Access, buffer: Buffer) -> None:
    assumed = []
    for memref, element, condition, words in builder.element_facts:
        is_its_own = buffer.allocation is builder.buffer(memref).allocation
        if is_its_own and reads_entry_value(builder.function, load, memref):
            assumed.append(Substitution({element: builder.term(load.results[0])}).condition(condition))
            builder.scope = builder.scope.assuming(assumed[-1], words)
    loaded = builder.term(load.results[0]).atom if assumed else None
    if isinstance(loaded, Unknown) and isinstance(load.parent, If):
        _know_beyond_the_branch(loaded, all_of(assumed), builder.scope)


def _know_beyond_the_branch(loaded: Unknown, assumed: Condition, scope: Scope) -> None:
    """A scope ends with its branch, which may yield the value."""
    in_iteration = list(takewhile(lambda outer: outer.level is None, scope.chain()))
    if loaded.fact is None and not any(outer.unknown_guard for outer in in_iteration):
        is_loaded = all_of(outer.own_condition() for outer in in_iteration)
        loaded.know(any_of((negation(is_loaded), assumed)))


@rule(Transfer)
def _transfer(builder: ModelBuilder, op: Transfer) -> None:
    builder.checked.append(op)
    for access in op.accesses:
        if access.map is not None:
            builder.subscripts[access] = builder.apply(access.map, access.subscripts, op)
        builder.wide_accesses[access] = _wide(builder, access, builder.buffer(access.memref), ())


def _wide(builder: ModelBuilder, access: Access, buffer: Buffer, masks: Sequence[Value]) -> AccessFunction:
    if access.map is None or access.unmodelled or buffer.shape is None:
        everything = whole(buffer)
        return replace(everything, unknown_elements=access.unmodelled or everything.unknown_elements)
    shape = buffer.shape
    index = from_the_end(builder.subscripts[access], shape, access.wrapping)
    if access.burst:
        return _burst(builder, access, access.burst, AccessFunction(buffer, tuple(index)))
    axes: list[tuple[int, Variable]] = []
    active: list[Condition] = []
    for lanes in access.lanes:
        if lanes.dimension is None:
            continue
        length = builder.term(lanes.length)
        variable, inside = lane(length * builder.vscale() if lanes.scalable else length)
        index[lanes.dimension] += variable.term * builder.term(lanes.step)
        axes.append((lanes.dimension, variable))
        active.append(inside)
        if lanes.clipped:
            active.append(less(index[lanes.dimension], shape[lanes.dimension]))
    position = [variable.term for _, variable in sorted(axes, key=itemgetter(0))]
    active += [enabled(builder, access, mask, position) for mask in masks]
    return AccessFunction(buffer, tuple(index), tuple(variable for _, variable in axes), all_of(active))


def _burst(builder: ModelBuilder, access: Access, burst: Burst, start: AccessFunction) -> AccessFunction:
    shape = start.buffer.shape or ()
    variable, inside = lane(builder.term(burst.length))
    distance: Term = variable.term
    if burst.stride is not None and burst.per_stride is not None:
        run = builder.term(burst.per_stride)
        distance = floordiv(distance, run) * builder.term(burst.stride) + mod(distance, run)
    if not access.memref.memref_type.is_contiguous and distance.high > 0:
        why = f"{describe(access.op)} runs over {access.memref}, which has gaps"
        return replace(whole(start.buffer), unknown_elements=why)
    if not shape:
        return replace(start, lanes=(variable,), active=inside)
    index = delinearize(linearize(start.index, shape) + distance, shape)
    return AccessFunction(start.buffer, tuple(index), (variable,), inside)
