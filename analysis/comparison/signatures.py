"""Puts two versions of a function in the same terms, by pairing their arguments by position."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from polyregion.affine import AffineMap
from polyregion.affine.tree import Function, Parameter, Value
from polyregion.affine.tree.types import MemRefType, ShapedType, TensorType

from ..model.counterparts import paired_parameters, static_size
from ..model.effects.callees import may_hold_memory
from ..model.model import Model
from ..presburger.conditions import Condition, Substitution, equal, in_range, within
from ..presburger.terms import Term, Unknown, Variable
from .traces import Data

#: No memory has so many elements. Beyond it, lowerings overflow where the model takes sums not to.
_EXTREME = 1 << 48


def mismatch(before: Function, after: Function) -> str | None:
    """Why their arguments cannot be paired."""
    if not (before.regions and after.regions):
        return "one version has no body"
    if len(before.arguments) != len(after.arguments):
        return f"it had {len(before.arguments)} arguments, and now has {len(after.arguments)}"
    return None


def incomparable(before: Function, after: Function) -> Iterator[tuple[int, str]]:
    """The arguments that may hold memory whose elements cannot be compared, each with why."""
    used = {value for function in (before, after) for op in function.walk() for value in op.operands}
    for position, (old, new) in enumerate(zip(before.arguments, after.arguments, strict=True)):
        if (old in used or new in used) and (why := _why_incomparable(old, new)):
            yield position, why


def _why_incomparable(old: Value, new: Value) -> str | None:
    first, second = old.type, new.type
    if isinstance(first, TensorType) or isinstance(second, TensorType):
        return "a tensor is a value, and has no memory until it is bufferized"
    if not (isinstance(first, MemRefType) or isinstance(second, MemRefType)):
        is_handle = first is not None and may_hold_memory(old) and may_hold_memory(new)
        return "it is no memref, and may point to memory" if is_handle else None
    if isinstance(first, MemRefType) and isinstance(second, MemRefType) and has_same_elements(first, second):
        return None
    return f"its type was {first}, and is now {second}"


def has_same_elements(first: MemRefType, second: MemRefType) -> bool:
    """Whether the same subscripts mean the same element in both."""
    widths = {first.element_byte_size, second.element_byte_size} - {None}
    is_mapped = any(isinstance(each.layout, AffineMap) and not each.is_strided for each in (first, second))
    return first.rank == second.rank and len(widths) < 2 and (first.layout == second.layout or not is_mapped)


class Signature:
    """The parameters of the earlier version stand for those of the later one too."""

    def __init__(self, before: Model, after: Model) -> None:
        self.before, self.after = before, after
        self.variables: Mapping[str, Variable] = before.variables

    def terms(self, fixed: Mapping[str, int]) -> tuple[dict[str, Term], dict[str, Term]]:
        """For the parameters of each version. Those that are `fixed` are constants."""
        before, after = self.before, self.after
        own = {
            name: Term(fixed[name]) if name in fixed else each.term for name, each in self.variables.items()
        }
        names, sizes = paired_parameters(after, before)
        other = {name: own[counterpart] for name, counterpart in names.items()}
        other |= {name: Term(size) for name, size in sizes.items()}
        return own, other | {
            each.name: self._unpaired(each) for each in after.parameters if each.name not in other
        }

    def _unpaired(self, parameter: Parameter) -> Term:
        variable = self.after.variables[parameter.name]
        return Data(str(parameter), "has no counterpart", (), variable.low, variable.high).term

    def conditions(self, own: Mapping[str, Term], other: Mapping[str, Term]) -> Iterator[Condition]:
        """What the types and the assumptions of both say of the parameters."""
        for model, terms in ((self.before, own), (self.after, other)):
            substitution = Substitution({model.variables[name]: term for name, term in terms.items()})
            known = [model.assumed, *map(in_range, model.variables.values())]
            for condition in map(substitution.condition, known):
                if not any(isinstance(leaf, Unknown) for leaf in condition.leaves):
                    yield condition
        for parameter in self.before.parameters:
            yield within(own[parameter.name] + _EXTREME, Term(2 * _EXTREME))
            if (size := static_size(self.after.function, self.before.function, parameter)) is not None:
                yield equal(own[parameter.name], size)

    def shape(self, position: int, own: Mapping[str, Term]) -> tuple[Term, ...]:
        """That of an argument in the earlier version."""
        argument = self.before.function.arguments[position]
        dynamic = {
            each.dimension: own[each.name] for each in self.before.parameters if each.argument is argument
        }
        sizes = enumerate(argument.type.shape or ()) if isinstance(argument.type, ShapedType) else ()
        return tuple(dynamic[k] if size is None else Term(size) for k, size in sizes)
