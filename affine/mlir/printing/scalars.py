"""Constants and arithmetic."""

from __future__ import annotations

import math
import struct

from ...tree import Apply, Constant, Linearize, Node
from ...tree.arithmetic import BINARY, CASTS, UNARY
from ...tree.types import BOOL, VectorType
from ..printer import Printer, prints


@prints(Constant)
def _constant(p: Printer, op: Constant) -> str:
    value, type = op.value, op.results[0].type
    if type == BOOL and isinstance(value, int):
        return f"arith.constant{p.attributes(op)} {'true' if value else 'false'}"
    literal = _float(value, str(type)) if isinstance(value, float) else value
    return f"arith.constant{p.attributes(op)} {literal} : {type}"


def _float(value: float, type: str) -> str:
    """MLIR needs a decimal point, and spells infinities and NaNs as their bits."""
    if math.isfinite(value):
        mantissa, marker, exponent = repr(value).partition("e")
        return mantissa + ".0" * ("." not in mantissa) + marker + exponent
    bits = struct.pack({"f16": ">e", "f32": ">f", "bf16": ">f"}.get(type, ">d"), value).hex().upper()
    return f"0x{bits[:4] if type == 'bf16' else bits}"


@prints(*UNARY, *BINARY)
def _arithmetic(p: Printer, op: Node) -> str:
    return f"{op.name} {p.values(op.operands)}{p.attributes(op)} : {p.types(op.results)}"


@prints(*CASTS)
def _cast(p: Printer, op: Node) -> str:
    types = f"{p.types(op.operands)} to {p.types(op.results)}"
    return f"{op.name} {p.values(op.operands)}{p.attributes(op)} : {types}"


@prints("arith.select")
def _select(p: Printer, op: Node) -> str:
    condition = op.operands[:1] if isinstance(op.operands[0].type, VectorType) else ()
    return f"arith.select {p.values(op.operands)}{p.attributes(op)} : {p.types(condition + op.results)}"


@prints("arith.cmpi", "arith.cmpf")
def _compare(p: Printer, op: Node) -> str:
    operands = f"{op.attributes['predicate']}, {p.values(op.operands)}"
    return f"{op.name} {operands}{p.attributes(op)} : {p.types(op.operands[:1])}"


@prints(Apply)
def _apply(p: Printer, op: Apply) -> str:
    return f"{op.name} {p.applied(op.expressions)}{p.attributes(op)}"


@prints(Linearize)
def _linearize(p: Printer, op: Linearize) -> str:
    indices, basis = p.values(op.indices), p.values(op.basis)
    if op.name == "affine.delinearize_index":
        return f"{op.name} {indices} into ({basis}) : {p.types(op.results)}"
    return f"{op.name}{' disjoint' * op.is_disjoint} [{indices}] by ({basis}) : {p.types(op.results)}"
