"""The spelling of what MLIR has no syntax for: types and attributes of a dialect that it does not know."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping

from ..algebra.maps import AffineMap, IntegerSet
from ..text.scanner import quote
from ..tree import Exit, Loop, Node
from ..tree.operands import Use
from ..tree.types import OWN_DIALECT, OWN_DIALECTS, MemRefType, Type, is_own_type
from .attributes import dictionary_entries

#: Fields that the generic form shows in its own way, or that only serve messages.
_SHOWN_ELSEWHERE = frozenset(
    ("name", "operands", "results", "regions", "_successors", "attributes", "attribute_text", "parent")
    + (
        "source",
        "start",
        "end",
        "debug_info",
        "subscript_spans",
        "_subscripts_end",
        "_bound_count",
        "declared",
        "near_miss",
        "is_rewritten",
    )
)


def opaque_name(name: str) -> str:
    return name if name.partition(".")[0] in OWN_DIALECTS else f"{OWN_DIALECT}.{name}"


def type_text(type: Type | None) -> str:
    if isinstance(type, MemRefType) and is_own_type(type):
        return f"!{OWN_DIALECT}.{type}"
    return str(type or "none")


def has_index_constants(map: AffineMap) -> bool:
    """Whether its constants fit in 64 bits. Any other map can only be given as a string."""
    return all(int(digits) < 2**63 for digits in re.findall(r"\d+", str(map)))


def fields_as_attributes(op: Node) -> dict[str, str]:
    """Every field that is set on an op, so that a new kind of node loses nothing either."""
    fields = {key: item for key, item in _fields(op).items() if not isinstance(item, Node)}
    if isinstance(op, Exit) and op.target in (around := list(op.ancestors())):
        fields["levels"] = around.index(op.target) + 1
    written = dictionary_entries(op.attribute_text)
    fields |= {key: item for key, item in op.attributes.items() if key.isidentifier() and key not in written}
    return _entries(fields)


def _entries(fields: Mapping[str, object]) -> dict[str, str]:
    return {key: _attribute(item) for key, item in fields.items() if item is not None and item != ()}


def _dictionary(fields: Mapping[str, object]) -> str:
    return "{" + ", ".join(f"{key} = {text}" for key, text in _entries(fields).items()) + "}"


def _attribute(item: object) -> str:
    match item:
        case None:
            return "unit"
        case bool():
            return str(item).lower()
        case int() if abs(item) < 2**63:
            return str(item)
        case float() if math.isfinite(item):
            return f"{item:.17e}"
        case Use():
            return f"#{OWN_DIALECT}.operand<{item.position}>"
        case AffineMap() if has_index_constants(item):
            return f"affine_map<{item}>"
        case IntegerSet():
            return f"affine_set<{item}>"
        case Loop():
            # The op's operands are those of each loop in turn: lower bound, upper bound, step.
            step = item.step if isinstance(item.step, int) else Use(item.op.operands.index(item.step))
            bounds = {"lower": item.lower.map, "upper": item.upper.map}
            return _dictionary({**bounds, "step": step, "descending": item.descending or None})
        case Node():
            return _dictionary(_fields(item))
        case tuple() if hasattr(item, "_asdict"):
            return _dictionary(item._asdict())
        case tuple() | list():
            return f"[{', '.join(map(_attribute, item))}]"
        case frozenset():
            return _attribute(sorted(item))
    return quote(str(item))


def _fields(op: Node) -> dict[str, object]:
    return {key.lstrip("_"): item for key, item in vars(op).items() if key not in _SHOWN_ELSEWHERE}
