"""Failures in words, using the source's own names."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from polyregion.affine.text.source import Source
from polyregion.affine.tree import (
    Access,
    Call,
    Compound,
    Function,
    Node,
    OperandAccess,
    Subview,
    Transfer,
    Value,
    View,
    parameters,
)
from polyregion.affine.tree.functions import KernelCall
from polyregion.affine.tree.sizes import Agreement
from polyregion.affine.tree.spans import Span, header_span, subscript_spans
from polyregion.affine.tree.tensors import TensorAccess

from ..bounds.checks import Check
from ..bounds.outcomes import Detail, Limit, Verdict, Witness
from ..model.wording import quoted

#: How much of an op's text identifies a finding in a baseline.
_IDENTITY_LENGTH = 1000
_MAX_CONDITION = 300


def subject(op: Node, memref: Value | None = None) -> str:
    """Such as `load of %A`. For an op on several memrefs, `memref` is the one to speak of."""
    notation = op.notation
    if isinstance(op, KernelCall):
        return f"launch of {notation.symbol(op.symbol)}"
    if isinstance(op, Call):
        return f"call of {notation.symbol(op.symbol)}"
    if isinstance(op, View):
        return f"{notation.view(op.name)} of {op.base}"
    if isinstance(op, Transfer):
        source = op.accesses[0].memref
        if memref in (None, source):
            return f"{notation.mnemonic(op.name)} from {source}"
        return f"{notation.mnemonic(op.name)} to {memref}"
    if isinstance(op, OperandAccess):
        return f"{_action(op)} {op.memref} by {op.name}"
    if isinstance(op, Compound) and memref:
        return f"{op.name} on {memref}"
    if isinstance(op, TensorAccess):
        return f"{notation.mnemonic(op.name)} {'into' if op.is_write else 'from'} {op.memref}"
    if isinstance(op, Access):
        return f"{notation.access(op.name, _action(op))} {op.memref}"
    return quoted(op)


def _action(access: Access) -> str:
    if access.atomic:
        return "atomic update of"
    return "store to" if access.is_write else "load of"


def assignments(labels: Iterable[object], values: Iterable[int]) -> str:
    """`%i = 8, %j = 0`."""
    return ", ".join(f"{label} = {value}" for label, value in zip(labels, values, strict=True))


def shortened(condition: str) -> str:
    """A long condition is cut after a clause, and says how many are left."""
    if len(condition) <= _MAX_CONDITION:
        return condition
    ends = [
        found.start()
        for found in re.finditer(" and |, or if ", condition)
        if _is_outermost(condition, found.start())
    ]
    cut = max((end for end in ends if end <= _MAX_CONDITION), default=None)
    if cut is None:
        return f"{condition[:_MAX_CONDITION]}..."
    return f"{condition[:cut]} ... ({sum(end >= cut for end in ends)} more)"


def _is_outermost(text: str, position: int) -> bool:
    return text.count("(", 0, position) == text.count(")", 0, position)


def parameter_text(function: Function, values: Mapping[str, int], relevant: Iterable[str]) -> str:
    shown = [parameter for parameter in parameters(function) if parameter.name in relevant]
    return assignments(shown, (values[parameter.name] for parameter in shown))


def describe_failure(check: Check, is_reached: bool = False) -> tuple[str, list[str]]:
    """The headline for a check that can fail, and the lines that go under the source.

    With `is_reached`, a caller is known to make it fail, so the headline says "is" and not "can be".
    """
    op, example = check.node, check.outcome.shown
    does_fail = is_reached or check.verdict is Verdict.OUT_OF_BOUNDS
    if example is None:
        return _headline(op, None, does_fail), ["no example was found within the budget"]
    witness, detail = example
    lines = [_failing_element(witness, detail)]
    if execution := _execution(op, witness, detail):
        lines[0] = f"{execution}: {lines[0]}"
    if subscript_range := _subscript_range(op, witness, detail):
        lines.append(subscript_range)
    if witness.assumes:
        lines.append(f"assuming that {'; '.join(witness.assumes)}")
    return _headline(op, detail, does_fail), lines


def _headline(op: Node, detail: Detail | None, does_fail: bool) -> str:
    verb = "is" if does_fail else "can be"
    if detail is None:
        return f"{subject(op)} {verb} out of bounds"
    if detail.agreement:
        return _disagreement(op, detail.agreement, does_fail)
    what = subject(op, detail.memref)
    where = "" if detail.dimension is None else f" in dimension {detail.dimension}"
    if detail.kind is Limit.COPY:
        verb = "has" if does_fail else "can have"
        return f"{what} {verb} shapes that differ{where}"
    if detail.kind is Limit.LAYOUT:
        verb = "claims" if does_fail else "can claim"
        return f"{what} {verb} strides or an offset that it lacks"
    allocation = detail.allocation
    if detail.kind is Limit.ALLOCATION and allocation and allocation.value is not detail.memref:
        where += f" of its allocation {allocation.label}"
    return f"{what} {verb} out of bounds{where}"


def _disagreement(op: Node, agreement: Agreement, does_fail: bool) -> str:
    extent, size = agreement.sides
    if agreement.is_limit:
        verb = "exceeds" if does_fail else "can exceed"
    else:
        verb = "differs from" if does_fail else "can differ from"
    return f"in {op.notation.op(op.name)}, {extent} {verb} {size}"


def _execution(op: Node, witness: Witness, detail: Detail) -> str:
    """Such as `with %n = 9, first at %i = 8`."""
    parts = []
    if given := parameter_text(op.function, witness.parameters, detail.relevant):
        parts.append(f"with {given}")
    if iteration := assignments(detail.iteration_labels, witness.iteration.values()):
        parts.append(f"first at {iteration}")
    return ", ".join(parts)


def _failing_element(witness: Witness, detail: Detail) -> str:
    if detail.agreement and detail.other_shape:
        pairs = zip(detail.agreement.sides, detail.other_shape, strict=True)
        return ", and ".join(f"{words} is {size}" for words, size in pairs)
    if detail.kind is Limit.COPY:
        return f"shape {witness.shape} here, and {detail.other_shape} on the other side"
    if detail.kind is Limit.LAYOUT and detail.other_shape:
        offset, *strides = detail.other_shape
        return f"it has strides {strides} and offset {offset}"
    return f"index {witness.index}, shape {witness.shape}"


def _subscript_range(op: Node, witness: Witness, detail: Detail) -> str | None:
    """The values of the subscript at fault beside the valid ones, unless it has only one."""
    if detail.extent is None or detail.dimension is None:
        return None
    low, high = detail.extent
    if low == high:
        return None
    size = witness.shape[detail.dimension]
    wraps = isinstance(op, Access | Subview) and op.wraps and detail.kind is Limit.SHAPE
    if size <= 0:
        valid = "none"
    elif wraps and (low is None or low < 0):  # An unsigned subscript cannot count from the end.
        valid = f"{-size}..{size - 1}"
    else:
        valid = f"0..{size - 1}"
    return f"this subscript ranges over {_end(low)}..{_end(high)}; {valid} is valid"


def _end(bound: int | None) -> str:
    return "" if bound is None else str(bound)


def identity_text(source: Source, span: Span) -> str:
    """What a baseline knows a piece of source by."""
    start, end = span
    return " ".join(source.text[start : min(end, start + _IDENTITY_LENGTH)].split())


def subscript_span(op: Node, memref: Value | None, dimension: int) -> Span:
    """The span of one subscript of an op, or failing that, of the op."""
    spans = subscript_spans(op, memref)
    return spans[dimension] if dimension < len(spans) else header_span(op)


def culprit_span(check: Check) -> Span:
    """What to put carets under: the subscript that leaves its shape, or else the op."""
    detail = check.outcome.shown_detail
    if detail is None or detail.kind is not Limit.SHAPE or detail.dimension is None:
        return header_span(check.node)
    return subscript_span(check.node, detail.memref, detail.dimension)
