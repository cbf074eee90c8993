"""Overflows that only a test of loaded data stands in the way of, as in `if x[i] > 0: marks[i + 1] = 1`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

from polyregion.affine.tree import Access, Call, Constant, Node, Value
from polyregion.affine.tree.types import MemRefType

from ..model.callees import has_unknown_effects
from ..model.executions import Executions, has_products
from ..model.model import Model
from ..model.wording import source_text
from ..presburger import sets
from ..presburger.conditions import Condition, all_of, equal, negation
from .counterexamples import Counterexamples
from .failing import EXPLAINING_BUDGET, Failing
from .outcomes import Example, Explained
from .questions import Question
from .sufficient import is_none
from .suspicions import suspicion

_MAX_VALUES = 64


@dataclass(eq=False)
class PossibleOverflow(Explained):
    """Of an op that is `unknown`. `failing` is where it fails for some values of the unknowns."""

    question: Question
    failing: Failing

    @cached_property
    def example(self) -> Example | None:
        """None unless some data makes it fail, and no contract keeps it from that."""
        try:
            with sets.budget(EXPLAINING_BUDGET):
                return self._example()
        except sets.TooHard:
            return None

    def _example(self) -> Example | None:
        question, model = self.question, self.question.space.model
        in_subscripts, in_guards = question.deciding
        if in_subscripts or question.unknown_guards:
            return None
        if question.sliced:
            return self._in_whole_scope() if self._is_beyond_contracts() else None
        if not in_guards:
            return None
        limits = (term for level in question.scope.inductions for term in (*level.lowers, *level.uppers))
        if any(not term.leaves.isdisjoint(in_guards) for term in limits):
            return None
        values = model.value_of
        loads = [_loads_behind(model, values[leaf]) if leaf in values else None for leaf in in_guards]
        if not all(loads):
            return None
        fails = question.fails_where_defined.where(
            *_apart(model, [load for some in loads for load in some or ()])
        )
        if any(leaf not in question.leaves and leaf.is_unknown for leaf in fails.leaves):
            return None
        if not self._is_beyond_contracts():
            return None
        found = self._counterexamples(fails)
        example = found.example if found else None
        if example is None:
            return None
        tests = {f"{leaf.label} is": values[leaf] for leaf in in_guards}
        assumes = [_in_words(words, tests) for words in example.witness.assumes]
        return example._replace(witness=replace(example.witness, assumes=assumes))

    def _in_whole_scope(self) -> Example | None:
        whole = replace(self.question, sliced=None)
        return PossibleOverflow(whole, whole.unproved())._example()

    def _is_beyond_contracts(self) -> bool:
        question, failing = self.question, self.failing
        is_always = failing.is_exact and is_none(question.space, question.runs, [failing.least])
        return is_always or suspicion(question.op, failing) is not None

    def _counterexamples(self, fails: Executions) -> Counterexamples | None:
        if has_products(fails.leaves):
            return Counterexamples(self.question, fails.searched, False, fails.slicer)
        return None if fails.relaxed.is_empty() else Counterexamples(self.question, fails.relaxed, False)


def _loads_behind(model: Model, value: Value) -> list[Access] | None:
    """The loads that a value is computed from, if all else in it is known and they read the caller's data."""
    loads, reached = [], [value]
    for source in reached:
        op, term = source.owner, model.terms.get(source)
        if source in model.function.arguments or (term and not any(leaf.is_unknown for leaf in term.leaves)):
            continue
        if op is None or source not in op.results or len(reached) > _MAX_VALUES:
            return None
        if isinstance(op, Access) and op not in model.wide_accesses:
            if model.buffer(op.memref).allocation.value not in model.function.arguments:
                return None
            loads.append(op)
        elif isinstance(op, Constant) or _only_computes(op):
            reached += [operand for operand in op.operands if operand not in reached]
        else:
            return None
    return loads


def _only_computes(op: Node) -> bool:
    """Whether its results come from its operands, which are numbers."""
    has_memrefs = any(isinstance(operand.type, MemRefType) for operand in op.operands)
    return bool(op.operands) and not (
        has_memrefs or op.regions or isinstance(op, Call) or has_unknown_effects(op)
    )


def _apart(model: Model, loads: list[Access]) -> Iterator[Condition]:
    """That they read different elements. No data makes `x[i] < x[n - 1]` hold at the last i."""
    for first, second in combinations(dict.fromkeys(loads), 2):
        if first.memref is second.memref:
            one, other = (model.access_function(load).index for load in (first, second))
            if one != other:
                yield negation(all_of(equal(a, b) for a, b in zip(one, other, strict=True)))


def _in_words(assumption: str, tests: dict[str, Value]) -> str:
    """With the test itself in place of the name of its result."""
    subject, _, number = assumption.rpartition(" ")
    value = tests.get(subject)
    if value is None or value.owner is None or getattr(value.type, "bits", None) != 1:
        return assumption
    test = f"`{source_text(value.owner)}` at line {value.owner.location.line}"
    return f"{test} is false" if number == "0" else f"{test} is true"
