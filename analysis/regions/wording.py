"""The constraints and the count of a region, in the source's names."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

import sympy

from polyregion.affine.algebra.expressions import Division, Expr, to_text
from polyregion.affine.algebra.maps import Constraint
from polyregion.affine.algebra.simplify import simplify
from polyregion.affine.text.notation import Notation

from ..presburger.counting import are_exclusive, count_cases
from ..presburger.from_isl import constraint_text
from .region import MemRefRegion


def source_names(region: MemRefRegion) -> dict[Expr, str]:
    """What the source calls each parameter, and then each fixed loop from the outermost in."""
    named = [(parameter.name, str(parameter)) for parameter in region.parameters]
    named += zip(region.symbol_names, map(str, region.symbols), strict=True)
    return {sympy.Symbol(name): label for name, label in named}


def count_lines(region: MemRefRegion) -> list[str]:
    """A line for each case, as in `64 if 0 <= %i <= 7` and `or 32 if %i == 8`. Raises CountError."""
    names = source_names(region)
    cases = count_cases(region.set)
    lines = []
    for guards, count in cases:
        guards = [Constraint(simplify(expr), is_equality) for expr, is_equality in guards]
        condition = conjunction_text(guards, list(reversed(names)), names)
        formula = _formula_text(count, names)
        lines.append(f"{formula} if {condition}" if condition else formula)
    joint = "or" if are_exclusive(cases) else "plus"
    first, *others = [region._model.function.notation.expression(line) for line in lines] or ["0"]
    return [first, *(f"{joint} {line}" for line in others)]


def _formula_text(count: Expr, names: Mapping[Expr, str]) -> str:
    """A polynomial with fractions, as in `%n * (%n + 1) / 2`. One of degree 1 is multiplied out."""
    spelled = {symbol: sympy.Symbol(name) for symbol, name in names.items()}
    for division in count.atoms(Division):
        spelled[division] = sympy.Symbol(f"({to_text(division, names)})")
    count = count.xreplace(spelled)
    if not count.is_number and sympy.total_degree(count) == 1:
        count = sympy.expand(count)
    return re.sub(r"(?<![* ])([*/])(?![* ])", r" \1 ", str(count))


def conjunction_text(
    constraints: Sequence[Constraint], subjects: Sequence[Expr], names: Mapping[Expr, str]
) -> str:
    """Each constraint as a bound on the first of `subjects` that it can be solved for, in MLIR's notation."""
    rest = list(constraints)
    bounds: list[str] = []
    for subject in subjects:
        own = [constraint for constraint in rest if _is_solvable(constraint, subject)]
        rest = [constraint for constraint in rest if constraint not in own]
        bounds = _bounds(subject, own, names) + bounds
    return " and ".join(bounds + [constraint_text(constraint, names, Notation()) for constraint in rest])


def _bounds(subject: Expr, constraints: Sequence[Constraint], names: Mapping[Expr, str]) -> list[str]:
    """Such as `d0 == 3`, or `0 <= d0 <= min(7, %n - 1)`."""
    name = names.get(subject, str(subject))
    texts, lower, upper = [], [], []
    for constraint in constraints:
        bound = to_text(_solved(constraint, subject), names)
        if constraint.is_equality:
            texts.append(f"{name} == {bound}")
        elif constraint.expr.coeff(subject) == 1:
            lower.append(bound)
        else:
            upper.append(bound)
    if lower and upper:
        texts.append(f"{_extreme('max', lower)} <= {name} <= {_extreme('min', upper)}")
    elif lower:
        texts.append(f"{name} >= {_extreme('max', lower)}")
    elif upper:
        texts.append(f"{name} <= {_extreme('min', upper)}")
    return texts


def _is_solvable(constraint: Constraint, subject: Expr) -> bool:
    return abs(constraint.expr.coeff(subject)) == 1 and not _solved(constraint, subject).has(subject)


def _solved(constraint: Constraint, subject: Expr) -> Expr:
    return sympy.expand(subject - constraint.expr * constraint.expr.coeff(subject))


def _extreme(function: str, texts: Sequence[str]) -> str:
    return texts[0] if len(texts) == 1 else f"{function}({', '.join(texts)})"
