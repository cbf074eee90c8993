"""The walk that builds a model: over the ops of a block, and over the blocks of a region.

Blocks that no pass has structured may run any number of times, under guards that are not known. Still, a
block knows the conditions on the edges that dominate it, and a counter never moves back past its start.
"""

from __future__ import annotations

from collections.abc import Sequence

from polyregion.affine.passes.cfg import ControlFlowGraph
from polyregion.affine.tree import Block, Call, ExitKind, Node, Region
from polyregion.affine.tree.coverage import memory_gap
from polyregion.affine.tree.semantics import Effects, semantics
from polyregion.affine.tree.types import MemRefType

from ..presburger.conditions import TRUE, Condition, all_of, any_of, negation
from ..presburger.terms import is_parametric
from .assumptions.assertions import after_assertions
from .branches import enter_block
from .builder import REGION_RULES, RULES, EarlyExit, ModelBuilder
from .scopes import Scope
from .wording import describe

#: A rule for one of these tells its results, but not all that it does to memory.
_NOT_COVERED_BY_RULES = frozenset((Node, Call))


def walk_block(builder: ModelBuilder, block: Block, scope: Scope) -> list[EarlyExit]:
    """Model the ops of a block that starts in `scope`; return how control may leave it before its end."""
    builder.scope = scope
    scopes, hooks, rule_of = builder.scopes, builder.hooks, RULES.get
    exits: list[EarlyExit] = []
    stays: Condition = TRUE
    if hooks:
        _run_hooks(builder, block)
    for op in block.ops:
        scope = scopes[op] = builder.scope
        rule = rule_of(op)
        early = rule(builder, op) if rule else None
        if type(op) in _NOT_COVERED_BY_RULES or not (rule or op.regions):
            _note_effects(builder, op)
        if op.regions:
            earlier = len(builder.assertions)
            early = REGION_RULES[semantics(op).regions](builder, op)
            if len(builder.assertions) > earlier:
                scope = after_assertions(scope, builder.assertions[earlier:])
            builder.scope = scope
        if early:
            passes = negation(any_of(leave.condition for leave in early))
            builder.scope = scope.where(passes)
            if op.parent is builder.function:
                _note_precondition(builder, early, passes)
            else:
                exits += [leave.under(stays) for leave in early]
                stays = all_of((stays, passes))
        if hooks:
            _run_hooks(builder, op)
    return exits


def _run_hooks(builder: ModelBuilder, passed: Block | Node) -> None:
    for hook in builder.hooks.get(passed, ()):
        hook()


def _note_effects(builder: ModelBuilder, op: Node) -> None:
    """Whatever a rule says of its results, an op that may touch elements and gets no verdict is unchecked."""
    if memory_gap(op):
        builder.unchecked.append(op)
    elif semantics(op).effects is Effects.NONE and op.declared is None:
        return
    for operand in op.operands:
        if isinstance(operand.type, MemRefType):
            builder.buffer(operand)


def _note_precondition(builder: ModelBuilder, exits: Sequence[EarlyExit], passes: Condition) -> None:
    if all(leave.kind is ExitKind.RAISE for leave in exits) and is_on_parameters(passes):
        builder.asserted_preconditions.append(passes)


def is_on_parameters(condition: Condition) -> bool:
    return all(map(is_parametric, condition.leaves))


def walk_region(builder: ModelBuilder, op: Node, region: Region, scope: Scope) -> list[EarlyExit]:
    """Model a region of `op` that is entered in `scope`."""
    entry = region.entry
    if len(region.blocks) == 1 and not (entry.ops and entry.ops[-1].successors):
        return walk_block(builder, entry, scope)
    graph, guard = ControlFlowGraph(region), f"the branches in {describe(op)} lead there"
    if graph.edges_to[entry]:
        scope = builder.repeating(op, scope, guard)
    exits = walk_block(builder, entry, scope)
    repeated = builder.repeating(op, builder.scope, guard)
    ends = {entry: repeated}
    for block in (*graph.order[1:], *graph.unreached):
        dominator = graph.dominator.get(block)
        builder.scope = repeated if dominator is None else ends[dominator]
        start = repeated if dominator is None else enter_block(builder, graph, block, ends)
        walk_block(builder, block, start)
        ends[block] = builder.scope
    return exits
