"""Terms and unknowns in the source's own words, for the reasons that go with `unknown`."""

from __future__ import annotations

from collections.abc import Iterable

from ..presburger.terms import Atom, NonAffine, Term, Unknown, Variable
from .scopes import Induction

_MAX_REASONS = 3


def label(atom: Atom) -> str:
    """What the source calls a leaf."""
    if isinstance(atom, Induction):
        return str(atom.loop.iv)
    if isinstance(atom, NonAffine):
        return atom.label or _operation(atom)
    return atom.label or "a lane" if isinstance(atom, Variable | Unknown) else "..."


def _operation(atom: NonAffine) -> str:
    return f" {atom.operator} ".join(map(_operand, atom.operands))


def _operand(term: Term) -> str:
    if term.atom:
        return label(term.atom)
    parts = [label(atom) + (f" * {weight}" if weight != 1 else "") for atom, weight in term.parts]
    return f"({' + '.join(parts + [str(term.constant)] * bool(term.constant or not parts))})"


def reason(atom: Atom) -> str:
    """Why an unknown leaf is unknown, as a sentence."""
    if isinstance(atom, NonAffine):
        return (
            f"{atom.label} depends on {_operation(atom)}, which is not affine"
            if atom.label
            else f"{_operation(atom)} is not affine"
        )
    assert isinstance(atom, Unknown)
    return f"{atom.label} {atom.why}"


def reasons(atoms: Iterable[Atom], doubts: Iterable[str] = ()) -> str:
    """The first few reasons, oldest first. `doubts` are conditions that may or may not hold."""
    found = [reason(atom) for atom in sorted(atoms, key=lambda atom: atom.serial)]
    found += [f"it is not known whether {doubt}" for doubt in doubts]
    return "; ".join(list(dict.fromkeys(found))[:_MAX_REASONS])
