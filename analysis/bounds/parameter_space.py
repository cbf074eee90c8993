"""Sets of values of a function's parameters, and what goes without saying about them."""

from __future__ import annotations

from collections.abc import Iterable

import islpy as isl

from ..model.model import Model
from ..presburger import sets
from ..presburger.terms import Atom


class ParameterSpace:
    """Without `trusting`, it ignores the assumptions on the parameters."""

    def __init__(self, model: Model, trusting: bool = True) -> None:
        self.model = model
        self._is_trusting = trusting and model.has_assumptions

    def context(self, leaves: Iterable[Atom]) -> isl.Set:
        """All that is known of these leaves before the function starts."""
        converter = self.model.converter
        if not self._is_trusting:
            return converter.facts(leaves)
        return converter.facts({*leaves, *self.model.assumed.leaves}) & converter.assumed()

    def project(self, points: isl.Set) -> isl.Set:
        """The parameter values that some of these points have."""
        return sets.only(points, self.model.variables).coalesce()

    def complement(self, failing: isl.Set, given: isl.Set = sets.UNIVERSE) -> isl.Set:
        """The other parameter values, in the fewest words, over the parameters that matter."""
        variables = self.model.variables
        context = self.context(variables[name] for name in sets.names_of(failing)) & given
        rest = (context - failing).coalesce().gist(context).coalesce()
        return sets.ordered(rest, [name for name in variables if sets.involves(rest, name)])
