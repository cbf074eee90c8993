"""Values that are one of several others, each under a condition."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from polyregion.affine.tree import Value
from polyregion.affine.tree.types import ShapedType

from ...presburger.conditions import Choice, Condition, all_of, at_least, select
from ...presburger.terms import Atom, Term, Unknown, is_undefined
from ..builder import ModelBuilder
from .overflow import Poison

_MAX_TESTS = 4


def one_of(conditions: Sequence[Condition], terms: Sequence[Term]) -> Term:
    """The first term whose condition holds, or else the last."""
    chosen = terms[-1]
    for condition, term in reversed(list(zip(conditions, terms[:-1], strict=False))):
        chosen = select(condition, term, chosen)
    return chosen


class _Offsets(NamedTuple):
    """A term is `base` plus something in `low..high`, as `depth` nested tests of unknown values choose."""

    base: Term
    low: int
    high: int
    depth: int


def without_many_cases(builder: ModelBuilder, value: Value, term: Term) -> Term:
    """Each `if x[i] > 0: k += 1` doubles the cases. After a few, only how far k may have moved is kept."""
    if term.depth <= _MAX_TESTS:
        return term
    base, low, high, depth = _offsets(term, {})
    if depth <= _MAX_TESTS:
        return term
    moved = builder.unknown(
        value, "is moved by too many tests of data to follow", base.low + low, base.high + high
    )
    moved.know(all_of((at_least(moved.term, base + low), at_least(base + high, moved.term))))
    return moved.term


def _offsets(term: Term, known: dict[Atom, _Offsets | None]) -> _Offsets:
    for atom, weight in reversed(term.parts):
        if weight == 1 and isinstance(atom, Choice):
            if atom not in known:
                known[atom] = _of_choice(atom, known)
            if inner := known[atom]:
                rest, shift = term - atom.term - term.constant, term.constant
                return _Offsets(inner.base + rest, inner.low + shift, inner.high + shift, inner.depth)
    return _Offsets(term - term.constant, term.constant, term.constant, 0)


def _of_choice(choice: Choice, known: dict[Atom, _Offsets | None]) -> _Offsets | None:
    unknowns = [leaf for leaf in choice.condition.leaves if isinstance(leaf, Unknown)]
    if not unknowns or any(is_undefined(leaf) or isinstance(leaf, Poison) for leaf in unknowns):
        return None
    then, otherwise = (_offsets(operand, known) for operand in choice.operands)
    if then.base != otherwise.base:
        return None
    depth = 1 + max(then.depth, otherwise.depth)
    return _Offsets(then.base, min(then.low, otherwise.low), max(then.high, otherwise.high), depth)


def bind_one_of(
    builder: ModelBuilder, memref: Value, conditions: Sequence[Condition], sources: Sequence[Value]
) -> None:
    """A memref that is one of `sources` is of unknown origin, but its sizes are known."""
    if not isinstance(memref.type, ShapedType) or memref.type.shape is None:
        return
    shapes = [builder.buffer(source).shape for source in sources]
    known = [shape for shape in shapes if shape is not None and len(shape) == memref.type.rank]
    if len(known) == len(shapes):
        sizes = (one_of(conditions, choices) for choices in zip(*known, strict=True))
        shape = [builder.widen(f"a size of {memref}", size) for size in sizes]
        builder.buffers[memref] = builder.trusted(memref, shape)
