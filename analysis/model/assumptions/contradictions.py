"""An assumption that nothing can meet would prove everything, so it is an error."""

from __future__ import annotations

from collections.abc import Sequence

from ...presburger import sets
from ...presburger.conditions import Condition, all_of
from ...presburger.nonlinear.prover import refutes
from ..builder import Claim
from ..executions import has_products
from ..model import Model
from ..scopes import Scope
from ..zones import ZoneDomains, sides_of
from .syntax import AssumptionError


def validate(model: Model, claims: Sequence[Claim]) -> None:
    """Raises AssumptionError at the first claim that cannot hold. Those on the parameters go first."""
    met: list[Condition] = []
    for claim in claims:
        if claim.scope is None and _check(model, met, claim):
            met.append(claim.condition)
    zones = ZoneDomains(model.converter, all_of(met))
    for claim in claims:
        if claim.scope and not _plainly_holds(zones, claim.scope, claim.condition):
            _check(model, met, claim)


def _plainly_holds(zones: ZoneDomains, scope: Scope, condition: Condition) -> bool:
    """Whether difference bounds say all about it, and it holds somewhere."""
    domain = zones.narrowed(zones[scope], sides_of(condition))
    return domain.is_exact and domain.zone is not None and not scope.levels


def _check(model: Model, met: Sequence[Condition], claim: Claim) -> bool:
    """False if it is too hard to tell whether the claim can hold."""
    try:
        with sets.budget():
            is_contradiction = _contradicts(model, met, claim.scope, claim.condition)
    except sets.TooHard:
        return False
    if is_contradiction:
        error = claim.error("this can never hold, given the sizes, guards and other assumptions")
        raise AssumptionError(f"contradictory assumption: {error.message}", error.location, error.excerpt)
    return True


def _contradicts(model: Model, met: Sequence[Condition], scope: Scope | None, condition: Condition) -> bool:
    """Whether its scope can run, but not with the condition."""
    converter, assumed = model.converter, all_of(met)
    leaves = {*model.variables.values(), *assumed.leaves, *condition.leaves}
    before = converter.facts(leaves) & converter.condition(assumed)
    if scope is not None:
        domain = converter.domain(scope)
        before = before & domain.runs & domain.assumed & converter.facts(domain.leaves)
    if (before & converter.condition(condition)).is_empty() and not before.is_empty():
        return True
    earlier = [*met, *(scope.conditions_so_far if scope else ())]
    if not has_products(all_of((*earlier, condition)).leaves):
        return False
    return refutes(converter, [*earlier, condition]) and not refutes(converter, earlier)
