"""When two effects touch the same element, split by the level at which their iterations first differ.

With A and B the maps from iterations to elements, the pairs are B^-1 after A. An unknown value is one
more input of each map, and the two are equated where both executions see the same definition of it.
Unknowns, and the variables of recovered loops, are projected out of the answer.

Flat subscripts are delinearized first. Products that are left are unknowns here, and the prover then takes
out the levels and directions that cannot occur.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from functools import partial
from operator import sub

import islpy as isl

from ..model.effects.effect import Effect
from ..model.executions import has_products
from ..model.model import Model
from ..model.relations import Relation, iteration_inputs, relation, with_distinct_names
from ..model.schedule import IN, OUT, Repetition, first_differing_at, is_written_band
from ..model.scopes import is_fixed_by
from ..model.slicing import without_data_tests
from ..presburger import sets
from ..presburger.allowance import Allowance
from ..presburger.terms import Atom, Unknown
from .coordinates import EXACT, Cell, Coordinates, cell, coordinates_for, is_stable
from .delinearization import Delinearizer
from .dependence import Conflict, Interval
from .products import ExecutionPairs
from .stripes import Stripes, keep_apart, stripes_of

#: Of two accesses that depend on data, no more pairs of convex pieces are searched for a race.
_MAX_CASES = 256


class Conflicts:
    """Pairs whose subscripts differ by the same constants have the same conflicts, and share the work.

    With `carriers`, only the conflicts that one of those carries are looked for.
    """

    def __init__(self, model: Model, carriers: Collection[Repetition] | None = None) -> None:
        self.model = model
        self._carriers = carriers
        self.budget = sets.budget if carriers is None else Allowance().budget
        self._relations: dict[Hashable, tuple[Relation, bool]] = {}
        self._delinearizer = Delinearizer(model)
        self._found: dict[Hashable, list[Conflict]] = {}
        self._shapes: dict[Hashable, int] = {}
        self._signatures: dict[Effect, tuple[int, tuple[int, ...]]] = {}
        self._stripes: dict[Effect, Stripes] = {}

    def between(self, source: Effect, sink: Effect, needs_pairs: bool = True) -> list[Conflict]:
        """The conflicts from `source` to `sink`. One in the same iteration is listed whichever is first.

        Unless it `needs_pairs`, one that is inexact may hold all pairs of its depth.
        """
        allocation = source.allocation
        is_same = allocation is not None and allocation is sink.allocation
        if is_same and self._carriers and keep_apart(self._stripes_of(source), self._stripes_of(sink)):
            return []
        key = self._shift_key(source, sink) if is_same else (_domain_key(source), _domain_key(sink))
        if _are_swapped(source, sink):
            key = source, sink
        found = self._found.get((key, needs_pairs))
        if found is None:
            found = self._found[key, needs_pairs] = (
                [] if is_same and _are_apart(source, sink) else self.solve(source, sink, needs_pairs)
            )
        return found

    def _stripes_of(self, effect: Effect) -> Stripes:
        if effect not in self._stripes:
            path = self.model.schedule.path(effect.node)
            self._stripes[effect] = stripes_of(effect, path, self._carriers or ())
        return self._stripes[effect]

    def _shift_key(self, source: Effect, sink: Effect) -> Hashable:
        first, offsets = self._signatures.get(source) or self._sign(source)
        second, others = self._signatures.get(sink) or self._sign(sink)
        if len(offsets) != len(others):
            return first, second, offsets, others
        return first, second, tuple(map(sub, others, offsets))

    def _sign(self, effect: Effect) -> tuple[int, tuple[int, ...]]:
        """A number for all about the effect but the constants in its subscripts, and those constants."""
        shape, offsets = _shape_and_offsets(effect)
        self._signatures[effect] = self._shapes.setdefault(shape, len(self._shapes)), offsets
        return self._signatures[effect]

    def solve(self, source: Effect, sink: Effect, needs_pairs: bool = True) -> list[Conflict]:
        """The general path."""
        common = self.model.schedule.common(source.node, sink.node)
        try:
            with self.budget():
                return list(self._solve(source, sink, common, needs_pairs))
        except sets.TooHard:
            return list(_all_pairs(source, sink, common, self._positions(common)))

    def _positions(self, common: Sequence[Repetition]) -> Sequence[int]:
        """The levels at which two executions may first differ. The one past the end is for none."""
        if self._carriers is None:
            return range(len(common) + 1)
        return [position for position, node in enumerate(common) if node in self._carriers]

    def _relation(self, effect: Effect, touched: Cell) -> tuple[Relation, bool]:
        """With whether it has all of the effect's guards. Under tests of data, no race is certain anyway."""
        scope = effect.scope
        key = scope, touched.active, *touched.terms
        if key not in self._relations:
            if self._carriers is not None:
                about = touched.active.leaves.union(*(term.leaves for term in touched.terms))
                scope = without_data_tests(scope, about)
            self._relations[key] = relation(self.model, scope, *touched), scope is effect.scope
        return self._relations[key]

    def _cells(self, source: Effect, sink: Effect, coordinates: Coordinates) -> tuple[Cell, Cell]:
        cells = cell(source, coordinates), cell(sink, coordinates)
        return self._delinearizer.cells((source.scope, sink.scope), cells)

    def execution_pairs(self, source: Effect, sink: Effect, carrier: Repetition) -> ExecutionPairs | None:
        """Those that `carrier` carries, if products of variables may be all that keeps them inexact."""
        common, ends = self.model.schedule.common(source.node, sink.node), (source, sink)
        allocation, position = source.allocation, common.index(carrier)
        if allocation is None or allocation is not sink.allocation or position < len(allocation.levels):
            return None
        if not (_both_happen(source, sink) and all(end.has_exact_subscripts for end in ends)):
            return None
        if any(isinstance(leaf, Unknown) for end in ends for leaf in end.scope.leaves):
            return None
        cells = self._cells(source, sink, coordinates_for(source, sink))
        pairs = ExecutionPairs(self.model, ends, cells, common, position)
        return pairs if has_products(pairs.executions.leaves) else None

    def _solve(
        self, source: Effect, sink: Effect, common: Sequence[Repetition], needs_pairs: bool
    ) -> Iterator[Conflict]:
        allocation = source.allocation if source.allocation is sink.allocation else None
        are_comparable = allocation is not None and source.has_known_subscripts and sink.has_known_subscripts
        renewed = min(len(allocation.levels), len(common)) if allocation else 0
        both_happen = _both_happen(source, sink)
        meetings: dict[Coordinates, _Meeting] = {}
        for position in self._positions(common):
            if source.allocation and position >= len(source.allocation.levels) and _are_swapped(source, sink):
                continue
            # Outside the levels at which a memref is defined, each execution has another one.
            is_another = position < renewed
            if is_another and is_stable(source):
                continue
            coordinates = Coordinates.NONE
            if are_comparable and not is_another:
                coordinates = coordinates_for(source, sink)
            if not needs_pairs and self._is_plainly_inexact(source, sink, coordinates, common, position):
                yield from _all_pairs(source, sink, common, [position])
                continue
            if coordinates not in meetings:
                cells = self._cells(source, sink, coordinates)
                relations, are_whole = zip(*map(self._relation, (source, sink), cells), strict=True)
                both_happen &= all(are_whole)
                if self._carriers is not None and _has_too_many_cases(*relations):
                    raise sets.TooHard("it has too many cases")
                exactly = partial(ExecutionPairs, self.model, (source, sink), cells, common)
                meetings[coordinates] = _Meeting(relations[0], relations[1], common, exactly)
            may_be_exact = both_happen and coordinates in EXACT
            if found := meetings[coordinates].at(position, may_be_exact, self._carriers is None):
                yield found

    def _is_plainly_inexact(
        self,
        source: Effect,
        sink: Effect,
        coordinates: Coordinates,
        common: Sequence[Repetition],
        position: int,
    ) -> bool:
        """The fast path: a search finds two executions that may meet, and that are not sure to."""
        cells = cell(source, coordinates), cell(sink, coordinates)
        pairs = ExecutionPairs(self.model, (source, sink), cells, common, position)
        if _both_happen(source, sink) and coordinates in EXACT:
            return pairs.is_seen_to_turn_on_data
        return pairs.executions.point is not None


