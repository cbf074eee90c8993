"""Modules, functions and calls."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from ...text.scanner import SPACE, WORD
from ...text.source import ParseError
from ...tree import Call, Function, Node, Value
from ...tree.types import OpaqueType, Type
from ..attributes import SYMBOL, Signature, SymbolRef
from ..foreign import starts_statement
from ..operands import NAME
from ..registry import RENAMED, custom, formerly, generic, returning
from .gpu import wrap_kernel

if TYPE_CHECKING:
    from ..parser import Parser

formerly("func", "func", "call", "call_indirect")
formerly("std", "splat", "extract_element", "tensor_load", "tensor_store", "tensor_cast", "tensor_to_memref")
formerly("std", "subtensor", "subtensor_insert", "tensor_from_elements", "dynamic_tensor_from_elements")
formerly("std", "yield", "module_terminator", "unrealized_conversion_cast", "create_complex", "re", "im")
formerly("std", "memref_shape_cast", "addcf", "subcf", "fmaf")
RENAMED.update({"module": "builtin.module", "builtin.func": "func.func"})

_HEADER = re.compile(rf"{SPACE}(?:{WORD}\s+)*{SYMBOL}\s*\(\s*(?:%({NAME})\s*:)?")
_PRIVATE = ("private", "internal")


@custom("builtin.module", "gpu.module")
def _module(p: Parser, name: str) -> Node:
    node = Node(name)
    if p.peek("@"):
        node.attributes = {"sym_name": p.symbol().path[0]}
    while p.peek("<") or p.peek("["):
        p.balanced()
    if p.keyword("attributes"):
        p.optional_attributes(node)
    node.adopt(p.isolated_region(is_ordered=False))
    return node


@generic("builtin.module", "gpu.module")
def _generic_module(p: Parser, op: Node) -> Node:
    node = Node(op.name)
    node.adopt(op.regions[0])
    if "sym_name" in op.attributes:
        node.attributes = {"sym_name": str(op.attributes["sym_name"])}
    if "gpu.container_module" in op.attributes:
        node.attribute_text = "{gpu.container_module}"
    return node


def read_function_like(p: Parser, name: str) -> Function | None:
    """Read an op of any dialect as a function, if it starts like one."""
    start, header = p.pos, _HEADER.match(p.text, p.pos, p.end)
    if header is None or not (name.endswith("func") or (header[1] and not p.scopes.find(header[1]))):
        return None
    try:
        function, attributions = _function_header(p, name)
    except ParseError:
        p.pos, p.depth = start, 0
        return None
    return _function_body(p, function, attributions)


@custom("func.func", "gpu.func", "llvm.func")
def _function(p: Parser, name: str) -> Node:
    return _function_body(p, *_function_header(p, name))


def _function_header(p: Parser, name: str) -> tuple[Function, dict[str, list[Value]]]:
    def argument() -> Value | None:
        if p.peek("%"):
            return p.argument()
        return None if p.accept("...") else Value("", p.annotated_type())

    words = []
    while not p.peek("@"):
        words.append(p.word("a symbol such as @name"))
    symbol = p.symbol().path[0]
    arguments = list(filter(None, p.bracketed("(", argument)))
    for position, value in enumerate(arguments):
        value.name = value.name or f"arg{position}"
    function = Function(symbol, arguments, p.result_types() if p.accept("->") else (), name)
    function.visibility = "private" if any(word in _PRIVATE for word in words) else "public"
    attributions: dict[str, list[Value]] = {}
    while not p.peek("{") and not starts_statement(p):
        if p.keyword("attributes"):
            p.optional_attributes(function)
        elif name == "func.func":
            raise p.error("expected '{'")
        elif space := p.keyword("workgroup", "private"):
            attributions[space] = p.bracketed("(", p.argument)
        elif p.peek("("):
            p.balanced()
        elif (control := p.optional_string()) is not None:
            function.attributes = {**function.attributes, "function_control": control}
        else:
            function.attributes = {**function.attributes, p.word("'{'"): True}
    return function, attributions


def _function_body(p: Parser, function: Function, attributions: dict[str, list[Value]]) -> Function:
    if p.peek("{") and not p.peek("{-#"):
        extra = [value for values in attributions.values() for value in values]
        read = p.isolated_region if function.op_name == "func.func" else p.region
        is_labelled = re.compile(rf"{SPACE}\{{{SPACE}\^\w+\s*\(").match(p.text, p.pos, p.end)
        p.foreign_depth += function.op_name != "func.func"
        function.adopt(read(() if is_labelled else [*function.arguments, *extra]))
        p.foreign_depth -= function.op_name != "func.func"
        function.arguments = tuple(function.body.arguments[: len(function.arguments)])
    return _finish(p, function, len(attributions.get("workgroup", ())))


def _finish(p: Parser, function: Function, num_workgroup_buffers: int) -> Function:
    if function.attributes.get("sym_visibility") == "private":
        function.visibility = "private"
    if function.regions:
        function.source, function.start = p.source, function.regions[0].start
        wrap_kernel(function, num_workgroup_buffers)
    p.symbolic.append(function)
    return function


def has_signature(op: Node) -> bool:
    return "function_type" in op.attributes or isinstance(op.attributes.get("type"), Signature)


@generic("func.func", "gpu.func", "llvm.func")
def _generic_function(p: Parser, op: Node) -> Node:
    signature: Any = op.attributes.get("function_type") or op.attributes["type"]
    entry = op.regions[0].entry if op.regions and op.regions[0].entry.ops else None
    inputs: list[Type] = [value.type or OpaqueType("none") for value in entry.arguments] if entry else []
    if not isinstance(signature, Signature):
        signature = Signature(inputs, [])
    declared = [Value(f"arg{position}", type) for position, type in enumerate(signature.inputs)]
    arguments = entry.arguments[: len(declared)] if entry else declared
    function = Function(str(op.attributes["sym_name"]), arguments, signature.results, op.name)
    function.attributes = {**op.attributes, "kernel": "gpu.kernel" in op.attributes}
    if entry:
        function.adopt(op.regions[0])
    return _finish(p, function, int(op.attributes.get("workgroup_attributions", 0)))


@custom("func.call")
def _call(p: Parser, name: str) -> Node:
    node = _new_call(p, p.symbol(), p.values("("))
    p.colon(node)
    at, signature = p.skip(), p.signature()
    if len(signature.inputs) != len(node.operands):
        raise p.error(f"expected {len(node.operands)} operand types, not {len(signature.inputs)}", at)
    for operand, type in zip(node.operands, signature.inputs, strict=True):
        p.annotate(operand, type, at)
    return returning(node, *signature.results)


@generic("func.call")
def _generic_call(p: Parser, op: Node) -> Node:
    return _new_call(p, op.attributes["callee"], list(op.operands))


def _new_call(p: Parser, callee: SymbolRef, operands: list[Value]) -> Call:
    node = Call("::@".join(callee.path), operands)
    p.symbolic.append(node)
    return node
