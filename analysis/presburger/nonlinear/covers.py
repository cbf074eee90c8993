"""Writes a union of conjunctions with few and simple comparisons, as far as the prover can tell.

`..covers` does the same with isl, which cannot see that `n * m >= 1` and `m >= 1` give `n >= 1`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from ..conditions import Condition, NonNegative, Substitution, all_of, negation
from ..terms import Division, NonAffine, Term, floordiv, mod
from ..to_isl import Converter
from .prover import PROOF_STEPS, refutes
from .systems import Fuel

Conjunction: TypeAlias = list[Condition]


class Simplifier:
    """Its answers have the same solutions as what it is given, wherever `context` holds."""

    def __init__(self, converter: Converter, context: Condition) -> None:
        self._converter = converter
        self._context = context
        self._fuel = Fuel(2 * PROOF_STEPS)

    def union(self, cases: Sequence[Conjunction]) -> list[Conjunction]:
        simple: list[Conjunction] = []
        for case in cases:
            if not (simple and self._is_covered(case, simple)):
                simple.append(self._with_remainders(self._widened(_rounded_down(self._with_signs(case)), ())))
        simple = self._pruned(simple)
        if len(simple) > 1:
            for position, case in enumerate(simple):
                simple[position] = self._widened(case, [other for other in simple if other is not case])
        return self._pruned(simple)

    def _refutes(self, *conditions: Condition) -> bool:
        with self._fuel.share(PROOF_STEPS // 8) as fuel:
            return refutes(self._converter, (self._context, *conditions), fuel)

    def _is_covered(self, case: Conjunction, others: Sequence[Conjunction]) -> bool:
        """Each of the `others` costs a step, since even a search for a point has to look at them all."""
        if self._fuel.steps <= len(others):
            return False
        self._fuel.spend(len(others))
        return self._refutes(*case, *(negation(all_of(other)) for other in others))

    def _pruned(self, cases: list[Conjunction]) -> list[Conjunction]:
        for case in sorted(cases, key=lambda case: -sum(_difficulty(part)[0] + 1 for part in case)):
            others = [other for other in cases if other is not case]
            if others and self._is_covered(case, others):
                cases = others
        return cases

    def _with_signs(self, case: Conjunction) -> Conjunction:
        """A divisor's sign may show only in what defines the remainder, which is to be dropped."""
        stated = {part.terms[0] for part in case if isinstance(part, NonNegative)}
        signs = [NonNegative([side]) for side in _signs(case) if side not in stated and side.low < 0]
        return case + [sign for sign in signs if self._refutes(*case, negation(sign))]

    def _widened(self, case: Conjunction, others: Sequence[Conjunction]) -> Conjunction:
        """Without the parts that it does not need. The sign of a divisor stays with its division."""
        for part in sorted(case, key=_difficulty, reverse=True):
            rest = [other for other in case if other is not part]
            if part.terms[0] not in _signs(rest) and self._is_covered([*rest, negation(part)], others):
                case = rest
        return case

    def _with_remainders(self, case: Conjunction) -> Conjunction:
        """`(n + t - 1) // t * t > n` is easier to read as `n % t > 0`."""
        for part in list(case):
            rest = [other for other in case if other is not part]
            for division in _divisions([part]):
                simpler = NonNegative([mod(_core(division), division.operands[1]) - 1])
                if self._refutes(*case, negation(simpler)) and self._refutes(*rest, simpler, negation(part)):
                    return self._widened([*rest, simpler], ())
        return case


def _rounded_down(case: Conjunction) -> Conjunction:
    """For a positive t, `ceildiv(n, t) - 1` is shorter as `(n - 1) // t`."""
    stated = {part.terms[0] for part in case if isinstance(part, NonNegative)}
    for division in _divisions(case):
        dividend, divisor = division.operands
        if division.operator == "floordiv" and (divisor.low > 0 or divisor - 1 in stated):
            mirror = Substitution({division: -floordiv(-dividend - 1, divisor) - 1})
            case = [
                min(part, mirror.condition(part), key=lambda each: len(each.terms[0].parts)) for part in case
            ]
    return case


def _divisions(case: Conjunction) -> list[Division]:
    leaves = {leaf for part in case for leaf in part.leaves if isinstance(leaf, Division)}
    return sorted(leaves, key=lambda leaf: leaf.serial)


def _signs(case: Conjunction) -> list[Term]:
    """For each divisor, what is at least 0 if it is positive, and what is if it is negative."""
    return list(dict.fromkeys(leaf.operands[1] * sign - 1 for leaf in _divisions(case) for sign in (1, -1)))


def _core(division: Division) -> Term:
    """The dividend without what was added to round it: n for `(n + t - 1) // t` and for `-n // t`."""
    dividend, divisor = division.operands
    parts = tuple(part for part in dividend.parts if part[0] not in dict(divisor.parts))
    return -Term(0, parts) if all(weight < 0 for _, weight in parts) else Term(0, parts)


def _difficulty(part: Condition) -> tuple[int, int]:
    """Products are hard to read, and small constants mostly only say that a loop runs at all."""
    return sum(1 for leaf in part.leaves if isinstance(leaf, NonAffine)), -abs(part.terms[0].constant)
