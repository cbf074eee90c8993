"""May executions be reordered? They may if every dependence still runs from earlier to later.

A yes is a proof. A no is exact if the dependence that it names is.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product

import islpy as isl

from polyregion.affine.tree import Node, accesses_of

from ..dependences.analysis import Analysis
from ..dependences.dependence import Dependence
from ..dependences.reductions import accumulations_of
from ..displayed import Displayed
from ..model.schedule import OUT
from .nests import passing_obstacle


@dataclass(frozen=True)
class Legality(Displayed):
    """True if a transformation is proved to keep the results. If not, `dependence` or `reason` says why."""

    is_legal: bool
    dependence: Dependence | None = None
    reason: str | None = None

    def __bool__(self) -> bool:
        return self.is_legal

    def __str__(self) -> str:
        return "legal" if self.is_legal else f"not legal: {self.reason}"


class IllegalTransformation(ValueError):
    """A transformation may change the results, or an op stands in its way. `legality` says why."""

    def __init__(self, legality: Legality) -> None:
        super().__init__(legality)
        self.legality = legality


def verdict(forbidding: Iterable[Dependence]) -> Legality:
    """Legal if there is no such dependence. Of several, it names an exact one."""
    if worst := min(forbidding, key=lambda dependence: not dependence.exact, default=None):
        return Legality(False, worst, str(worst))
    return Legality(True)


def refusal(reason: str) -> Legality:
    return Legality(False, None, reason)


def refused(reason: str) -> IllegalTransformation:
    return IllegalTransformation(refusal(reason))


def require(legality: Legality) -> None:
    if not legality:
        raise IllegalTransformation(legality)


def parts(op: Node) -> Iterator[Node]:
    """An op, all that is in it, and their accesses."""
    for inner in (op, *op.walk()):
        yield inner
        yield from accesses_of(inner)


@lru_cache(maxsize=256)
def time_map(depth: int, coordinates: tuple[object, ...]) -> isl.Map:
    """From `[i0, i1, ...]` to these formulas in them."""
    variables = ", ".join(f"i{k}" for k in range(depth))
    return isl.Map(f"{{ [{variables}] -> [{', '.join(map(str, coordinates))}] }}")


@dataclass(frozen=True, eq=False)
class Candidate:
    """A new order for the executions of consecutive `ops`, within one iteration of `depth` outer loops.

    `time` maps the iterations of a node's loops to a vector, and all vectors have one length. They are
    compared lexicographically. Executions that share a time keep their order.
    """

    analysis: Analysis
    ops: Sequence[Node]
    depth: int
    time: Callable[[Node], isl.Map]
    reassociate: bool = False
    #: Whether time must not go back in any of its dimensions, so that they can be tiled.
    is_permutable: bool = False
    #: Whether all runs in the same order as before, as when one loop is cut into tiles.
    keeps_order: bool = False

    def legality(self) -> Legality:
        if self.keeps_order:
            return Legality(True)
        answer = verdict(d for d, pairs in self.dependences if self.reverses(d, pairs))
        moved = [inner for op in self.ops for inner in (op, *op.walk())]
        is_exact = answer.dependence is not None and answer.dependence.exact
        if not is_exact and (obstacle := passing_obstacle(self.analysis.model, moved)):
            return Legality(False, answer.dependence, obstacle)
        return answer

    @cached_property
    def dependences(self) -> list[tuple[Dependence, isl.Map]]:
        return dependences_within(self.analysis, self.ops, self.depth)

    def reverses(self, dependence: Dependence, pairs: isl.Map) -> bool:
        """Whether the sink of one of these pairs gets ahead of its source, in a way that matters."""
        broken = pairs & self._overtaken(dependence.source, dependence.sink)
        if self.reassociate and not broken.is_empty() and is_between_updates(self.analysis, dependence):
            # Two updates may swap, as long as one does not come between the load and store of the other.
            update = accumulations_of(self.analysis.model).update
            ends = product(update(dependence.source), update(dependence.sink))
            return not all(broken <= self._overtaken(source, sink) for source, sink in ends)
        return not broken.is_empty()

    def _overtaken(self, source: Node, sink: Node) -> isl.Map:
        """The pairs of iterations in which `sink` comes first."""
        first, second = self.time(source), self.time(sink)
        if not self.is_permutable:
            return first.lex_gt_map(second)
        anywhere = isl.Map.universe(first.get_space().range().map_from_set())
        backwards = isl.Map.empty(anywhere.get_space())
        for k in range(first.dim(OUT)):
            backwards |= anywhere.order_gt(isl.dim_type.in_, k, OUT, k)
        return first.apply_range(backwards).apply_range(second.reverse())


def dependences_within(
    analysis: Analysis, ops: Sequence[Node], depth: int
) -> list[tuple[Dependence, isl.Map]]:
    """Those among `ops`, each with its pairs in one run of `depth` loops and whatever else is around."""
    inside = {node for op in ops for node in parts(op)}
    found = []
    for dependence in analysis.dependences():
        if dependence.depth > depth and dependence.source in inside and dependence.sink in inside:
            pairs = dependence._conflict.pairs_in_one_run
            if pairs is not None:
                found.append((dependence, pairs))
    return found


def is_between_updates(analysis: Analysis, dependence: Dependence) -> bool:
    """Whether it only orders two whole updates of an element, by one associative operator."""
    accumulations = accumulations_of(analysis.model)
    source, sink = dependence.source, dependence.sink
    operator = accumulations.operators.get(source)
    if operator is None or operator != accumulations.operators.get(sink):
        return False
    if dependence._conflict.is_carried:
        return True
    rank = analysis.model.schedule.rank
    return max(map(rank, accumulations.update(source))) < min(map(rank, accumulations.update(sink)))
