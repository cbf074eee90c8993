"""What a function demands of its parameters, and a pass may therefore rely on: that sizes agree, mostly.

A lowering takes the bound of a loop from whichever operand it likes. Two versions that choose differently
touch other elements only where the first one is undefined, and that is no difference.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from polyregion.affine.tree import ExpandShape, Node, Transfer, View

from ..bounds.agreements import open_agreements
from ..model.model import Model
from ..model.scopes import Scope
from ..model.wording import describe
from ..presburger.conditions import TRUE, Condition, all_of, equal
from ..presburger.terms import Term, product


def demands_of(model: Model) -> Iterator[tuple[Scope, Condition, str]]:
    """Where, what must hold there, and in words that it does not."""
    if model.asserted_preconditions is not TRUE:
        yield Scope(), model.asserted_preconditions, f"an assertion in {model.function.label} fails"
    scopes = dict.fromkeys(model.scopes.values())
    for requirement in dict.fromkeys(each for scope in scopes for each in scope.requirements):
        if requirement.is_binding:
            yield requirement.scope, requirement.condition, requirement.why
    for op in model.checked:
        holds = all_of(_agreements(model, op))
        if holds is not TRUE:
            yield model.scopes[op], holds, f"the sizes or strides of {describe(op)} do not agree"


def _agreements(model: Model, op: Node) -> Iterator[Condition]:
    yield from (holds for _, holds, _, _ in open_agreements(model, op))
    if isinstance(op, Transfer) and op.is_copy:
        yield _same(model.buffer(op.operands[0]).shape, model.buffer(op.operands[1]).shape)
    if not isinstance(op, View):
        return
    base, view = model.buffer(op.base), model.buffer(op.results[0])
    yield from (claim.holds for claim in view.claims[len(base.claims) :])
    if type(op) is View and view.allocation is base.allocation:
        yield _same(base.shape, view.shape)
    elif isinstance(op, ExpandShape) and base.shape and view.shape:
        for size, group in zip(base.shape, op.groups, strict=True):
            yield equal(size, product(view.shape[k] for k in group))


def _same(first: Sequence[Term] | None, second: Sequence[Term] | None) -> Condition:
    if first is None or second is None or len(first) != len(second):
        return TRUE
    return all_of(map(equal, first, second))
