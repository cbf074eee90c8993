"""The loops that move integers in ways that the model has no formula for, and the edges that move them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from polyregion.affine.tree import Exit, ExitKind, LoopOp, Node, Value
from polyregion.affine.tree.flow import always_exits, carried_by, incoming, inits_of
from polyregion.affine.tree.semantics import RegionFlow, semantics

from ...presburger.conditions import TRUE, Condition, all_of, negation, truth
from ...presburger.terms import Atom, Role, Term, Unknown, Variable
from ..builder import width
from ..model import Model
from ..scopes import Induction, is_fixed_by
from ..values.overflow import OrdinaryRanges
from .growth import wrapping

#: A cursor of 32 bits that stays within this does not wrap on its way to the next iteration.
_MODEST = 1 << 20


class Edge(NamedTuple):
    """When `op` runs and `condition` holds, the variables of a `Point` may get these `values`."""

    op: Node
    values: dict[Atom, Term]
    condition: Condition = TRUE


class Point(NamedTuple):
    """The top of a loop's body or its exit: its unknown integers by position, and every way to get there."""

    variables: dict[int, Atom]
    edges: Sequence[Edge]


class CursorLoop(NamedTuple):
    op: Node
    head: Point
    exit: Point
    #: Its variable, if that is known at the first iteration and at the next.
    induction: Induction | None


#: An op that hands values on, where a condition holds.
_Way: TypeAlias = tuple[Node, Sequence[Value], Condition]


def cursor_loops(model: Model) -> Iterator[CursorLoop]:
    for op, levels in model.inner_levels.items():
        is_as_written = not any(isinstance(level, Induction) and level.is_recovered for level in levels)
        if carried_by(op) and is_as_written and op in model.scopes and (found := _cursor_loop(model, op)):
            yield found


def _cursor_loop(model: Model, op: Node) -> CursorLoop | None:
    if isinstance(op, LoopOp) and (op.is_parallel or len(op.dimensions) != 1):
        return None
    if any(len(region.blocks) != 1 for region in op.regions):
        return None
    exits = [inner for inner in op.walk() if isinstance(inner, Exit) and inner.target is op]
    body = op.regions[-1].entry
    repeats: list[Node] = [inner for inner in exits if inner.kind is ExitKind.CONTINUE]
    repeats += [] if always_exits(body) else body.ops[-1:]
    entering: list[_Way] = [(op, inits_of(op), TRUE), *((inner, inner.operands, TRUE) for inner in repeats)]
    leaving: list[_Way] = [
        (inner, inner.operands, TRUE) for inner in exits if inner.kind is not ExitKind.CONTINUE
    ]
    if isinstance(op, LoopOp):
        leaving += entering
    elif semantics(op).regions is RegionFlow.WHILE and op.regions[0].entry.ops:
        test = op.regions[0].entry.ops[-1]
        if test.operands and test.operands[0] in model.terms:
            leaving.append((test, test.operands[1:], negation(truth(model.terms[test.operands[0]]))))
    head, exit = _point(model, carried_by(op), entering), _point(model, op.results, leaving)
    induction = _regular_induction(model, op)
    if induction:
        first, *others = head.edges or [Edge(op, {})]
        first.values[induction] = induction.first
        for edge in others:
            edge.values[induction] = induction.term + induction.step * induction.sign
    head, exit = (_with_wrapping(model, point, carried_by(op)) for point in (head, exit))
    return CursorLoop(op, head, exit, induction) if head.variables or exit.variables else None


def _with_wrapping(model: Model, point: Point, carried: Sequence[Value]) -> Point:
    sources = {atom: carried[k : k + 1] or carried for k, atom in point.variables.items()}
    return point._replace(edges=with_wrapping(model, point.edges, sources))


def with_wrapping(
    model: Model, edges: Sequence[Edge], sources: Mapping[Atom, Collection[Value]]
) -> list[Edge]:
    """With one more edge for each on which a variable may have grown past 64 bits."""
    found = list(edges)
    for edge in edges:
        if wrap := wrapping(model, model.scopes[edge.op], edge.values, sources):
            values, condition = wrap
            found.append(Edge(edge.op, values, all_of((edge.condition, condition))))
    return found


def _point(model: Model, phis: Sequence[Value], ways: Sequence[_Way]) -> Point:
    if any(op not in model.scopes or len(values) != len(phis) for op, values, _ in ways):
        return Point({}, [])
    sources, variables = incoming(model.function), {}
    for position, phi in enumerate(phis):
        atom = model.terms[phi].atom if phi in model.terms else None
        is_own = isinstance(atom, Unknown) and model.value_of[atom] is phi and width(phi) in (32, 64)
        has_all_ways = phi in sources and set(sources[phi]) == {values[position] for _, values, _ in ways}
        if atom and is_own and has_all_ways:
            variables[position] = atom
    edges = [
        Edge(op, {atom: _term(model, values[k]) for k, atom in variables.items()}, condition)
        for op, values, condition in ways
    ]
    return Point(variables, edges)


def narrow_and_unbounded(model: Model, loop: CursorLoop, sides: Sequence[Term]) -> set[Atom]:
    """Its cursors of 32 bits, unless these invariants keep them all within what ordinary inputs allow."""
    narrow = {atom for atom in loop.head.variables.values() if width(model.value_of[atom]) == 32}
    after = {atom for atom in loop.exit.variables.values() if width(model.value_of[atom]) == 32}
    is_bounded = all(_is_limited(model, atom, sign, sides) for atom in narrow for sign in (1, -1))
    return set() if is_bounded and len(after) <= len(narrow) else narrow | after


def _is_limited(model: Model, cursor: Atom, sign: int, sides: Sequence[Term]) -> bool:
    """Whether a side limits `sign * cursor` by a modest sum of parameters."""
    for side in sides:
        limit = side + cursor.term * sign
        is_of_parameters = all(leaf.name in model.variables for leaf in limit.leaves)
        if is_of_parameters and OrdinaryRanges().of(limit, 32).high < _MODEST:
            return True
    return False


def _term(model: Model, value: Value) -> Term:
    return model.terms.get(value) or Variable(Role.LOCAL).term


def _regular_induction(model: Model, op: Node) -> Induction | None:
    level = model.inner_levels[op][-1]
    if (
        not isinstance(level, Induction)
        or level.variable_step
        or model.terms.get(level.loop.iv) != level.term
    ):
        return None
    # A loop that can wrap starts, in the model, at the end of its type.
    can_wrap = width(level.loop.iv) != 64 or level.loop.op.is_unsigned or abs(level.first.constant) >= 1 << 62
    is_known = all(is_fixed_by(leaf, model.scopes[op].levels) for leaf in level.first.leaves)
    return level if is_known and not can_wrap else None
