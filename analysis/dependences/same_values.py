"""Whether two writes that collide are sure to store the same value, so that their order does not matter."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import islpy as isl

from polyregion.affine.tree import Access, Constant, Node, Value
from polyregion.affine.tree.grids import asks_for_an_id
from polyregion.affine.tree.semantics import is_pure

from ..model.effects.effect import Effect
from ..model.model import Model
from ..model.relations import relation
from ..model.schedule import IN
from ..presburger import sets
from ..presburger.terms import Term
from .collisions import Collision


def steady_loads(effects: Sequence[Effect]) -> set[Node]:
    """The loads of memory that none of `effects` writes."""
    written = {storage for effect in effects if effect.writes for storage in effect.storages}
    loads = (effect for effect in effects if isinstance(effect.node, Access))
    return {effect.node for effect in loads if written.isdisjoint(effect.storages)}


def store_same_value(model: Model, collision: Collision, steady_loads: Collection[Node]) -> bool:
    """True is a proof. The `steady_loads` read memory that the loop leaves alone."""
    source, sink = collision.source, collision.sink
    if source.stored is None or sink.stored is None or source.stored.type != sink.stored.type:
        return False
    if any(end.touched is None or end.touched.buffer.width != 1 for end in (source, sink)):
        return False
    integers = deciding_integers(model, collision.loop.op, (source.stored, sink.stored), steady_loads)
    if not integers:
        return integers is not None
    first, second = zip(*integers, strict=True)
    try:
        with sets.budget():
            before, after = _values(model, source, first), _values(model, sink, second)
            return collision.conflict.pairs.apply_domain(before).apply_range(after).is_identity()
    except sets.TooHard:
        return False


def deciding_integers(
    model: Model, loop: Node, values: tuple[Value, Value], steady_loads: Collection[Node]
) -> list[tuple[Term, Term]] | None:
    """Pairs of terms such that two values, in two iterations of `loop`, are equal if each pair is."""
    integers: list[tuple[Term, Term]] = []
    pending, seen = [values], {values}
    for first, second in pending:
        op = first.owner
        if _are_equal_constants(first, second) or (first is second and not _varies_in(loop, first)):
            continue
        if _are_known(model.terms.get(first), model.terms.get(second)):
            integers.append((model.terms[first], model.terms[second]))
            continue
        if first is not second or op is None or first not in op.results:
            return None
        # An op that its user has declared to touch no element may still give another result each time.
        if asks_for_an_id(op) or not ((is_pure(op) and op.declared is None) or op in steady_loads):
            return None
        operands = op.operands
        if isinstance(op, Access) and op not in model.wide_accesses and _are_known(*model.subscripts[op]):
            integers += [(subscript, subscript) for subscript in model.subscripts[op]]
            operands = (op.memref,)
        pending += [(value, value) for value in operands if (value, value) not in seen]
        seen.update((value, value) for value in operands)
    return integers


def _are_equal_constants(first: Value, second: Value) -> bool:
    """They are compared as text, which tells 0.0 from -0.0."""
    one, other = first.owner, second.owner
    if not (isinstance(one, Constant) and isinstance(other, Constant)):
        return False
    return isinstance(one.value, int | float) and repr(one.value) == repr(other.value)


def _varies_in(loop: Node, value: Value) -> bool:
    return value.owner is not None and loop in (value.owner, *value.owner.ancestors())


def _are_known(*terms: Term | None) -> bool:
    return all(term is not None and not any(leaf.is_unknown for leaf in term.leaves) for term in terms)


def _values(model: Model, effect: Effect, terms: Sequence[Term]) -> isl.Map:
    """From the iterations of an effect to the values of the terms in each."""
    return relation(model, effect.scope, cell=terms).from_loops("S").reset_tuple_id(IN)
