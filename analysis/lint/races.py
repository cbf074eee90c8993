"""Races as findings: the rule of each, and where it is reported."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import partial

from polyregion.affine.passes.lowering import with_gathered_threads
from polyregion.affine.tree import Function, LoopOp

from ..dependences.nest_races import nest_races
from ..model.assumptions.syntax import Assumption
from ..model.model import Model
from .nest_races import explain_nest_race
from .problems import Problem
from .rules import BARRIER_RULES, RACE_RULES


def race_problems(
    model: Model, rules: Collection[str], may_alias: bool, assumptions: Sequence[Assumption]
) -> Iterator[Problem]:
    if not any(rule in rules for rule in RACE_RULES):
        return
    for own in nest_races(model):
        rule = "race" if own.iterations else "possible-race"
        explain = partial(explain_nest_race, own)
        yield Problem(rule, own.write.op, explain, signature=own.loop, related=[own.op, own.rival.op])
    yield from _of_parallel_loops(model, may_alias, assumptions)


def thread_problems(
    function: Function, rules: Collection[str], may_alias: bool, assumptions: Sequence[Assumption]
) -> Iterator[Problem]:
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
        yield Problem(
            hazard.rule, hazard.site, explain, signature=signature, related=related, is_gpu_race=is_gpu_race
        )


def _of_parallel_loops(model: Model, may_alias: bool, assumptions: Sequence[Assumption]) -> Iterator[Problem]:
    if not any(op.is_parallel for op in model.inner_levels if isinstance(op, LoopOp)):
        return
    # Most files have no parallel loop.
    from ..dependences.races import Harm, find_races, surely_races, unreduced_values
    from .race_remarks import explain_race, explain_unreduced

    for loop, marker in unreduced_values(model):
        rule = "race" if surely_races(loop, marker) else "possible-race"
        explain = partial(explain_unreduced, loop, marker)
        yield Problem(rule, marker, explain, signature=marker.results[0].name, related=[loop])
    rule_of = {Harm.CERTAIN: "race", Harm.POSSIBLE: "possible-race", Harm.BENIGN: "benign-race"}
    for race in find_races(model.function, may_alias, assumptions):
        collision, explain = race.collision, partial(explain_race, model, race)
        related = collision.loop.op, race.rival, *race.covers
        signature = frozenset((collision.source.writes, collision.sink.writes))
        yield Problem(rule_of[race.harm], race.write, explain, signature=signature, related=related)
