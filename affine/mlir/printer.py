"""Loop tree to MLIR text, in the spelling of MLIR 22. Unknown ops are printed as they were written.

An op that MLIR's own syntax cannot hold becomes a generic op of a dialect that MLIR does not know.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count
from typing import Any, TypeAlias

from ..algebra.expressions import to_text
from ..text.limits import deep_recursion
from ..text.scanner import SUFFIX, quote
from ..tree import (
    Access,
    Block,
    Call,
    Constant,
    Forward,
    Function,
    GetGlobal,
    Global,
    If,
    Index,
    LoopOp,
    Module,
    Node,
    Region,
    Successor,
    Transfer,
    Value,
    ValueMap,
)
from ..tree.operands import Use
from ..tree.table import OpTable
from ..tree.types import INDEX, is_own_type
from .attributes import dictionary_entries, dictionary_text
from .opaque import fields_as_attributes, opaque_name, type_text

#: Gives the text of an op after `%results =`, or None if its syntax cannot hold this op.
OpPrinter: TypeAlias = Callable[["Printer", Any], str | None]

_PRINTERS = OpTable[OpPrinter]()
prints = _PRINTERS.register

#: The key in `attributes` for `Printer.clauses`. No attribute that is written bare can have it.
CLAUSES = "<clauses>"

_VALID_NAME = re.compile(SUFFIX, re.ASCII)
_BARE_SYMBOL = re.compile(r"[A-Za-z_][A-Za-z0-9_$.]*")
_ALIAS = re.compile(rf"[#!]{SUFFIX}")


def to_mlir(root: Module | Function) -> str:
    """The text of a module or function, with the aliases and declarations that it needs."""
    with deep_recursion():
        parts = root.parts if isinstance(root, Module) else [root]
        return "\n// -----\n\n".join(map(_part_text, parts))


def _part_text(root: Function) -> str:
    printer = Printer()
    if root.name is None:
        ops = root.body.ops
    else:
        printer.declared_only = _referred_to(root)
        ops = [root, *printer.declared_only]
    printer.name_symbols(ops)
    printer.in_subscripts = _in_affine_subscripts(root)
    text = "".join(printer.statement(op) for op in ops)
    part = root.part if root.parent else root
    if root is part or "dense_resource" in text:
        return _alias_definitions(text, part) + text + part.resources
    return _alias_definitions(text, part) + text


def _referred_to(function: Function) -> list[Node]:
    """The functions and globals outside a function that it names."""
    found: dict[Node | None, None] = {}
    for op in function.walk():
        if isinstance(op, Call) and op.callee and op.callee.op_name == "func.func":
            found[op.callee] = None
        elif isinstance(op, GetGlobal):
            found[op.target] = None
    inside = {function, *function.walk()}
    return [op for op in found if op is not None and op not in inside]


def _in_affine_subscripts(root: Function) -> set[Value]:
    holders = (op for op in root.walk() if isinstance(op, Access | Transfer | LoopOp))
    return {
        value
        for op in holders
        if op.name.startswith("affine.")
        for value in op.operands
        if value.type == INDEX
    }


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
        #: The functions whose bodies are left out.
        self.declared_only: Sequence[Node] = ()
        #: The ops that have been printed in a dialect that MLIR does not know.
        self.opaque: set[Node] = set()
        #: Values that need a name of their own, since MLIR cannot read `%r#1` in an affine expression.
        self.in_subscripts: set[Value] = set()
        self._symbols: dict[Node | None, str] = {}
        #: The constants that go before the op that is being printed, by their names.
        self._preamble: dict[str, int] = {}
        #: The name of each index constant that the op that is being printed can use.
        self._constants: dict[int, str] = {}
        self._names: dict[Value, str] = {}
        self._in_scope: dict[str, None] = {}

    def value(self, item: Index) -> str:
        if isinstance(item, int):
            return str(item)
        if isinstance(renaming := item.owner, Forward) and renaming.is_implicit:
            return self.value(renaming.operands[renaming.results.index(item)])
        if item not in self._names:
            self._names[item] = self._fresh(item.name)
        return self._names[item]

    def operand(self, item: Index) -> str:
        """A value. For a number, that is a constant at hand, or a new one before the op being printed."""
        if isinstance(item, Value):
            return self.value(item)
        if item not in self._constants:
            name = self._constants[item] = self.value(Value(f"c{item}", INDEX))
            self._preamble[name] = item
        return self._constants[item]

    def values(self, items: Iterable[Index]) -> str:
        return ", ".join(map(self.value, items))

    def types(self, values: Iterable[Value]) -> str:
        return ", ".join(type_text(value.type) for value in values)

    def typed(self, values: Sequence[Value]) -> str:
        """` %a, %b : f32, index`, or nothing."""
        return f" {self.values(values)} : {self.types(values)}" if values else ""

    def arguments(self, values: Iterable[Value]) -> str:
        return ", ".join(f"{self.value(value)}: {type_text(value.type)}" for value in values)

    def arrow(self, op: Node) -> str:
        return f" -> ({self.types(op.results)})" if op.results else ""

    def signature(self, op: Node) -> str:
        return f"({self.types(op.operands)}) -> ({self.types(op.results)})"

    def assignments(self, names: Sequence[Value], values: Sequence[Index]) -> str:
        pairs = zip(names, values, strict=False)
        return ", ".join(f"{self.value(name)} = {self.value(value)}" for name, value in pairs)

    def attributes(
        self, op: Node, keyword: str = "", more: Mapping[str, str] | None = None, without: Sequence[str] = ()
    ) -> str:
        """` {key = value}` as it was written, with `more` entries and `without` some, or nothing."""
        text = op.attribute_text
        if more or any(key in text for key in without):
            entries = dictionary_entries(text) | {
                key: f"{key} = {value}" for key, value in (more or {}).items()
            }
            text = dictionary_text(entry for key, entry in entries.items() if key not in without)
        return f" {keyword}{text}" if text else ""

    def clauses(self, op: Node) -> str:
        """The parts of its custom syntax that the reader kept as text, such as ` fastmath<fast>`."""
        return str(op.attributes.get(CLAUSES, ""))

    def symbol(self, name: str) -> str:
        parts = name.split("::@")
        return "::".join(f"@{part if _BARE_SYMBOL.fullmatch(part) else quote(part)}" for part in parts)

    def reference(self, name: str, target: Node | None) -> str:
        """The symbol of a function or global, which goes by `name` unless another has taken that."""
        return self.symbol(self._symbols.get(target, name))

    def name_symbols(self, ops: Sequence[Node]) -> None:
        """Rename the functions and globals among `ops` whose names an earlier one has."""
        names = {
            op: op.symbol if isinstance(op, Global) else op.name
            for op in ops
            if isinstance(op, Function | Global)
        }
        taken, seen = set(names.values()), set()
        for op, name in names.items():
            if name in seen:
                self._symbols[op] = next(f"{name}_{k}" for k in count(1) if f"{name}_{k}" not in taken)
                taken.add(self._symbols[op])
            seen.add(name)

    def successor(self, target: Successor) -> str:
        if not target.arguments:
            return f"^{target.block.label}"
        return f"^{target.block.label}({self.typed(target.arguments).lstrip()})"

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

    def region(self, region: Region, declares_arguments: bool = False) -> str:
        """`{ ... }`. The op's own syntax usually declares the arguments."""
        outer, lines = self.indent, ["{\n"]
        size, constants = len(self._in_scope), self._constants
        self.indent += "  "
        if len(region.blocks) > 1:
            # Later blocks may be used by earlier ones, so their names must outlive nested regions.
            self.values(value for block in region.blocks for value in block.arguments)
            for op in (op for block in region.blocks for op in block.ops):
                self._results(op)
        for block in region.blocks:
            if block is not region.entry or (declares_arguments and (block.arguments or block.label)):
                lines.append(f"{outer}{self._header(block)}\n")
            # Any other op may be isolated from what is above it.
            is_open = block.ops and isinstance(block.ops[0].parent, LoopOp | If)
            self._constants = dict(constants) if is_open else {}
            lines += map(self.statement, block.ops)
        self.indent, self._constants = outer, constants
        self._forget(size)
        return "".join(lines) + outer + "}"

    def statement(self, op: Node) -> str:
        if isinstance(op, Forward) and op.is_implicit:
            return ""
        if isinstance(op, Function):
            self.in_subscripts |= _in_affine_subscripts(op)
        results, size = self._results(op), len(self._in_scope)
        outer, self._preamble = self._preamble, {}
        text = self._text(op)
        constants, self._preamble = self._preamble, outer
        if op.regions or op.is_function:
            self._forget(size)
        if isinstance(op, Constant) and op.results[0].type == INDEX and type(op.value) is int:
            self._constants[op.value] = self.value(op.results[0])
        preamble = ""
        for name, number in constants.items():
            self._in_scope[name.removeprefix("%")] = None
            preamble += f"{self.indent}{name} = arith.constant {number} : index\n"
        if origin := op.origin:
            text += f" loc({quote(origin.path)}:{origin.line}:{origin.column})"
        return f"{preamble}{self.indent}{results}{text}\n"

    def _text(self, op: Node) -> str:
        if op.syntax:
            return "".join(self._piece(op, piece) for piece in op.syntax)
        printer = _PRINTERS.get(op)
        if printer is None and type(op) is Node and opaque_name(op.name) != op.name:
            return self._generic(op, op.name)
        if printer is None or _has_foreign_memref(op):
            return self._opaque(op)
        return printer(self, op) or self._opaque(op)

    def _opaque(self, op: Node) -> str:
        self.opaque.add(op)
        return self._generic(op, opaque_name(op.name))

    def _generic(self, op: Node, name: str) -> str:
        text = f"{quote(name)}({self.values(op.operands)})"
        if op.successors:
            text += f"[{', '.join(f'^{target.block.label}' for target in op.successors)}]"
        if op.regions:
            text += f" ({', '.join(self.region(region, declares_arguments=True) for region in op.regions)})"
        return f"{text}{self.attributes(op, more=fields_as_attributes(op))} : {self.signature(op)}"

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
        if not op.results or (isinstance(op, Forward) and op.is_implicit):
            return ""
        group = op.results[0].name.removesuffix("#0")
        is_group = all(result.name == f"{group}#{k}" for k, result in enumerate(op.results))
        if is_group and self.in_subscripts.isdisjoint(op.results):
            known = self._names.get(op.results[0])
            group = known.removesuffix("#0") if known else self._fresh(group)
            self._names.update((result, f"{group}#{k}") for k, result in enumerate(op.results))
            return f"{group}:{len(op.results)} = "
        return f"{self.values(op.results)} = "

    def _fresh(self, wanted: str) -> str:
        if not _VALID_NAME.fullmatch(wanted):
            wanted = "v" + re.sub(r"\W", "_", wanted, flags=re.ASCII)
        stem = f"v{wanted}" if wanted.isdigit() else wanted
        name, suffixes = wanted, count(len(self._in_scope))
        while name in self._in_scope:
            name = f"{stem}_{next(suffixes)}"
        self._in_scope[name] = None
        return f"%{name}"

    def _forget(self, size: int) -> None:
        while len(self._in_scope) > size:
            self._in_scope.popitem()


def _has_foreign_memref(op: Node) -> bool:
    """Whether an op that needs memrefs has one whose elements MLIR rejects."""
    is_on_memrefs = not op.is_function and op.name.startswith(
        ("memref.", "vector.", "affine.load", "affine.store")
    )
    return is_on_memrefs and any(is_own_type(value.type) for value in (*op.operands, *op.results))
