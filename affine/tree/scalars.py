"""Ops that compute a number and need more than a name and operands to say which.

Plain arithmetic such as `arith.addi` is a plain `Node`; ops of the `index` dialect take the name of
their `arith` twin. A comparison has the attribute `predicate`, as a word such as `"slt"`.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass

from .nodes import Node
from .operands import OperandField
from .types import ScalarType
from .values import Index, Value, ValueMap

_LITERAL = re.compile(r"true|false|-?0x[0-9a-fA-F]+|[-+]?\d+\.\d*(?:[eE][-+]?\d+)?|-?\d+")


def number(literal: str, type: ScalarType) -> int | float:
    """The value of a literal. Integers are wrapped to signed, except that `i1` is 0 or 1."""
    if literal in ("true", "false"):
        return int(literal == "true")
    if "x" in literal and not type.is_integer:
        return _from_bytes(int(literal, 16).to_bytes(type.byte_size, "little"), type)
    if not type.is_integer:
        return float(literal)
    value = int(literal, 16 if "x" in literal else 10)
    low = 0 if type.bits <= 1 or type.name.startswith("u") else -(1 << type.bits - 1)
    return (value - low) % (1 << type.bits) + low


def _from_bytes(data: bytes, type: ScalarType) -> int | float:
    if type.is_integer:
        return number(str(int.from_bytes(data, "little")), type)
    if type.name == "bf16":
        data = b"\0\0" + data
    if len(data) not in (2, 4, 8):
        raise ValueError(f"cannot decode a hexadecimal {type}")
    return float(struct.unpack({2: "<e", 4: "<f", 8: "<d"}[len(data)], data)[0])


@dataclass(frozen=True)
class Verbatim:
    """An attribute that is kept as text, such as `dense<[1, 2]>`."""

    text: str

    def elements(self, type: ScalarType) -> list[int | float]:
        """The numbers of a `dense<...>` in row-major order; just one for a splat. Raises ValueError."""
        if not re.match(r"dense\s*<", self.text):
            raise ValueError(f"cannot read the elements of {self.text[:40]}")
        if blob := re.search(r'"0x([0-9a-fA-F]*)"', self.text):
            data, width = bytes.fromhex(blob[1]), type.byte_size
            if type.bits == 1:
                raise ValueError("cannot read hexadecimal i1 elements")
            return [_from_bytes(data[k : k + width], type) for k in range(0, len(data), width)]
        text = re.sub(r"-\s+", "-", re.sub("//.*", "", self.text))
        try:
            return [number(literal, type) for literal in _LITERAL.findall(text)]
        except OverflowError as error:
            raise ValueError(str(error)) from None

    def __str__(self) -> str:
        return self.text


class Constant(Node):
    """`arith.constant`. An integer `value` is signed, except that `i1` is 0 or 1."""

    def __init__(self, value: int | float | Verbatim) -> None:
        self.name = "arith.constant"
        self.operands = ()
        self.value = value


class Apply(Node):
    """`affine.apply`, `affine.min` or `affine.max` of the results of `expressions`."""

    def __init__(self, name: str, expressions: ValueMap) -> None:
        super().__init__(name, expressions.operands)
        self.map = expressions.map

    @property
    def expressions(self) -> ValueMap:
        return ValueMap(self.map, self.operands)

    @property
    def is_maximum(self) -> bool:
        """Whether it gives the greatest of its map's results, and not the least or the only one."""
        return self.name == "affine.max"


class Linearize(Node):
    """`affine.linearize_index` or `affine.delinearize_index` of `indices`.

    `basis` may or may not start with the outermost size, which takes no part in the value.
    """

    is_disjoint = False
    indices = OperandField[tuple[Value, ...]](())
    basis = OperandField[tuple[Index, ...]](())

    def __init__(self, name: str, indices: Sequence[Value], basis: Sequence[Index]) -> None:
        super().__init__(name)
        self.indices = tuple(indices)
        self.basis = tuple(basis)

    @property
    def splits(self) -> bool:
        """Whether it delinearizes its one index."""
        return self.name == "affine.delinearize_index"


class Extract(Node):
    """`vector.extract`: the lane or the smaller vector at `position` along the first axes of `vector`."""

    position = OperandField[tuple[Index, ...]](())

    def __init__(self, vector: Value, position: Sequence[Index]) -> None:
        super().__init__("vector.extract", (vector,))
        self.position = tuple(position)

    @property
    def vector(self) -> Value:
        return self.operands[0]
