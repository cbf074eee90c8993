"""Conflicts as conditions on two executions: for the prover where they turn on products, and for a search."""

from __future__ import annotations

from collections.abc import Sequence

import islpy as isl

from ..model.effects.effect import Effect
from ..model.executions import Executions
from ..model.model import Model
from ..model.relations import with_distinct_names
from ..model.schedule import IN, OUT, Axis, Band, Repetition, is_written_band
from ..model.scopes import Induction, is_fixed_by
from ..presburger import sets
from ..presburger.conditions import Condition, IsZero, NonNegative, Substitution, all_of, at_least, negation
from ..presburger.nonlinear.prover import PROOF_STEPS, refutes
from ..presburger.nonlinear.systems import Fuel
from ..presburger.terms import Atom, NonAffine, Role, Term, Unknown, Variable
from .coordinates import Cell


class ExecutionPairs:
    """Executions of two effects that touch one cell, agree before level `position` and are in order there.

    The source has the model's own variables, and the sink has copies of them.
    """

    def __init__(
        self,
        model: Model,
        ends: tuple[Effect, Effect],
        cells: tuple[Cell, Cell],
        common: Sequence[Repetition],
        position: int,
    ) -> None:
        self._model, self._ends, self._common, self._position = model, ends, common, position
        source, sink = (
            all_of((*end.scope.conditions_so_far, cell.active)) for end, cell in zip(ends, cells, strict=True)
        )
        leaves = sink.leaves.union(ends[1].scope.inductions, *(term.leaves for term in cells[1].terms))
        self._copies = _copies(leaves, [node.level for node in common[:position]])
        later = Substitution({leaf: copy.term for leaf, copy in self._copies.items()})
        facts = all_of(model.converter.fact(leaf) for leaf in self._copies)
        meet = [IsZero([a - later.term(b)]) for a, b in zip(*(cell.terms for cell in cells), strict=True)]
        order = [IsZero([self._advance(node)]) for node in common[:position] if isinstance(node, Band)]
        carrier = [node for node in common[position : position + 1] if isinstance(node, Band)]
        conditions = [model.assumed, source, later.condition(all_of((sink, facts))), *order]
        conditions += [NonNegative([self._advance(node) - 1]) for node in carrier]
        self.executions = Executions(model.converter, (*conditions, *meet))
        self._has_unknowns = any(isinstance(leaf, Unknown) for leaf in leaves | self.executions.leaves)
        self._meeting = source, later.condition(sink), *meet
        self._bounding = source.leaves | sink.leaves
        self._limited: dict[int, Executions] = {}

    def _advance(self, band: Band) -> Term:
        """How much later the sink is in one loop."""
        return (self._copies[band.level].term - band.level.term) * band.level.sign

    @property
    def is_seen_to_turn_on_data(self) -> bool:
        """Whether two executions are found that meet with some data, and not with other data."""
        point = self.executions.point
        if point is None or any(end.scope.local_assumptions for end in self._ends):
            return False
        data = {copy for leaf, copy in self._copies.items() if isinstance(leaf, Unknown)}
        fixed = {leaf for leaf in self.executions.leaves if not (leaf in data or isinstance(leaf, Unknown))}
        return self._model.converter.points.near(point, [negation(all_of(self._meeting))], fixed) is not None

    def narrowed(self, pairs: isl.Map, needs_directions: bool) -> isl.Map:
        """Pairs of iterations of the loops as written, less the directions that are proved not to occur."""
        allowance = Fuel(2 * PROOF_STEPS // 3)

        def is_impossible(*conditions: Condition) -> bool:
            with allowance.share(PROOF_STEPS // 2) as fuel:
                return refutes(self._model.converter, (*self.executions.conditions, *conditions), fuel)

        if is_impossible():
            return pairs.subtract(pairs)
        written = [node for node in self._common if is_written_band(node)]
        for k, band in enumerate(written if needs_directions else ()):
            if band in self._common[: self._position + 1]:
                continue
            axis, advance = Axis(k, k, band.level.sign), self._advance(band)
            directions: list[tuple[isl.Map, Condition]] = [
                (axis.backwards(pairs), NonNegative([-advance - 1])),
                (axis.forwards(pairs), NonNegative([advance - 1])),
                (axis.same(pairs), IsZero([advance])),
            ]
            for part, holds in directions:
                if not part.is_empty() and is_impossible(holds):
                    pairs = pairs.subtract(part)
        return pairs

    @property
    def needs_odd_strides(self) -> bool:
        """Whether it may take arguments that callers get right.

        Those are negative ones, and a factor that bounds no loop, as a leading dimension does not.
        """
        products = (leaf for leaf in self.executions.leaves if isinstance(leaf, NonAffine))
        factors = {leaf for atom in products for leaf in atom.leaves}
        if any(leaf in factors and leaf not in self._bounding for leaf in self._parameters):
            return True
        return self._at_least(1).sample is None and self._at_least(0).sample is None

    @property
    def _parameters(self) -> list[Variable]:
        return [leaf for leaf in self._model.variables.values() if leaf in self.executions.leaves]

    def _at_least(self, least: int) -> Executions:
        """Those with no parameter below `least`."""
        if least not in self._limited:
            limits = (at_least(leaf.term, least) for leaf in self._parameters)
            self._limited[least] = self.executions.where(*limits)
        return self._limited[least]

    def real(self) -> isl.Map | None:
        """Some pairs of iterations of the loops as written that are sure to conflict, if any are found."""
        if self._has_unknowns:
            return None
        sample = self._at_least(1).sample or self._at_least(0).sample or self.executions.sample
        if sample is None:
            return None
        source, sink = (end.scope.written_inductions for end in self._ends)
        names = [level.name for level in source] + [self._copies[level].name for level in sink]
        parameters = [name for name in self._model.variables if sets.involves(sample.points, name)]
        points = isl.Map.from_range(sets.as_points(sample.points, names, parameters))
        return with_distinct_names(points.move_dims(IN, 0, OUT, 0, len(source)))


def _copies(leaves: frozenset[Atom], shared_levels: Sequence[object]) -> dict[Atom, Variable]:
    """A new variable for each loop's, and for each other leaf that the two executions need not agree on."""
    copies: dict[Atom, Variable] = {}
    for leaf in sorted(leaves, key=lambda leaf: leaf.serial):
        if isinstance(leaf, Induction) or not (
            isinstance(leaf, NonAffine) or is_fixed_by(leaf, shared_levels)
        ):
            copies[leaf] = Variable(Role.LOCAL, leaf.low, leaf.high)
    return copies
