"""Overflows that only the data stands in the way of, as in `if x[i] > 0: marks[i + 1] = 1`.

Either all else is known, or the program's own bounds on a subscript miss by one, as `while i <= len(x)` does.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

from polyregion.affine.tree import Access, Call, Constant, Node, Value
from polyregion.affine.tree.flow import backward_slice, incoming
from polyregion.affine.tree.types import BOOL, MemRefType

from ..model.builder import width
from ..model.effects.callees import has_unknown_effects
from ..model.executions import Executions, has_products
from ..model.model import Model
from ..model.scopes import Induction
from ..model.wording import source_text
from ..presburger import sets
from ..presburger.conditions import Condition, all_of, any_of, at_least, conjuncts, equal, less, negation
from ..presburger.terms import Atom, Term, is_parametric
from .counterexamples import Counterexamples
from .failing import Failing
from .intervals import is_nonnegative
from .outcomes import Example, Explained, Limit
from .questions import Question
from .sufficient import is_none
from .suspicions import suspicion

_MAX_VALUES = 64
#: It is asked of every unknown check, so it gets less than an explanation does.
_BUDGET = 2


@dataclass(eq=False)
class PossibleOverflow(Explained):
    """Of an op that is `unknown`. `failing` is where it fails for some values of the unknowns."""

    question: Question
    failing: Failing

    @cached_property
    def counterexamples(self) -> Counterexamples | None:
        """None unless some data makes it fail, and no contract keeps it from that."""
        try:
            with sets.budget(_BUDGET):
                fails = self._under_tests() or self._past_the_end()
                return counterexamples_in(self._whole, fails) if fails else None
        except sets.TooHard:
            return None

    @cached_property
    def example(self) -> Example | None:
        example = self.counterexamples.example if self.counterexamples else None
        return example and self.in_words(example)

    def in_words(self, example: Example) -> Example:
        return with_tests_in_words(self._whole, example)

    @cached_property
    def _whole(self) -> Question:
        return replace(self.question, sliced=None) if self.question.sliced else self.question

    def _past_the_end(self) -> Executions | None:
        """Where a subscript is one too large, if the loops, tests and clamps allow just that much."""
        question, model = self.question, self.question.space.model
        if question.has_free_subscript or not (misses := list(_near_misses(question))):
            return None
        in_guards = self._whole.in_guards
        tested = [model.value_of[leaf] for leaf in in_guards if leaf in model.value_of]
        if any(_is_own_flag(model, value) for value in tested):
            return None
        used = [model.value_of[leaf] for leaf in question.in_subscripts if leaf in model.value_of]
        if any(_tests_the_subscript(question, value) for value in tested):
            return None
        if any(_is_loaded_again(model, first, second) for first in tested for second in used):
            return None
        if any(_come_from_one_loop(first, second) for first in used for second in tested):
            return None
        loads = [load for value in tested for load in _loads_behind(model, value) or ()]
        return self._whole.fails_where_defined.where(any_of(misses), *_apart(model, loads))

    def _under_tests(self) -> Executions | None:
        """Where it fails, if all that is not known is how some tests of the caller's data come out."""
        question, model = self._whole, self.question.space.model
        if question.unknown_guards or self.question.in_subscripts:
            return None
        if self.question.sliced:
            if not self._is_beyond_contracts():
                return None
            return PossibleOverflow(question, question.failing_in(question.fails))._under_tests()
        in_guards = question.in_guards
        limits = (term for level in question.scope.inductions for term in (*level.lowers, *level.uppers))
        if not in_guards or any(not term.leaves.isdisjoint(in_guards) for term in limits):
            return None
        values = model.value_of
        tests = [leaf for leaf in in_guards if not _is_tally(question, leaf)]
        loads = [_loads_behind(model, values[leaf]) if leaf in values else None for leaf in tests]
        if not all(loads):
            return None
        apart = _apart(model, [load for some in loads for load in some or ()])
        return question.fails_where_defined.where(*apart) if self._is_beyond_contracts() else None

    def _is_beyond_contracts(self) -> bool:
        question, failing = self.question, self.failing
        is_always = failing.is_exact and is_none(question.space, question.runs, [failing.least])
        return is_always or suspicion(question.op, failing) is not None


def counterexamples_in(question: Question, fails: Executions) -> Counterexamples | None:
    """Those of an op that is `unknown`. None if there is none, or it rests on more than the question."""
    if any(leaf not in question.leaves and leaf.is_unknown for leaf in fails.leaves):
        return None
    if has_products(fails.leaves):
        return Counterexamples(question, fails.searched, False, fails.slicer)
    return None if fails.is_empty_to_isl() else Counterexamples(question, fails.relaxed, False)


def with_tests_in_words(question: Question, example: Example) -> Example:
    """With each test that it assumes as the source has it."""
    values = question.space.model.value_of
    tests = {f"{leaf.label} is": values[leaf] for leaf in question.unknowns if leaf in values}
    assumes = [_in_words(words, tests) for words in example.witness.assumes]
    return example._replace(witness=replace(example.witness, assumes=assumes))


