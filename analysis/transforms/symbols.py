"""The symbols of generated code: variables of the model that are fixed while it runs, and their values."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import islpy as isl
import sympy

from polyregion.affine.algebra.expressions import FloorDiv, dim
from polyregion.affine.algebra.maps import AffineMap
from polyregion.affine.passes.derivation import Derivation
from polyregion.affine.passes.dialects import as_index, size_of
from polyregion.affine.tree import Node, Value, ValueMap
from polyregion.affine.tree.affine_operands import is_top_level
from polyregion.affine.tree.emitter import Emitter
from polyregion.affine.tree.rewriting import block_of
from polyregion.affine.tree.types import INDEX

from ..model.model import Model
from ..model.scopes import Scope
from ..presburger import sets
from ..presburger.terms import Atom, Monomial


def visible_at(op: Node) -> Iterator[Value]:
    """The values that are defined before an op, in its block and in those around it."""
    yield from op.function.arguments
    for inner in reversed((op, *op.ancestors())):
        block = block_of(inner)
        yield from block.arguments
        yield from (value for earlier in block.ops[: block.ops.index(inner)] for value in earlier.results)


class Symbols:
    """The leaves that can be computed from the function's arguments and from `values`."""

    def __init__(self, model: Model, values: Iterable[Value]) -> None:
        self.model = model
        self._leaves: dict[str, Atom] = dict(model.variables)
        self._parameters = {p.name: p for p in model.parameters if p.argument in model.function.arguments}
        #: For each leaf, the values that are a multiple of it plus a constant.
        self._values: dict[Atom, list[Value]] = {}
        for value in values:
            term = model.terms.get(value)
            if term is not None and len(term.parts) == 1:
                leaf = term.parts[0][0]
                self._values.setdefault(leaf, []).append(value)
                self._leaves[leaf.name] = leaf

    def has(self, leaf: Atom) -> bool:
        if leaf in self._values or (leaf.name in self._parameters and leaf is self._leaves[leaf.name]):
            return True
        if isinstance(leaf, Monomial) and all(
            factor.atom and self.has(factor.atom) for factor in leaf.factors
        ):
            self._leaves[leaf.name] = leaf
            return True
        return False

    def context(self, scope: Scope, names: Sequence[str]) -> isl.Set:
        """What holds in `scope` of the symbols with these names, so that no guard need test it."""
        converter = self.model.converter
        runs, _, leaves = converter.domain(scope)
        known = sets.UNIVERSE
        for name in names:
            if name in self._leaves and self._leaves[name].low == 0:
                known &= sets.linear(0, {name: 1}).nonneg_set()
        # A loop further in may have the name of a variable that is not around it.
        own = {leaf.name for leaf in leaves if self._leaves.get(leaf.name) is leaf}
        return known & sets.only(runs, own.intersection(names)).remove_unknown_divs().coalesce()

    def value(self, name: str, derivation: Derivation, emitter: Emitter) -> Value:
        """The symbol as an index in the copy. What can be computed at its top is, as affine ops need."""
        leaf = self._leaves[name]
        if any(map(is_top_level, self._values.get(leaf, ()))) or name not in self._parameters:
            return self._computed(leaf, derivation, emitter)
        parameter, top = self._parameters[name], Emitter(self.model.function)
        argument = derivation.copy_of(parameter.argument)
        if parameter.dimension is None:
            value = as_index(top, argument)
        else:
            value = size_of(top, argument, parameter.dimension, name)
        derivation.insert(derivation.function, 0, top.take())
        return value

    def _computed(self, leaf: Atom, derivation: Derivation, emitter: Emitter) -> Value:
        terms = self.model.terms
        if leaf not in self._values:
            factors = [self.value(factor.parts[0][0].name, derivation, emitter) for factor in leaf.factors]
            product, *others = factors
            for factor in others:
                product = emitter.binary("arith.muli", product, factor, "product")
            return product
        written = min(
            self._values[leaf], key=lambda v: (not is_top_level(v), v.type != INDEX, not terms[v].atom)
        )
        value, term = derivation.copy_of(written), terms[written]
        if value.type not in (INDEX, None) and is_top_level(value):
            value = _cast_where_defined(derivation, value)
        value = as_index(emitter, value)
        if term.atom:
            return value
        weight = term.parts[0][1]
        solved = FloorDiv((dim(0) - term.constant) * sympy.sign(weight), abs(weight))
        return emitter.apply(ValueMap(AffineMap(1, 0, (solved,)), (value,)), name=written.name)


def _cast_where_defined(derivation: Derivation, value: Value) -> Value:
    function = derivation.function
    owner = value.owner or function
    emitter = Emitter(owner)
    cast = as_index(emitter, value)
    if owner is function and value not in function.arguments:
        return value
    block = function.body if owner is function else block_of(owner)
    position = 0 if owner is function else block.ops.index(owner) + 1
    block.ops.insert(position, *emitter.take())
    block.ops[position].parent = function
    return cast
