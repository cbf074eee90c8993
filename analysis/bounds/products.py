"""Verdicts that turn on products and quotients of variables, which isl sees only as variables of their own.

`safe` needs a proof that no execution fails, and a witness comes from a slice, in which every value is real.
`out-of-bounds` needs both a witness and a proof that the op fails with all parameter values that run it.
"""

from __future__ import annotations

from itertools import islice

from polyregion.affine.tree import Node

from ..model.executions import Executions
from ..model.wording import phrase, subscript_text
from ..presburger.conditions import equal, negation
from ..presburger.nonlinear.projection import Projection
from ..presburger.nonlinear.slices import Slice
from ..presburger.terms import Division
from .counterexamples import Counterexamples
from .data_tests import PossibleOverflow
from .element_conditions import undecided
from .failing import Failing
from .outcomes import Outcome, Verdict, unknown
from .questions import Question

#: How many times its usual budget isl has for such a verdict.
BUDGET = 5
#: How many slices are looked at for parameter values with which an op runs and does not fail.
_TRIED_SLICES = 3


def is_proved(fails: Executions) -> bool:
    return fails.is_refuted or fails.is_empty_to_isl()


def unproved_outcome(question: Question) -> Outcome:
    fails, doubt = question.fails_where_defined, question.is_in_doubt
    sample = None if doubt and not _always_fails(question) else fails.sample
    if sample is None:
        return undecided_outcome(question)
    failing = Failing(question.space, question.scope, lambda: _projection(question, sample), question.fails)
    is_always = doubt or _fails_whenever_reached(question, failing)
    if question.unverified and not is_always:
        return unknown(question.unverified)
    evidence = Counterexamples(question, fails.searched, not doubt, fails.slicer)
    return Outcome(Verdict.OUT_OF_BOUNDS if is_always else Verdict.CONDITIONAL, None, failing, evidence)


def undecided_outcome(question: Question) -> Outcome:
    if question.unverified:
        return unknown(question.unverified)
    if not question.is_in_doubt:
        return undecided(question, _why_undecided(question), question.unproved(), None)
    overflow = PossibleOverflow(question, question.failing_in(question.fails))
    return undecided(question, question.doubt, question.unproved(), overflow)


def _always_fails(question: Question) -> bool:
    """Whether every execution is proved to fail."""
    return question.meaningful_runs.where(negation(question.breaks)).is_refuted


def _projection(question: Question, sample: Slice) -> Projection:
    space = question.space
    found = question.fails.projection(space.model.variables)
    # With few parameters or none, the witness may stand for all that fail.
    if not found.is_exact and space.is_subset(found.most, found.least | space.project(sample.points)):
        return Projection(found.most, found.most)
    return found


def _fails_whenever_reached(question: Question, failing: Failing) -> bool:
    if _can_pass(question):
        return False
    avoids = negation(question.space.membership(failing.least))
    return question.meaningful_runs.where(avoids).is_refuted or _always_fails(question)


def _can_pass(question: Question) -> bool:
    """Whether some parameter values are seen to run the op without a failure. That saves the projection."""
    slicer, project = question.fails_where_defined.slicer, question.space.project
    if not slicer.pins_only_parameters:
        return False
    runs, fails = question.running & question.defined, question.fails_where_defined.relaxed
    for running, values in islice(slicer.slices(runs), _TRIED_SLICES):
        if not project(running) <= project(slicer.at(fails, values)):
            return True
    return False


def _why_undecided(question: Question) -> str:
    """There is neither a proof nor a witness."""
    divisions = [leaf for leaf in question.leaves if isinstance(leaf, Division)]
    divisors = dict.fromkeys(leaf.operands[1] for leaf in sorted(divisions, key=lambda leaf: leaf.serial))
    vanishing = [term for term in divisors if not question.runs.where(equal(term, 0)).is_refuted]
    nonzero = [negation(equal(term, 0)) for term in vanishing]
    if vanishing and question.fails_where_defined.where(*nonzero).is_refuted:
        if vanishing[0].value == 0:
            return "a divisor is 0"
        return f"the divisor {phrase(vanishing[0], question.op.notation)} may be 0"
    return too_hard(question.op)


def too_hard(op: Node) -> str:
    return f"{subscript_text(op)} depends on products of variables that are too hard to decide"
