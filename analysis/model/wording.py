"""Ops, terms and unknowns in the source's own words, for the reasons that go with `unknown`."""

from __future__ import annotations

from collections.abc import Iterable

from polyregion.affine.text.notation import Notation
from polyregion.affine.tree import Access, Function, LoopOp, Node, Subview, Value
from polyregion.affine.tree.semantics import RegionFlow, semantics
from polyregion.affine.tree.spans import header_span, subscript_spans

from ..presburger.terms import Atom, NonAffine, Term, Unknown, Variable
from ..presburger.text import TermText
from .scopes import Induction

_MAX_REASONS = 3
_LOOPS = (RegionFlow.COUNTED, RegionFlow.WHILE, RegionFlow.UNTIL_EXIT)


def describe(op: Node) -> str:
    """An op in words, such as `scf.while at line 7`."""
    if isinstance(op, Function):
        return op.label
    return f"{op.notation.op(op.name, isinstance(op, LoopOp))} at line {op.location.line}"


def expression_of(op: Node) -> str:
    """A result of one of its maps. In Python, an op may be no more than that."""
    whole = describe(op)
    return whole if whole.startswith("the expression") else f"an expression of {whole}"


def quoted(op: Node) -> str:
    """An op as the subject of a finding: its name, or in Python its text."""
    start, end = header_span(op)
    return op.notation.quoted_op(op.name, op.source.text[start:end])


def origin(value: Value) -> str:
    """Why a value with no rule is not known, to follow its name."""
    owner = value.owner
    if owner is None:
        return "is defined outside the function"
    if isinstance(owner, Function):
        return (
            "is an argument that is not modelled" if value in owner.arguments else "is passed between blocks"
        )
    if value in owner.results:
        if isinstance(owner, Access):
            return f"is loaded from {owner.memref}"
        return f"is the result of {describe(owner)}"
    if semantics(owner).regions in _LOOPS:
        return f"changes in the loop at line {owner.location.line}"
    return f"is an argument of a region of {describe(owner)}"


def label(atom: Atom) -> str:
    """What the source calls a leaf."""
    if isinstance(atom, Induction):
        return str(atom.loop.iv)
    if isinstance(atom, NonAffine):
        return atom.label or phrase(atom.term, Notation())
    if isinstance(atom, Variable | Unknown):
        return atom.label or "a lane"
    return "..."


def phrase(term: Term, notation: Notation) -> str:
    """A term as the source would have it, such as `(n - 1) * stride + m`."""
    return TermText(label, notation).sum(term)


def subscript_text(op: Node) -> str:
    """The subscripts of an op as they are written, such as `a[i * m + j]`. Failing that, the op."""
    if not (isinstance(op, Access | Subview) and (spans := subscript_spans(op, op.operands[0]))):
        return describe(op)
    subscripts = ", ".join(" ".join(op.source.text[start:end].split()) for start, end in spans)
    return f"{op.operands[0]}[{subscripts}]"


def source_text(op: Node) -> str:
    """An op as it is written, on one line."""
    return " ".join(op.source.text[slice(*header_span(op))].split())


def reason(atom: Atom) -> str:
    """Why an unknown leaf is unknown, as a sentence."""
    if isinstance(atom, NonAffine):
        operation = phrase(atom.term, Notation())
        return (
            f"{atom.label} is {operation}, which is not affine"
            if atom.label
            else f"{operation} is not affine"
        )
    assert isinstance(atom, Unknown)
    return f"{atom.label} {atom.why}"


def reasons(atoms: Iterable[Atom], unknown_guards: Iterable[str] = ()) -> str:
    """The first few reasons, oldest first."""
    found = [reason(atom) for atom in sorted(atoms, key=lambda atom: atom.serial)]
    found += [f"it is not known whether {guard}" for guard in unknown_guards]
    return "; ".join(list(dict.fromkeys(found))[:_MAX_REASONS])
