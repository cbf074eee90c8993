"""Tells a condition that looks like a bug from a contract.

A caller meets a contract by passing arrays that are large enough and integers that are in range.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence, Set
from enum import StrEnum
from itertools import combinations

from polyregion.affine.tree import Access, Node
from polyregion.affine.tree.grids import AXES
from polyregion.affine.tree.sizes import SizeCheck
from polyregion.affine.tree.values import values_among

from ..model.model import Model
from ..presburger import sets
from ..presburger.conditions import Condition, IsZero, Substitution, at_least, equal, negation
from ..presburger.terms import Atom, Term
from .agreements import open_agreements, stretching
from .failing import EXPLAINING_BUDGET, Failing
from .sufficient import is_none

#: How a comparison moves with one parameter is seen from its side with that one huge and the others modest.
_MODEST, _HUGE, _MOVED = 100, 10**14, 10**10


class Suspicion(StrEnum):
    """Each completes "this condition ..."."""

    EQUAL_AXES = "forces two axes of one array to be equal"
    MULTIPLE = "needs a size to be a multiple of something"
    CAP = "caps a size that the caller chooses"
    SIZES_DIFFER = "lets the sizes agree only while the arrays are tiny"
    OWN_BUFFER = "is about a buffer that the function sized itself, and larger arguments do not help"


def suspicion(op: Node, failing: Failing) -> Suspicion | None:
    """Why the condition under which an op is safe looks like a bug, if it does."""
    if not failing.avoided:
        return None
    try:
        with sets.budget(EXPLAINING_BUDGET):
            if isinstance(op, SizeCheck):
                return _of_sizes(op, failing)
            for case in failing.avoided:
                if found := _of_case(op, failing, case):
                    return found
            if len(failing.avoided) > 1 and _forces_equal_axes(op, failing, failing.avoided):
                return Suspicion.EQUAL_AXES
    except sets.TooHard:
        return None
    return None


def _of_sizes(op: SizeCheck, failing: Failing) -> Suspicion | None:
    """It is a contract that two arguments have one size, or that one has a fixed size."""
    space, model = failing.space, failing.space.model
    for agreement, _, extent, size in open_agreements(model, op):
        is_plain = negation(stretching(model, agreement))
        about = extent.leaves | size.leaves
        # A caller may be meant to pass one element, but hardly to have the function make just one.
        least = 1 if about.isdisjoint(model.sizes) else 2
        runs = space.executions(failing.scope).where(is_plain, at_least(extent, 2), at_least(size, least))
        agree = runs.where(equal(extent, size))
        if agree.is_empty():
            if not runs.is_empty():
                return Suspicion.SIZES_DIFFER
            continue
        for first, second in _axes_about(model, op, about):
            differ = negation(equal(first, second))
            if agree.where(differ).is_empty() and not runs.where(differ).is_empty():
                return Suspicion.EQUAL_AXES
    return None


def _of_case(op: Node, failing: Failing, comparisons: Sequence[Condition]) -> Suspicion | None:
    """None if a caller can leave this case of failing in one of the ways that a contract allows."""
    if any(_falls_plainly(comparison.terms[0]) for comparison in comparisons):
        return None
    model = failing.space.model
    parameters = {leaf for part in comparisons for leaf in part.leaves if not leaf.operands}
    slopes = [
        (comparison, parameter, _slope(comparison.terms[0], parameter, parameters))
        for comparison in comparisons
        for parameter in parameters
    ]
    if any(slope < 0 for _, _, slope in slopes):
        return None
    is_own = _is_own_buffer(model, op)
    # Asking for less work does not mend a buffer that the function made too small for it.
    may_shrink = (_subscript_leaves(model, op) if is_own else parameters) - model.sizes
    may_shrink |= _block_sizes(model)  # A shared tile is made for blocks of some size.
    rising = [(comparison, parameter) for comparison, parameter, slope in slopes if slope > 0]
    if any(isinstance(comparison, IsZero) or parameter in may_shrink for comparison, parameter in rising):
        return None
    if not rising:
        return Suspicion.MULTIPLE if is_own or parameters & model.sizes else None
    return Suspicion.OWN_BUFFER if is_own else Suspicion.CAP


def _falls_plainly(side: Term) -> bool:
    """Whether it is a sum of parameters, one of which has a negative `_slope`. Most contracts end here."""
    return not side.depth and any(weight < 0 for _, weight in side.parts)


def _slope(side: Term, parameter: Atom, parameters: Collection[Atom]) -> int:
    """1 if it grows without bound as the parameter does, -1 if it falls, and otherwise 0."""
    if not any(atom.operands and parameter in atom.leaves for atom, _ in side.parts):
        weight = dict(side.parts).get(parameter, 0)
        return max(-1, min(weight, 1))
    values = {leaf: Term(_MODEST) for leaf in parameters} | {parameter: Term(_HUGE)}
    value = Substitution(values).term(side).value or 0
    if abs(value) < _MOVED:
        return 0
    return 1 if value > 0 else -1


def _block_sizes(model: Model) -> set[Atom]:
    """Those that a kernel or a device function is given, and the ids of threads that the latter is."""
    function = model.function
    given = [*function.launch_sizes[len(AXES) :], *(function.arguments[k] for k in function.argument_ranges)]
    return {leaf for size in values_among(given) for leaf in model.term(size).leaves}


def _is_own_buffer(model: Model, op: Node) -> bool:
    return isinstance(op, Access) and model.buffer(op.memref).allocation.is_fresh


def _subscript_leaves(model: Model, op: Node) -> set[Atom]:
    subscripts = model.subscripts.get(op, ()) if isinstance(op, Access) else ()
    return {leaf for term in subscripts for leaf in term.leaves}


def _forces_equal_axes(op: Node, failing: Failing, cases: Sequence[Sequence[Condition]]) -> bool:
    space = failing.space
    about = [{leaf for comparison in case for leaf in comparison.leaves} for case in cases]
    # It takes one clause to keep each of the two from being the greater.
    in_two = set().union(*(first & second for first, second in combinations(about, 2)))
    for first, second in _axes_about(space.model, op, in_two) if in_two else ():
        if sum(1 for leaves in about if first.leaves | second.leaves <= leaves) < 2:
            continue
        differ = space.executions(failing.scope).where(negation(equal(first, second)))
        avoided = [case.points for case in failing.clauses or ()]
        if is_none(space, differ, avoided) and not differ.is_empty():
            return True
    return False


def _axes_about(model: Model, op: Node, about: Set[Atom]) -> Iterator[tuple[Term, Term]]:
    """The pairs of sizes of one array that are made of these leaves."""
    for shape in _shapes(model, op):
        yield from combinations([size for size in shape if size.parts and size.leaves <= about], 2)


def _shapes(model: Model, op: Node) -> Iterator[Sequence[Term]]:
    """Those of the op's memrefs and of the function's."""
    for value in dict.fromkeys((*op.operands, *model.function.arguments)):
        if value in model.buffers:
            yield model.buffers[value].shape or ()
