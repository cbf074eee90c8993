"""The model of one function: a term for each integer, a buffer for each memref, a scope for each op."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from polyregion.affine.tree import Access, Call, Function, Index, Node, Parameter, Value

from ..presburger.conditions import TRUE, Condition
from ..presburger.terms import Atom, Term, Variable
from .domains import DomainConverter
from .memory.accesses import AccessFunction, from_the_end
from .memory.buffers import Buffer
from .memory.elements import ElementFact
from .schedule import Schedule
from .scopes import Level, Scope


@dataclass(frozen=True, eq=False)
class Model:
    """`ModelBuilder` makes it. Its ops and values are those of `function` as it is written."""

    function: Function
    #: The text of the assumptions from outside the source that it was built under.
    assumptions: tuple[str, ...]
    parameters: tuple[Parameter, ...]
    #: The variable of each parameter, by its name.
    variables: Mapping[str, Variable]
    terms: Mapping[Value, Term]
    buffers: Mapping[Value, Buffer]
    #: In the order in which one iteration runs the ops.
    scopes: Mapping[Node, Scope]
    #: Where control gets to if it runs past the last op.
    last_scope: Scope
    #: The levels at which the arguments of an op's regions get their values.
    inner_levels: Mapping[Node, tuple[Level, ...]]
    #: The subscripts of each access, as they stand in the source.
    subscripts: Mapping[Access, Sequence[Term]]
    #: The accesses that are more than the one element at their subscripts.
    wide_accesses: Mapping[Access, AccessFunction]
    #: For each of an op's `agreements`, its two sizes.
    compared: Mapping[Node, Sequence[tuple[Term, Term]]]
    #: The ops that get a verdict: accesses, transfers, views and calls.
    checked: Sequence[Node]
    #: The ops that touch memory in ways that are not modelled.
    unchecked: Sequence[Node]
    #: What the user says of the parameters, for the whole function.
    assumed: Condition
    #: What the user says of the elements of its arguments.
    element_facts: Sequence[ElementFact]
    #: What the function's own top-level asserts and raises demand of the parameters.
    asserted_preconditions: Condition
    #: In words, assertions that may stop the function at times that the model does not know.
    hidden_asserts: Sequence[str]
    #: The sums and products that are taken not to overflow, with their widths.
    exempt_sums: Sequence[tuple[Term, int]]
    has_undefined_values: bool
    converter: DomainConverter

    @property
    def has_assumptions(self) -> bool:
        return self.assumed is not TRUE

    def term(self, value: Index) -> Term:
        return Term(value) if isinstance(value, int) else self.terms[value]

    def buffer(self, value: Value) -> Buffer:
        return self.buffers[value]

    def access_function(self, access: Access) -> AccessFunction:
        if access in self.wide_accesses:
            return self.wide_accesses[access]
        buffer = self.buffers[access.memref]
        index = from_the_end(self.subscripts[access], buffer.shape or (), access.wrapping)
        return AccessFunction(buffer, tuple(index))

    @cached_property
    def calls(self) -> Sequence[Call]:
        """Those among `checked`."""
        return [op for op in self.checked if isinstance(op, Call)]

    @cached_property
    def sizes(self) -> frozenset[Atom]:
        """The parameters that are sizes of arguments."""
        return frozenset(self.variables[p.name] for p in self.parameters if p.dimension is not None)

    @cached_property
    def value_of(self) -> dict[Atom | None, Value]:
        """The first value that each atom is."""
        return {term.atom: value for value, term in reversed(list(self.terms.items()))}

    def load_of(self, term: Term) -> Access | None:
        """The access whose result it is."""
        value = self.value_of.get(term.atom) if term.atom else None
        return value.owner if value and isinstance(value.owner, Access) else None

    @cached_property
    def schedule(self) -> Schedule:
        return Schedule(self.scopes, self.checked)
