"""Constants."""

from __future__ import annotations

import math
import re
import struct

from ...text.scanner import without_space
from ...tree import Constant, Node, Verbatim
from ...tree.scalars import number
from ...tree.types import BOOL, INDEX, ScalarType, Type, is_own_type
from ..attributes import NUMBER
from ..foreign import read_foreign
from ..parser import Parser
from ..printer import Printer, prints
from ..registry import custom, generic, returning
from ..validity import is_signless

_LITERAL = re.compile(rf"true\b|false\b|{NUMBER}")


def _value(text: str, type: Type | None) -> int | float | Verbatim:
    if not (isinstance(type, ScalarType) and _LITERAL.fullmatch(text)):
        return Verbatim(text)
    text = without_space(text)
    if len(text) > 100 or (type.is_integer and "." in text):
        raise ValueError(f"{text[:100]} is not a value of {type}")
    try:
        return number(text, type)
    except (ValueError, OverflowError):
        return Verbatim(text)


def _new_constant(text: str, type: Type | None, node: Constant) -> Constant:
    node.value = _value(text, type)
    if isinstance(node.value, float) and math.isnan(node.value):
        node.attributes = {**node.attributes, "bits": text}  # A Python float may lose the payload.
    return node


@custom("arith.constant", "index.constant", "index.bool.constant")
def _read_constant(p: Parser, name: str) -> Node:
    if p.peek("@"):
        return read_foreign(p, "func.constant", 1)
    node = Constant(0)
    p.optional_attributes(node)
    start, literal = p.skip(), p.match(_LITERAL)
    if literal is None:
        p.untyped_attribute()
    text = p.text[start : p.pos]
    if text in p.alias_texts:
        text, _, written = p.alias_texts[text].rpartition(":")
        type = p.types.get(written.strip())
    elif name == "index.constant":
        type = INDEX
    elif p.accept(":"):
        type = p.type()
    elif text in ("true", "false"):
        type = BOOL
    else:
        type = ScalarType("f64" if "." in text else "i64")
    p.optional_attributes(node)
    return returning(_new_constant(text.strip(), type, node), type)


@generic("arith.constant", "index.constant", "index.bool.constant", spelled="value")
def _generic_constant(p: Parser, op: Node) -> Node:
    value, (result,) = op.attributes["value"], op.results
    if isinstance(value, int) and isinstance(result.type, ScalarType):
        # An integer given for a float is its bit pattern.
        return _new_constant(hex(value), result.type, Constant(0))
    return Constant(value) if isinstance(value, float | Verbatim) else op


@prints(Constant)
def _print_constant(p: Printer, op: Constant) -> str | None:
    value, type = op.value, op.results[0].type
    if is_own_type(type) or (isinstance(type, ScalarType) and type.is_integer and not is_signless(type)):
        return None
    text = f"arith.constant{p.attributes(op)}"
    if isinstance(value, Verbatim):
        return f"{text} {value} : {type}"
    if type == BOOL:
        return f"{text} {'true' if value else 'false'}"
    if is_signless(type):
        fits = isinstance(value, int) and -(2**63) <= value < 2**63
        return f"{text} {int(value)} : {type}" if fits or type != INDEX else None
    return f"{text} {op.attributes.get('bits') or _float_literal(float(value), str(type))} : {type}"


def _float_literal(value: float, type: str) -> str:
    """MLIR needs a decimal point, and spells infinities and NaNs as their bits."""
    if math.isfinite(value):
        mantissa, marker, exponent = repr(value).partition("e")
        if "." not in mantissa:
            mantissa += ".0"
        return mantissa + marker + exponent
    bits = struct.pack({"f16": ">e", "f32": ">f", "bf16": ">f"}.get(type, ">d"), value).hex().upper()
    return f"0x{bits[:4] if type == 'bf16' else bits}"
