"""One real case of what two threads do, with the smallest numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from polyregion.affine.passes.scaled_loops import scaled_value
from polyregion.affine.tree import Access, Grid, Node
from polyregion.affine.tree.teams import CalleeBody, teams_in

from ..model.effects.effect import Effect
from ..model.scopes import Induction
from ..model.wording import subscript_text
from ..presburger import sets
from ..presburger.sampling import Sampler
from ..presburger.terms import NonAffine, Term, Unknown
from .ordering import Moment
from .questions import Case


@dataclass(frozen=True)
class Thread:
    """One thread at the op `node`.

    `block` and `thread` are its ids along x, y and z. In a parallel loop that is no GPU's, `thread` has the
    loop's variables and `block` is empty. `label` says the same in words. `iteration` has the variables of
    the other loops around the op, as the source spells them. At an access, `index` is its subscripts.
    What has a value that is not known is left out of `iteration`, and makes `index` None.
    """

    node: Node
    block: tuple[int, ...]
    thread: tuple[int, ...]
    label: str
    iteration: dict[str, int]
    index: tuple[int, ...] | None = None

    @property
    def element(self) -> str:
        """Such as `tile[0, 1]`."""
        if not isinstance(self.node, Access):
            return "the element"
        if self.index is None:
            return subscript_text(self.node)
        return f"{self.node.memref}[{', '.join(map(str, self.index))}]"


@dataclass(frozen=True)
class ThreadWitness:
    """With these `parameters` of the function, and these sizes of a launch, two `threads` show a finding."""

    parameters: dict[str, int]
    grid: tuple[int, ...]
    block: tuple[int, ...]
    threads: tuple[Thread, Thread]
    #: The parameters whose values matter.
    relevant: tuple[str, ...] = ()


def witness_of(case: Case, effects: Sequence[Effect | None]) -> ThreadWitness | None:
    """`effects` are what each end does, if it is an access. None if isl cannot tell."""
    try:
        with sets.budget(10):
            return _Point(case).witness(effects)
    except sets.TooHard:
        return None


class _Point:
    def __init__(self, case: Case) -> None:
        self._question = case.question
        self._team = case.question.team
        self._model = self._team.model
        self._sampler = Sampler(self._model.converter, case.points)
        self._relevant = tuple(name for name in self._model.variables if sets.involves(case.points, name))
        # Sizes of arrays are chosen last, so that they are as large as the threads need.
        for parameter in sorted(self._model.parameters, key=lambda each: each.dimension is not None):
            self._fix(self._model.variables[parameter.name].term)
        for end in self._question.ends:
            for level in self._model.scopes[end.op].inductions:
                self._value(end, level.term)
        for leaf in sorted(self._question.executions.leaves, key=lambda leaf: leaf.serial):
            self._fix(leaf.term)

    def _fix(self, term: Term) -> None:
        for leaf in sorted(term.leaves, key=lambda leaf: leaf.serial):
            if isinstance(leaf, NonAffine) or leaf.name in self._sampler.values:
                continue
            if sets.involves(self._sampler.points, leaf.name):
                self._sampler.nearest(leaf.name)
            else:
                self._sampler.fix(leaf.name, max(leaf.low, min(leaf.high, 0)))

    def _value(self, end: Moment, term: Term) -> int:
        return self._own_value(end, self._team.own.term(term))

    def _own_value(self, end: Moment, term: Term) -> int:
        term = self._question.term(end.thread.term(term))
        self._fix(term)
        return self._sampler.value(term)

    def witness(self, effects: Sequence[Effect | None]) -> ThreadWitness:
        end = self._question.ends[0]
        sizes = {level: self._value(end, level.uppers[0]) for level in self._ids(end)}
        grid, block = _by_axis(sizes, 1)
        pairs = zip(self._question.ends, effects, strict=True)
        first, second = (self._thread(end, effect, grid, block) for end, effect in pairs)
        parameters = {name: self._sampler.values[name] for name in self._model.variables}
        own_sizes = {leaf.name for level in sizes for leaf in level.uppers[0].leaves if grid}
        if not self._model.function.launch_sizes:
            own_sizes.clear()
        relevant = tuple(name for name in self._relevant if name not in own_sizes)
        return ThreadWitness(parameters, grid, block, (first, second), relevant)

    def _ids(self, end: Moment) -> list[Induction]:
        teams = teams_in(self._model.function)
        return [level for level in self._model.scopes[end.op].inductions if level.op in teams]

    def _thread(self, end: Moment, effect: Effect | None, grid: Sequence[int], size: Sequence[int]) -> Thread:
        levels = self._model.scopes[end.op].inductions
        values = {
            level: self._value(end, level.term) for level in levels if not isinstance(level.op, CalleeBody)
        }
        ids = {level: values.pop(level) for level in self._ids(end)}
        block, thread = _by_axis(ids, 0)
        if not block:
            label = f"iteration ({', '.join(f'{name} = {value}' for name, value in _by_name(ids).items())})"
        elif max(grid) == 1:
            label = f"thread {_position(thread, size)}"
        else:
            label = f"thread {_position(thread, size)} of block {_position(block, grid)}"
        index = None
        if effect and effect.touched:
            subscripts = [self._team.own.term(term) for term in effect.touched.index]
            if all(self._is_settled(end, term) for term in subscripts):
                index = tuple(self._own_value(end, term) for term in subscripts)
        variables = dict(map(self._variable, values))
        variables |= {atom.label: atom.term for at, atom in self._question.moved if at is end}
        iteration = {
            name: self._own_value(end, term)
            for name, term in variables.items()
            if self._is_settled(end, term)
        }
        return Thread(effect.node if effect else end.op, block, thread, label, iteration, index)

    def _variable(self, level: Induction) -> tuple[str, Term]:
        """That of a loop, for the first thread. A loop that halves a stride is known by the stride."""
        stride = scaled_value(level.loop)
        term = self._model.terms.get(stride) if stride else None
        if term is None or any(isinstance(leaf, Unknown) for leaf in term.leaves):
            return str(level.loop.iv), self._team.own.term(level.term)
        return str(stride), self._team.own.term(term)

    def _is_settled(self, end: Moment, term: Term) -> bool:
        """False if it rests on something unknown that the case has no need of, and so has no value for."""
        leaves = self._question.term(end.thread.term(term)).leaves
        return all(leaf in self._question.executions.leaves for leaf in leaves if isinstance(leaf, Unknown))


def _position(ids: Sequence[int], sizes: Sequence[int]) -> str:
    """`3` or `(3, 0)`: without the last axes along which there is only one."""
    rank = max((axis for axis, size in enumerate(sizes) if size > 1), default=0) + 1
    return str(ids[0]) if rank == 1 else str(tuple(ids[:rank]))


def _by_name(values: dict[Induction, int]) -> dict[str, int]:
    return {str(level.loop.iv): value for level, value in values.items()}


def _by_axis(values: dict[Induction, int], default: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The numbers of the blocks, and those of the threads."""
    blocks, threads = [default] * 3, [default] * 3
    for level, value in values.items():
        if not isinstance(level.op, Grid):
            return (), tuple(values.values())
        axis = level.op.axes[level.op.dimensions.index(level.loop)]
        (threads if level.op.is_threads else blocks)[axis] = value
    return tuple(blocks), tuple(threads)
