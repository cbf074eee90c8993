"""The region of an access: the image of its iteration domain under its subscripts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from math import prod
from typing import NamedTuple, TypeAlias

import islpy as isl
import sympy

from polyregion.affine import Access, AffineMap, Value
from polyregion.affine.algebra.expressions import Expr, dim, symbol
from polyregion.affine.tree import Parameter

from ..displayed import Displayed
from ..isl_limit import without_callers_limit
from ..keywords import integer, values_for
from ..model import model_of
from ..model.assumptions.syntax import as_assumptions
from ..model.counterparts import paired_parameters, require_counterparts
from ..model.memory.accesses import AccessFunction, whole
from ..model.memory.buffers import Allocation, delinearize
from ..model.model import Model
from ..model.scopes import Scope
from ..presburger import boxes, sets
from ..presburger.conditions import all_of, within
from ..presburger.counting import CountError, count_points
from ..presburger.terms import NonAffine
from .images import image

Anew: TypeAlias = Callable[[Mapping[str, int]], "MemRefRegion"]


@dataclass(frozen=True, eq=False, repr=False)
class MemRefRegion(Displayed):
    """The elements of `memref` that are touched while the induction variables `symbols` are held fixed.

    `set` has a dimension for each of the memref's. Its isl parameters are `symbol_names` and then the
    names of `parameters`. It is exact if `is_exact`, and otherwise holds too much, never too little.
    """

    memref: Value
    is_write: bool
    symbols: tuple[Value, ...]
    symbol_names: tuple[str, ...]
    parameters: tuple[Parameter, ...]
    set: isl.Set
    is_exact: bool
    #: The memref's own elements, in the same space. Where a size is unknown, it has no upper bound.
    shape_set: isl.Set
    _model: Model = field(compare=False)
    #: If products of variables keep it from being exact, what computes it anew with some variables fixed.
    _anew: Anew | None = field(default=None, compare=False)
    #: The names of the variables in those products.
    _factors: frozenset[str] = field(default=frozenset(), compare=False)

    @classmethod
    @without_callers_limit
    def compute(
        cls,
        access: Access,
        loop_depth: int = 0,
        *,
        clip: bool = False,
        in_allocation: bool = False,
        assume: str | Iterable[str] = (),
    ) -> MemRefRegion:
        """The region of `access` with the first `loop_depth` induction variables as symbols.

        It reaches past the memref where the access does, unless `clip` is set. With `in_allocation` it is
        given in the subscripts of the allocation behind any views, and `memref` is that allocation.
        """
        if not isinstance(access, Access):
            raise TypeError(f"expected a load or a store from function.accesses, not {access!r}")
        loop_depth = integer("loop_depth", loop_depth)
        if not 0 <= loop_depth <= len(access.loops):
            raise ValueError(f"loop_depth is {loop_depth}, but {len(access.loops)} loops enclose {access!r}")
        model = model_of(access.function, as_assumptions(assume, [access.function]))
        return _of_access(model, access, loop_depth, clip, in_allocation, {})

    @property
    @without_callers_limit
    def rank(self) -> int:
        """The number of dimensions."""
        return self.set.dim(sets.SET)

    @property
    @without_callers_limit
    def is_empty(self) -> bool:
        """Whether `set` has no element for any value of the symbols and parameters."""
        return self.set.is_empty()

    @without_callers_limit
    def at(self, **values: int) -> MemRefRegion:
        """The region with some symbols or parameters fixed, by their isl names.

        It is as exact as this one, or more so: `a[i * m + j]` has an exact region once m is fixed.
        """
        values = values_for(self._model.parameters, values)
        if stray := values.keys() - {*self.symbol_names, *self._model.variables}:
            raise ValueError(
                f"{min(stray)} is not among {', '.join((*self.symbol_names, *self._model.variables))}"
            )
        if self._anew and values:
            return self._anew(values)
        return self._fixed(values)

    def _fixed(self, values: Mapping[str, int]) -> MemRefRegion:
        points, shape = self.set, self.shape_set
        for name, value in values.items():
            points, shape = (sets.at(each, name, value) for each in (points, shape))
        kept = [k for k, name in enumerate(self.symbol_names) if name not in values]
        symbols, names = tuple(self.symbols[k] for k in kept), tuple(self.symbol_names[k] for k in kept)
        return replace(self, symbols=symbols, symbol_names=names, shape_set=shape)._with(points)

    @without_callers_limit
    def bounds(self, dimension: int) -> tuple[AffineMap, AffineMap]:
        """Maps `(symbols)[parameters]` such that each subscript is at least every result of the first and
        below every result of the second. They are safe bounds, and tight where one formula can be."""
        if not 0 <= dimension < self.rank:
            raise ValueError(f"a region of rank {self.rank} has no dimension {dimension}")
        table = {sympy.Symbol(name): dim(k) for k, name in enumerate(self.symbol_names)}
        table |= {sympy.Symbol(parameter.name): symbol(k) for k, parameter in enumerate(self.parameters)}
        lower, upper = (
            AffineMap(len(self.symbols), len(self.parameters), tuple(expr.xreplace(table) for expr in side))
            for side in boxes.bounds(self.set, dimension)
        )
        return lower, upper

    @without_callers_limit
    def bounding_shape(self) -> tuple[int | None, ...]:
        """Exactly the smallest constant box that holds `set` wherever it moves. None is unbounded."""
        return tuple(boxes.greatest_span(self.set, dimension) for dimension in range(self.rank))

    @without_callers_limit
    def bounding_byte_size(self) -> int | None:
        """The bytes of `bounding_shape`, exactly, or None if that or the element's size is not known."""
        shape, width = self.bounding_shape(), self.memref.memref_type.element_byte_size
        if self.is_empty:
            return 0
        return None if width is None or None in shape else width * prod(size or 0 for size in shape)

    @without_callers_limit
    def count(self, **values: int) -> Expr:
        """Exactly how many elements `set` has, as a sympy expression in what `values` leaves free.

        Raises CountError if there are infinitely many, or if no closed form is found.
        """
        region = self.at(**values)
        try:
            return count_points(region.set)
        except CountError as error:
            free = [name for name in self._model.variables if name in region._factors]
            if region.is_exact or not free:
                raise
            raise CountError(f"the region rests on a product; give values for {', '.join(free)}") from error

    @without_callers_limit
    def union(self, other: MemRefRegion) -> MemRefRegion:
        """The elements of either. It is exact if both are."""
        return self._joined(other, MemRefRegion.union, isl.Set.union)

    @without_callers_limit
    def intersection(self, other: MemRefRegion) -> MemRefRegion:
        """The elements of both. It is exact if both are."""
        return self._joined(other, MemRefRegion.intersection, isl.Set.intersect)

    @without_callers_limit
    def bounding_union(self, other: MemRefRegion) -> MemRefRegion:
        """The smallest box around both. It is exact only if the union is that box."""
        union = self._joined(other, MemRefRegion.bounding_union, isl.Set.union)
        box = boxes.bounding_box(union.set)
        return replace(union, is_exact=union.is_exact and box <= union.set)._with(box)

    @without_callers_limit
    def contains(self, other: MemRefRegion) -> bool:
        """Whether `set` holds the other's for all symbols and parameters. It is exact if both are."""
        own, others = self._aligned(other)
        return bool(others.set <= own.set)

    def _joined(self, other: MemRefRegion, join: _Join, combine: _Combine) -> MemRefRegion:
        first, second = self._aligned(other)
        longer = max(first, second, key=lambda region: len(region.symbols))
        anew = partial(_joined_at, join, first, second) if first._anew or second._anew else None
        is_write, is_exact = first.is_write or second.is_write, first.is_exact and second.is_exact
        factors = first._factors | second._factors
        joined = replace(longer, is_write=is_write, is_exact=is_exact, _anew=anew, _factors=factors)
        return joined._with(combine(first.set, second.set))

    def _aligned(self, other: MemRefRegion) -> tuple[MemRefRegion, MemRefRegion]:
        """Both in the terms of one function: that of the one with more symbols, or else of this one."""
        if self._model.function is not other._model.function:
            if len(other.symbols) > len(self.symbols):
                return self._in_terms_of(other), other
            return self, other._in_terms_of(self)
        if self.memref is not other.memref:
            raise ValueError(f"the regions are of {self.memref} and {other.memref}; try in_allocation=True")
        if any(own is not others for own, others in zip(self.symbols, other.symbols, strict=False)):
            raise ValueError("the regions hold different loops fixed; use a smaller loop_depth")
        return self, other

    def _in_terms_of(self, other: MemRefRegion) -> MemRefRegion:
        """As a region of the other's function. Arguments and symbols are paired by position."""
        source, target = self._model, other._model
        require_counterparts(source.function, self.memref, target.function, other.memref)
        names, sizes = paired_parameters(source, target)
        own = self.at(**sizes)
        if lone := [each for each in own.parameters if each.name not in names]:
            raise ValueError(f"{lone[0]} of {source.function.label} has no counterpart in the other function")
        depth = len(self.symbols)
        names |= dict(zip(self.symbol_names, other.symbol_names, strict=False))
        return replace(
            other,
            is_write=own.is_write,
            is_exact=own.is_exact,
            symbols=other.symbols[:depth],
            symbol_names=other.symbol_names[:depth],
            _anew=partial(_in_terms_at, own, other, names) if own._anew else None,
            _factors=frozenset(names[name] for name in own._factors if name in names),
        )._with(sets.renamed(own.set.drop_unused_params(), names))

    def _with(self, points: isl.Set) -> MemRefRegion:
        """With another set, whose isl parameters are put in order."""
        points = points.coalesce()
        used = tuple(p for p in self._model.parameters if sets.involves(points, p.name))
        points = sets.ordered(points, [*self.symbol_names, *(parameter.name for parameter in used)])
        return replace(self, set=points, parameters=used)

    @without_callers_limit
    def __repr__(self) -> str:
        kind = ("write" if self.is_write else "read") + ("" if self.is_exact else ", at most")
        return f"<region of {self.memref} ({kind}): {self.set}>"


