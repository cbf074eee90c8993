"""The blocks that are open, and which values may be used in them and how."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, NamedTuple, TypeAlias

import sympy

from ..algebra.expressions import Expr
from ..algebra.index import IndexExpr
from ..tree import Block, Constant, LoopOp, Node, Value
from ..tree.types import INDEX, Type
from .sites import N, Site

#: What MLIR's affine ops take an index as: a symbol is fixed for the function, a dimension is an affine
#: loop's variable, and data is anything else, which they do not take.
Role: TypeAlias = Literal["symbol", "dimension", "data"]


class Definition(NamedTuple):
    block: Block
    role: Role


class Blocks:
    """Adds ops to the innermost open block."""

    def __init__(self) -> None:
        self.open: list[Block] = []
        self._definitions: dict[Value, Definition] = {}
        self._values: dict[Expr, Value] = {}

    @contextmanager
    def inside(self, block: Block, role: Role) -> Iterator[None]:
        """Open a block whose arguments have this role."""
        self._definitions.update((argument, Definition(block, role)) for argument in block.arguments)
        self.open.append(block)
        try:
            yield
        finally:
            self.open.pop()

    def current(self, site: Site) -> Block:
        if not self.open:
            raise site.error("this must stand inside `with builder.function(...)`")
        return self.open[-1]

    def emit(self, site: Site, op: N) -> N:
        self.check(site, op.operands)
        self.current(site).ops.append(site.mark(op))
        return op

    def result(self, site: Site, op: Node, type: Type, name: str = "v") -> Value:
        """Emit an op with one result."""
        value = Value(name, type)
        self.emit(site, op).define(value)
        self._definitions[value] = Definition(self.open[-1], "symbol" if len(self.open) == 1 else "data")
        return value

    def constant(self, site: Site, number: int | float, type: Type = INDEX) -> Value:
        return self.result(site, Constant(number), type, f"c{number}" if isinstance(number, int) else "cst")

    def role(self, value: Value) -> Role:
        return self._definitions[value].role

    def check(self, site: Site, values: Sequence[Value]) -> None:
        """Raise unless every value is in scope."""
        for value in values:
            if value not in self._definitions or value.owner is None:
                raise site.error(f"{value.name} belongs to another builder")
            if self._definitions[value].block not in self.open:
                line = value.owner.location.line
                if isinstance(value.owner, LoopOp):
                    raise site.error(
                        f"the induction variable {value.name} is used outside its loop (line {line})"
                    )
                where = "function" if self.role(value) == "symbol" else "loop or condition"
                raise site.error(f"{value.name} (line {line}) is used outside the {where} that defines it")

    def wrap(self, value: Value) -> IndexExpr:
        """An index as a variable for expressions."""
        variable = sympy.Dummy(value.name, integer=True)
        self._values[variable] = value
        return IndexExpr(variable)

    def value_of(self, site: Site, variable: Expr) -> Value:
        """What a variable stands for. The user's own symbols go by name."""
        if isinstance(variable, sympy.Dummy):
            if variable not in self._values:
                raise site.error(f"{variable.name} belongs to another builder")
            self.check(site, [self._values[variable]])
            return self._values[variable]
        named = [
            v for block in self.open for v in block.arguments if v.name == variable.name and v.type == INDEX
        ]
        if not named:
            raise site.error(f"the symbol {variable} names no index argument, and no loop around this line")
        return named[-1]
