"""Failures in words, using the source's own names."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

from polyregion.affine.tree import Access, Call, Function, Node, Subview, Transfer, Value, View, parameters

from ..bounds.checks import Check
from ..bounds.outcomes import Detail, Witness


def subject(op: Node, memref: Value | None = None) -> str:
    """Such as `load of %A`."""
    if isinstance(op, Call):
        return f"call of {'@' * (op.source.language == 'mlir')}{op.symbol}"
    name = op.name.rpartition(".")[2]
    if isinstance(op, View):
        return f"{'view' if op.source.language == 'python' else name} of {op.base}"
    if isinstance(op, Transfer):
        first = op.accesses[0].memref
        return f"{name} {'from' if memref in (None, first) else 'to'} {memref or first}"
    if isinstance(op, Access):
        verb = "atomic update of" if op.atomic else "store to" if op.is_write else "load of"
        return f"{'vector ' * ('vector' in op.name)}{verb} {op.memref}"
    return op.name


def assignments(labels: Iterable[object], values: Iterable[int]) -> str:
    return ", ".join(f"{label} = {value}" for label, value in zip(labels, values, strict=True))


def iteration_text(op: Node, values: Iterable[int]) -> str:
    return assignments((loop.iv for loop in op.loops), values)


def parameter_text(function: Function, values: Mapping[str, int], relevant: Iterable[str]) -> str:
    shown = [parameter for parameter in parameters(function) if parameter.name in relevant]
    return assignments(shown, (values[parameter.name] for parameter in shown))


def _execution(op: Node, witness: Witness, detail: Detail) -> str:
    """Such as `with %n = 9, first at %i = 8`."""
    given = parameter_text(op.function, witness.parameters, detail.relevant)
    iteration = iteration_text(op, witness.iteration.values())
    return ", ".join([f"with {given}"] * bool(given) + [f"first at {iteration}"] * bool(iteration))


def describe_failure(check: Check) -> tuple[str, list[str]]:
    """The headline for a check that has a witness, and the lines that go under the source."""
    op, witness, detail = check.node, check.witness, check.outcome.detail
    assert witness and detail
    execution, what = _execution(op, witness, detail), subject(op, detail.memref)
    element = f"index {witness.index}, shape {witness.shape}"
    where = "" if detail.dimension is None else f" in dimension {detail.dimension}"
    verb = "is" if check.verdict == "out-of-bounds" else "can be"
    if detail.kind == "copy":
        headline = f"{what} {'has' if verb == 'is' else 'can have'} shapes that differ{where}"
        element = f"shape {witness.shape} here, and {detail.other_shape} on the other side"
    elif detail.kind == "allocation" and detail.allocation and detail.allocation.value is not detail.memref:
        headline = f"{what} {verb} out of bounds{where} of its allocation {detail.allocation.label}"
    else:
        headline = f"{what} {verb} out of bounds{where}"
    lines = [f"{execution}: {element}" if execution else element]
    if detail.extent and detail.dimension is not None and detail.extent[0] != detail.extent[1]:
        low, high = ("" if end is None else end for end in detail.extent)
        size = witness.shape[detail.dimension]
        first = -size if getattr(op, "wraps", False) and detail.kind == "shape" else 0
        valid = f"{first}..{size - 1} is valid" if size > 0 else "none is valid"
        lines.append(f"this subscript ranges over {low}..{high}; {valid}")
    if witness.assumes:
        lines.append(f"assuming that {'; '.join(witness.assumes)}")
    return headline, lines


def header_end(op: Node) -> int:
    """Where the op's own text ends, before any region."""
    return max(min(op.end, op.regions[0].start) if op.regions else op.end, op.start + 1)


def culprit_span(op: Node, memref: Value | None = None, dimension: int | None = None) -> tuple[int, int]:
    """The span of one subscript of an op, or failing that, of the op."""
    whole = op.start, header_end(op)
    if dimension is None or not isinstance(op, Access | Transfer | Subview):
        return whole
    spans: Sequence[tuple[int, int]] = getattr(op, "subscript_spans", ())
    if not spans and op.source.language == "mlir":
        brackets = re.compile(rf"{re.escape(str(memref))}\s*\[([^\]]*)\]").search(op.source.text, *whole)
        parts = (
            re.compile(r"[^,\s](?:[^,]*[^,\s])?").finditer(op.source.text, *brackets.span(1))
            if brackets
            else ()
        )
        spans = [part.span() for part in parts]
    return spans[dimension] if dimension < len(spans) else whole
