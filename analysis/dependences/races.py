"""Conflicts that are carried by a loop which the source claims to be parallel."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum, auto
from functools import cached_property
from typing import NamedTuple

from polyregion.affine import Function, Node
from polyregion.affine.tree import Access, Alloc, LoopOp, Unreduced
from polyregion.affine.tree.semantics import Threads, semantics
from polyregion.affine.tree.teams import is_parallel, team_of, teams_in

from ..model import model_of
from ..model.assumptions.syntax import Assumption
from ..model.effects.callees import may_be_barrier
from ..model.effects.collection import effects
from ..model.effects.effect import Effect
from ..model.executions import Executions
from ..model.model import Model
from ..model.schedule import Repetition
from ..model.scopes import is_fixed_by
from ..presburger import sets
from ..presburger.conditions import all_of, at_least
from ..presburger.terms import Unknown
from .collisions import Collision, made_real
from .conflicts import Conflicts
from .pairs import sharing_pairs
from .same_values import deciding_integers, steady_loads, store_same_value


class Harm(IntEnum):
    """From the least to the most."""

    BENIGN = auto()  # The two store the same value.
    POSSIBLE = auto()
    CERTAIN = auto()


class Race(NamedTuple):
    """`write` is the end of `collision` to blame."""

    write: Node
    harm: Harm
    collision: Collision
    #: What may order the two ends, if anything does.
    barrier: Node | None = None
    #: All collisions of the same two ops in the same loop.
    alike: Sequence[Collision] = ()
    #: The other ops that it stands for.
    covers: Sequence[Node] = ()

    @property
    def rival(self) -> Node:
        source, sink = self.collision.source.node, self.collision.sink.node
        return sink if self.write is source else source


def is_claimed_parallel(op: Node) -> bool:
    """Teams do not count, since `analysis.threads` checks those."""
    return isinstance(op, LoopOp) and op.is_parallel and op not in teams_in(op.function)


def unreduced_values(model: Model) -> Iterator[tuple[LoopOp, Unreduced]]:
    """The values that a parallel loop carries, though each of its threads has a copy of its own."""
    for loop in model.inner_levels:
        if isinstance(loop, LoopOp) and is_claimed_parallel(loop):
            yield from ((loop, op) for op in loop.body.ops if isinstance(op, Unreduced))


def surely_races(loop: LoopOp, marker: Unreduced) -> bool:
    return marker.is_sure_to_be_read and not loop.may_be_serial


def find_races(
    function: Function, may_alias: bool = False, assumptions: Sequence[Assumption] = ()
) -> list[Race]:
    """The worst race of each write. All ops whose elements are not known share one for each nest."""
    model = model_of(function, assumptions)
    if not any(map(is_claimed_parallel, model.inner_levels)):
        return []
    bands = {
        node
        for node in model.schedule.root.walk()
        if isinstance(node, Repetition) and is_claimed_parallel(node.level.op)
    }
    nests: dict[Node, list[Effect]] = {}
    levels = {band.level for band in bands}
    in_nests = (op for op, scope in model.scopes.items() if not levels.isdisjoint(scope.levels))
    for effect in effects(model, may_alias, in_nests):
        if outermost := next((node for node in model.schedule.path(effect.node) if node in bands), None):
            nests.setdefault(outermost.level.op, []).append(effect)
    conflicts = Conflicts(model, bands)
    return [race for op, inside in nests.items() for race in _Nest(conflicts, op, inside).races()]


class _Nest:
    """An outermost parallel loop, with the effects in it."""

    def __init__(self, conflicts: Conflicts, op: Node, inside: list[Effect]) -> None:
        self.model = conflicts.model
        self.conflicts = conflicts
        self.op = op
        self.effects = inside

    def races(self) -> list[Race]:
        worst = self._of_accesses()
        if race := self._of_unknown_elements():
            # A write is benign only if nothing else may touch its element.
            exposed = {node for each in self._with_unknown_elements(worst) for node in _ends(each)}
            worst = {w: found for w, found in worst.items() if found.harm > Harm.BENIGN or w not in exposed}
            worst.setdefault(race.write, race)
        return list(worst.values())

    def _collisions(self, pairs: Iterable[tuple[Effect, Effect]]) -> Iterator[Collision]:
        for source, sink in pairs:
            if not (source.is_atomic and sink.is_atomic):
                for conflict in self.conflicts.between(source, sink, self._needs_pairs(source, sink)):
                    loop = source.node.loops[conflict.depth - 1] if conflict.is_carried else None
                    if loop and not (_is_private(source, loop.op) or _is_private(sink, loop.op)):
                        yield Collision(loop, source, sink, conflict)

    def _needs_pairs(self, source: Effect, sink: Effect) -> bool:
        """Whether it matters in which iterations they may meet. It does if they may store equal integers."""
        if not (self._depends_on_data(source) or self._depends_on_data(sink)):
            return source.is_must_access and sink.is_must_access
        if source.stored is None or sink.stored is None:
            return False
        loops = (loop.op for loop in source.node.loops if is_claimed_parallel(loop.op))
        values = source.stored, sink.stored
        return any(deciding_integers(self.model, loop, values, self._steady_loads) for loop in loops)

    def _of_accesses(self) -> dict[Node, Race]:
        accesses = [effect for effect in self.effects if effect.is_must_access]
        alike: dict[object, list[Collision]] = {}
        worst: dict[Node, Race] = {}
        harmed: set[Node] = set()

        def may_tell_more(pair: tuple[Effect, Effect]) -> bool:
            is_settled = all(end.node in harmed for end in pair if end.writes)
            is_settled &= all(w in worst and worst[w].harm > Harm.BENIGN for w in _blamed(*pair))
            return not (is_settled and any(map(self._depends_on_data, pair)))

        pairs = sorted(dict.fromkeys(_pairs(accesses)), key=_source_order)
        for collision in self._collisions(filter(may_tell_more, pairs)):
            group = alike.setdefault((collision.loop, frozenset(_ends(collision))), [])
            real = made_real(self.conflicts, collision)
            group.append(real)
            blamed = _blamed(collision.source, collision.sink)
            writes = [w for w in blamed if w not in worst or worst[w].harm is not Harm.CERTAIN]
            if not writes and harmed.issuperset(_ends(collision)):
                continue
            harm, barrier = Harm.BENIGN, None
            if not store_same_value(self.model, collision, self._steady_loads):
                harm, barrier = self._judge(real)
            if harm is not Harm.BENIGN:
                harmed.update(_ends(collision))
            for write in writes:
                if write not in worst or harm > worst[write].harm:
                    worst[write] = Race(write, harm, real, barrier, group)
        return {w: race for w, race in worst.items() if race.harm is not Harm.BENIGN or w not in harmed}

    def _depends_on_data(self, effect: Effect) -> bool:
        """Whether values that the nest loads decide where or whether it happens. No race is then certain."""
        index = effect.touched.index if effect.touched else ()
        leaves = effect.scope.leaves.union(*(term.leaves for term in index))
        outside = self.model.scopes[self.op].levels
        return any(isinstance(leaf, Unknown) and not is_fixed_by(leaf, outside) for leaf in leaves)

    def _of_unknown_elements(self) -> Race | None:
        """The first that is found, by preference on a memref that the op is given."""
        opaque = list(dict.fromkeys(effect.node for effect in self.effects if not effect.is_must_access))
        if not opaque:
            return None
        for among in ([effect for effect in self.effects if not effect.is_unknown], self.effects):
            pairs = (pair for pair in _pairs(among) if not all(end.is_must_access for end in pair))
            for collision in self._collisions(pairs):
                write = min(_blamed(collision.source, collision.sink), key=lambda node: node not in opaque)
                return Race(write, Harm.POSSIBLE, collision, covers=opaque)
        return None

    def _with_unknown_elements(self, races: dict[Node, Race]) -> Iterator[Collision]:
        """The collisions of the benign writes with ops whose elements are not known."""
        benign = {write for write, race in races.items() if race.harm is Harm.BENIGN}
        if benign:
            among = [effect for effect in self.effects if effect.node in benign or not effect.is_must_access]
            yield from self._collisions(
                (a, b) for a, b in _pairs(among) if a.is_must_access != b.is_must_access
            )

    def _judge(self, collision: Collision) -> tuple[Harm, Node | None]:
        if not collision.conflict.exact or collision.loop.op.may_be_serial:
            return Harm.POSSIBLE, None
        if collision.whole and collision.whole.needs_odd_strides:
            return Harm.POSSIBLE, None
        if self._needs_odd_offset(collision) or self._needs_negative_argument(collision):
            return Harm.POSSIBLE, None
        if barrier := self._barrier_between(collision):
            return Harm.POSSIBLE, barrier
        return Harm.CERTAIN, None

    def _needs_odd_offset(self, collision: Collision) -> bool:
        """Whether they meet as `a[off + i]` meets itself: only if an argument makes it pass from -1 to 0."""
        model, (first, second) = self.model, _ends(collision)
        if not (isinstance(first, Access) and isinstance(second, Access) and first.memref is second.memref):
            return False
        if first not in model.subscripts or second not in model.subscripts:
            return False
        numbers = {model.variables[each.name] for each in model.parameters if each.dimension is None}
        counter = model.terms.get(collision.loop.iv)
        for k in first.wrapping:
            term = model.subscripts[first][k]
            others = {atom for atom, _ in term.parts}.symmetric_difference([counter and counter.atom])
            if term == model.subscripts[second][k] and others and others <= numbers:
                return True
        return False

    def _needs_negative_argument(self, collision: Collision) -> bool:
        """Whether the two run, but never meet, unless a width or the like is negative.

        It is asked only where negative subscripts count from the end, so that few arguments are meant to be.
        """
        model, ends = self.model, (collision.source, collision.sink)
        numbers = [model.variables[each.name] for each in model.parameters if each.dimension is None]
        if collision.whole or not (numbers and all(getattr(end.node, "wraps", False) for end in ends)):
            return False
        natural = all_of(at_least(number.term, 0) for number in numbers)
        try:
            with sets.budget():
                meet = collision.conflict.pairs.wrap().params() & model.converter.condition(natural)
                runs = (Executions.of(model.converter, end.scope, natural) for end in ends)
                return meet.is_empty() and not any(each.is_empty() for each in runs)
        except sets.TooHard:
            return False

    @cached_property
    def _steady_loads(self) -> set[Node]:
        return steady_loads(self.effects)

    @cached_property
    def _barriers(self) -> list[Node]:
        return [op for op in self.op.walk() if op in self.model.scopes and may_be_barrier(op)]

    def _barrier_between(self, collision: Collision) -> Node | None:
        """To order two accesses, a thread must signal after one of them and another wait before one.

        One barrier between them does both, and so does a pair of ops around them, as for a lock.
        """
        schedule, loop, ends = self.model.schedule, collision.loop, _ends(collision)
        barriers = [op for op in self._barriers if loop in op.loops and _may_join(op, loop.op)]

        def may_precede(first: Node, second: Node) -> bool:
            repeats = schedule.common(first, second)[-1].level.op is not loop.op
            return repeats or second in first.ancestors() or schedule.rank(first) <= schedule.rank(second)

        if not any(may_precede(op, end) for op in barriers for end in ends):
            return None
        return next((op for op in barriers for end in ends if may_precede(end, op)), None)


def _may_join(barrier: Node, loop: LoopOp) -> bool:
    """A barrier of an inner team does not, unless `loop` holds nothing else and so may be part of that."""
    team = team_of(barrier)
    if not team or team[-1] is loop:
        return True
    work = [op for op in loop.body.ops if op.regions or isinstance(op, Access | Alloc)]
    return len(work) == 1 and is_parallel(work[0])


def _is_private(effect: Effect, loop: Node) -> bool:
    """Whether each thread that shares out a loop has its own memory, which it allocates or gets as a copy."""
    allocation = effect.allocation
    if allocation is None or (owner := allocation.value.owner) is None:
        return False
    for outer in loop.ancestors():
        threads = semantics(outer).threads
        if threads in (Threads.TEAM, Threads.WORKSHARING) and owner is outer:
            return True
        if threads is Threads.TEAM:
            return allocation.is_fresh and outer in owner.ancestors()
    return False


def _pairs(among: Sequence[Effect]) -> Iterator[tuple[Effect, Effect]]:
    return ((source, sink) for source, sink, _ in sharing_pairs(among, with_input=False))


def _ends(collision: Collision) -> tuple[Node, Node]:
    return collision.source.node, collision.sink.node


def _blamed(source: Effect, sink: Effect) -> Iterator[Node]:
    """The earlier end if it writes, and the later one if it overwrites what the earlier one reads."""
    if source.writes:
        yield source.node
    if source.reads and sink.writes:
        yield sink.node


def _source_order(pair: tuple[Effect, Effect]) -> list[int]:
    return [end.node.start for end in pair]
