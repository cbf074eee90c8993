"""The outline of a tree: each op on one line, in the source's own words unless a transformation wrote it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from .algebra.expressions import to_text
from .algebra.maps import AffineMap
from .text.highlight import escape, faint, highlight, listing
from .text.limits import deep_recursion
from .tree import (
    Access,
    Alloc,
    Call,
    Compound,
    Exit,
    Function,
    If,
    LoopOp,
    Module,
    Node,
    Transfer,
    ValueMap,
    View,
)

_MAX_WIDTH = 160


def summary(node: Node) -> str:
    """An op on one line, as the source writes it, without its regions or the types of an access."""
    header = _rewritten_header(node) if node.is_rewritten else _header(node)
    text = " ".join(header.split()) or str(node.name)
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


def _rewritten_header(node: Node) -> str:
    """The same, from the tree. Bounds are written as expressions, which is shorter than MLIR has them."""
    is_python = node.source.language == "python"
    if isinstance(node, LoopOp):
        (loop,) = node.dimensions
        lower, upper = _extreme("max", node, loop.lower), _extreme("min", node, loop.upper)
        if is_python:
            step = "" if loop.step == 1 else f", {loop.step}"
            return f"for {loop.iv} in {'prange' if node.is_parallel else 'range'}({lower}, {upper}{step})"
        step = "" if loop.step == 1 else f" step {loop.step}"
        return f"{node.name} {loop.iv} = {lower} to {upper}{step}"
    if isinstance(node, If):
        return f"{'if' if is_python else node.name} {_test(node)}"
    if isinstance(node, Access) and node.indices:
        place = f"{node.memref}[{', '.join(_expressions(node, node.indices))}]"
        return place if is_python else f"{node.name} {place}"
    if isinstance(node, Alloc) and is_python:
        return f"{node.results[0]} = empty([{', '.join(map(str, node.sizes))}])"
    if isinstance(node, Alloc):
        return f"{node.name} : {node.results[0].type}"
    return node.name


def _expressions(node: Node, applied: ValueMap) -> list[str]:
    names = dict(zip(applied.map.variables, map(str, applied.operands), strict=True))
    return [node.notation.expression(to_text(result, names)) for result in applied.map.results]


def _extreme(combiner: str, node: Node, bound: ValueMap) -> str:
    parts = _expressions(node, bound)
    return parts[0] if len(parts) == 1 else f"{combiner}({', '.join(parts)})"


def _test(node: If) -> str:
    if node.condition is None:
        return str(node.operands[0])
    constraints = node.condition.constraints
    sides = AffineMap(node.condition.num_dims, node.condition.num_symbols, tuple(c.expr for c in constraints))
    texts = zip(_expressions(node, ValueMap(sides, node.operands)), constraints, strict=True)
    return " and ".join(f"{side} {'==' if each.is_equality else '>='} 0" for side, each in texts)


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
