"""Loop tree to model: domains, subscripts, storage and order, for every analysis to build on.

`terms` and `conditions` are the values, `function` holds them for one function, `walk` and `rules` fill
it in, `footprints` says what an access touches, and `to_isl` turns any of it into sets.
"""

from __future__ import annotations

from collections.abc import Iterable

from polyregion.affine import Function
from polyregion.affine.text.limits import deep_recursion

from ..presburger import sets
from . import rules as rules  # Importing them registers them.
from .assumptions import Assumption, AssumptionError, install
from .model import Model
from .to_isl import Converter
from .walk import walk_region

__all__: list[str] = []


def model_of(function: Function, assumptions: Iterable[Assumption] = ()) -> Model:
    """The model of a function, under its comments and those of `assumptions` that are about it.

    Raises AssumptionError if an assumption cannot be read or cannot hold.
    """
    given = [assumption for assumption in assumptions if assumption.fits(function)]
    key = (Model, *(assumption.text for assumption in given))
    model: Model | None = function.cache._results.get(key)
    if model is None:
        model = Model(function)
        model.converter = Converter(model)
        with deep_recursion():
            install(model, given)
            walk_region(model, function, function.regions[0], model.scope)
        if model.claims:
            _test_claims(model)
        function.cache._results[key] = model
    return model


def _test_claims(model: Model) -> None:
    """An assumption that nothing can meet would prove everything, so it is an error."""
    converter, context = model.converter, model.converter.facts(model.variables.values())
    for scope, condition, make_error in sorted(model.claims, key=lambda claim: claim[0] is not None):
        try:
            with sets.budget():
                before = context & converter.facts(condition.leaves)
                if scope is not None:
                    runs, granted, leaves = converter.domain(scope)
                    before = before & runs & granted & converter.facts(leaves)
                after = before & converter.condition(condition)
                is_contradiction = after.is_empty() and not before.is_empty()
        except sets.TooHard:
            continue
        if is_contradiction:
            error = make_error("this can never hold, given the sizes, guards and other assumptions")
            raise AssumptionError(f"contradictory assumption: {error.message}", error.location, error.excerpt)
        context = after if scope is None else context
