"""The walk that builds a model: over the ops of a block, and over the blocks of a region.

Blocks that are joined by branches may run any number of times, so they are in doubt. Still, a block
knows the conditions on the edges that dominate it, and a counter never moves back past its start.
"""

from __future__ import annotations

from collections.abc import Sequence

from polyregion.affine.tree import Block, Constant, Node, Region, Value
from polyregion.affine.tree.types import MemRefType

from ..presburger.conditions import TRUE, Condition, all_of, any_of, at_least, equal, negation, truth
from ..presburger.terms import Role, Unknown
from .model import RULES, Leave, Model, describe, width
from .scopes import Scope


def walk_block(model: Model, block: Block, scope: Scope) -> list[Leave]:
    """Model the ops of a block that starts in `scope`; return how control may leave it before its end."""
    model.scope, scopes, hooks = scope, model.scopes, model.hooks
    leaves: list[Leave] = []
    stays: Condition = TRUE
    for hook in hooks.get(block, ()):
        hook()
    for op in block.ops:
        scope = scopes[op] = model.scope
        kind = type(op)
        early = RULES.get(op.name if kind is Node else kind, unmodelled)(model, op)
        if op.regions:
            model.scope = scope
        if early:
            passes = negation(any_of(leave.condition for leave in early))
            model.scope = scope.where(passes)
            if op.parent is not model.function:
                leaves += [leave._replace(condition=all_of((stays, leave.condition))) for leave in early]
                stays = all_of((stays, passes))
            elif all(leave.kind in ("assert", "raise") for leave in early) and is_on_parameters(passes):
                model.demanded.append(passes)
        if hooks:
            for hook in hooks.get(op, ()):
                hook()
    return leaves


def is_on_parameters(condition: Condition) -> bool:
    return all(getattr(leaf, "role", None) is Role.PARAMETER for leaf in condition.leaves)


def guessed(model: Model, op: Node, leaves: Sequence[Leave], scope: Scope) -> list[Leave]:
    """The same ways out of `op`, under conditions that are not known. Asserts are noted."""
    if any(leave.kind == "assert" for leave in leaves):
        model.hidden_asserts.append(f"the assertions in {describe(op)} hold")
    found = dict.fromkeys((leave.kind, leave.target) for leave in leaves if leave.kind != "assert")
    flags = (
        Unknown(f"whether {describe(op)} is left early", "is not known", scope.levels, 0, 1) for _ in found
    )
    return [
        Leave(kind, target, at_least(flag.term, 1)) for (kind, target), flag in zip(found, flags, strict=True)
    ]


def unmodelled(model: Model, op: Node) -> Sequence[Leave]:
    if any(isinstance(operand.type, MemRefType) for operand in op.operands):
        model.unchecked.append(op)
    if not op.regions:
        return ()
    outside = model.scope
    inside = outside.repeating(op, f"the region of {describe(op)} runs")
    model.inner_levels[op] = inside.levels
    leaves = [leave for region in op.regions for leave in walk_region(model, op, region, inside)]
    return guessed(model, op, [leave for leave in leaves if leave.target is not op], outside)


def forward(model: Model, target: Value, source: Value) -> None:
    """Make `target` the same as `source`."""
    if isinstance(source.type, MemRefType):
        if getattr(target.type, "rank", -1) == source.type.rank:
            model.buffers[target] = model.buffer(source)
    elif width(source):
        model.terms[target] = model.term(source)


def increment(value: Value, base: Value) -> int | None:
    """The constant c for which `value` is computed as `base + c`, if there is one and it cannot wrap."""
    total, seen = 0, set()
    while value is not base:
        op = value.owner
        if value in seen:  # In the region of an unknown op, a value may be defined by itself.
            return None
        seen.add(value)
        if op is None or op.name not in ("arith.addi", "arith.subi") or width(value) not in (32, 64):
            return None
        value, other = op.operands
        if op.name == "arith.addi" and isinstance(value.owner, Constant):
            value, other = other, value
        if not (isinstance(other.owner, Constant) and isinstance(other.owner.value, int)):
            return None
        total += other.owner.value if op.name == "arith.addi" else -other.owner.value
    return total


