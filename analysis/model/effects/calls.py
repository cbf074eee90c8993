"""The effects of a call: those of its callee, merged for each argument and global, in the caller's terms."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from polyregion.affine.tree import Constant, Global, Node, Value
from polyregion.affine.tree.calls import passed_values
from polyregion.affine.tree.types import MemRefType

from ...presburger import sets
from ...presburger.terms import Atom, Term
from ..memory.accesses import AccessFunction, whole
from ..memory.aliases import Aliases, Memory, Storage
from ..memory.buffers import Allocation, Buffer
from ..model import Model
from .arguments import passed_terms
from .effect import Effect
from .summaries import Elements, at_call, elements_of


class Use(NamedTuple):
    """One way in which a function uses an argument or a global."""

    storage: Storage
    reads: bool
    writes: bool
    is_atomic: bool
    #: Exact elements are kept apart from the others, so that they stay exact.
    is_exact: bool


class Touched(NamedTuple):
    """Some `elements` of `allocation`, or else any. `stored` is a constant or an argument that all get."""

    allocation: Allocation | None = None
    elements: Elements | None = None
    stored: Value | None = None


@dataclass
class Summary:
    """All that a function does to memory which its callers can see."""

    model: Model
    uses: dict[Use, Touched] = field(default_factory=dict)
    #: Whether it may touch memory that it comes by in some other way, as by loading a memref.
    reads_outside: bool = False
    writes_outside: bool = False


def summarize(model: Model, effects: Iterable[Effect]) -> Summary:
    summary, arguments = Summary(model), model.function.arguments
    for effect in effects:
        for storage in effect.storages:
            if storage is Memory.OUTSIDE:
                summary.reads_outside |= effect.reads
                summary.writes_outside |= effect.writes
            elif storage in arguments or not isinstance(storage, Value):
                _add(summary, storage, effect)
    return summary


def _add(summary: Summary, storage: Storage, effect: Effect) -> None:
    touched = _touched(summary.model, storage, effect)
    is_exact = touched.elements is not None and touched.elements.is_exact
    # An update of a whole array is atomic only among the threads of the callee's own loop, which reduces it.
    is_atomic = effect.is_atomic and (effect.is_summary or not (effect.touched and effect.touched.lanes))
    use = Use(storage, effect.reads, effect.writes, is_atomic, is_exact)
    summary.uses[use] = _merged(summary.uses[use], touched) if use in summary.uses else touched


def _touched(model: Model, storage: Storage, effect: Effect) -> Touched:
    allocation, stored = effect.allocation, effect.stored
    if effect.touched is None or allocation is None or not effect.has_known_subscripts:
        return Touched()
    if storage is not (allocation.declaration or allocation.value):
        return Touched()
    if stored and not (isinstance(stored.owner, Constant) or stored in model.function.arguments):
        stored = None
    if effect.touched.buffer.width != 1:
        stored = None
    with suppress(sets.TooHard), sets.budget():
        return Touched(
            allocation, elements_of(model, effect.scope, effect.touched, effect.is_must_access), stored
        )
    return Touched()


def _merged(first: Touched, second: Touched) -> Touched:
    if first.elements is None or second.elements is None:
        return Touched()
    stored = first.stored if first.stored is second.stored else None
    with suppress(sets.TooHard), sets.budget():
        return Touched(first.allocation, first.elements.union(second.elements), stored)
    return Touched()


class CallEffects:
    """For the calls in one function."""

    def __init__(self, model: Model, aliases: Aliases) -> None:
        self.model = model
        self.aliases = aliases
        #: One allocation for each global, which is the function's own if it has a handle to that global.
        self._globals = {
            buffer.allocation.declaration: buffer.allocation
            for buffer in model.buffers.values()
            if buffer.allocation.declaration
        }

    def of(self, op: Node, summary: Summary) -> Iterator[Effect]:
        """All but those on memory outside."""
        model, scope, callee = self.model, self.model.scopes[op], summary.model
        passed = passed_values(op, callee.function)
        terms = passed_terms(model, op, callee)
        arguments: dict[Atom, Term] = {callee.variables[name]: term for name, term in (terms or {}).items()}
        for use, touched in summary.uses.items():
            if terms is None:
                touched = touched._replace(elements=None)
            storages, buffer = self._target(use.storage, touched, passed)
            effect = Effect(
                op, scope, use.reads, use.writes, storages, is_summary=True, is_atomic=use.is_atomic
            )
            if buffer:
                effect.touched = _elements(buffer, touched, callee, arguments)
            if buffer and touched.elements:
                effect.is_must_access = touched.elements.is_exact
                effect.stored = touched.stored and passed.get(touched.stored, touched.stored)
            if storages:
                yield effect
        for argument, operand in passed.items():
            # The callee's model does not follow a handle that is no memref.
            if not isinstance(argument.type, MemRefType) and (held := self.aliases.storages(operand)):
                yield Effect(op, scope, True, True, held)
        for result in op.results:
            made = model.buffers.get(result)
            if made and made.allocation.is_fresh and made.allocation.value is result:
                yield Effect(op, scope, False, True, self.aliases.storages(result), whole(made))

    def _target(
        self, storage: Storage, touched: Touched, passed: Mapping[Value, Value]
    ) -> tuple[list[Storage], Buffer | None]:
        """What a storage of the callee is in the caller."""
        if isinstance(storage, Value):
            operand = passed[storage]
            buffer = self.model.buffer(operand) if isinstance(operand.type, MemRefType) else None
            return self.aliases.storages(operand), buffer
        storages: list[Storage] = [storage, *self.aliases.shared]
        if not isinstance(storage, Global) or touched.allocation is None:
            return storages, None
        allocation = self._globals.setdefault(storage, touched.allocation)
        return storages, Buffer(allocation, allocation.shape)


def _elements(
    buffer: Buffer, touched: Touched, callee: Model, arguments: Mapping[Atom, Term]
) -> AccessFunction:
    if touched.elements:
        return at_call(touched.elements, buffer, arguments)
    # A `reinterpret_cast` may lead out of the view that the callee is given.
    reasons = (inner.allocation.unverified_extent for inner in callee.buffers.values())
    everything = whole(buffer)
    return replace(
        everything, unknown_elements=everything.unknown_elements or next(filter(None, reasons), None)
    )
