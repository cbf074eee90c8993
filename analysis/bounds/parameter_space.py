"""Sets of values of a function's parameters, and what goes without saying about them.

A product or a quotient of parameters is one more variable of such a set. isl does not know its value, so
what isl finds to be empty is so, and the prover has the last word on the rest.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import islpy as isl

from ..model.executions import Executions
from ..model.model import Model
from ..model.scopes import Scope
from ..presburger import sets, to_conditions
from ..presburger.conditions import TRUE, Condition, InSet, Substitution
from ..presburger.covers import Case, merged, union
from ..presburger.nonlinear.prover import refutes
from ..presburger.terms import Atom, Term

#: Of so many cases with products, the prover is asked whether the others cover them.
MAX_CASES_TO_PRUNE = 32


class ParameterSpace:
    """Without `trusting`, it ignores the assumptions on the parameters."""

    def __init__(self, model: Model, trusting: bool = True) -> None:
        self.model = model
        self._is_trusting = trusting and model.has_assumptions

    @property
    def assumed(self) -> Condition:
        return self.model.assumed if self._is_trusting else TRUE

    def executions(self, scope: Scope) -> Executions:
        return Executions.of(self.model.converter, scope, self.assumed)

    def context(self, leaves: Iterable[Atom]) -> isl.Set:
        """All that is known of these leaves before the function starts."""
        converter = self.model.converter
        if not self._is_trusting:
            return converter.facts(leaves)
        return converter.facts({*leaves, *self.model.assumed.leaves}) & converter.assumed()

    def context_of(self, *subjects: isl.Set) -> isl.Set:
        """All that is known of the parameters that these sets are about."""
        variables = self.model.variables
        leaves = {leaf for points in subjects for atom in self.atoms(points).values() for leaf in atom.leaves}
        return self.context(leaf for leaf in leaves if leaf.name in variables)

    def atoms(self, points: isl.Set) -> dict[str, Atom]:
        """The parameters and products that a set is over, by name."""
        variables, products = self.model.variables, self.model.converter.products
        return {name: variables.get(name) or products[name] for name in sets.names_of(points)}

    def has_products(self, points: isl.Set) -> bool:
        return any(name not in self.model.variables for name in sets.names_of(points.drop_unused_params()))

    def membership(self, points: isl.Set, arguments: Mapping[str, Term] | None = None) -> InSet:
        """That the parameters are in a set, or that these terms for them are."""
        atoms = self.atoms(points)
        if arguments is None:
            return InSet(points, {name: atom.term for name, atom in atoms.items()})
        passed = Substitution({self.model.variables[name]: term for name, term in arguments.items()})
        return InSet(points, {**arguments, **{name: passed.term(atom.term) for name, atom in atoms.items()}})

    def comparisons(self, case: Case) -> list[Condition]:
        terms = {name: atom.term for name, atom in self.atoms(case.points).items()}
        return [to_conditions.constraint(written, terms) for written in case.constraints]

    def is_subset(self, part: isl.Set, whole: isl.Set) -> bool:
        """True is a proof. So is False, unless there are products."""
        if part <= whole:
            return True
        if not (self.has_products(part) or self.has_products(whole)):
            return False
        return refutes(self.model.converter, [self.membership(part - whole)])

    def merged(self, cases: list[Case], context: isl.Set) -> list[Case]:
        """The same union in fewer words."""
        cases = merged(cases, context)
        for case in [case for case in cases if self.has_products(case.points)][:MAX_CASES_TO_PRUNE]:
            near = self.about_the_same(case, [other for other in cases if other is not case])
            if near and self.is_subset(case.points & context, union(other.points for other in near)):
                cases = [other for other in cases if other is not case]
        return cases

    def about_the_same(self, case: Case, others: Iterable[Case]) -> list[Case]:
        """Those that have no parameter that this one lacks."""
        own = self._parameters_in(case.points)
        return [other for other in others if self._parameters_in(other.points) <= own]

    def _parameters_in(self, points: isl.Set) -> set[Atom]:
        leaves = (leaf for atom in self.atoms(points).values() for leaf in atom.leaves)
        return {leaf for leaf in leaves if not leaf.operands}

    def project(self, points: isl.Set) -> isl.Set:
        """The parameter values that some of these points have, or may have if there are products."""
        return sets.only(points, self.model.variables).coalesce()

    def complement(self, failing: isl.Set, given: isl.Set = sets.UNIVERSE) -> isl.Set:
        """Other parameter values, in the fewest words. It has all of them, unless products matter."""
        context = self.context_of(failing) & given
        if self.has_products(context) or self.has_products(failing):
            failing, context = self.project(failing & context), self.project(context)
        rest = (context - failing).coalesce().gist(context).coalesce()
        return sets.ordered(rest, [name for name in self.model.variables if sets.involves(rest, name)])
