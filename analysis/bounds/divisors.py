"""The arguments that a function divides by. With one of them 0, it may stop before an op that would fail."""

from __future__ import annotations

from polyregion.affine.tree import Function
from polyregion.affine.tree.cache import per_function

from ..model.model import Model
from ..model.scopes import Scope
from ..presburger.conditions import Condition, all_of, equal, negation
from ..presburger.terms import Division, NonAffine, Term, is_parametric


def divides_soundly(model: Model, scope: Scope) -> Condition:
    """That no division in this scope or one around it is by an affine term of the parameters that is 0."""
    divisors = _divisors(model.function, model)
    near = dict.fromkeys(divisor for outer in scope.chain() for divisor in divisors.get(outer, ()))
    return all_of(negation(equal(divisor, 0)) for divisor in near)


@per_function
def _divisors(function: Function, model: Model) -> dict[Scope, list[Term]]:
    found: dict[Scope, list[Term]] = {}
    for op, scope in model.scopes.items():
        for term in filter(None, map(model.terms.get, op.results)):
            for leaf in (leaf for atom, _ in term.parts for leaf in atom.leaves):
                if isinstance(leaf, Division) and _is_affine_in_parameters(leaf.operands[1]):
                    found.setdefault(scope, []).append(leaf.operands[1])
    return found


def _is_affine_in_parameters(term: Term) -> bool:
    return all(is_parametric(leaf) and not isinstance(leaf, NonAffine) for leaf in term.leaves)
