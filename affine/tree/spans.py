"""Where the parts of an op stand in its source."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from .memory import Access, Transfer, op_of
from .nodes import Node
from .values import Value
from .views import Subview

Span: TypeAlias = tuple[int, int]


def header_end(op: Node) -> int:
    """Where the op's own text ends, before any region."""
    op = op_of(op)
    end = op.end
    if op.regions:
        end = min(end, op.regions[0].start)
    return max(end, op.start + 1)


def header_span(op: Node) -> Span:
    return op.start, header_end(op)


def subscript_spans(op: Node, memref: Value | None) -> Sequence[Span]:
    """Where each subscript of `memref` stands in an op's source, as far as that is known."""
    if isinstance(op, Access) and op.subscript_spans:
        return op.subscript_spans
    if isinstance(op, Access | Transfer | Subview):
        return op.notation.subscript_spans(str(memref), op.source.text, *header_span(op))
    return ()
