"""Which of an op's failing executions to show to people.

The witness has the parameters nearest to 0, so it often has an empty array, which any subscript leaves.
That hides the cause: for `A[i, j + 1]` it blames `i`, though only `j + 1` fails whenever it runs.
These are preferences among real failures, so no verdict rests on them.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import islpy as isl

from ..presburger import sets
from ..presburger.conditions import Condition, all_of, at_least, less
from ..presburger.covers import union
from ..presburger.sampling import preferring
from ..presburger.terms import Term
from .obligations import Obligation
from .outcomes import Example, Limit
from .questions import Question, Violation


class Choice(NamedTuple):
    """The executions to take an example from, and what they are to be seen to break."""

    fails: isl.Set
    violations: Sequence[Violation]


class _Fault(NamedTuple):
    """One way to fail: a dimension of an obligation or, with None, all of it. `points` has its lanes."""

    obligation: Obligation
    dimension: int | None
    points: isl.Set

    @property
    def iterations(self) -> isl.Set:
        return sets.without(self.points, (lane.name for lane in self.obligation.lanes))


def choices(question: Question, fails: isl.Set, witnessed: Example, sizes: Sequence[Term]) -> list[Choice]:
    """What would tell more than the witness does, the best first. `sizes` are of further arrays to fill."""
    culprits, others = _always_failing(question, fails)
    is_blame_right = not culprits or any(_shows(witnessed, fault) for fault in culprits)
    if is_blame_right and not (sizes or _has_empty_array(question, witnessed)):
        return []
    violations = question.violations
    if culprits:
        fails &= union(fault.iterations for fault in culprits)
        violations = list(_violations(culprits))
    filled = preferring(fails, _non_empty(question, sizes))
    project = question.space.project
    alone = preferring(
        filled, (project(question.running & fault.iterations).complement() for fault in others)
    )
    found = [Choice(alone, violations), Choice(filled, violations)]
    if not is_blame_right:
        found.append(Choice(fails, violations))
    return found


def _always_failing(question: Question, fails: isl.Set) -> tuple[list[_Fault], list[_Fault]]:
    """The faults that occur with all parameter values that run the op, and then the rest.

    Both are empty if there is no such fault, or nothing to choose between.
    """
    if sum(len(_dimensions(need)) or 1 for need in question.obligations) < 2:
        return [], []
    project = question.space.project
    runs = project(question.running & question.defined)
    if not runs <= project(fails):
        return [], []
    culprits, others = [], []
    for fault in _faults(question):
        if runs <= project(fails & _whatever_is_unknown(question, fault.iterations)):
            culprits.append(fault)
        else:
            others.append(fault)
    return (culprits, others) if culprits else ([], [])


def _dimensions(need: Obligation) -> Sequence[int]:
    """Those whose subscripts can be blamed one by one."""
    if need.kind not in (Limit.SHAPE, Limit.ALLOCATION) or need.is_flat:
        return ()
    return range(len(need.index)) if need.wrapping is None else need.wrapping


def _faults(question: Question) -> Iterator[_Fault]:
    convert = question.space.model.converter.condition
    for need, points in question.violations:
        dimensions = _dimensions(need)
        if not dimensions:
            yield _Fault(need, None, points)
        for dimension in dimensions:
            yield _Fault(need, dimension, points & convert(_inside(need, dimension), False))


def _inside(need: Obligation, dimension: int) -> Condition:
    subscript, size = need.index[dimension], need.shape[dimension]
    least = 0 if need.wrapping is None else -size
    return all_of((at_least(subscript, least), less(subscript, size)))


def _whatever_is_unknown(question: Question, points: isl.Set) -> isl.Set:
    """A subscript that is loaded can always fail, but need not."""
    names = [leaf.name for leaf in question.unknowns if sets.involves(points, leaf.name)]
    return points - sets.without(question.running - points, names) if names else points


def _shows(example: Example, fault: _Fault) -> bool:
    need, detail = fault.obligation, example.detail
    is_same = need.kind is detail.kind and need.memref is detail.memref and need.agreement == detail.agreement
    return is_same and fault.dimension in (None, detail.dimension)


def _violations(faults: Iterable[_Fault]) -> Iterator[Violation]:
    for need, group in groupby(faults, key=lambda fault: fault.obligation):
        own = list(group)
        blamed = [fault.dimension for fault in own if fault.dimension is not None]
        yield Violation(replace(need, blamed=blamed), union(fault.points for fault in own))


def _has_empty_array(question: Question, example: Example) -> bool:
    witness, detail = example
    named = (name for name in _size_names(question) if name in detail.relevant)
    return any(size <= 0 for size in (*witness.shape, *(witness.parameters[name] for name in named)))


def _size_names(question: Question) -> list[str]:
    return [
        parameter.name for parameter in question.space.model.parameters if parameter.dimension is not None
    ]


def _non_empty(question: Question, further: Sequence[Term]) -> Iterator[isl.Set]:
    """That each size is at least 1, those of the op's own arrays first."""
    model = question.space.model
    own = (size for need in question.obligations for size in (*need.shape, *need.other_shape))
    sizes = [*own, *further, *(model.variables[name].term for name in _size_names(question))]
    for size in dict.fromkeys(sizes):
        # Nothing ties a product or an unknown value to the failures, unless they already speak of it.
        is_tied = all(leaf in question.leaves or leaf.name in model.variables for leaf in size.leaves)
        if size.low < 1 and is_tied:
            yield model.converter.condition(at_least(size, 1))