def _has_too_many_cases(source: Relation, sink: Relation) -> bool:
    """isl counts an operation as one however large its operands are, so its budget does not see this."""
    cases = source.known.n_basic_map() * sink.known.n_basic_map()
    return cases > _MAX_CASES and source.depends_on_unknowns and sink.depends_on_unknowns


def _both_happen(source: Effect, sink: Effect) -> bool:
    return all(end.is_must_access and not end.scope.unknown_guards for end in (source, sink))


def _are_swapped(source: Effect, sink: Effect) -> bool:
    return sink.allocation is not None and sink.allocation.value in source.apart_from


def _are_apart(source: Effect, sink: Effect) -> bool:
    """The fast path: in some dimension the subscripts' intervals do not meet."""
    if not (source.has_exact_subscripts and sink.has_exact_subscripts and is_stable(source)):
        return False
    coordinates = coordinates_for(source, sink)
    pairs = zip(cell(source, coordinates).terms, cell(sink, coordinates).terms, strict=True)
    return any(a.high < b.low or b.high < a.low for a, b in pairs)


def _shape_and_offsets(effect: Effect) -> tuple[Hashable, tuple[int, ...]]:
    touched = effect.touched
    if touched is None:
        return effect, ()
    buffer, allocation = touched.buffer, touched.buffer.allocation
    traits = effect.scope, allocation.shape, allocation.levels, effect.has_exact_subscripts, is_stable(effect)
    if effect.overlapping_layout or effect.is_summary:
        return effect, ()
    if not effect.is_must_access:
        return (traits, buffer.shape, buffer.place, buffer.is_flat, buffer.width), ()
    if not effect.has_exact_subscripts or touched.lanes or buffer.is_flat:
        return effect, ()
    place = buffer.locate(touched.index)
    return (traits, touched.active, *(term.parts for term in place)), tuple(term.constant for term in place)


