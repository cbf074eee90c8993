"""The blocks that are open, and which values may be used in them and how."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import Enum, auto
from typing import NamedTuple

import sympy

from ..algebra.expressions import Expr
from ..algebra.index import IndexExpr
from ..tree import LoopOp, Node, Value
from ..tree.emitter import Body, Emitter, N
from ..tree.nodes import NO_SOURCE
from ..tree.types import INDEX, Type
from .sites import Site


class Role(Enum):
    """What MLIR's affine ops take an index as."""

    SYMBOL = auto()  # It is fixed for the function.
    DIMENSION = auto()  # It is an affine loop's variable.
    DATA = auto()  # Anything else, which they do not take.


class Definition(NamedTuple):
    block: Body
    role: Role


class Blocks(Emitter):
    """Adds ops to the innermost open block, once their operands are seen to be in scope."""

    position: Site

    def __init__(self) -> None:
        super().__init__(Site(NO_SOURCE, 0, 0))
        self.open: list[Body] = []
        self._definitions: dict[Value, Definition] = {}
        self._values: dict[Expr, Value] = {}

    @contextmanager
    def opened(self, block: Body, role: Role) -> Iterator[None]:
        """Open a block whose arguments have this role."""
        self._definitions.update((argument, Definition(block, role)) for argument in block.arguments)
        self.open.append(block)
        try:
            with self.inside(block):
                yield
        finally:
            self.open.pop()

    def at(self, site: Site) -> Blocks:
        """Make `site` the position of the next ops, and of their errors."""
        if not self.open:
            raise site.error("this must stand inside `with builder.function(...)`")
        self.position = site
        return self

    def emit(self, op: N) -> N:
        self.check(self.position, op.operands)
        return super().emit(op)

    def result(self, op: Node, type: Type | None, name: str | None = None) -> Value:
        value = super().result(op, type, name)
        role = Role.SYMBOL if len(self.open) == 1 else Role.DATA
        self._definitions[value] = Definition(self.open[-1], role)
        return value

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
                where = "function" if self.role(value) is Role.SYMBOL else "loop or condition"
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
