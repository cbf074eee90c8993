"""The fast path: proofs by intervals and by the bounds of loops. Whatever it cannot prove goes to isl."""

from __future__ import annotations

from typing import TypeGuard

from polyregion.affine.tree import Access, Node

from ..model.model import Model
from ..model.scopes import Induction
from ..presburger.conditions import TRUE, All, Condition, NonNegative
from ..presburger.terms import Minimum, Term

_FUEL = 8


def is_ordinary(op: Node, model: Model) -> TypeGuard[Access]:
    """Whether `op` is a load or store of one element, which is safe if that is inside its memref."""
    if not isinstance(op, Access) or op in model.wide_accesses:
        return False
    buffer = model.buffers[op.operands[0]]
    return buffer.is_contained and not (buffer.requirements or buffer.allocation.unverified_extent)


def is_plainly_safe(model: Model, op: Node) -> bool:
    """Whether `op` is ordinary, and its subscripts are provably inside its memref."""
    if not is_ordinary(op, model):
        return False
    buffer = model.buffers[op.operands[0]]
    for term, size in zip(model.subscripts[op], buffer.shape or (), strict=True):
        if term.low < 0 and not is_nonnegative(term + size if op.wraps else term):
            return False
        if term.high >= size.low and not is_nonnegative(size - term - 1):
            return False
    return not (model.has_undefined_values or model.scopes[op].requirements)


def is_proved(condition: Condition) -> bool:
    """Whether a condition holds in every iteration of the loops that it mentions."""
    if isinstance(condition, All):
        return all(map(is_proved, condition.parts))
    return condition is TRUE or (isinstance(condition, NonNegative) and is_nonnegative(condition.terms[0]))


def is_nonnegative(term: Term, fuel: int = _FUEL) -> bool:
    """Replace the youngest atom by a bound on it that can only lower the term, and try again."""
    if term.low >= 0:
        return True
    if term.high < 0 or not fuel:
        return False
    atom, weight = term.parts[-1]
    rest = Term(term.constant, term.parts[:-1])
    if isinstance(atom, Induction):
        bounds = atom.lowers if weight > 0 else [upper - 1 for upper in atom.uppers]
    elif isinstance(atom, Minimum):
        bounds = atom.operands
    else:
        limit = atom.low if weight > 0 else atom.high
        bounds = [Term(limit)] if isinstance(limit, int) else []
    fuel = fuel - 1 if len(bounds) < 3 else fuel // 2
    proofs = (is_nonnegative(rest + bound * weight, fuel) for bound in bounds)
    if isinstance(atom, Minimum) and weight > 0:
        return all(proofs)
    return any(proofs)