def _domain_key(effect: Effect) -> Hashable:
    """All that matters about an effect when its elements cannot be compared with the other's."""
    if effect.is_must_access and effect.touched:
        return effect.scope, effect.touched.active
    return effect.scope, None


class _Meeting:
    """All pairs of executions that touch the same cell."""

    def __init__(
        self,
        source: Relation,
        sink: Relation,
        common: Sequence[Repetition],
        exactly: Callable[[int], ExecutionPairs],
    ) -> None:
        self._exactly = exactly
        self.source, self.sink, self.common = source, sink, common
        self.pairs = source.known.apply_range(sink.known.reverse())
        self.is_empty = self.pairs.is_empty()
        # Where no cells are compared, nearly every pair conflicts, and the prover would be asked in vain.
        self._has_products = source.known.dim(OUT) > 0 and has_products((*source.unknowns, *sink.unknowns))

    def at(self, position: int, may_be_exact: bool, needs_directions: bool) -> Conflict | None:
        """Those whose iterations agree before level `position` and are in order there."""
        if self.is_empty:
            return None
        pairs = self._ordered(self.pairs, position)
        if pairs.is_empty():
            return None
        is_exact = may_be_exact and not self._depends_on_unknowns(position)
        pairs = _truncated(pairs, self.source.loops, self.sink.loops)
        if not is_exact and self._has_products and self._depends_on_unknowns(position):
            pairs = self._exactly(position).narrowed(pairs, needs_directions)
            if pairs.is_empty():
                return None
        pairs = pairs.coalesce()
        return _conflict(pairs, self.common, position, is_exact)

    def _shared_unknowns(self, position: int) -> list[Atom]:
        """Those that have one value for both executions."""
        levels = [node.level for node in self.common[:position]]
        return [
            leaf for leaf in self.sink.unknowns if leaf in self.source.unknowns and is_fixed_by(leaf, levels)
        ]

    def _ordered(self, pairs: isl.Map, position: int) -> isl.Map:
        sources, sinks = self.source.inputs, self.sink.inputs
        pairs = first_differing_at(pairs, self.common, position, (sources, sinks))
        for leaf in self._shared_unknowns(position):
            pairs = pairs.equate(IN, sources.index(leaf), OUT, sinks.index(leaf))
        return pairs

    def _depends_on_unknowns(self, position: int) -> bool:
        source, sink = self.source, self.sink
        if not (source.unknowns or sink.unknowns):
            return False
        bare = self._ordered(source.bare.apply_range(sink.bare.reverse()), position)
        # An unknown that both see is kept once. If that is left free, it decides nothing.
        for leaf in reversed(self._shared_unknowns(position)):
            bare = bare.project_out(OUT, sink.inputs.index(leaf), 1)
        if bare.involves_dims(IN, source.first_unknown, len(source.unknowns)):
            return True
        return bare.involves_dims(OUT, sink.first_unknown, bare.dim(OUT) - sink.first_unknown)


