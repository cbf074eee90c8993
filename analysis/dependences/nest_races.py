"""Races inside one structured op: its iterator types call a loop parallel, and two iterations of it conflict.

That happens where an output does not depend on a parallel loop, or overlaps an input. Only operands that are
known to lie in one allocation are compared.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from polyregion.affine.tree import Access, OperandAccess, accesses_of
from polyregion.affine.tree.payloads import stored_by
from polyregion.affine.tree.structured import Structured
from polyregion.affine.tree.types import TensorType

from ..model.executions import Executions
from ..model.model import Model
from ..model.scopes import is_fixed_by
from ..presburger import sets
from ..presburger.conditions import Condition, Substitution, all_of, equal, negation
from ..presburger.sampling import Sampler
from ..presburger.terms import Atom, NonAffine, Role, Term, Unknown, Variable


class NestRace(NamedTuple):
    """The parallel `loop` of `write.op`, or of the op around it, has iterations in which the two conflict."""

    op: Structured
    write: Access
    rival: Access
    loop: int
    #: Two such iterations, unless the conflict rests on something unknown, or on offsets that a caller picks.
    iterations: tuple[list[int], list[int]] | None


class _End(NamedTuple):
    """One execution of an access, over variables of its own."""

    runs: Condition
    iteration: Sequence[Term]
    cell: Sequence[Term]


def nest_races(model: Model) -> Iterator[NestRace]:
    """The first of each op."""
    for op in model.compared:
        if isinstance(op, Structured) and len(op.reductions) < op.num_loops:
            races = (_race(model, op, *pair) for pair in _pairs(model, op))
            if race := next(filter(None, races), None):
                yield race


def _pairs(model: Model, op: Structured) -> Iterator[tuple[Access, Access]]:
    in_payload = (access for inner in op.walk() if inner in model.scopes for access in accesses_of(inner))
    accesses = [*(own for own in op.accesses if own.indexing_map is not None), *in_payload]
    depth = len(model.scopes[op].levels)
    for write, rival in product([access for access in accesses if access.is_write], accesses):
        allocation = model.buffer(write.memref).allocation
        if allocation is not model.buffer(rival.memref).allocation or len(allocation.levels) > depth:
            continue
        if not (write.atomic and rival.atomic) and not _is_harmless(model, op, write, rival):
            yield write, rival


def _is_harmless(model: Model, op: Structured, write: Access, rival: Access) -> bool:
    is_tensor = isinstance(write.memref.type, TensorType)
    if not (
        isinstance(write, OperandAccess) and isinstance(rival, OperandAccess) and write.op is rival.op is op
    ):
        return is_tensor
    if is_tensor and write.position != rival.position:
        return True
    if write is rival and stored_by(op, write.position):
        return True
    map = write.indexing_map
    if write.memref is not rival.memref or map is None or map != rival.indexing_map:
        return False
    tells_apart = op.reductions.union(map.plain_dims).issuperset(range(op.num_loops))
    return tells_apart and not model.buffer(write.memref).is_flat


def _race(model: Model, op: Structured, write: Access, rival: Access) -> NestRace | None:
    first, second = (_end(model, op, access, (write, rival)) for access in (write, rival))
    meet = (equal(a, b) for a, b in zip(first.cell, second.cell, strict=True))
    pairs = Executions(model.converter, (model.assumed, first.runs, second.runs, *meet))
    for loop in sorted(set(range(op.num_loops)) - op.reductions):
        racing = pairs.where(negation(equal(first.iteration[loop], second.iteration[loop])))
        try:
            with sets.budget():
                if racing.is_refuted:
                    continue
                is_certain = _is_certain(model, racing, (write, rival), [*first.cell, *second.cell])
                return NestRace(
                    op, write, rival, loop, _example(racing, first, second) if is_certain else None
                )
        except sets.TooHard:
            return NestRace(op, write, rival, loop, None)
    return None


def _end(model: Model, op: Structured, access: Access, both: Sequence[Access]) -> _End:
    touched, outside = model.access_function(access), model.scopes[op].levels
    touched, cell = touched.placed()
    if any(model.buffer(each.memref).is_flat for each in both) and not touched.buffer.is_flat:
        cell = (touched.buffer.address(touched.index),)
    if any(model.access_function(each).unknown_elements for each in both):
        cell = ()
    loops = [level for level in model.inner_levels[op][len(outside) :] if isinstance(level, Variable)]
    iteration = [variable.term for variable in (touched.lanes[: len(loops)] if access.op is op else loops)]
    runs = all_of((*model.scopes[access.op].conditions_so_far, touched.active))
    leaves = runs.leaves.union(*(term.leaves for term in (*cell, *iteration)))
    own = [leaf for leaf in leaves if not (isinstance(leaf, NonAffine) or is_fixed_by(leaf, outside))]
    own.sort(key=lambda leaf: leaf.serial)
    fresh = Substitution({leaf: _copy(leaf).term for leaf in own})
    runs = all_of((runs, *map(model.converter.fact, own)))
    return _End(fresh.condition(runs), list(map(fresh.term, iteration)), list(map(fresh.term, cell)))


def _copy(leaf: Atom) -> Atom:
    if isinstance(leaf, Unknown):
        return Unknown(leaf.label, leaf.why, leaf.levels, leaf.low, leaf.high)
    return Variable(Role.LOCAL, leaf.low, leaf.high)


def _is_certain(model: Model, racing: Executions, accesses: Sequence[Access], cells: Sequence[Term]) -> bool:
    if any(model.scopes[access.op].unknown_guards for access in accesses):
        return False
    if any(model.access_function(access).unknown_elements for access in accesses):
        return False
    placing = frozenset[Atom]().union(*(term.leaves for term in cells))
    is_up_to_the_caller = accesses[0].memref is not accesses[1].memref and any(
        variable in placing for variable in model.variables.values()
    )
    return not is_up_to_the_caller and not any(isinstance(leaf, Unknown) for leaf in racing.leaves)


def _example(racing: Executions, first: _End, second: _End) -> tuple[list[int], list[int]] | None:
    if racing.sample is None:
        return None
    sampler = Sampler(racing.converter, racing.sample.points)
    one, other = ([sampler.first(term.parts[0][0].name) for term in end.iteration] for end in (first, second))
    return one, other
