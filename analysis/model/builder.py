"""The state of the one walk that builds a model, and the tables of rules that the walk applies.

A rule gives an op's results their terms and buffers. An op needs none: its results become unknown values
when something first uses them. What it does to memory, and how its regions run, is in its declaration.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from math import inf
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias, TypeVar

from polyregion.affine import AffineMap, IntegerSet, ParseError
from polyregion.affine.passes.lowering import Lowering
from polyregion.affine.tree import (
    Access,
    ExitKind,
    Global,
    Index,
    Node,
    Parameter,
    Value,
    parameters,
)
from polyregion.affine.tree.flow import incoming
from polyregion.affine.tree.parameters import size_label
from polyregion.affine.tree.semantics import RegionFlow
from polyregion.affine.tree.size_flow import is_settled, size_origins
from polyregion.affine.tree.sizes import Extent, Product, Size, Sum, Tiles
from polyregion.affine.tree.table import OpTable
from polyregion.affine.tree.types import ScalarType, ShapedType, TensorType, Type

from ..presburger import from_sympy
from ..presburger.conditions import TRUE, Condition, all_of, select
from ..presburger.terms import (
    Atom,
    Bound,
    Monomial,
    NonAffine,
    Role,
    Term,
    Unknown,
    Variable,
    ceildiv,
    combination,
    is_undefined,
    product,
)
from .assumptions.assertions import Assertion
from .domains import DomainConverter
from .memory.accesses import AccessFunction
from .memory.buffers import Allocation, Buffer
from .memory.elements import ElementFact
from .memory.reloads import Reloads
from .model import Model
from .scopes import Level, Requirement, Scope
from .values.compounding import is_compounded
from .values.large_maps import LARGE_CONSTANT, where_it_fits
from .values.overflow import OrdinaryRanges, Poison, is_magnified, signed_range, unsigned_range
from .values.tables import by_cases
from .wording import expression_of, origin

K = TypeVar("K")
V = TypeVar("V")
#: Past these, a value is unknown apart from its interval, which keeps long chains of ops linear.
MAX_TERM_DEPTH = 48
MAX_TERM_PARTS = 256
_MAX_BITS = 200
MAX_MAGNITUDE = 1 << _MAX_BITS


class EarlyExit(NamedTuple):
    """Where `condition` holds, control leaves in the way that `kind` says. A failed assertion raises."""

    kind: ExitKind
    target: Node | None
    condition: Condition
    is_assertion: bool = False

    def under(self, guard: Condition) -> EarlyExit:
        return self._replace(condition=all_of((guard, self.condition)))


class Claim(NamedTuple):
    """An assumption to validate, with the scope before it if it is local, and a way to report it."""

    scope: Scope | None
    condition: Condition
    error: Callable[[str], ParseError]


Rule: TypeAlias = Callable[["ModelBuilder", Any], Sequence[EarlyExit] | None]
R = TypeVar("R", bound=Rule)
RULES = OpTable[Rule]()
rule = RULES.register
REGION_RULES: dict[RegionFlow, Rule] = {}


def region_rule(flow: RegionFlow) -> Callable[[R], R]:
    """Register how to walk the regions of every op that is declared to run them in this way."""

    def register(function: R) -> R:
        REGION_RULES[flow] = function
        return function

    return register


def width(value: Value) -> int | None:
    """The bits of an integer scalar."""
    return value.type.bits if isinstance(value.type, ScalarType) and value.type.is_integer else None


def is_unsigned(type: Type | None) -> bool:
    """Whether its terms are unsigned numbers. Those of all other integer types are signed."""
    return isinstance(type, ScalarType) and type.name.startswith("u")


def integer_range(type: Type | None) -> tuple[Bound, Bound]:
    """The values of a type. The limits of `index` and `i64` are left to `heed_limits`."""
    if not (isinstance(type, ScalarType) and type.is_integer):
        return -inf, inf
    if is_unsigned(type) or not type.bits:
        return unsigned_range(type.bits)
    return (-inf, inf) if type.bits == 64 or type.bits > _MAX_BITS else signed_range(type.bits)


class ModelBuilder:
    """Works on the lowered function. `scope` is where the walk is; see `Model` for most other fields."""

    def __init__(self, lowering: Lowering, fixed: Mapping[str, int] = MappingProxyType({})) -> None:
        """The parameters that are `fixed` are constants."""
        self._fixed = fixed
        self.lowering = lowering
        self.function = lowering.function
        self.terms: dict[Value, Term] = {}
        self.buffers: dict[Value, Buffer] = {}
        self.scopes: dict[Node, Scope] = {}
        self.inner_levels: dict[Node, tuple[Level, ...]] = {}
        self.subscripts: dict[Access, Sequence[Term]] = {}
        self.wide_accesses: dict[Access, AccessFunction] = {}
        self.compared: dict[Node, Sequence[tuple[Term, Term]]] = {}
        self.checked: list[Node] = []
        self.unchecked: list[Node] = []
        self.assumed: list[Condition] = []
        self.asserted_preconditions: list[Condition] = []
        self.hidden_asserts: list[str] = []
        self.assertions: list[Assertion] = []
        self.has_undefined_values = False
        self.ordinary = OrdinaryRanges()
        self._widest_limit = 0
        #: The variables of the loops that some term has a case for each round of.
        self.tabulated: dict[Atom, None] = {}
        self.globals: dict[Global, Buffer] = {}
        self.assumptions_to_validate: list[Claim] = []
        self.element_facts: list[ElementFact] = []
        #: What to do when the walk enters a block or has passed an op.
        self.hooks: dict[object, list[Callable[[], None]]] = {}
        self.reloads = Reloads()
        self._applied: dict[tuple[from_sympy.CompiledMap, tuple[Value, ...]], Sequence[Term]] = {}
        self._vscale: Unknown | None = None
        self._parameters = parameters(lowering.written)
        self._sizes: dict[tuple[Value, int], Term] = {}
        self._variables = {parameter.name: self._declare(parameter) for parameter in self._parameters}
        self.scope = Scope.outermost(self._variables)

    def finish(self, assumptions: tuple[str, ...]) -> Model:
        assumed, written = all_of(self.assumed), self.lowering.as_written
        return Model(
            function=self.lowering.written,
            assumptions=assumptions,
            parameters=self._parameters,
            variables=self._variables,
            terms=self._by_written(self.terms),
            buffers=self._by_written(self.buffers),
            scopes=self._by_written(self.scopes),
            last_scope=self.scope,
            inner_levels=self._by_written(self.inner_levels),
            subscripts=self._by_written(self.subscripts),
            wide_accesses=self._by_written(self.wide_accesses),
            compared=self._by_written(self.compared),
            checked=self.checked if self.lowering.is_identity else tuple(map(written, self.checked)),
            unchecked=tuple(map(written, self.unchecked)),
            assumed=assumed,
            element_facts=[fact._replace(memref=written(fact.memref)) for fact in self.element_facts],
            asserted_preconditions=all_of(self.asserted_preconditions),
            hidden_asserts=tuple(self.hidden_asserts),
            exempt_sums=self._exempt_sums(),
            has_undefined_values=self.has_undefined_values,
            converter=DomainConverter(self._widest_limit, assumed),
        )

    def _exempt_sums(self) -> list[tuple[Term, int]]:
        """With the results of the maps that were applied before anything came near a limit of 64 bits."""
        applied = self._applied.values() if self._widest_limit >= 64 else ()
        sums = (term for results in applied for term in results if term.parts and not term.atom)
        return [*self.ordinary.exempt, *((term, 64) for term in sums)]

    def _by_written(self, table: Mapping[K, V]) -> Mapping[K, V]:
        if self.lowering.is_identity:
            return table
        return {self.lowering.as_written(key): entry for key, entry in table.items()}

    def _declare(self, parameter: Parameter) -> Variable:
        argument = self.lowering.lowered(parameter.argument)
        if parameter.dimension is None:
            low, high = integer_range(argument.type)
            if given := self.function.range_of(argument):
                low, high = given[0], min(high, given[1])
            variable = Variable(Role.PARAMETER, low, high, parameter.name, str(parameter))
            self.terms[argument] = self._value_of(variable)
        else:
            variable = Variable(Role.PARAMETER, 0, inf, parameter.name, str(parameter))
            self._sizes[argument, parameter.dimension] = self._value_of(variable)
        return variable

    def _value_of(self, parameter: Variable) -> Term:
        return Term(self._fixed[parameter.name]) if parameter.name in self._fixed else parameter.term

    def term(self, value: Index) -> Term:
        if isinstance(value, int):
            return Term(value)
        term = self.terms.get(value)
        if term is None:
            term = self.terms[value] = self.unfollowed(value).term
        return term

    def unfollowed(self, value: Value, low: Bound = -inf, high: Bound = inf) -> Unknown:
        """A fresh unknown for a value that is loaded, or computed in a way that is not followed."""
        atom = self.unknown(value, origin(value), low, high)
        if width(value) and is_magnified(value, lambda: incoming(self.function)):
            self.ordinary.computed.add(atom)
        return atom

    def heed_limits(self, bits: int) -> None:
        """Note that a value may come near the end of this width, so that the limits of its inputs matter."""
        self._widest_limit = max(self._widest_limit, bits)

    def unknown(self, value: Value, why: str, low: Bound = -inf, high: Bound = inf) -> Unknown:
        """A fresh unknown for `value`, within the range of its type."""
        least, most = integer_range(value.type)
        return Unknown(str(value), why, self.levels_of(value), max(low, least), min(high, most))

    def undefined(self, label: str, why: str) -> Term:
        """A value to which the program gives no meaning, such as a quotient by 0."""
        atom = Unknown(label, why, self.scope.levels)
        atom.is_undefined = self.has_undefined_values = True
        return atom.term

    def vscale(self) -> Term:
        """The number by which the hardware multiplies the length of scalable vectors."""
        self._vscale = self._vscale or Unknown("vscale", "depends on the hardware", (), 1)
        return self._vscale.term

    def assign(self, value: Value, term: Term) -> None:
        if self.tabulated:
            term = by_cases(term, self.tabulated)
        if isinstance(atom := term.atom, NonAffine) and not atom.label:
            atom.label = str(value)
        self.terms[value] = self.widen(value, term)

    def forward(self, target: Value, source: Value) -> None:
        """Make `target` the same as `source`."""
        if isinstance(source.type, ShapedType):
            if getattr(target.type, "rank", -1) == source.type.rank:
                self.buffers[target] = self.buffer(source)
        elif width(source):
            self.terms[target] = self.term(source)

    def widen(self, subject: object, term: Term) -> Term:
        """`term`, or an unknown in its interval if it has grown too large. `subject` names it."""
        if _is_manageable(term):
            return term
        low = term.low if abs(term.low) <= MAX_MAGNITUDE else -inf
        high = term.high if abs(term.high) <= MAX_MAGNITUDE else inf
        atom = Unknown(str(subject), "is computed in too many steps to follow", self.scope.levels, low, high)
        atom.is_undefined = any(is_undefined(leaf) or isinstance(leaf, Poison) for leaf in term.leaves)
        self.ordinary.computed.add(atom)
        return atom.term

    def apply(self, source: AffineMap | IntegerSet, operands: tuple[Value, ...], op: Node) -> Sequence[Term]:
        """The results of a map or set that `op` applies."""
        compiled = from_sympy.compiled(source)
        if not operands and compiled.constants:
            return compiled.constants
        key = compiled, operands
        if known := self._applied.get(key):
            return known
        try:
            terms = [self.terms.get(value) or self.term(value) for value in operands]
            results = terms if compiled.is_identity else compiled.results(terms)
            if compiled.has_products and self._compounds(operands, terms):
                results = [self._lost(op).term if _is_unbounded_product(term) else term for term in results]
            if terms and (self._widest_limit >= 64 or compiled.largest_constant >= LARGE_CONSTANT):
                return self._where_they_fit(source, terms, results, op)
            self._applied[key] = results
            return results
        except ArithmeticError as error:
            why = str(error) if isinstance(error, from_sympy.Undefined) else "is too large to follow"
            return [self.undefined(expression_of(op), why) for _ in source._expressions()]

    def _where_they_fit(
        self, source: AffineMap | IntegerSet, operands: Sequence[Term], results: Sequence[Term], op: Node
    ) -> list[Term]:
        self.heed_limits(64)
        conditions = where_it_fits(self.ordinary, source, operands)
        found = list(results)
        for k, fits in enumerate(conditions):
            if fits is not TRUE:
                found[k] = select(fits, results[k], self._lost(op).term)
        return found

    def _compounds(self, operands: Sequence[Value], terms: Sequence[Term]) -> bool:
        unknowns = (value for value, term in zip(operands, terms, strict=True) if _is_unbounded_unknown(term))
        return any(is_compounded(value, incoming(self.function)) for value in unknowns)

    def _lost(self, op: Node) -> Unknown:
        lost = Unknown(expression_of(op), "can overflow 64 bits", self.scope.levels)
        self.ordinary.computed.add(lost)
        return lost

    def buffer(self, value: Value) -> Buffer:
        buffer = self.buffers.get(value)
        if buffer is None:
            is_dynamic_tensor = isinstance(value.type, TensorType) and None in (value.type.shape or ())
            buffer = self.buffers[value] = (
                self._inherited(value) if is_dynamic_tensor else self.trusted(value)
            )
        return buffer

    def _inherited(self, tensor: Value) -> Buffer:
        """A tensor with no rule, such as one that a loop carries, has the sizes of all its sources."""

        def is_known(value: Value) -> bool:
            bound = self.buffers if isinstance(value.type, ShapedType) else self.terms
            return value in bound or self._is_argument(value)

        buffer = self.trusted(tensor)
        shape, sources = list(buffer.shape or ()), list[Size]()
        for k, size in enumerate(shape):
            origins = size_origins(Extent(tensor, k), incoming(self.function), is_known) if size.parts else []
            # A size from one place only is defined before the tensor. Others may be yet to come.
            is_at_hand = len(origins) == 1 or all(is_settled(origin, is_known) for origin in origins)
            if is_at_hand and Extent(tensor, k) not in origins and len({*map(self.size, origins)}) == 1:
                shape[k] = self.size(origins[0])
                sources += origins
        buffer.shape = buffer.allocation.shape = tuple(shape)
        buffer.requirements = self.requirements_of(sources)
        return buffer

    def size(self, size: Size) -> Term:
        match size:
            case Extent(array, dimension):
                return (self.buffer(array).shape or ())[dimension]
            case Sum(parts):
                return combination(0, ((self.size(part), 1) for part in parts))
            case Product(parts):
                return product(map(self.size, parts))
            case Tiles(whole, tile) if self.size(tile).high > 0:
                return ceildiv(self.size(whole), self.size(tile))
            case Tiles(_, tile):
                return self.undefined(f"the tile size {tile}", "is not positive")
        return self.term(size)

    def requirements_of(self, sizes: Sequence[Size]) -> tuple[Requirement, ...]:
        """What must hold for the memrefs and tensors that have these sizes to mean anything."""
        buffers = (self.buffer(size.array) for size in sizes if isinstance(size, Extent))
        return tuple(dict.fromkeys(need for buffer in buffers for need in buffer.requirements))

    def allocation(self, value: Value, shape: tuple[Term, ...] | None, is_dense: bool) -> Allocation:
        return Allocation(self.lowering.as_written(value), shape, self.levels_of(value), is_dense)

    def trusted(
        self, value: Value, shape: Sequence[Term] | None = None, unverified_extent: str | None = None
    ) -> Buffer:
        """A memref or tensor as its own allocation, of which only its type is known."""
        type = value.memref_type if isinstance(value.type, ShapedType) else None
        if shape is None and type and type.shape is not None:
            shape = [
                self._size(value, k) if size is None else Term(size) for k, size in enumerate(type.shape)
            ]
        sizes = None if shape is None else tuple(shape)
        has_identity_layout = type is not None and type.layout is None and sizes is not None
        is_whole = self._is_argument(value) or isinstance(value.type, TensorType)
        allocation = self.allocation(value, sizes, has_identity_layout and is_whole)
        allocation.unverified_extent = unverified_extent
        return Buffer(allocation, sizes)

    def _is_argument(self, value: Value) -> bool:
        return value.owner is self.function and value in self.function.arguments

    def _size(self, memref: Value, dimension: int) -> Term:
        if (memref, dimension) in self._sizes:
            return self._sizes[memref, dimension]
        why = f"is not known, as {memref} {origin(memref)}"
        return Unknown(size_label(memref, dimension), why, self.levels_of(memref), 0).term

    def levels_of(self, value: Value) -> tuple[Level, ...]:
        """The levels in each iteration of which `value` is defined anew."""
        owner = value.owner
        if self._is_argument(value):
            return ()
        if owner is None or (owner not in self.scopes and owner not in self.inner_levels):
            return self.scope.levels
        if value in owner.results:
            return self.scopes[owner].levels
        return self.inner_levels.get(owner, self.scope.levels)

    def repeating(self, op: Node, outside: Scope, unknown_guard: str) -> Scope:
        """The scope of a region of `op` that may run any number of times."""
        inside = outside.guarded(unknown_guard, Level(self.lowering.as_written(op)))
        self.inner_levels[op] = inside.levels
        return inside


def _is_manageable(term: Term) -> bool:
    for atom, weight in term.parts:
        if (
            atom.depth > MAX_TERM_DEPTH
            or abs(weight) > MAX_MAGNITUDE
            or getattr(atom, "divisor", 0) > MAX_MAGNITUDE
        ):
            return False
    if MAX_MAGNITUDE < abs(term.low) < inf or MAX_MAGNITUDE < abs(term.high) < inf:
        return False
    return abs(term.constant) <= MAX_MAGNITUDE and len(term.parts) <= MAX_TERM_PARTS


def _is_unbounded_unknown(term: Term) -> bool:
    return inf in (-term.low, term.high) and any(isinstance(leaf, Unknown) for leaf in term.leaves)


def _is_unbounded_product(term: Term) -> bool:
    return any(isinstance(atom, Monomial) and _is_unbounded_unknown(atom.term) for atom, _ in term.parts)
