"""The payload of a structured op: its own region, or the one that its formula stands for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .emitter import Emitter, locate
from .flow import yielded
from .nodes import Block, Node, Region
from .semantics import semantics
from .structured import Formula, LoopIndex, Structured
from .types import BOOL, INDEX, ScalarType, ShapedType, Type
from .values import Value

#: For each of linalg's functions, its op on floats, on integers and on `i1`.
_OPS = {
    "add": ("arith.addf", "arith.addi", "arith.ori"),
    "sub": ("arith.subf", "arith.subi", "arith.subi"),
    "mul": ("arith.mulf", "arith.muli", "arith.andi"),
    "div": ("arith.divf", "arith.divsi", "arith.divsi"),
    "div_unsigned": ("arith.divf", "arith.divui", "arith.divui"),
    "max_signed": ("arith.maximumf", "arith.maxsi", "arith.maxsi"),
    "min_signed": ("arith.minimumf", "arith.minsi", "arith.minsi"),
    "max_unsigned": ("arith.maximumf", "arith.maxui", "arith.maxui"),
    "min_unsigned": ("arith.minimumf", "arith.minui", "arith.minui"),
    "abs": ("math.absf", "math.absi", "math.absi"),
    "negf": ("arith.negf",) * 3,
}
_I32, _F64 = ScalarType("i32"), ScalarType("f64")


class Payload(NamedTuple):
    """`arguments` get an element of each operand in turn, though those for the outputs may be missing."""

    arguments: Sequence[Value]
    region: Region


def payload_of(op: Structured) -> Payload | None:
    """One that is made from a formula is in no tree."""
    if op.regions:
        return Payload(op.payload_arguments, op.regions[0])
    if op.formula is None:
        return None
    arguments = [Value("element", element_type(operand), op) for operand in (*op.inputs, *op.outputs)]
    maker = _Maker(op, op.formula, arguments[-1].type or INDEX)
    result = maker.result(arguments[:-1], arguments[-1])
    ops = [*maker.emitter.take(), locate(Node("linalg.yield", (result,)), op)]
    for inner in ops:
        inner.parent = op
    return Payload(arguments, Region([Block((), ops)]))


def element_type(operand: Value) -> Type | None:
    return operand.type.element if isinstance(operand.type, ShapedType) else operand.type


def stored_by(op: Structured, position: int) -> Value | None:
    """The one value from outside that all elements of the operand at `position` get, if there is one."""
    if op.regions:
        results = yielded(op.regions[0].entry)[position - op.num_inputs :]
        given = dict(zip(op.payload_arguments, op.operands, strict=False))
        value = given.get(results[0], results[0]) if results else None
    else:
        is_fill = op.formula is not None and op.formula[:2] == Formula()[:2]
        value = op.inputs[0] if is_fill else None
    if value is None or value.owner is None or op in (value.owner, *value.owner.ancestors()):
        return None
    return value if value.type == element_type(op.operands[position]) else None


def accumulator_of(op: Structured, position: int) -> str | None:
    """The operator by which it only accumulates into the output at `position`, as `Combiner` names it."""
    payload = payload_of(op)
    if payload is None or position >= len(payload.arguments):
        return None
    block, old = payload.region.entry, payload.arguments[position]
    new = next(iter(yielded(block)[position - op.num_inputs :]), None)
    if new is None or new.owner is None or old not in new.owner.operands:
        return None
    used = [value for outer in block.ops for inner in (outer, *outer.walk()) for value in inner.operands]
    combiner = semantics(new.owner).combiner
    if combiner is None or used.count(old) > 1 or used.count(new) > 1:
        return None
    return combiner.operator if combiner.position in (None, new.owner.operands.index(old)) else None


class _Maker:
    """Emits the ops of a formula, whose result has `type`."""

    def __init__(self, op: Structured, formula: Formula, type: Type) -> None:
        self.emitter = Emitter(op)
        self.formula = formula
        self.type = type

    def result(self, inputs: Sequence[Value], output: Value) -> Value:
        function, accumulator, _ = self.formula
        if "." in function:
            return self.emitter.result(Node(function, tuple(inputs)), self.type)
        value = self._function(function, inputs)
        return self._apply(accumulator, output, value) if accumulator else value

    def _function(self, function: str, inputs: Sequence[Value]) -> Value:
        if function == "random":
            return self._cast(self._random(*inputs), self.type)
        if function == "select":
            return self.emitter.result(Node("arith.select", tuple(inputs)), self.type)
        first, *others = (self._cast(value, self.type) for value in inputs)
        if function == "first":
            return first
        if function == "square":
            return self._apply("mul", first, first)
        if function == "reciprocal":
            return self._apply("div", self.emitter.constant(1.0, self.type), first)
        if function == "quantized_mul":
            second, first_zero, second_zero = others
            centred = self._apply("sub", first, first_zero), self._apply("sub", second, second_zero)
            return self._apply("mul", *centred)
        return self._apply(function, first, *others)

    def _apply(self, function: str, *operands: Value) -> Value:
        type, name = operands[0].type or self.type, function
        if function in _OPS:
            on_floats, on_integers, on_flags = _OPS[function]
            name = on_integers if isinstance(type, ScalarType) and type.is_integer else on_floats
            if type == BOOL:
                name = on_flags
        elif "." not in function:
            name = f"math.{function}"
        return self.emitter.result(Node(name, operands), type)

    def _cast(self, value: Value, target: Type) -> Value:
        source = value.type
        if source == target or not (isinstance(source, ScalarType) and isinstance(target, ScalarType)):
            return value
        sign = "u" if self.formula.is_unsigned else "s"
        if source.is_integer and target.is_integer:
            name = f"ext{sign}i" if source.bits < target.bits else "trunci"
            if INDEX in (source, target):
                name = "index_cast"
        elif source.is_integer:
            name = f"{sign}itofp"
        elif target.is_integer:
            name = f"fpto{sign}i"
        else:
            name = "extf" if source.bits < target.bits else "truncf"
        return self.emitter.result(Node(f"arith.{name}", (value,)), target)

    def _random(self, low: Value, high: Value, seed: Value) -> Value:
        """The linear congruential generator of `linalg.fill_rng_2d`, scaled to `low..high`."""
        emitter, apply, state = self.emitter, self._apply, seed
        for loop in range(2):
            index = self._cast(emitter.result(LoopIndex("linalg.index", loop), INDEX), _I32)
            state = apply("mul", apply("add", index, state), emitter.constant(1103515245, _I32))
            state = apply("add", state, emitter.constant(12345, _I32))
        scale = apply("mul", apply("sub", high, low), emitter.constant(2.3283064e-10, _F64))
        shifted = apply("add", emitter.constant(2147483647.0, _F64), self._cast(state, _F64))
        return apply("add", apply("mul", shifted, scale), low)
