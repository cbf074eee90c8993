"""Terms as people write them: with common factors outside, as in `(n - 1) * stride + m`."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from polyregion.affine.text.notation import Notation

from .conditions import Choice
from .terms import Atom, Division, Minimum, Monomial, Quotient, Remainder, Term, combination, product

_RELATIONS = {">=": operator.ge, "==": operator.eq, "!=": operator.ne}


class _Summand(NamedTuple):
    """`text` is written without its sign."""

    text: str
    is_positive: bool


class TermText:
    """`label` names the atoms that are no operation."""

    def __init__(self, label: Callable[[Atom], str], notation: Notation) -> None:
        self._label = label
        self._notation = notation

    def sum(self, term: Term) -> str:
        return _joined(self._summands(term), term.constant)

    def comparison(self, side: Term, relation: str = ">=") -> str:
        """`side >= 0`, `== 0` or `!= 0`, with no minus signs and a lone constant on the right."""
        summands, constant = self._summands(side), side.constant
        if len(side.parts) == 1 and (truths := self._notation.truths(summands[0].text)):
            holds = [_RELATIONS[relation](constant + side.parts[0][1] * flag, 0) for flag in (0, 1)]
            if holds.count(True) == 1:
                return truths[holds.index(True)]
        greater = [summand for summand in summands if summand.is_positive]
        smaller = [_Summand(text, True) for text, is_positive in summands if not is_positive]
        if not smaller:
            return f"{_joined(greater, 0)} {relation} {-constant}"
        if relation != ">=":
            return f"{_joined(smaller, 0)} {relation} {_joined(greater, constant)}"
        if constant == -1 and greater:
            return f"{_joined(smaller, 0)} < {_joined(greater, 0)}"
        if constant < 0 and greater:
            return f"{_joined(smaller, -constant)} <= {_joined(greater, 0)}"
        return f"{_joined(smaller, 0)} <= {_joined(greater, constant)}"

    def _summands(self, term: Term) -> list[_Summand]:
        """Those of all but the constant. The factor that most have in common is taken out first."""
        if not term.depth:
            return [
                _Summand(_times(self._label(atom), abs(weight)), weight > 0) for atom, weight in term.parts
            ]
        rest = [(atom.factors, weight) for atom, weight in term.parts]
        summands = []
        while shared := _most_shared([factors for factors, _ in rest]):
            inner = [(product(_without(factors, shared)), w) for factors, w in rest if shared in factors]
            rest = [(factors, weight) for factors, weight in rest if shared not in factors]
            cofactor = combination(0, inner)
            leading = max(inner, key=lambda pair: (pair[0].depth, len(pair[0].parts), pair[1]))
            summands.append(
                self._product([cofactor if leading[1] > 0 else -cofactor, shared], 1, leading[1] > 0)
            )
        rest.sort(key=lambda pair: -len(pair[0]))
        return summands + [self._product(factors, abs(weight), weight > 0) for factors, weight in rest]

    def _product(self, factors: Sequence[Term], weight: int, is_positive: bool) -> _Summand:
        texts: list[str] = []
        for factor in factors:
            if _is_negated(factor.atom):
                factor, is_positive = -factor, not is_positive
            texts.append(self._operand(factor, is_first=not texts))
        return _Summand(_times(" * ".join(texts), weight), is_positive)

    def _operand(self, term: Term, is_first: bool) -> str:
        """With the parentheses that it needs beside a `*` or a division."""
        if (leaf := term.atom) and not leaf.operands:
            return self._label(leaf)
        atom = (-term).atom if _is_negated((-term).atom) else term.atom
        if atom is None or (atom is term.atom and _is_negated(atom)):
            is_number = not term.parts and term.constant >= 0
            return self.sum(term) if is_number else f"({self.sum(term)})"
        is_operation = bool(atom.operands) and not isinstance(atom, Minimum)
        return f"({self._atom(atom)})" if is_operation and not is_first else self._atom(atom)

    def _atom(self, atom: Atom) -> str:
        """Its negation, if it `_is_negated`."""
        if isinstance(atom, Minimum):
            name, sign = ("max", -1) if _is_negated(atom) else ("min", 1)
            return f"{name}({', '.join(self.sum(operand * sign) for operand in atom.operands)})"
        if isinstance(atom, Monomial):
            return self.sum(atom.term)
        if isinstance(atom, Division):
            return self._division(atom, atom.operator, atom.operands[1])
        if isinstance(atom, Quotient | Remainder):
            return self._division(
                atom, "floordiv" if isinstance(atom, Quotient) else "mod", Term(atom.divisor)
            )
        return self._label(atom)

    def _division(self, atom: Atom, keyword: str, divisor: Term) -> str:
        right = self._operand(divisor, is_first=False)
        if _is_negated(atom):
            return self._notation.ceildiv(self._operand(-atom.operands[0], is_first=False), right)
        return (
            self._operand(atom.operands[0], is_first=True) + self._notation.expression(f" {keyword} ") + right
        )


def is_spelled_out(term: Term) -> bool:
    """Whether its text leaves nothing out. There are no words for a choice."""
    atoms = (atom for atom, _ in term.parts)
    return all(not isinstance(atom, Choice) and all(map(is_spelled_out, atom.operands)) for atom in atoms)


def _times(text: str, weight: int) -> str:
    return text if weight == 1 else f"{text} * {weight}"


def _is_negated(atom: Atom | None) -> bool:
    """Whether it reads better as the negation of a maximum or of a quotient that is rounded up."""
    if isinstance(atom, Minimum):
        is_magnitude = len(atom.operands) == 2 and atom.operands[0] == -atom.operands[1]
        return is_magnitude or all(weight < 0 for operand in atom.operands for _, weight in operand.parts)
    if isinstance(atom, Division) and atom.operator == "floordiv":
        return atom.operands[0].constant <= 0 and all(weight < 0 for _, weight in atom.operands[0].parts)
    return False


def _most_shared(products: Sequence[Sequence[Term]]) -> Term | None:
    counts = Counter(factor for factors in products for factor in dict.fromkeys(factors))
    return next((factor for factor, count in counts.most_common(1) if count > 1), None)


def _without(factors: Sequence[Term], factor: Term) -> list[Term]:
    rest = list(factors)
    rest.remove(factor)
    return rest


def _joined(summands: Sequence[_Summand], constant: int) -> str:
    if len(summands) == 1 and summands[0].is_positive and not constant:
        return summands[0].text
    if constant or not summands:
        summands = [*summands, _Summand(str(abs(constant)), constant >= 0)]
    first = next((summand for summand in summands if summand.is_positive), summands[0])
    others, text = [summand for summand in summands if summand is not first], first.text
    if not first.is_positive:
        # Without the parentheses, `-a // b` would divide `-a`.
        text = f"-({text})" if " " in text else f"-{text}"
    return text + "".join(f" {'+' if is_positive else '-'} {part}" for part, is_positive in others)
