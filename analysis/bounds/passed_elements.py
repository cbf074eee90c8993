"""What a callee needs of the elements of its arguments, held against the arrays that a call passes."""

from __future__ import annotations

from collections.abc import Mapping

from polyregion.affine.tree import Call, Value
from polyregion.affine.tree.calls import passed_values
from polyregion.affine.tree.types import MemRefType

from ..model.invariants.contents import unchanged_element
from ..model.memory.elements import has_entry_values
from ..model.model import Model
from ..presburger.conditions import Condition, NonNegative, Substitution, all_of
from ..presburger.terms import Atom, Role, Term, Variable
from ..presburger.text import is_spelled_out
from .obligations import Obligation
from .outcomes import Limit, Verdict
from .solver import BoundsSolver
from .sufficient import ElementBound, element_of


class PassedElements:
    """Of the call `op`, which passes the terms `arguments` for the parameters of `callee`."""

    def __init__(self, solver: BoundsSolver, op: Call, callee: Model, arguments: Mapping[str, Term]) -> None:
        self._solver = solver
        self._model = solver.model
        self._op = op
        self._passed = passed_values(op, callee.function)
        self._parameters: dict[Atom, Term] = {
            callee.variables[name]: term for name, term in arguments.items()
        }

    @property
    def are_known(self) -> bool:
        """Whether anything is known of the elements of some array."""
        return any(self._any_element(value) for value in self._op.operands if value in self._model.buffers)

    def meet(self, bound: ElementBound) -> bool:
        """Whether they are proved to."""
        found = self._any_element(self._passed[bound.array])
        if found is None:
            return False
        element, known = found
        holds = NonNegative([self._side(bound, element)])
        lanes = [leaf for leaf in element.leaves if isinstance(leaf, Variable) and leaf.role is Role.LOCAL]
        needed = Obligation(Limit.CALL, None, None, holds, lanes=lanes, active=known)
        return self._solver.outcome(self._op, [needed]).verdict is Verdict.SAFE

    def lifted(self, bound: ElementBound) -> ElementBound | None:
        """The same as a bound on one of the caller's arguments, if it can be said so."""
        array = self._argument(self._passed[bound.array])
        if array is None:
            return None
        element = element_of(array)
        side = self._side(bound, element.term)
        leaves = {leaf for leaf in side.leaves if not leaf.operands}
        can_be_said = leaves <= {element, *self._model.variables.values()} and is_spelled_out(side)
        return ElementBound(array, element, side) if can_be_said else None

    def _side(self, bound: ElementBound, element: Term) -> Term:
        return Substitution({**self._parameters, bound.element: element}).term(bound.side)

    def _argument(self, passed: Value) -> Value | None:
        """The caller's argument whose elements it has, as they were on entry."""
        if not isinstance(passed.type, MemRefType):
            return None
        array = self._model.buffer(passed).allocation.value
        return array if has_entry_values(self._model.function, self._op, passed, array) else None

    def _any_element(self, passed: Value) -> tuple[Term, Condition] | None:
        """A term for it, and what is known of that."""
        if not isinstance(passed.type, MemRefType):
            return None
        if unchanged := unchanged_element(self._model, passed):
            return unchanged
        array = self._argument(passed) if self._model.element_facts else None
        facts = [fact for fact in self._model.element_facts if fact.memref is array]
        element = Variable(Role.LOCAL).term
        known = (Substitution({fact.element: element}).condition(fact.condition) for fact in facts)
        return (element, all_of(known)) if facts else None
