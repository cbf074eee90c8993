"""Subscripts that seem to be on the wrong axis."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import permutations

from ...model.wording import phrase
from ...presburger.conditions import all_of, at_least, less
from ...presburger.terms import Minimum, Term
from .destinations import are_alternatives
from .subscripts import counter_of, limits, needed_length, without_data
from .uses import Slip, Use, Uses, lines


def crossed(uses: Uses, use: Use) -> Slip | None:
    """One axis is walked by the size of another, though the array is not taken for square.

    Code for square matrices takes their first size, and uses it throughout.
    """
    shape = uses.model.buffer(use.array).shape or ()
    if len(shape) < 2 or not use.at.parts:
        return None
    needed = needed_length(without_data(use.at))
    if not use.size.leaves.isdisjoint(needed.leaves):
        return None
    ends = needed.atom.operands if isinstance(needed.atom, Minimum) else [needed]
    other = next((k for k, size in enumerate(shape) for end in ends if _fills(end, size)), None)
    if other is None or _is_triangular(uses, use, other):
        return None
    if other < use.dimension and use.size.parts and use.size.leaves.isdisjoint(uses.loop_limits):
        return None
    size = phrase(shape[other], use.op.notation)
    why = f"`{use.text}` runs up to {size}, which is the size of dimension {other} of {use.array}"
    return Slip(at_least(use.at, use.size), why)


def _is_triangular(uses: Uses, use: Use, other: int) -> bool:
    """Whether this subscript and that of the `other` dimension are one counter, or one bounds the other."""
    pairs = (permutations((use.at, each.at)) for each in uses.of(use.op) if each.dimension == other)
    return any(counter_of(outer) in limits(inner) for pair in pairs for outer, inner in pair)


def _fills(needed: Term, size: Term) -> bool:
    """Whether so many elements are all of an axis, or all but the last."""
    return bool(size.parts) and needed.parts == size.parts and size.constant - needed.constant in (0, 1)


def transposed(uses: Uses, first: Use, second: Use) -> Slip | None:
    """`a[j, i]`, where the rest of the function has j on the second axis, or i on the first.

    Nothing may show that the array is square, or that it has two layouts.
    """
    if first.size not in uses.varied and second.size not in uses.varied:
        return None
    if first.size == second.size or not limits(first.at).isdisjoint(limits(second.at)):
        return None
    for use in (first, second):
        alike = uses.like(use.at, use.size)
        if any(other.line != use.line or not _has(uses, other, first, second) for other in alike):
            return None
    opposed = [*uses.like(first.at, second.size), *uses.like(second.at, first.size)]
    opposed = [use for use in opposed if not _may_differ_in_layout(uses, use, first, second)]
    mirrored = [use for use in opposed if _has(uses, use, second, first)]
    if not opposed or not _is_outvoted(uses, first, second, opposed, mirrored):
        return None
    would_fit = less(first.at, second.size), less(second.at, first.size)
    blamed = max((first, second), key=_plainness)
    line = min(lines(mirrored or opposed), key=lambda line: (abs(line - first.line), line))
    why = f"`{first.text}` and `{second.text}` seem to be swapped: line {line} has the other order"
    return Slip(all_of((*would_fit, at_least(blamed.at, blamed.size))), why)


def _has(uses: Uses, use: Use, first: Use, second: Use) -> bool:
    """Whether the op of `use` has these two subscripts in this order, up to constants."""
    found = [each.at.parts for each in uses.of(use.op) if each.size in (first.size, second.size)]
    return found == [first.at.parts, second.at.parts]


def _may_differ_in_layout(uses: Uses, use: Use, first: Use, second: Use) -> bool:
    """As in the two arms of a test of a flag, or in `pair[0][i, j]` and `pair[1][j, i]`."""
    own, others = (uses.of(each.op)[0] for each in (first, use))
    are_items = own not in (first, second) and own.size == others.size and (own.at - others.at).value
    return bool(are_items) or are_alternatives(use.op, first.op)


def _is_outvoted(
    uses: Uses, first: Use, second: Use, opposed: Sequence[Use], mirrored: Sequence[Use]
) -> bool:
    """One line against one is too little if they stand side by side, or only one subscript changes axes."""
    if mirrored and counter_of(first.at) and counter_of(second.at):
        return True
    scopes = uses.model.scopes
    if first.is_store and any(use.is_store and scopes[use.op] is scopes[first.op] for use in mirrored):
        return False  # It keeps a matrix symmetric.
    if any(scopes[use.op] is not scopes[first.op] and use.line != first.line for use in mirrored):
        return True
    if any(use.size.value is not None and counter_of(use.at) for use in (first, second)):
        return True
    if len(lines(opposed)) > 1:
        return True
    # Other arrays may break the tie.
    is_alone = lines(uses.in_order(first.at, second.at)) == {first.line}
    return is_alone and len(lines([*opposed, *uses.in_order(second.at, first.at)]) - {first.line}) > 1


def _plainness(use: Use) -> tuple[bool, bool]:
    """A witness is best about a subscript that varies, and that is known."""
    return bool(use.at.parts), not any(leaf.is_unknown for leaf in use.at.leaves)
