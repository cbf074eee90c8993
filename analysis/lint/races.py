"""Races as findings: the rule of each, and where it is reported."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from polyregion.affine.passes.lowering import with_gathered_threads
from polyregion.affine.tree import Function, LoopOp, Node

from ..dependences.nest_races import nest_races
from ..model.assumptions import Assumption
from ..model.model import Model
from .nest_races import explain_nest_race
from .remarks import Explanation
from .rules import BARRIER_RULES, RACE_RULES


class RaceProblem(NamedTuple):
    """A finding at `op`. A comment on one of `related` hides it too."""

    rule: str
    op: Node
    related: Sequence[Node]
    explain: Callable[[], Explanation]
    #: What passes leave alone.
    signature: Hashable
    is_gpu_race: bool = False


def race_problems(
    model: Model, rules: Collection[str], may_alias: bool, assumptions: Sequence[Assumption]
) -> Iterator[RaceProblem]:
    if not any(rule in rules for rule in RACE_RULES):
        return
    for own in nest_races(model):
        rule = "race" if own.iterations else "possible-race"
        yield RaceProblem(
            rule, own.write.op, [own.op, own.rival.op], partial(explain_nest_race, own), own.loop
        )
    yield from _of_parallel_loops(model, may_alias, assumptions)


def thread_problems(
    function: Function, rules: Collection[str], may_alias: bool, assumptions: Sequence[Assumption]
) -> Iterator[RaceProblem]:
    """Those of its own threads, and of the kernels that it launches, with their sizes and arguments."""
    if not any(rule in rules for rule in (*RACE_RULES, *BARRIER_RULES)) or not with_gathered_threads(
        function
    ):
        return
    from ..threads.hazards import hazards_of
    from .thread_remarks import explain_hazard

    for hazard in hazards_of(function, may_alias, assumptions):
        related = [op for op in (hazard.node, hazard.team, hazard.other, hazard.launch) if op]
        signature = frozenset(effect.writes for effect in hazard.effects)
        explain, is_gpu_race = partial(explain_hazard, hazard), hazard.is_race and hazard.unit != "iteration"
        yield RaceProblem(hazard.rule, hazard.site, related, explain, signature, is_gpu_race)


def _of_parallel_loops(
    model: Model, may_alias: bool, assumptions: Sequence[Assumption]
) -> Iterator[RaceProblem]:
    if not any(op.is_parallel for op in model.inner_levels if isinstance(op, LoopOp)):
        return
    # Most files have no parallel loop.
    from ..dependences.races import Harm, find_races, unreduced_values
    from .race_remarks import explain_race, explain_unreduced

    for loop, marker in unreduced_values(model):
        rule = "possible-race" if loop.may_be_serial else "race"
        yield RaceProblem(
            rule, marker, [loop], partial(explain_unreduced, loop, marker), marker.results[0].name
        )
    rule_of = {Harm.CERTAIN: "race", Harm.POSSIBLE: "possible-race", Harm.BENIGN: "benign-race"}
    for race in find_races(model.function, may_alias, assumptions):
        collision, explain = race.collision, partial(explain_race, model, race)
        related = collision.loop.op, race.rival, *race.covers
        signature = frozenset((collision.source.writes, collision.sink.writes))
        yield RaceProblem(rule_of[race.harm], race.write, related, explain, signature)