def _conflict(pairs: isl.Map, common: Sequence[Repetition], position: int, is_exact: bool) -> Conflict:
    """Depth counts the loops as written. What any other repetition carries lies at the innermost depth."""
    written = [node for node in common if is_written_band(node)]
    equal = len([node for node in common[:position] if is_written_band(node)])
    repeats = position < len(common) and not is_written_band(common[position])
    depth = len(written) + 1 if repeats else equal + 1
    return Conflict(
        depth, with_distinct_names(pairs), distances(pairs, len(written), equal), is_exact, repeats
    )


def _truncated(pairs: isl.Map, sources: int, sinks: int) -> isl.Map:
    """The projection onto so many leading dimensions of each side."""
    for side, kept in ((IN, sources), (OUT, sinks)):
        if extra := pairs.dim(side) - kept:
            pairs = pairs.project_out(side, kept, extra)
    return pairs


def distances(pairs: isl.Map, loops: int, equal: int = 0) -> tuple[Interval, ...]:
    """The range of each of the first `loops` differences, of which the first `equal` are known to be 0."""
    if equal == loops:
        return ((0, 0),) * loops
    deltas = _truncated(pairs, loops, loops).deltas()
    return ((0, 0),) * equal + tuple(_open_ended(*sets.span(deltas, k)) for k in range(equal, loops))


def _open_ended(low: int | None, high: int | None) -> Interval:
    """A range that ends only where 64 bits do is one without an end: no memory has 2^48 elements."""
    if low == high:
        return low, high
    if low is not None and low <= -(1 << 48):
        low = None
    if high is not None and high >= 1 << 48:
        high = None
    return low, high


def _all_pairs(
    source: Effect, sink: Effect, common: Sequence[Repetition], positions: Sequence[int]
) -> Iterator[Conflict]:
    """What stands in for an answer that isl could not give."""
    inputs = iteration_inputs(source.scope), iteration_inputs(sink.scope)
    loops = len(source.scope.written_inductions), len(sink.scope.written_inductions)
    everything = isl.Map.universe(isl.Space.alloc(isl.DEFAULT_CONTEXT, 0, *map(len, inputs)))
    for position in positions:
        pairs = _truncated(first_differing_at(everything, common, position, inputs), *loops)
        yield _conflict(pairs, common, position, is_exact=False)