_Join: TypeAlias = Callable[[MemRefRegion, MemRefRegion], MemRefRegion]
_Combine: TypeAlias = Callable[[isl.Set, isl.Set], isl.Set]


def _in_terms_at(
    region: MemRefRegion, other: MemRefRegion, names: Mapping[str, str], values: Mapping[str, int]
) -> MemRefRegion:
    own = {old: values[new] for old, new in names.items() if new in values}
    return region.at(**own)._in_terms_of(region_at(other, values))


def _joined_at(
    join: _Join, first: MemRefRegion, second: MemRefRegion, values: Mapping[str, int]
) -> MemRefRegion:
    return join(region_at(first, values), region_at(second, values))


def region_at(region: MemRefRegion, values: Mapping[str, int]) -> MemRefRegion:
    """With those of the variables fixed that it has."""
    own = {*region.symbol_names, *region._model.variables}
    return region.at(**{name: value for name, value in values.items() if name in own})


def _of_access(
    model: Model, access: Access, depth: int, clip: bool, in_allocation: bool, values: Mapping[str, int]
) -> MemRefRegion:
    touched, scope = model.access_function(access), model.scopes[access.op]
    memref = touched.buffer.allocation if in_allocation else access.memref
    anew = partial(_of_access, model, access, depth, clip, in_allocation)
    return region_of(model, scope, touched, memref, depth, access.is_write, clip, Fixing(values, anew))


