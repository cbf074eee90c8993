"""Regions that run once, never, or in ways that are not known."""

from __future__ import annotations

from collections.abc import Sequence

from polyregion.affine.tree import Node
from polyregion.affine.tree.flow import handovers
from polyregion.affine.tree.semantics import RegionFlow

from ...presburger.conditions import at_least
from ...presburger.terms import Unknown
from ..builder import EarlyExit, ModelBuilder, region_rule
from ..scopes import Scope
from ..walk import walk_region
from ..wording import describe


@region_rule(RegionFlow.NEVER)
def _declaration(builder: ModelBuilder, op: Node) -> None:
    """A function has a model of its own."""


@region_rule(RegionFlow.RUNS_ONCE)
def _once(builder: ModelBuilder, op: Node) -> Sequence[EarlyExit]:
    if len(op.regions) != 1:
        return unknown_regions(builder, op)
    (region,) = op.regions
    exits = walk_region(builder, op, region, builder.scope)
    if len(region.blocks) == 1:
        forward_handovers(builder, op)
    return exits


def forward_handovers(builder: ModelBuilder, op: Node) -> None:
    """For an op that has just one source for each value that it passes on."""
    for handover in handovers(op):
        if handover.is_known:
            for source, target in zip(handover.sources or (), handover.targets, strict=True):
                builder.forward(target, source)


@region_rule(RegionFlow.UNKNOWN)
def unknown_regions(builder: ModelBuilder, op: Node) -> Sequence[EarlyExit]:
    outside = builder.scope
    return walk_regions(builder, op, builder.repeating(op, outside, region_runs(op)), outside)


def region_runs(op: Node) -> str:
    """The unknown guard of an op's regions."""
    return f"the {op.notation.region} of {describe(op)} runs"


def walk_regions(builder: ModelBuilder, op: Node, inside: Scope, outside: Scope) -> list[EarlyExit]:
    """Model each region of `op` in a scope with an unknown guard."""
    exits = [leave for region in op.regions for leave in walk_region(builder, op, region, inside)]
    return under_unknown_guards(builder, op, [leave for leave in exits if leave.target is not op], outside)


def under_unknown_guards(
    builder: ModelBuilder, op: Node, exits: Sequence[EarlyExit], outside: Scope
) -> list[EarlyExit]:
    """The same ways out of `op`, under conditions that are not known. Assertions are only noted."""
    if any(leave.is_assertion for leave in exits):
        builder.hidden_asserts.append(f"the assertions in {describe(op)} hold")
    found = []
    for kind, target in dict.fromkeys((e.kind, e.target) for e in exits if not e.is_assertion):
        flag = Unknown(f"whether {describe(op)} is left early", "is not known", outside.levels, 0, 1)
        found.append(EarlyExit(kind, target, at_least(flag.term, 1)))
    return found
