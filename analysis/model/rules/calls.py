"""Calls: whether they return, and with which integers, sizes and views, in terms of what is passed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from polyregion.affine.tree import Call, ExitKind, Function, Node, Value
from polyregion.affine.tree.calls import ends_of, followed_callee, may_raise, returns_to, runs_off_its_end
from polyregion.affine.tree.functions import KernelCall
from polyregion.affine.tree.types import ShapedType

from ...presburger.conditions import (
    TRUE,
    Condition,
    Substitution,
    all_of,
    any_of,
    at_least,
    negation,
    select,
    truth,
)
from ...presburger.terms import Atom, Role, Term, Unknown, Variable
from ..assumptions.syntax import AssumptionError
from ..builder import EarlyExit, ModelBuilder, rule, width
from ..effects.arguments import passed_terms
from ..memory.buffers import Buffer
from ..model import Model
from ..walk import is_on_parameters
from ..wording import describe
from .control import stop_unless
from .memory import size_requirements


@rule("func.return")
def _return(builder: ModelBuilder, op: Node) -> None:
    """A caller may ask for the buffer of an argument that is only handed back."""
    for operand in op.operands:
        if isinstance(operand.type, ShapedType):
            builder.buffer(operand)


def call_rule(model_of: Callable[[Function], Model], builder: ModelBuilder, op: Call) -> Sequence[EarlyExit]:
    builder.checked.append(op)
    for operand in op.operands:
        if isinstance(operand.type, ShapedType):
            builder.buffer(operand)
        else:
            builder.term(operand)
    if isinstance(op, KernelCall):  # An empty grid runs nothing.
        builder.scopes[op] = builder.scope.where(all_of(at_least(builder.term(size), 1) for size in op.sizes))
    callee = None if isinstance(op, KernelCall) else followed_callee(op)
    if callee is None or (op.outlives_errors and may_raise(callee)):
        return ()
    has_results = any(width(result) or isinstance(result.type, ShapedType) for result in op.results)
    returns = returns_to(op, callee) if has_results else ()
    if not (returns or may_raise(callee)):
        return ()
    try:
        model = model_of(callee)
    except AssumptionError:
        return ()
    terms = passed_terms(builder, op, model)
    if terms is None or model.has_undefined_values or not all(end in model.scopes for end in ends_of(callee)):
        return ()
    if returns:
        return _Results(builder, op, model, terms, returns).define()
    passed = Substitution({model.variables[name]: term for name, term in terms.items()})
    return stop_unless(builder, op, passed.condition(_needed_to_return(model)), f"{describe(op)} returns")


def _needed_to_return(callee: Model) -> Condition:
    """What its parameters must meet for it to get past its assertions."""
    if callee.asserted_preconditions is TRUE:
        return TRUE
    ends = [callee.scopes[end] for end in ends_of(callee.function)]
    if runs_off_its_end(callee.function):
        ends.append(callee.last_scope)
    paths = ((scope.own_condition() for scope in end.chain() if not scope.levels) for end in ends)
    return any_of(all_of(filter(is_on_parameters, steps)) for steps in paths)


class _Results:
    """Each value that the callee does not know becomes an unknown of the call, with the same interval."""

    def __init__(
        self, builder: ModelBuilder, op: Call, callee: Model, terms: dict[str, Term], returns: Sequence[Node]
    ) -> None:
        self.builder, self.op, self.callee, self.returns = builder, op, callee, returns
        self._replacements: dict[Atom, Term] = {callee.variables[name]: term for name, term in terms.items()}
        self._substitute = Substitution(self._replacements)
        self._taken: dict[Node, Condition] = {}

    def define(self) -> Sequence[EarlyExit]:
        """The results are only what they are said to be where the callee's assertions hold."""
        for position, result in enumerate(self.op.results):
            values = [end.operands[position] for end in self.returns]
            if any(value.type != result.type for value in values):
                continue
            if isinstance(result.type, ShapedType):
                self._define_memref(result, values)
            elif width(result) and all(value in self.callee.terms for value in values):
                self._define_integer(result, [self.callee.terms[value] for value in values])
        holds = self._substitute.condition(_needed_to_return(self.callee))
        if holds is TRUE:
            return ()
        if any(leaf.is_unknown for leaf in holds.leaves):
            self.builder.scope = self.builder.scope.where(holds)
            return ()
        return [EarlyExit(ExitKind.RAISE, None, negation(holds), is_assertion=True)]

    def _define_integer(self, result: Value, terms: Sequence[Term]) -> None:
        bits = width(result) or 64
        term = self._chosen(result, terms, bits)
        if term.depth:  # It may wrap or change its sign, so that the limits of the arguments' types matter.
            self.builder.heed_limits(min(bits, 32))
        self.builder.assign(result, term)

    def _define_memref(self, result: Value, values: Sequence[Value]) -> None:
        builder, buffers = self.builder, [self.callee.buffers.get(value) for value in values]
        known = [buffer for buffer in buffers if buffer and not buffer.allocation.unverified_extent]
        shapes = [buffer.shape for buffer in known if buffer.shape is not None]
        if len(shapes) < len(values) or len({len(shape) for shape in shapes}) > 1:
            return
        label = f"a size of {result}"
        shape = tuple(builder.widen(label, self._chosen(label, sizes)) for sizes in zip(*shapes, strict=True))
        buffer = self._view_of_operand(result, known[0], shape) if len(known) == 1 else None
        if buffer is None:
            buffer = builder.trusted(result, shape)
            buffer.allocation.is_fresh = all(each.allocation.is_fresh for each in known)
        buffer.requirements += size_requirements(builder, result, shape)
        builder.buffers[result] = buffer

    def _view_of_operand(self, result: Value, view: Buffer, shape: tuple[Term, ...]) -> Buffer | None:
        arguments = self.callee.function.arguments
        if view.is_flat or view.allocation.value not in arguments:
            return None
        base = self.builder.buffer(self.op.operands[arguments.index(view.allocation.value)])
        place = base.place
        if view.place is not None:
            place = base.locate([self._in_caller(f"an offset of {result}", term) for term in view.place])
        is_contained = base.is_contained and view.is_contained
        return replace(base, shape=shape, place=place, is_contained=is_contained, is_inside_its_base=False)

    def _chosen(self, subject: object, terms: Sequence[Term], bits: int = 64) -> Term:
        """The one of `terms` whose return is taken."""
        *others, chosen = (self._in_caller(subject, term, bits) for term in terms)
        for end, term in zip(self.returns, others, strict=False):
            chosen = select(self._is_taken(end), term, chosen)
        return chosen

    def _is_taken(self, end: Node) -> Condition:
        if end not in self._taken:
            scope, label = self.callee.scopes[end], f"whether line {end.location.line} returns"
            condition = all_of(outer.own_condition() for outer in scope.chain())
            if scope.levels or scope.unknown_guards:
                condition = truth(self._unknown(label, 0, 1))
            else:
                condition = self._substitution(label, condition.leaves).condition(condition)
            self._taken[end] = condition
        return self._taken[end]

    def _in_caller(self, subject: object, term: Term, bits: int = 64) -> Term:
        """The callee's arithmetic was taken not to overflow, which these arguments may belie."""
        substitution = self._substitution(subject, term.leaves)
        steps, seen = [term], set()
        for step in steps:
            if self.builder.ordinary.can_overflow(substitution.term(step), bits):
                return self._unknown(subject, term.low, term.high)
            atoms = [atom for atom, _ in step.parts if atom not in seen]
            seen.update(atoms)
            steps += [operand for atom in atoms for operand in atom.operands]
        return substitution.term(term)

    def _substitution(self, subject: object, leaves: frozenset[Atom]) -> Substitution:
        for leaf in sorted(leaves.difference(self._replacements), key=lambda leaf: leaf.serial):
            if isinstance(leaf, Unknown) or (isinstance(leaf, Variable) and leaf.role is Role.INDUCTION):
                self._replacements[leaf] = self._unknown(subject, leaf.low, leaf.high)
        return Substitution(self._replacements)

    def _unknown(self, subject: object, low: float, high: float) -> Term:
        why = f"is the result of {describe(self.op)}"
        return Unknown(str(subject), why, self.builder.scope.levels, low, high).term
