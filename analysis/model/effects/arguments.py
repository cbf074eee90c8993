"""From the parameters of a callee to the caller's terms for them."""

from __future__ import annotations

from typing import Protocol

from polyregion.affine.tree import Call, Index, Node, Value
from polyregion.affine.tree.calls import passed_values
from polyregion.affine.tree.functions import KernelCall
from polyregion.affine.tree.types import ShapedType

from ...presburger.terms import Term
from ..memory.buffers import Buffer
from ..model import Model


class Caller(Protocol):
    """A model, finished or not."""

    def term(self, value: Index) -> Term: ...

    def buffer(self, value: Value) -> Buffer: ...


def passed_terms(caller: Caller, op: Node, callee: Model) -> dict[str, Term] | None:
    """The caller's term for each of the callee's parameters by name, or None if the arguments do not fit."""
    function = callee.function
    if not isinstance(op, Call) or len(function.arguments) != len(op.arguments):
        return None
    actual = passed_values(op, function)
    if not all(_fits(caller, passed, declared) for declared, passed in actual.items()):
        return None
    sizes = op.sizes if isinstance(op, KernelCall) else ()
    if len(sizes) != len(function.launch_sizes):
        return None
    for declared, size in zip(function.launch_sizes, sizes, strict=True):
        if isinstance(declared, Value):
            actual[declared] = size
        elif declared not in (None, caller.term(size).value):
            return None
    terms = {}
    for parameter in callee.parameters:
        passed = actual[parameter.argument]
        if parameter.dimension is None:
            terms[parameter.name] = caller.term(passed)
        else:
            terms[parameter.name] = (caller.buffer(passed).shape or ())[parameter.dimension]
    return terms


def _fits(caller: Caller, passed: Value, declared: Value) -> bool:
    """Whether a value has the rank and the static sizes that the callee expects."""
    if not isinstance(declared.type, ShapedType):
        return not isinstance(passed.type, ShapedType) or not getattr(declared.type, "is_integer", False)
    if declared.type.shape is None:
        return True
    shape = caller.buffer(passed).shape if isinstance(passed.type, ShapedType) else None
    if shape is None or len(shape) != declared.type.rank:
        return False
    return all(size in (None, term.value) for size, term in zip(declared.type.shape, shape, strict=True))
