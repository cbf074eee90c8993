"""What a subscript looks like to a reader. These are guesses from its form: no guard is heeded."""

from __future__ import annotations

from ...model.scopes import Induction
from ...presburger.conditions import Choice
from ...presburger.terms import Atom, Remainder, Term

#: How many values an integer type has. A remainder by 256 is as likely to be meant.
_TYPE_RANGES = (2**16, 2**32, 2**64)
_HUGE = 2**31


def unwrapped(index: Term) -> Term:
    """What it is while no cast wraps, as for a counter that is declared a `uint16`."""
    for atom, weight in index.parts:
        if atom.operands and _is_cast(atom):
            index += (unwrapped(atom.operands[0]) - atom.term) * weight
    return index


def _is_cast(atom: Atom) -> bool:
    """Whether it is its first operand, unless that is too large for a type or has the wrong sign."""
    if isinstance(atom, Choice):
        plain, wrapped = atom.operands
        return (plain - wrapped).value in _TYPE_RANGES or wrapped.low >= _HUGE
    return isinstance(atom, Remainder) and atom.divisor in _TYPE_RANGES


def varying(index: Term) -> Term:
    """Without its constant."""
    return index - index.constant if index.constant else index


def without_data(index: Term) -> Term:
    """Without a loaded offset, as in `i - steps[k]`."""
    known = tuple(part for part in index.parts if not part[0].is_unknown)
    return Term(index.constant, known) if 0 < len(known) < len(index.parts) else index


def counter_of(index: Term) -> Induction | None:
    """The variable of a loop with one upper bound, if the index is that plus a constant."""
    match index.parts:
        case [(Induction() as counter, 1)] if len(counter.uppers) == 1:
            return counter
    return None


def needed_length(index: Term) -> Term:
    """One more than it comes to at the ends of its loops: n + 1 for `j + 1` with j <= i and i < n."""
    for atom, weight in reversed(index.parts):
        if isinstance(atom, Induction) and len(atom.uppers if weight > 0 else atom.lowers) == 1:
            end = atom.uppers[0] - 1 if weight > 0 else atom.lowers[0]
            return needed_length(index + (end - atom.term) * weight)
    return index + 1


def range_of(index: Term) -> Term:
    """It is the same for the variables of two loops with one end, whatever constants are added to them."""
    needed = needed_length(varying(index))
    return varying(needed) if needed.parts else needed


def limits(index: Term) -> set[Atom]:
    """Its leaves, and those of the loop bounds that they depend on."""
    reached = list(index.leaves)
    for leaf in reached:
        reached += leaf.outer_leaves.difference(reached) if isinstance(leaf, Induction) else ()
    return set(reached)