class Fixing(NamedTuple):
    """The symbols and parameters to fix in a region, and what computes that region for any values."""

    values: Mapping[str, int]
    anew: Anew

    def further(self, values: Mapping[str, int]) -> MemRefRegion:
        return self.anew({**values, **self.values})


def region_of(
    model: Model,
    scope: Scope,
    touched: AccessFunction,
    memref: Value | Allocation,
    depth: int,
    is_write: bool,
    clip: bool,
    fixing: Fixing,
) -> MemRefRegion:
    """The region of any access function, in its own memref or in its allocation."""
    shape = touched.buffer.shape or ()
    is_verified = not touched.unknown_elements
    if isinstance(memref, Allocation):
        shape = memref.shape or ()
        touched, place = touched.placed()
        touched = replace(
            touched, index=tuple(delinearize(place[0], shape)) if touched.buffer.is_flat else place
        )
        is_verified = is_verified and not memref.unverified_extent
        memref = memref.value
    inductions = scope.written_inductions[:depth]
    names = tuple(level.name for level in inductions)
    free, values = [*names, *model.variables], fixing.values
    everything = inside = isl.Set.universe(isl.Space.set_alloc(isl.DEFAULT_CONTEXT, 0, len(shape)))
    try:
        with sets.budget():
            box = whole(replace(touched.buffer, shape=shape))
            inside = image(model, Scope(), box, free, values)[0].drop_unused_params()
            if clip:
                in_shape = [within(*pair) for pair in zip(touched.index, shape, strict=True)]
                touched = replace(touched, active=all_of((touched.active, *in_shape)))
            points, is_exact = image(model, scope, touched, free, values)
            if touched.unknown_elements and not clip:
                runs, _ = image(model, scope, AccessFunction(touched.buffer, ()), free, values)
                points = everything.intersect_params(runs.params())
            is_exact = (is_exact and is_verified) or points.is_empty()
    except sets.TooHard:
        points, is_exact = inside if clip else everything, False
    symbols = tuple(level.loop.iv for level in inductions)
    terms = (*touched.index, *shape)
    leaves = all_of((touched.active, model.assumed, *scope.conditions_so_far)).leaves
    products = [
        leaf for leaf in leaves.union(*(term.leaves for term in terms)) if isinstance(leaf, NonAffine)
    ]
    factors = frozenset(leaf.name for product in products for leaf in product.leaves).intersection(free)
    factors = factors.difference(values)
    anew = fixing.further if products else None
    region = MemRefRegion(
        memref, is_write, symbols, names, (), points, is_exact, inside, model, anew, factors
    )
    return region._fixed(values)
