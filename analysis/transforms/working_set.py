"""What one iteration of a loop does to a memref, in terms of the values that are at hand as it starts."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import takewhile
from operator import or_

import islpy as isl

from polyregion.affine.tree import Access, LoopOp

from ..dependences.analysis import Analysis
from ..model.schedule import IN, OUT, is_written_band
from ..model.scopes import Scope
from ..model.wording import describe, label, reason
from ..presburger import sets
from ..presburger.conditions import all_of, less, within
from .legality import refused
from .scop import region_scopes
from .symbols import Symbols


class WorkingSet:
    """`written` is exact. `live_in` holds each element whose value from before the iteration is read.

    Where a load depends on data, that is all that it may read within the memref. Raises
    IllegalTransformation where a store does.
    """

    def __init__(self, analysis: Analysis, symbols: Symbols, op: LoopOp, accesses: Sequence[Access]) -> None:
        self._analysis, self._model, self._symbols = analysis, analysis.model, symbols
        scopes = region_scopes(self._model, op, op.body)
        if not scopes or any(access not in self._model.scopes for access in accesses):
            raise refused(f"{describe(op)} is not followed")
        self._body = scopes[0]
        touched = {access: self._touched(access) for access in accesses}
        writes = {access: elements for access, elements in touched.items() if access.is_write}
        self.touched = reduce(or_, (elements.range() for elements in touched.values())).coalesce()
        nothing = isl.Set.empty(self.touched.get_space())
        self.written = reduce(or_, (elements.range() for elements in writes.values()), nothing).coalesce()
        reads = (self._first_read(read, touched[read], writes) for read in accesses if read.is_read)
        self.live_in = reduce(or_, reads, nothing).coalesce()
        #: What holds of the symbols in each iteration.
        self.context = symbols.context(self._body, sets.names_of(self.touched))

    def _touched(self, access: Access) -> isl.Map:
        """From the iterations of the loops within to the elements."""
        model, scope = self._model, self._model.scopes[access]
        function, converter = model.access_function(access), model.converter
        added: list[Scope] = list(takewhile(lambda each: each is not self._body, scope.chain()))
        runs = all_of([function.active, *(each.own_condition() for each in added)])
        own = {*scope.inductions[len(self._body.inductions) :], *function.lanes}
        leaves = runs.leaves.union(*(term.leaves for term in function.index)) - own
        missing = sorted(
            (leaf for leaf in leaves if not self._symbols.has(leaf)), key=lambda leaf: leaf.serial
        )
        doubts = [f"it is not known whether {each.unknown_guard}" for each in added if each.unknown_guard]
        doubts += [reason(leaf) if leaf.is_unknown else f"{label(leaf)} is not at hand" for leaf in missing]
        if function.unknown_elements:
            raise refused(f"the elements of {describe(access)} are not known: {function.unknown_elements}")
        if doubts and access.is_write:
            raise refused(f"it is not known which elements {describe(access)} writes: {doubts[0]}")
        if doubts:
            inside = [within(*pair) for pair in zip(function.index, function.buffer.shape or (), strict=True)]
            runs = all_of([runs, *inside])
        points = converter.condition(runs) & converter.open_facts(missing)
        self._require_no_wrapping(access, points)
        cells = [f"cell'{k}" for k in range(len(function.index))]
        for cell, term in zip(cells, function.index, strict=True):
            points &= converter.equation(cell, term)
        inputs = [level.name for level in scope.written_inductions[len(self._body.written_inductions) :]]
        at_hand = {leaf.name for leaf in (leaves | runs.leaves) - own if self._symbols.has(leaf)}
        used = [name for name in sets.names_of(points) if name in at_hand and sets.involves(points, name)]
        found = isl.Map.from_range(sets.as_points(points, [*inputs, *cells], used))
        found = found.move_dims(IN, 0, OUT, 0, len(inputs))
        if not found.range().is_bounded():
            raise refused(f"the elements of {describe(access)} have no bounds that are at hand")
        return found

    def _require_no_wrapping(self, access: Access, runs: isl.Set) -> None:
        """In the local buffer, a subscript that counts from the end would mean another element."""
        converter = self._model.converter
        for dimension in access.wrapping:
            subscript = self._model.subscripts[access][dimension]
            negative = converter.condition(less(subscript, 0)) & converter.facts(subscript.leaves)
            if not (negative & runs & converter.domain(self._body).runs).is_empty():
                raise refused(f"{describe(access)} may count from the end of an axis")

    def _first_read(self, read: Access, elements: isl.Map, writes: dict[Access, isl.Map]) -> isl.Set:
        """The elements that it reads before any store has written them."""
        if (time := self._time(read)) is None:
            return elements.range()
        reads = elements.reverse().apply_range(time)
        later = isl.Map.lex_lt(time.get_space().range())
        for write, written in writes.items():
            if (written_at := self._time(write)) is not None:
                reads -= written.reverse().apply_range(written_at).apply_range(later)
        return reads.domain()

    def _time(self, access: Access) -> isl.Map | None:
        """Its time within the iteration, if its loops as written tell that."""
        if not all(map(is_written_band, self._model.schedule.path(access)[len(self._body.levels) :])):
            return None
        depth = len(self._body.written_inductions)
        return (
            self._analysis.times[access]
            .project_out(IN, 0, depth)
            .project_out(OUT, 0, 2 * depth)
            .reset_tuple_id(IN)
        )
