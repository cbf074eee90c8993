"""The outline of a tree: each op on one line, in the source's own words."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from .text.highlight import escape, faint, highlight, listing
from .text.limits import deep_recursion
from .tree import Access, Alloc, Call, Compound, Exit, Function, If, LoopOp, Module, Node, Transfer, View

_MAX_WIDTH = 160


def summary(node: Node) -> str:
    """An op on one line, as the source writes it, without its regions or the types of an access."""
    text = " ".join(_header(node).split()) or str(node.name)
    if isinstance(node, Access):
        verb = "write" if node.is_write else "read"
        if node.op is not node:
            text = f"{verb} {node.memref}"  # One side of a transfer, which has no text of its own.
        elif node.source.language == "python":
            text = f"{verb} {text}"
    if len(text) > _MAX_WIDTH:
        return text[:_MAX_WIDTH] + "..."
    return text


def _header(node: Node) -> str:
    """The op's text up to its first region."""
    end = node.end
    if node.regions and node.regions[0].start > node.start:
        end = node.regions[0].start
    text = node.source.text[node.start : min(end, node.start + 10 * _MAX_WIDTH)]
    if node.source.language == "python":
        if node.regions:
            return re.split(r":[ \t]*(?:#.*)?\n", text)[0].rstrip().removesuffix(":")
        return text
    text = re.sub(r"//.*", "", text)
    if isinstance(node, Access | Transfer | View):
        return re.split(r"\s:\s", text)[0]
    return text


def tree_html(root: Function | Module) -> str:
    """The loops, conditions, buffers, accesses and calls of each function, with their line numbers."""
    functions = root.functions if isinstance(root, Module) else [root]
    if not functions:
        return listing(iter([escape(repr(root))]))
    with deep_recursion():
        return listing(_function_lines(functions))


def _function_lines(functions: Sequence[Function]) -> Iterator[str]:
    for function in functions:
        if function is not functions[0]:
            yield ""
        heading = function.label if function.name is None else summary(function)
        yield _line(function, "", heading)
        yield from _inner_lines(function, "")


def _line(node: Node, guides: str, text: str) -> str:
    return faint(f"{node.location.line:4}  {guides}") + highlight(text, node.source.language)


def _is_shown(node: Node) -> bool:
    if node.is_function:
        return False
    if isinstance(node, Access | Compound | LoopOp | If | Alloc | View | Call | Exit):
        return True
    return any(map(_is_shown, node.children()))


def _first_in_else(node: Node, shown: Sequence[Node]) -> Node | None:
    if not isinstance(node, If):
        return None
    otherwise = {op for block in node.regions[1].blocks for op in block.ops}
    return next((op for op in shown if op in otherwise), None)


def _inner_lines(node: Node, guides: str) -> Iterator[str]:
    shown = [op for op in node.children() if _is_shown(op)]
    first_in_else = _first_in_else(node, shown)
    for op in shown:
        if op is first_in_else:
            yield faint(f"{'':4}  {guides}") + highlight("else", node.source.language)
        text = summary(op)
        if isinstance(op, Alloc | View) and op.source.language == "mlir":
            text = f"{op.results[0]} = {text}"
        branch, trunk = ("└─ ", "   ") if op is shown[-1] else ("├─ ", "│  ")
        yield _line(op, guides + branch, text)
        yield from _inner_lines(op, guides + trunk)
