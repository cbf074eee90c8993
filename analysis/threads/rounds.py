"""The first rounds of a loop that moves an integer by a rule, as a reduction halves its stride.

To the model such an integer is unknown. In round 0 it is its initial value, and each later one follows.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..model.executions import Executions
from ..model.invariants.cursors import CursorLoop, cursor_loops
from ..model.scopes import Level
from ..presburger.conditions import TRUE, Condition, Substitution, all_of
from ..presburger.terms import Atom, Division, Role, Term, Unknown, Variable
from .team import Team

#: A loop with more rounds than this is followed only for a few.
_MAX_ROUNDS = 12
_A_FEW = 3


class Round(NamedTuple):
    """The `values` of the loop's integers in one round, and where that `is_reached`."""

    values: Mapping[Atom, Term]
    is_reached: Condition


class Rounds(NamedTuple):
    first: Sequence[Round]
    #: Whether there are no others.
    is_complete: bool


def first_rounds(team: Team) -> dict[Level, Rounds]:
    """For each such loop in a team, in the variables of the first thread."""
    model = team.model
    loops = (loop for loop in cursor_loops(model) if loop.head.variables and team.op in loop.op.ancestors())
    followed = {model.inner_levels[loop.op][-1]: _follow(team, loop) for loop in loops}
    return {level: _each_round(team, level) for level in _short_dividing_loops(team)} | followed


def _short_dividing_loops(team: Team) -> Iterator[Level]:
    """Those that count, and on whose round a divisor depends, as in `t % (2 * stride)`."""
    for op in team.ops:
        terms = (team.model.terms.get(result) for result in op.results)
        divisions = (term.atom for term in terms if term is not None and isinstance(term.atom, Division))
        divisors: set[object] = {
            leaf for division in divisions if division for leaf in division.operands[1].leaves
        }
        if divisors:
            unsure = {scope.level for scope in team.scopes_around(op) if scope.unknown_guard}
            loops = (level for level in team.loops_around(op) if level in divisors and level not in unsure)
            yield from (level for level in loops if team.round(level).high <= _MAX_ROUNDS)


def _each_round(team: Team, level: Level) -> Rounds:
    count = team.round(level)
    return Rounds([Round({count: Term(number)}, TRUE) for number in range(count.high + 1)], is_complete=True)


def _is_modelled(term: Term) -> bool:
    """Where an edge hands on a value that has no term, it has a variable that may be anything."""
    return not (type(term.atom) is Variable and term.atom.role is Role.LOCAL)


def _follow(team: Team, loop: CursorLoop) -> Rounds:
    level, own = team.model.inner_levels[loop.op][-1], team.own
    count = team.round(level)
    entering, *repeating = loop.head.edges
    atoms = (atom for atom in loop.head.variables.values() if _is_modelled(entering.values[atom]))
    heads = {own.term(atom.term).parts[0][0]: atom for atom in atoms}
    values = {head: own.term(entering.values[atom]) for head, atom in heads.items()}
    rounds = [Round({**values, count: Term(0)}, TRUE)]
    if len(repeating) != 1:
        return Rounds(rounds, is_complete=False)

    def is_followed(leaves: frozenset[Atom]) -> bool:
        return all(leaf in moves for leaf in leaves if isinstance(leaf, Unknown) and level in leaf.levels)

    following = {head: repeating[0].values[atom] for head, atom in heads.items()}
    moves = {head: own.term(term) for head, term in following.items() if _is_modelled(term)}
    while lost := [head for head, term in moves.items() if not is_followed(term.leaves)]:
        del moves[lost[0]]
    goes_on = all_of(team.domain(repeating[0].op).guards)
    if not (moves and is_followed(goes_on.leaves)):
        return Rounds(rounds, is_complete=False)
    entered = Executions(team.model.converter, (team.model.assumed, team.domain(loop.op).whole))
    while len(rounds) <= _MAX_ROUNDS:
        last = Substitution(rounds[-1].values)
        is_reached = all_of((rounds[-1].is_reached, last.condition(goes_on)))
        if entered.where(is_reached).relaxed.is_empty():
            return Rounds(rounds, is_complete=True)
        values = {head: last.term(term) for head, term in moves.items()}
        rounds.append(Round({**values, count: Term(len(rounds))}, is_reached))
    return Rounds(rounds[:_A_FEW], is_complete=False)
