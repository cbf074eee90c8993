"""Access relations: from the executions of an op to the cells that they touch, as isl maps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import islpy as isl

from ..presburger import sets
from ..presburger.conditions import TRUE, Condition
from ..presburger.terms import Atom, Term
from .model import Model
from .schedule import IN, OUT
from .scopes import Induction, Scope


@dataclass(frozen=True)
class Relation:
    """A map from `inputs` to some coordinates.

    The inputs are the op's `loops` as written, then any that a pass has recovered, and then its `unknowns`.
    `known` also holds all that is known about parameters and unknowns, which `bare` leaves out.
    """

    bare: isl.Map
    known: isl.Map
    inputs: Sequence[Atom]
    loops: int
    unknowns: Sequence[Atom]

    @property
    def first_unknown(self) -> int:
        return len(self.inputs) - len(self.unknowns)

    @property
    def depends_on_unknowns(self) -> bool:
        return self.bare.involves_dims(IN, self.first_unknown, len(self.unknowns))

    def from_loops(self, name: str) -> isl.Map:
        """The map from the loops as written. It holds too much where an unknown matters."""
        return self.known.project_out(IN, self.loops, len(self.inputs) - self.loops).set_tuple_name(IN, name)


def relation(model: Model, scope: Scope, active: Condition = TRUE, cell: Sequence[Term] = ()) -> Relation:
    """From each execution in `scope` to the `cell`s of its `active` lanes."""
    converter = model.converter
    points, assumed, leaves = converter.domain(scope)
    points, leaves = sets.both(points, converter.condition(active)), leaves | active.leaves
    names = [f"cell'{k}" for k in range(len(cell))]
    for name, term in zip(names, cell, strict=True):
        points, leaves = points & converter.equation(name, term), leaves | term.leaves
    unknowns = sorted((leaf for leaf in leaves if leaf.is_unknown), key=lambda leaf: leaf.serial)
    inputs = [*iteration_inputs(scope), *unknowns]

    def as_map(subset: isl.Set) -> isl.Map:
        parameters = [name for name in model.variables if sets.involves(subset, name)]
        spread = sets.as_points(subset, [atom.name for atom in inputs] + names, parameters)
        return isl.Map.from_range(spread).move_dims(IN, 0, OUT, 0, len(inputs))

    known = as_map(sets.both(points, assumed, converter.facts(leaves), converter.assumed()))
    return Relation(
        as_map(points) if unknowns else known, known, inputs, len(scope.written_inductions), unknowns
    )


def iteration_inputs(scope: Scope) -> list[Induction]:
    """The variables that tell executions apart: the loops as written, and then the recovered ones."""
    return sorted(scope.inductions, key=lambda level: level.is_recovered)


def iteration_domain(model: Model, scope: Scope, name: str) -> isl.Set:
    """The iterations of the loops as written in which `scope` may run, or all if isl cannot tell."""
    try:
        with sets.budget():
            return relation(model, scope).from_loops(name).domain().coalesce()
    except sets.TooHard:
        variables = ", ".join(f"i{k}" for k in range(len(scope.written_inductions)))
        return isl.Set(f"{{ {name}[{variables}] }}")


def with_distinct_names(pairs: isl.Map) -> isl.Map:
    """`[i] -> [i]` as `[i] -> [i']`, which is how isl prints it. islpy cannot pickle the first."""
    inputs = {pairs.get_dim_name(IN, k) for k in range(pairs.dim(IN))}
    for k in range(pairs.dim(OUT)):
        name = pairs.get_dim_name(OUT, k)
        if name and name in inputs:
            pairs = pairs.set_dim_name(OUT, k, f"{name}'")
    return pairs
