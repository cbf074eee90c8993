"""All races and divergent barriers of a function's threads, with one for each op that is to blame."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from polyregion.affine.passes.lowering import with_gathered_threads
from polyregion.affine.targets import Target, as_tree
from polyregion.affine.text.source import Location
from polyregion.affine.tree import Function, Module, Node
from polyregion.affine.tree.control import Grid, Launch
from polyregion.affine.tree.coverage import is_launched_only_in
from polyregion.affine.tree.teams import is_blocks, teams_in

from ..dependences.races import Harm
from ..displayed import Displayed
from ..isl_limit import without_callers_limit
from ..model import model_of
from ..model.assumptions.syntax import Assumption, as_assumptions
from ..model.effects.collection import effects
from ..model.effects.effect import Effect
from ..model.wording import reasons
from .divergence import Divergence, Divergences
from .ordering import Clock
from .questions import Answer, Solver
from .races import Clash, Races
from .team import teams_of
from .witnesses import ThreadWitness, witness_of

_RULES = {Harm.CERTAIN: "race", Harm.POSSIBLE: "possible-race", Harm.BENIGN: "benign-race"}


@dataclass(eq=False, repr=False)
class Hazard(Displayed):
    """A race or a divergent barrier, at the op `node` of `function` or of a kernel that it launches.

    `rule` is the name of the lint's finding. For a race, `other` is the other access. For a barrier that only
    threads which have ended miss, it is where they end. The ops are copies, at the written ones' positions.
    """

    rule: str
    function: Function
    node: Node
    other: Node | None
    #: The parallel loop in whose iterations the two threads differ.
    team: Node
    answer: Answer
    #: For a race, the two accesses, in the order of the answer's threads.
    ends: Sequence[Effect] = ()

    @property
    def location(self) -> Location:
        """Where its op stands."""
        return self.node.location

    @property
    def site(self) -> Node:
        """Its op, or if that is in another file than `function`, the call or launch that leads there."""
        path = self.function.source.path
        return next(op for op in (self.node, *self.node.ancestors()) if op.source.path == path)

    @property
    def is_race(self) -> bool:
        """False if it is about a barrier."""
        return bool(self.ends)

    @property
    def effects(self) -> Sequence[Effect]:
        """What `node` and `other` do, for a race."""
        return self.ends[::-1] if self._is_turned else self.ends

    @property
    def _is_turned(self) -> bool:
        return self.is_race and self.ends[0].node is not self.node

    @property
    def unit(self) -> str:
        """In what the two differ: `block`, `thread`, or outside a GPU `iteration`."""
        if is_blocks(self.team):
            return "block"
        return "thread" if isinstance(self.team, Grid) else "iteration"

    @property
    def launch(self) -> Node | None:
        """The launch, if its kernel is a function of its own."""
        launches = (op for op in self.team.ancestors() if isinstance(op, Launch) and not op.dimensions)
        return next(launches, None)

    @property
    def reason(self) -> str | None:
        """Why there is no witness."""
        answer = self.answer
        return None if answer.case else answer.doubt or reasons(answer.unknowns, answer.unknown_guards)

    @cached_property
    @without_callers_limit
    def witness(self) -> ThreadWitness | None:
        """A real execution: one thread is at `node`, and the second at `other` or not at the barrier."""
        if self.answer.case is None:
            return None
        found = witness_of(self.answer.case, self.ends or (None, None))
        return replace(found, threads=found.threads[::-1]) if found and self._is_turned else found

    def __repr__(self) -> str:
        return f"<{self.rule} at {self.location}>"


class Hazards(list[Hazard], Displayed):
    """In the order of the source."""


def find_hazards(target: Target, *, assume: str | Iterable[str] = (), may_alias: bool = False) -> Hazards:
    """The races and divergent barriers of GPU threads, and of parallel loops with a barrier.

    `target` and `assume` are as for `check_bounds`. In a module, a kernel is checked at its launches. One
    that has none, or that is itself the target, is checked for all usual shapes of block. With `may_alias`,
    any two memref arguments may overlap.
    """
    tree = as_tree(target)
    if isinstance(tree, Module):
        own = (each for each in tree.functions if not is_launched_only_in(tree, each))
        functions = [*own, *tree.hosts]
    else:
        functions = [tree]
    assumptions = as_assumptions(assume, tree.functions if isinstance(tree, Module) else functions)
    found: dict[Hashable, Hazard] = {}
    for function in functions:
        for hazard in hazards_of(function, may_alias, assumptions):
            found.setdefault((hazard.rule, hazard.node.source.path, hazard.node.start), hazard)
    return Hazards(sorted(found.values(), key=lambda hazard: hazard.node.start))


def hazards_of(
    function: Function, may_alias: bool = False, assumptions: Sequence[Assumption] = ()
) -> list[Hazard]:
    """Those of its own threads, and of the kernels that it launches."""
    gathered = with_gathered_threads(function)
    if gathered is None:
        return []
    model = model_of(gathered, assumptions)
    teams = teams_of(model)
    touching = effects(model, may_alias) if teams else []
    blame, barriers = _Blame(function), list[Hazard]()
    # Inner teams come first, so that a race within a block is shown before one between blocks.
    for team in sorted(teams, key=lambda team: -len(team.outside)):
        clock = Clock(team)
        solver = Solver(clock)
        divergences = Divergences(clock, solver)
        barriers += (_of_barrier(function, team.op, found) for found in divergences.found())
        races = Races(clock, solver, divergences, touching)
        for pair in races.pairs():
            if blame.is_open(team.op, *pair) and (clash := races.clash(*pair)):
                blame.add(clash)
    found = map(_left_to_launches, (*blame.hazards(), *barriers))
    return sorted(found, key=lambda hazard: (hazard.node.start, _is_note(hazard)))


def _left_to_launches(hazard: Hazard) -> Hazard:
    """A launch in another file shows which blocks a kernel is meant for, and gets any error itself."""
    path = hazard.function.launched_in
    if path is None or _is_note(hazard):
        return hazard
    rule = "possible-race" if hazard.is_race else "possible-divergence"
    return replace(hazard, rule=rule, answer=Answer(None, f"it is judged at its launch in {path}"))


def _is_note(hazard: Hazard) -> bool:
    return hazard.rule not in ("race", "divergent-barrier")


def _of_barrier(function: Function, team: Node, found: Divergence) -> Hazard:
    rule = "divergent-barrier" if found.answer.case and not found.ending else "possible-divergence"
    return Hazard(rule, function, found.barrier, found.ending, team, found.answer)


class _Blame:
    """The worst race of each write. All ops whose elements are not known share one for each launch."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._worst: dict[Node, Clash] = {}
        self._harmed: set[Node] = set()
        self._opaque: dict[Node, Clash] = {}

    def is_open(self, team: Node, first: Effect, second: Effect) -> bool:
        """Whether a race of these two could change what is reported."""
        writes = [end.node for end in (first, second) if end.writes and end.is_must_access]
        if first.is_must_access and second.is_must_access:
            is_settled = all(self._harm(op) is Harm.CERTAIN for op in _blamed(first, second))
            return not (is_settled and self._harmed.issuperset(writes))
        return _outermost(team) not in self._opaque or not self._harmed.issuperset(writes)

    def _harm(self, write: Node) -> Harm | None:
        return self._worst[write].harm if write in self._worst else None

    def add(self, clash: Clash) -> None:
        if clash.harm is not Harm.BENIGN:
            self._harmed.update(end.node for end in clash.ends)
        if not all(end.is_must_access for end in clash.ends):
            self._opaque.setdefault(_outermost(clash.team), clash)
            return
        for write in _blamed(*clash.ends):
            if clash.harm > (self._harm(write) or 0):
                self._worst[write] = clash

    def hazards(self) -> Iterator[Hazard]:
        for write, clash in self._worst.items():
            # A write is benign only if nothing else may touch its element.
            if clash.harm is not Harm.BENIGN or write not in self._harmed:
                yield self._hazard(write, clash)
        for clash in self._opaque.values():
            yield self._hazard(next(end.node for end in clash.ends if not end.is_must_access), clash)

    def _hazard(self, write: Node, clash: Clash) -> Hazard:
        first, second = (end.node for end in clash.ends)
        other = second if write is first else first
        return Hazard(_RULES[clash.harm], self._function, write, other, clash.team, clash.answer, clash.ends)


def _outermost(team: Node) -> Node:
    teams = teams_in(team.function)
    return [op for op in (team, *team.ancestors()) if op in teams][-1]


def _blamed(*ends: Effect) -> list[Node]:
    """The plain writes, or failing those the atomic one."""
    writes = [end for end in ends if end.writes]
    return [end.node for end in writes if not end.is_atomic] or [end.node for end in writes]
