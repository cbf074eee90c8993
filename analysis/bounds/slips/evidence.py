"""Tries an op's slips against its executions, since a guard or an assert may rule them out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, combinations

from polyregion.affine.tree import Access, Node

from ...model.invariants.inference import Invariants
from ...presburger import sets
from ...presburger.conditions import at_least, within
from ..data_tests import counterexamples_in, with_tests_in_words
from ..failing import EXPLAINING_BUDGET, Failing
from ..outcomes import Example, Explained
from ..questions import Question
from .axes import crossed, transposed
from .lengths import one_more, past_the_end, shorter_than_its_twin
from .uses import Slip, Uses

_OF_SUBSCRIPTS = (one_more, crossed)
#: Without data, the verdict says all that the two further rules would.
_WITH_DATA = (past_the_end, *_OF_SUBSCRIPTS, shorter_than_its_twin)


def slips_in(uses: Uses, op: Node, is_unknown: bool = True) -> Iterator[Slip]:
    """What the terms suggest, whether or not it can happen."""
    own = uses.of(op)
    for rule in _WITH_DATA if is_unknown else _OF_SUBSCRIPTS:
        for use in own:
            if slip := rule(uses, use):
                yield slip
    for first, second in combinations(own, 2):
        if slip := transposed(uses, first, second):
            yield slip


def confirmed_slip(uses: Uses, op: Node, failing: Failing) -> Slip | None:
    """For an op that is `conditional`."""
    if _is_plain_contract(uses, op, failing):
        return None
    for slip in slips_in(uses, op, is_unknown=False):
        with suppress(sets.TooHard), sets.budget(EXPLAINING_BUDGET):
            if not failing.space.executions(uses.model.scopes[op]).where(slip.fails).is_empty():
                return slip
    return None


def _is_plain_contract(uses: Uses, op: Node, failing: Failing) -> bool:
    """Whether it only asks for the likes of `n <= len(a)`, of an argument that has one list of subscripts."""
    if not (isinstance(op, Access) and failing.avoided and op.memref in uses.uniform):
        return False
    sizes = [size.atom for size in uses.model.buffer(op.memref).shape or ()]
    for comparison in chain.from_iterable(failing.avoided):
        side = comparison.terms[0]
        if side.constant >= 0 or any(weight > 0 and atom in sizes for atom, weight in side.parts):
            return False
    return True


@dataclass(eq=False)
class SlipOverflow(Explained):
    """Of an op that is `unknown`: an execution in which a slip shows, unless it overflows `otherwise` too."""

    question: Question
    uses: Uses
    slips: Sequence[Slip]
    invariants: Invariants
    otherwise: Explained | None

    @cached_property
    def example(self) -> Example | None:
        if self.otherwise and self.otherwise.example:
            return self.otherwise.example
        for slip in self.slips:
            with suppress(sets.TooHard):
                if example := self._example_of(slip):
                    return example._replace(detail=example.detail._replace(slip=slip.why))
        return None

    def _example_of(self, slip: Slip) -> Example | None:
        question = self.question
        question = replace(question, invariant=self.invariants.at(question.op, question.leaves))
        with sets.budget(EXPLAINING_BUDGET):
            if question.unverified:
                return None
            own = self.uses.of(question.op)
            ordinary = [at_least(use.size, 1) for use in own]
            ordinary += [within(use.at, use.size + 1) for use in own if use.at.parts]
            found = counterexamples_in(question, question.fails_where_defined.where(slip.fails, *ordinary))
        example = found.example if found else None
        return example and with_tests_in_words(question, example)
