"""Functions, of `func` and of any other dialect."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from ...text.scanner import SPACE, WORD, quote
from ...text.source import ParseError
from ...tree import Block, Function, Node, Region, Value
from ...tree.functions import Header
from ...tree.semantics import semantics
from ...tree.types import OWN_DIALECT, OpaqueType, Type
from ..attributes import SYMBOL, Signature
from ..foreign import starts_statement
from ..opaque import type_text
from ..operands import NAME
from ..parser import Parser
from ..printer import Printer, prints
from ..registry import CUSTOM, custom, formerly, generic
from .kernels import KernelBody, is_wrapped, kernel_body, print_attributions, wrap_kernel

_LABELLED_ENTRY = re.compile(rf"{SPACE}\{{{SPACE}\^\w+\s*\(")
_IN_THE_HEADER = ("sym_name", "sym_visibility", "function_type", "type")
formerly("func", "func", "call", "call_indirect")
_HEADER = re.compile(rf"{SPACE}(?:{WORD}\s+)*{SYMBOL}\s*\(\s*(?:%({NAME})\s*:)?")
_PRIVATE = ("private", "internal")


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
def _read_function(p: Parser, name: str) -> Node:
    return _function_body(p, *_function_header(p, name))


def _function_header(p: Parser, name: str) -> tuple[Function, dict[str, list[Value]]]:
    """The function without its body, and the buffers that a kernel declares, by their address space."""

    def argument() -> Value | None:
        if p.peek("%"):
            return p.argument()
        if p.accept("..."):
            return None
        value = Value("", p.type())
        p.optional_value_attributes(value)
        p.optional_location()
        return value

    def result() -> tuple[Type, str]:
        type = p.type()
        return type, f" {p.balanced()}" if p.peek("{") else ""

    words = []
    while not p.peek("@"):
        words.append(p.word("a symbol such as @name"))
    symbol = p.symbol().path[0]
    listed = p.bracketed("(", argument)
    arguments = [value for value in listed if value is not None]
    for position, value in enumerate(arguments):
        value.name = value.name or f"arg{position}"
    results = []
    if p.accept("->"):
        results = p.bracketed("(", result) if p.peek("(") else [(p.type(), "")]
    function = Function(symbol, arguments, [type for type, _ in results], name)
    if any(word in _PRIVATE for word in words):
        function.visibility = "private"
    clauses, attributions = _function_clauses(p, function)
    function.header = Header(
        keywords=tuple(words),
        argument_attributes=tuple(p.value_attributes.get(value, "") for value in arguments),
        result_attributes=tuple(text for _, text in results),
        is_variadic=None in listed,
        clauses=clauses,
    )
    return function, attributions


def _function_clauses(p: Parser, function: Function) -> tuple[str, dict[str, list[Value]]]:
    """Read what stands between the signature and the body."""
    clauses, attributions = "", {}
    while not p.peek("{") and not starts_statement(p):
        if p.keyword("attributes"):
            p.optional_attributes(function)
        elif function.op_name == "func.func":
            raise p.error("expected '{'")
        elif space := p.keyword("workgroup", "private"):
            attributions[space] = p.bracketed("(", p.argument)
        elif p.peek("("):
            clauses += p.balanced()
        elif (control := p.optional_string()) is not None:
            clauses += f" {quote(control)}"
        else:
            word = p.word("'{'")
            function.attributes = {**function.attributes, word: True}
            clauses += f" {word}"
    return clauses, attributions


def _function_body(p: Parser, function: Function, attributions: dict[str, list[Value]]) -> Function:
    if p.peek("{") and not p.peek("{-#"):
        arguments = [*function.arguments, *(value for values in attributions.values() for value in values)]
        if _LABELLED_ENTRY.match(p.text, p.pos, p.end):
            arguments = []
        if function.op_name == "func.func":
            function.adopt(p.isolated_region(arguments))
        else:
            with p.in_foreign_op():
                function.adopt(p.region(arguments, is_ordered=function.op_name in CUSTOM))
        function.arguments = tuple(function.body.arguments[: len(function.arguments)])
    return _finish(p, function, len(attributions.get("workgroup", ())))


def _finish(p: Parser, function: Function, num_workgroup_buffers: int) -> Function:
    if function.attributes.get("sym_visibility") == "private":
        function.visibility = "private"
    if function.regions:
        function.source, function.start = p.source, function.regions[0].start
        wrap_kernel(p, function, num_workgroup_buffers)
    p.symbolic.append(function)
    return function


@generic("func.func", "gpu.func", "llvm.func")
def _generic_function(p: Parser, op: Node) -> Node:
    signature: Any = op.attributes.get("function_type") or op.attributes["type"]
    entry = op.regions[0].entry if op.regions and op.regions[0].entry.ops else None
    if not isinstance(signature, Signature):
        defined = entry.arguments if entry else []
        signature = Signature([value.type or OpaqueType("none") for value in defined], [])
    arguments = [Value(f"arg{position}", type) for position, type in enumerate(signature.inputs)]
    if entry:
        arguments = entry.arguments[: len(arguments)]
    function = Function(str(op.attributes["sym_name"]), arguments, signature.results, op.name)
    function.attributes = {**op.attributes, "kernel": bool(op.attributes.keys() & {"gpu.kernel", "kernel"})}
    if op.name == "func.func":
        visibility = op.attributes.get("sym_visibility")
        function.header = Header(keywords=(str(visibility),) if visibility else ())
    else:
        function.header = Header(is_generic=True)
    if entry:
        function.adopt(op.regions[0])
    return _finish(p, function, int(op.attributes.get("workgroup_attributions", 0)))


@prints(Function)
def _print_function(p: Printer, op: Function) -> str:
    has_body = bool(op.regions) and op not in p.declared_only
    if op.header.is_generic:
        return _print_generic_function(p, op)
    text = " ".join([op.op_name, *_keywords(op, has_body), p.reference(op.name or "", op)])
    text += _signature(p, op, has_body)
    body = ""
    if has_body:
        kernel = kernel_body(op.body.ops[0]) if is_wrapped(op) else KernelBody([], [], op.regions[0])
        text += print_attributions(p, kernel)
        body = f" {p.region(_terminated(op, kernel.region))}"
    attributes = p.attributes(op, "attributes ", without=_IN_THE_HEADER if op.op_name == "func.func" else ())
    return text + op.header.clauses + attributes + body


def _keywords(op: Function, has_body: bool) -> Sequence[str]:
    if op.op_name != "func.func":
        return op.header.keywords
    if op.visibility == "private" or not (has_body or "nested" in op.header.keywords):
        return ["private"]  # MLIR has no public declarations.
    return op.header.keywords


def _signature(p: Printer, op: Function, has_body: bool) -> str:
    arguments = []
    for value, attributes in zip_longest(op.arguments, op.header.argument_attributes):
        declared = p.arguments([value]) if has_body else p.types([value])
        arguments.append(declared + (attributes or ""))
    if op.header.is_variadic:
        arguments.append("...")
    text = f"({', '.join(arguments)})"
    if op.result_types:
        results = zip_longest(op.result_types, op.header.result_attributes)
        text += f" -> ({', '.join(type_text(type) + (attributes or '') for type, attributes in results)})"
    return text


def _terminated(op: Function, body: Region) -> Region:
    """The body as MLIR needs it: a `func.func` does not just run off its end."""
    if op.op_name != "func.func" or len(body.blocks) > 1:
        return body
    ops = body.entry.ops
    if ops and (ops[-1].syntax or semantics(ops[-1]).is_terminator):
        return body
    end = Node(f"{OWN_DIALECT}.end" if op.result_types else "func.return")
    return Region([Block(body.entry.arguments, [*ops, end])])


def _print_generic_function(p: Printer, op: Function) -> str:
    """Each dialect spells its functions in its own way, so one that came in the generic form stays in it."""
    body = op.regions[0] if op.regions else Region([Block()])
    if is_wrapped(op):
        kernel = kernel_body(op.body.ops[0])
        buffers = [buffer.results[0] for buffer in (*kernel.shared, *kernel.private)]
        entry = kernel.region.entry
        entry.arguments = [*op.arguments, *buffers]
        body = kernel.region
    return f"{quote(op.op_name)}() ({p.region(body, declares_arguments=True)}){p.attributes(op)} : () -> ()"
