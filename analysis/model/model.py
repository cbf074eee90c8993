"""The model of one function: a term for each integer, a buffer for each memref, a scope for each op.

It is built in one walk, by a small rule for each kind of op. An op with no rule is unmodelled: its
results become unknown values when something first uses them.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import inf
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from polyregion.affine import AffineMap, IntegerSet, ParseError
from polyregion.affine.tree import Access, Function, Global, Index, LoopOp, Node, Value, parameters
from polyregion.affine.tree.parameters import size_label
from polyregion.affine.tree.types import MemRefType, ScalarType, Type

from ..presburger import from_sympy
from ..presburger.conditions import Condition
from ..presburger.terms import Bound, NonAffine, Role, Term, Unknown, Variable
from .buffers import Allocation, Buffer
from .scopes import Level, Scope

if TYPE_CHECKING:
    from .to_isl import Converter

#: Past these, a value is unknown apart from its interval, which keeps long chains of ops linear.
MAX_TERM_DEPTH = 48
MAX_TERM_PARTS = 256
MAX_MAGNITUDE = 1 << 200


class Leave(NamedTuple):
    """Where `condition` holds, control leaves by a `break`, `continue`, `return`, `raise` or `assert`."""

    kind: str
    target: Node | None
    condition: Condition


Rule: TypeAlias = Callable[["Model", Any], Sequence[Leave] | None]
RULES: dict[type[Node] | str, Rule] = {}


def rule(*kinds: type[Node] | str) -> Callable[[Rule], Rule]:
    """Register what an op means, by its class or, for a plain node, by its name."""

    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(kinds, function))
        return function

    return register


def width(value: Value) -> int | None:
    """The bits of an integer scalar."""
    return value.type.bits if isinstance(value.type, ScalarType) and value.type.is_integer else None


def integer_range(type: Type | None) -> tuple[Bound, Bound]:
    """The values of a type. Those of 64 bits or more are taken to have no limit."""
    if not (isinstance(type, ScalarType) and type.is_integer) or type.bits >= 64:
        return -inf, inf
    low = 0 if type.bits <= 1 or type.name.startswith("u") else -(1 << type.bits - 1)
    return low, low + (1 << type.bits) - 1


class Model:
    """See the module. `scope` is where the walk is; everything else stays valid after it."""

    converter: Converter

    def __init__(self, function: Function) -> None:
        self.function = function
        self.terms: dict[Value, Term] = {}
        self.buffers: dict[Value, Buffer] = {}
        self.scopes: dict[Node, Scope] = {}
        #: The levels at which the arguments of an op's regions get their values.
        self.inner_levels: dict[Node, tuple[Level, ...]] = {}
        self.globals: dict[Global, Buffer] = {}
        #: Accesses, transfers, views and calls, in the order of the walk.
        self.checked: list[Node] = []
        #: Views that cannot leave their base, by the way they are made.
        self.inside_their_base: set[Node] = set()
        #: Unmodelled ops that take a memref.
        self.unchecked: list[Node] = []
        #: What the user says of the parameters, for the whole function.
        self.assumed: list[Condition] = []
        #: What the function's own top-level asserts and raises demand of the parameters.
        self.demanded: list[Condition] = []
        #: Each assumption, with the scope before it if it has one and a way to report a contradiction.
        self.claims: list[tuple[Scope | None, Condition, Callable[[str], ParseError]]] = []
        #: In words, assertions that may stop the function at times that the model does not know.
        self.hidden_asserts: list[str] = []
        #: What to do when the walk enters a block or has passed an op.
        self.hooks: dict[object, list[Callable[[], None]]] = {}
        self.has_meaningless_values = False
        #: Whether anything was wrapped to a width, so that the limits of `i32` matter.
        self.has_wrapping = False
        self.vscale: Unknown | None = None
        self.parameters = parameters(function)
        self.variables = {p.name: self._declare(p.name, p.argument, p.dimension) for p in self.parameters}
        self.scope = Scope.outermost(self.variables)

    def _declare(self, name: str, argument: Value, dimension: int | None) -> Variable:
        if dimension is not None:
            return Variable(Role.PARAMETER, 0, inf, name, size_label(argument, dimension))
        variable = Variable(Role.PARAMETER, *integer_range(argument.type), name, str(argument))
        self.terms[argument] = variable.term
        return variable

    def term(self, value: Index) -> Term:
        if isinstance(value, int):
            return Term(value)
        term = self.terms.get(value)
        if term is None:
            term = self.terms[value] = self.unknown(value, _origin(value)).term
        return term

    def unknown(self, value: Value, why: str, low: Bound = -inf, high: Bound = inf) -> Unknown:
        """A fresh unknown for `value`, within the range of its type."""
        least, most = integer_range(value.type)
        return Unknown(str(value), why, self.levels_of(value), max(low, least), min(high, most))

    def meaningless(self, label: str, why: str, levels: tuple[Level, ...]) -> Term:
        atom = Unknown(label, why, levels)
        atom.is_meaningless = self.has_meaningless_values = True
        return atom.term

    def assign(self, value: Value, term: Term) -> None:
        for atom, _ in term.parts:
            if isinstance(atom, NonAffine) and not atom.label:
                atom.label = str(value)
        self.terms[value] = self.tame(value, term)

    def tame(self, subject: object, term: Term) -> Term:
        """`term`, or an unknown in its interval if it has grown too large. `subject` names it."""
        sizes = [abs(term.constant), *(abs(bound) for bound in (term.low, term.high) if abs(bound) != inf)]
        sizes += [max(abs(weight), getattr(atom, "divisor", 0)) for atom, weight in term.parts]
        if max(sizes) <= MAX_MAGNITUDE and len(term.parts) <= MAX_TERM_PARTS and term.depth <= MAX_TERM_DEPTH:
            return term
        low = term.low if abs(term.low) <= MAX_MAGNITUDE else -inf
        high = term.high if abs(term.high) <= MAX_MAGNITUDE else inf
        atom = Unknown(str(subject), "is computed in too many steps to follow", self.scope.levels, low, high)
        atom.is_meaningless = any(getattr(leaf, "is_meaningless", False) for leaf in term.leaves)
        return atom.term

    def apply(self, source: AffineMap | IntegerSet, operands: Sequence[Value], op: Node) -> Sequence[Term]:
        """The results of a map or set that `op` applies."""
        known = self.terms
        try:
            terms = [known.get(value) or self.term(value) for value in operands] if operands else ()
            return from_sympy.compiled(source)(terms)
        except ArithmeticError as error:
            why = str(error) if isinstance(error, from_sympy.Meaningless) else "is too large to follow"
            label = f"an expression of {describe(op)}"
            return [self.meaningless(label, why, self.scopes[op].levels) for _ in source._expressions()]

    def buffer(self, value: Value) -> Buffer:
        buffer = self.buffers.get(value)
        if buffer is None:
            buffer = self.buffers[value] = self.trusted(value)
        return buffer

    def trusted(self, value: Value, shape: Sequence[Term] | None = None, doubt: str | None = None) -> Buffer:
        """A memref as its own allocation, of which only its type is known."""
        type, levels = value.type, self.levels_of(value)
        is_argument = value.owner is self.function and value in self.function.arguments
        if shape is None and isinstance(type, MemRefType) and type.shape is not None:
            shape = [
                Term(size) if size is not None else self._size(value, k, is_argument)
                for k, size in enumerate(type.shape)
            ]
        sizes = None if shape is None else tuple(shape)
        is_dense = is_argument and isinstance(type, MemRefType) and type.layout is None and sizes is not None
        return Buffer(Allocation(value, sizes, levels, is_dense, doubt), sizes)

    def _size(self, memref: Value, dimension: int, is_argument: bool) -> Term:
        if is_argument:
            names = (p.name for p in self.parameters if p.argument is memref and p.dimension == dimension)
            return self.variables[next(names)].term
        why = f"is not known, as {memref} {_origin(memref)}"
        return Unknown(size_label(memref, dimension), why, self.levels_of(memref), 0).term

    def levels_of(self, value: Value) -> tuple[Level, ...]:
        """The levels in each iteration of which `value` is defined anew."""
        owner = value.owner
        if owner is self.function and value in self.function.arguments:
            return ()
        if owner is None or (owner not in self.scopes and owner not in self.inner_levels):
            return self.scope.levels
        if value in owner.results:
            return self.scopes[owner].levels
        return self.inner_levels.get(owner, self.scope.levels)


def describe(op: Node) -> str:
    """An op in words, such as `scf.while at line 7`."""
    if isinstance(op, Function):
        return op.label
    name = "the loop" if op.name.startswith("python.") and isinstance(op, LoopOp) else op.name
    return f"{name.replace('python.', 'the ')} at line {op.location.line}"


def _origin(value: Value) -> str:
    owner = value.owner
    if isinstance(owner, Access) and value in owner.results:
        return f"is loaded from {owner.memref}"
    if owner is None:
        return "is defined outside the function"
    if value in owner.results:
        return f"is the result of {describe(owner)}"
    if isinstance(owner, Function):
        return (
            "is an argument that is not modelled" if value in owner.arguments else "is passed between blocks"
        )
    if isinstance(owner, LoopOp) or owner.name.endswith(".while"):
        return f"changes in the loop at line {owner.location.line}"
    return f"is an argument of a region of {describe(owner)}"