def _near_misses(question: Question) -> Iterator[Condition]:
    """That a subscript equals its size, for each that may do so and never exceeds it.

    Invariants do not count as limits, since they may be one too weak.
    """
    model, limited = question.space.model, question.space.executions(question.scope)
    for need in question.obligations:
        if need.kind not in (Limit.SHAPE, Limit.ALLOCATION) or need.is_flat:
            continue
        for dimension, (index, size) in enumerate(zip(need.index, need.shape, strict=True)):
            is_clipped = need.wrapping is not None and dimension not in need.wrapping
            if is_clipped or is_nonnegative(size - index - 1):
                continue
            if _is_stored_position(model, index) or _is_tested_by_neighbours(question, index, size):
                continue
            miss = all_of((need.active, at_least(size, 2), equal(index, size)))
            is_limited = limited.where(need.active, at_least(size, 1), less(size, index)).is_empty_to_isl()
            if is_limited and not question.runs.where(miss).is_empty():
                yield miss


def _is_stored_position(model: Model, index: Term) -> bool:
    """Whether it comes from the function's own array, as from a queue. Its tests are about its neighbours."""
    load = model.load_of(index)
    return load is not None and model.buffer(load.memref).allocation.is_fresh


def _is_tested_by_neighbours(question: Question, index: Term, size: Term) -> bool:
    """Whether it is data that is only ever tested with an offset that varies, as in `r + dr < rows`."""
    model = question.space.model
    value = model.value_of.get(index.atom) if index.atom and index.atom.is_unknown else None
    if value is None or value in incoming(model.function):
        return False
    tests = [part for part in conjuncts(question.scope.conditions_so_far) if index.atom in part.leaves]
    against_size = [test.leaves for test in tests if size.leaves <= test.leaves]
    has_offset = [any(isinstance(leaf, Induction) for leaf in leaves) for leaves in against_size]
    return bool(has_offset) and all(has_offset)


def _come_from_one_loop(used: Value, tested: Value) -> bool:
    """Whether a loop gives both a position and what is tested, as with a best index and its score."""
    loop, reached = used.owner, [tested]
    if loop is None or not loop.regions or used not in loop.results:
        return False
    for source in reached:
        op = source.owner
        if op and source in op.results and _only_computes(op) and len(reached) < _MAX_VALUES:
            reached += op.operands
    return any(source is not used and source in loop.results for source in reached)


def _is_tally(question: Question, leaf: Atom) -> bool:
    """Whether a loop carries it, and it is only compared with arguments that no subscript or loop has."""
    model = question.space.model
    if model.value_of.get(leaf) not in incoming(model.function):
        return False
    placing = question.subject.union(*(level.outer_leaves for level in question.scope.inductions))
    guards = [part for part in conjuncts(question.scope.conditions_so_far) if leaf in part.leaves]
    compared = {other for part in guards for other in part.leaves if other.name in model.variables}
    return bool(compared) and placing.isdisjoint(compared)


def _is_own_flag(model: Model, value: Value) -> bool:
    """Whether it tests a mask that the function has made, which may well say where the array ends."""
    sources = (value, *(value.owner.operands if value.owner else ()))
    loads = (source.owner for source in sources if isinstance(source.owner, Access))
    return any(
        load.memref.memref_type.element == BOOL and model.buffer(load.memref).allocation.is_fresh
        for load in loads
    )


def _tests_the_subscript(question: Question, test: Value) -> bool:
    """Whether it is computed from the subscript's variables and from no data, as `is_last(i, n)` is."""
    model = question.space.model
    if test in incoming(model.function) or model.terms[test].atom in question.subject:
        return False
    reached = list(backward_slice([test], _operands_behind))
    if any(isinstance(value.owner, Access) for value in reached):
        return False
    leaves = (leaf for value in reached if value in model.terms for leaf in model.terms[value].leaves)
    return any(leaf in question.subject and not is_parametric(leaf) for leaf in leaves)


def _operands_behind(value: Value) -> Sequence[Value]:
    """Those of the op that gives it, unless that has regions."""
    op = value.owner
    return op.operands if op and value in op.results and not op.regions else ()


def _is_loaded_again(model: Model, first: Value, second: Value) -> bool:
    """Whether two loads may give one element, as in `if order[i] < last: x[order[i] + 1]`."""
    one, other = first.owner, second.owner
    if one is other or not (isinstance(one, Access) and isinstance(other, Access)):
        return False
    return one.memref is other.memref and model.subscripts.get(one) == model.subscripts.get(other)


def _loads_behind(model: Model, value: Value) -> list[Access] | None:
    """The loads that a value is computed from, if all else in it is known and they read the caller's data."""
    loads, reached = [], [value]
    for source in reached:
        op, term = source.owner, model.terms.get(source)
        if source in model.function.arguments or (term and not any(leaf.is_unknown for leaf in term.leaves)):
            continue
        if op is None or len(reached) > _MAX_VALUES:
            return None
        if not width(source) and (ways := incoming(model.function).get(source)):
            reached += [way for way in dict.fromkeys(ways) if way not in reached]  # As in a running sum.
        elif source not in op.results:
            return None
        elif isinstance(op, Access) and op not in model.wide_accesses:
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
    if has_memrefs or op.regions or not op.operands:
        return False
    return op.callee is not None if isinstance(op, Call) else not has_unknown_effects(op)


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
