"""Loop tree to MLIR text, in the spelling of MLIR 22. Unknown ops are printed as they were written."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from ..algebra.expressions import to_text
from ..text.limits import deep_recursion
from ..text.scanner import SUFFIX, quote
from ..tree import Block, Function, Index, Module, Node, Region, Successor, Value, ValueMap
from ..tree.operands import Use

OpPrinter: TypeAlias = Callable[["Printer", Any], str]

_PRINTERS: dict[type[Node] | str, OpPrinter] = {}
_VALID_NAME = re.compile(SUFFIX, re.ASCII)
_ALIAS = re.compile(rf"[#!]{SUFFIX}")


def prints(*kinds: type[Node] | str) -> Callable[[OpPrinter], OpPrinter]:
    """Register the function that gives the text of an op after `%results =`, by op name or by class."""

    def register(printer: OpPrinter) -> OpPrinter:
        _PRINTERS.update(dict.fromkeys(kinds, printer))
        return printer

    return register


def to_mlir(root: Module | Function) -> str:
    """The text of a module or function, with the aliases that it needs."""
    from . import printing  # noqa: F401  Registers the ops' printers, which are built on this module.

    texts = []
    with deep_recursion():
        for part in root.parts if isinstance(root, Module) else [root]:
            printer = Printer()
            ops = part.body.ops if part.name is None else [part]
            text = "".join(printer.statement(op) for op in ops)
            texts.append(_alias_definitions(text, part.part if part.parent else part) + text)
    return "\n// -----\n\n".join(texts)


def _alias_definitions(text: str, part: Function) -> str:
    needed, pending = set[str](), [text]
    while pending and part.aliases:
        fresh = set(_ALIAS.findall(pending.pop())) & part.aliases.keys() - needed
        needed |= fresh
        pending += [part.aliases[name] for name in fresh]
    return "".join(f"{name} = {value}\n" for name, value in part.aliases.items() if name in needed)


class Printer:
    """Names values and lays out regions. Values keep their names where those are valid and free."""

    def __init__(self) -> None:
        self.indent = ""
        self._names: dict[Value, str] = {}
        self._in_scope: dict[str, None] = {}

    def value(self, item: Index) -> str:
        if isinstance(item, int):
            return str(item)
        if item not in self._names:
            self._names[item] = self._fresh(item.name)
        return self._names[item]

    def values(self, items: Iterable[Index]) -> str:
        return ", ".join(map(self.value, items))

    def types(self, values: Iterable[Value]) -> str:
        return ", ".join(str(value.type or "none") for value in values)

    def typed(self, values: Sequence[Value]) -> str:
        """` %a, %b : f32, index`, or nothing."""
        return f" {self.values(values)} : {self.types(values)}" if values else ""

    def arguments(self, values: Iterable[Value]) -> str:
        return ", ".join(f"{self.value(value)}: {value.type or 'none'}" for value in values)

    def arrow(self, op: Node) -> str:
        return f" -> ({self.types(op.results)})" if op.results else ""

    def attributes(self, op: Node, keyword: str = "") -> str:
        return f" {keyword}{op.attribute_text}" if op.attribute_text else ""

    def symbol(self, name: str) -> str:
        parts = name.split("::@")
        return "::".join(f"@{p if re.fullmatch(r'[A-Za-z_][A-Za-z0-9_$.]*', p) else quote(p)}" for p in parts)

    def successor(self, target: Successor) -> str:
        return f"^{target.block.label}" + (
            f"({self.typed(target.arguments)[1:]})" if target.arguments else ""
        )

    def expressions(self, applied: ValueMap) -> list[str]:
        """The results of a map over its operands, as in a subscript."""
        names = [self.value(operand) for operand in applied.operands]
        names[applied.map.num_dims :] = [f"symbol({name})" for name in names[applied.map.num_dims :]]
        table = dict(zip(applied.map.variables, names, strict=True))
        return [to_text(result, table) for result in applied.map.results]

    def map_operands(self, operands: Sequence[Value], num_dims: int) -> str:
        symbols = operands[num_dims:]
        return f"({self.values(operands[:num_dims])})" + (f"[{self.values(symbols)}]" if symbols else "")

    def applied(self, applied: ValueMap) -> str:
        return f"affine_map<{applied.map}>{self.map_operands(applied.operands, applied.map.num_dims)}"

    def region(self, region: Region, declares_arguments: bool = False, skip: int = 0) -> str:
        """`{ ... }` without its first `skip` ops. The op's own syntax usually declares the arguments."""
        outer, lines = self.indent, ["{\n"]
        size = len(self._in_scope)
        self.indent += "  "
        if len(region.blocks) > 1:
            # Later blocks may be used by earlier ones, so their names must outlive nested regions.
            self.values(value for block in region.blocks for value in block.arguments)
            for op in (op for block in region.blocks for op in block.ops):
                self._results(op)
        for block in region.blocks:
            if block is not region.entry or (declares_arguments and (block.arguments or block.label)):
                lines.append(f"{outer}{self._header(block)}\n")
            lines += map(self.statement, block.ops[skip if block is region.entry else 0 :])
        self.indent = outer
        self._forget(size)
        return "".join(lines) + outer + "}"

    def statement(self, op: Node) -> str:
        results, size = self._results(op), len(self._in_scope)
        text = self._text(op)
        if op.regions or op.is_function:
            self._forget(size)
        origin = f" loc({quote(op.origin.path)}:{op.origin.line}:{op.origin.column})" if op.origin else ""
        return f"{self.indent}{results}{text}{origin}\n"

    def _text(self, op: Node) -> str:
        if op.syntax:
            return "".join(self._piece(op, piece) for piece in op.syntax)
        kinds: list[Any] = [*type(op).__mro__] if op.is_function else [op.name, *type(op).__mro__]
        return next(_PRINTERS[kind] for kind in kinds if kind in _PRINTERS)(self, op)

    def _piece(self, op: Node, piece: str | Use | Value | Region) -> str:
        if isinstance(piece, Use):
            return self.value(op.operands[piece.position])
        if isinstance(piece, Region):
            return self.region(piece, declares_arguments=True)
        return piece if isinstance(piece, str) else self.value(piece)

    def _header(self, block: Block) -> str:
        return f"^{block.label or 'entry'}" + (
            f"({self.arguments(block.arguments)}):" if block.arguments else ":"
        )

    def _results(self, op: Node) -> str:
        if not op.results:
            return ""
        group = op.results[0].name.removesuffix("#0")
        if all(result.name == f"{group}#{k}" for k, result in enumerate(op.results)):
            known = self._names.get(op.results[0])
            group = known.removesuffix("#0") if known else self._fresh(group)
            self._names.update((result, f"{group}#{k}") for k, result in enumerate(op.results))
            return f"{group}:{len(op.results)} = "
        return f"{self.values(op.results)} = "

    def _fresh(self, wanted: str) -> str:
        if not _VALID_NAME.fullmatch(wanted):
            wanted = "v" + re.sub(r"\W", "_", wanted, flags=re.ASCII)
        name, count = wanted, len(self._in_scope)
        while name in self._in_scope:
            name, count = f"{'v' * wanted.isdigit()}{wanted}_{count}", count + 1
        self._in_scope[name] = None
        return f"%{name}"

    def _forget(self, size: int) -> None:
        while len(self._in_scope) > size:
            self._in_scope.popitem()
