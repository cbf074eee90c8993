"""Races as findings: the rule of each, and its words."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from polyregion.affine.tree import LoopOp, Node

from ..model.assumptions import Assumption
from ..model.model import Model
from .messages import assignments, header_span, parameter_text, subject
from .remarks import Explanation, remark_at
from .rules import RACE_RULES

if TYPE_CHECKING:
    from ..dependences.races import Race


class RaceProblem(NamedTuple):
    """A finding at `op`. A comment on one of `related` hides it too."""

    rule: str
    op: Node
    related: Sequence[Node]
    explain: Callable[[], Explanation]
    #: What passes leave alone.
    signature: Hashable


def race_problems(
    model: Model, rules: Collection[str], may_alias: bool, assumptions: Sequence[Assumption]
) -> Iterator[RaceProblem]:
    if not any(rule in rules for rule in RACE_RULES):
        return
    if not any(isinstance(op, LoopOp) and op.is_parallel for op in model.inner_levels):
        return
    from ..dependences.races import find_races  # Most files have no parallel loop.

    for race in find_races(model.function, may_alias, assumptions):
        dependence = race.dependence
        rule = "race" if dependence.exact else "possible-race"
        related = race.loop.op, dependence.source, dependence.sink
        yield RaceProblem(rule, race.write, related, partial(explain_race, race), dependence.kind)


def explain_race(race: Race) -> Explanation:
    dependence, op = race.dependence, race.write
    other = dependence.sink if op is dependence.source else dependence.source
    rival = "itself" if other is op else f"the {subject(other)} at line {other.location.line}"
    verb = "races" if dependence.exact else "may race"
    message = f"{subject(op)} {verb} with {rival} in parallel loop {race.loop.iv}"
    return Explanation(remark_at(op, message, header_span(op), _collision_lines(race)))


def _collision_lines(race: Race) -> list[str]:
    if not race.source_iteration:
        return []
    first = _iteration_text(race.dependence.source, race.source_iteration)
    second = _iteration_text(race.dependence.sink, race.sink_iteration)
    line = f"iterations ({first}) and ({second}) touch the same element"
    if given := parameter_text(race.write.function, race.parameters, race.parameters):
        line = f"with {given}, {line}"
    return [line]


def _iteration_text(op: Node, values: Sequence[int]) -> str:
    return assignments((loop.iv for loop in op.loops), values)