def count_from(model: Model, counter: Value, start: Value, steps: Sequence[int | None], why: str) -> None:
    """Make `counter` an unknown that begins as `start`, and then changes by one of `steps` at a time."""
    known = [step for step in steps if step is not None]
    if width(counter) and len(known) == len(steps) and min(known, default=0) * max(known, default=0) >= 0:
        first, rises = model.term(start), sum(known) >= 0
        atom = model.unknown(counter, why, **({"low": first.low} if rises else {"high": first.high}))
        if first.parts:
            atom.know(at_least(atom.term, first) if rises else at_least(first, atom.term))
        model.terms[counter] = atom.term


def walk_region(model: Model, op: Node, region: Region, scope: Scope) -> list[Leave]:
    """Model a region of `op` that is entered in `scope`."""
    entry = region.entry
    if len(region.blocks) == 1 and not (entry.ops and entry.ops[-1].successors):
        return walk_block(model, entry, scope)
    edges: dict[Block, list[tuple[Block, Node, int]]] = {block: [] for block in region.blocks}
    for block in region.blocks:
        for branch in block.ops:
            for position, successor in enumerate(branch.successors):
                edges[successor.block].append((block, branch, position))
    doubt = f"the branches in {describe(op)} lead there"
    leaves = walk_block(model, entry, scope.repeating(op, doubt) if edges[entry] else scope)
    repeated = model.scope.repeating(op, doubt)
    model.inner_levels[op] = repeated.levels
    ends = {entry: repeated}
    for block, dominator in _dominator_order(region, edges):
        start = ends[dominator] if dominator else repeated
        model.scope = start
        if dominator:
            start = _enter(model, block, edges[block], ends, start)
        walk_block(model, block, start)
        ends[block] = model.scope
    return leaves


def _dominator_order(
    region: Region, edges: dict[Block, list[tuple[Block, Node, int]]]
) -> list[tuple[Block, Block | None]]:
    """The blocks after the entry in reverse postorder, each with its immediate dominator if it has one."""
    import networkx as nx  # Few files have branches, and the lint starts faster without it.

    graph = nx.DiGraph((edge[0], block) for block, incoming in edges.items() for edge in incoming)
    graph.add_node(region.entry)
    dominators = nx.immediate_dominators(graph, region.entry)
    reached = list(nx.dfs_postorder_nodes(graph, region.entry))[-2::-1]
    unreached = [block for block in region.blocks[1:] if block not in dominators]
    return [(block, dominators.get(block)) for block in reached + unreached]


def _enter(
    model: Model,
    block: Block,
    incoming: list[tuple[Block, Node, int]],
    walked: dict[Block, Scope],
    scope: Scope,
) -> Scope:
    """Bind the arguments of `block` as far as its incoming edges allow, and return its scope."""
    passed = [branch.successors[position].arguments for _, branch, position in incoming]
    first = [k for k, edge in enumerate(incoming) if edge[0] in walked]
    if len(first) == 1 and all(len(values) == len(block.arguments) for values in passed):
        for argument, values in zip(block.arguments, zip(*passed, strict=True), strict=True):
            steps = [increment(value, argument) for k, value in enumerate(values) if k != first[0]]
            if steps:
                count_from(model, argument, values[first[0]], steps, "counts in a loop of branches")
            else:
                forward(model, argument, values[0])
    if len(incoming) > 1:
        return scope
    _, branch, position = incoming[0]
    if branch.name == "cf.cond_br":
        taken = truth(model.term(branch.operands[0]))
        return scope.where(negation(taken) if position else taken)
    if branch.name == "cf.switch" and position and width(branch.operands[0]) in (32, 64):
        case = branch.attributes["case_values"][position - 1]
        return scope.where(equal(model.term(branch.operands[0]), case)) if 0 <= case < 2**31 else scope
    return scope
