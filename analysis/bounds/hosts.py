"""Plain functions that call kernels. Only those calls are judged, and only where the shapes can be seen."""

from __future__ import annotations

from polyregion.affine.tree import Call, Constant, Value
from polyregion.affine.tree.functions import KernelCall
from polyregion.affine.tree.types import INDEX, ShapedType

from ..model.model import Model
from .checks import Check
from .outcomes import Verdict


def shows_sizes(model: Model, call: Call) -> bool:
    """False if it passes arrays, and nothing is known of their sizes or of how they relate to the rest."""
    if isinstance(call, KernelCall):
        return True
    arrays = [value for value in dict.fromkeys(call.operands) if isinstance(value.type, ShapedType)]
    sizes = [size for value in arrays for size in model.buffer(value).shape or ()]
    numbers = [model.terms[value] for value in call.operands if value.type == INDEX and value in model.terms]
    terms = [*sizes, *(number for number in numbers if number.parts)]
    are_free = all(term.atom and term.leaves == {term.atom} for term in terms)
    if not sizes or not are_free or len(set(terms)) < len(terms):
        return True
    return any(term.atom in model.scopes[call].leaves for term in terms)


def is_informative(check: Check) -> bool:
    """Whether the check of a call from a host says more than the kernel's own checks do."""
    call = check.node
    assert isinstance(call, Call)
    if isinstance(call, KernelCall):
        return True  # The grid is the host's choice.
    if check.verdict is Verdict.CONDITIONAL:
        return call.breaks_premises or not all(_is_handed_on(value, call) for value in call.operands)
    return check.verdict is not Verdict.UNKNOWN or call.breaks_premises


def _is_handed_on(value: Value, call: Call) -> bool:
    """Whether the host has no part in the size or number that it passes, other than to fix a constant."""
    if not (isinstance(value.type, ShapedType) or value.type == INDEX):
        return True
    return value in call.function.arguments or isinstance(value.owner, Constant)
