"""Source text and loop trees as HTML.

Meaning is carried by tags and characters, and colour only adds to it, since GitHub strips styles. The
colours are JupyterLab's own for the theme in use, and elsewhere read on both white and black.
"""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from itertools import islice

from ..tree import Access, Alloc, Call, Exit, Function, If, LoopOp, Module, Node, Transfer, View
from .limits import deep_recursion
from .source import Language, printable

#: Longer output is cut, so that showing a large input cannot hang the browser.
MAX_LINES = 300
_MAX_WIDTH = 160
_BLOCK_STYLE = "margin:0.3em 0;line-height:1.35;white-space:pre;overflow-x:auto"
_CODE_STYLE = "font-family:var(--jp-code-font-family,monospace);white-space:pre;padding:0;background:none"

_NUMBER = r"(?P<number>(?<![\w.])\d+(?:\.\d*)?(?!\w))"
_TOKENS = {
    "mlir": re.compile(
        r'(?P<comment>//.*)|(?P<string>"[^"]*")|(?P<def>[%@#^][\w$.]+)|'
        r"(?P<keyword>\b(?:[a-z]\w*\.[\w.]+|to|step|min|max|else|return|iter_args|floordiv|ceildiv|mod)\b)|"
        + _NUMBER
    ),
    "python": re.compile(
        r"""(?P<comment>#.*)|(?P<string>"[^"]*"|'[^']*')|(?P<keyword>\b(?:def|for|in|while|if|elif|else|and|or"""
        r"|not|with|as|return|break|continue|raise|assert)\b)|" + _NUMBER
    ),
}
_COLOURS = {
    "comment": "#808080",
    "string": "#c0563c",
    "def": "#2b7fd0",
    "keyword": "#1d9150",
    "number": "#b06f00",
}


def escape(text: object) -> str:
    """One line of users' text, as HTML that shows just that."""
    return html.escape(printable(str(text)))


def highlight(line: str, language: Language) -> str:
    """One line of source, with its keywords in bold."""
    parts, position = [], 0
    for token in _TOKENS[language].finditer(line):
        kind = token.lastgroup or ""
        tag = "b" if kind == "keyword" else "span"
        colour = f"var(--jp-mirror-editor-{kind}-color,{_COLOURS[kind]})"
        parts += [
            escape(line[position : token.start()]),
            f'<{tag} style="color:{colour}">{escape(token[0])}</{tag}>',
        ]
        position = token.end()
    return "".join(parts) + escape(line[position:])


def faint(text: str) -> str:
    return f'<span style="color:#888">{escape(text)}</span>'


def listing(lines: Iterator[str]) -> str:
    """Lines of HTML as one block, cut at `MAX_LINES`."""
    shown = list(islice(lines, MAX_LINES))
    if next(lines, None) is not None:
        shown.append(faint(f"... cut after {MAX_LINES} lines"))
    code = "\n".join(shown)
    return f'<pre style="{_BLOCK_STYLE}"><code style="{_CODE_STYLE}">{code}</code></pre>'


def summary(node: Node) -> str:
    """An op on one line, as the source writes it, without its regions or the types of an access."""
    source = node.source
    end = node.regions[0].start if node.regions and node.regions[0].start > node.start else node.end
    text = source.text[node.start : min(end, node.start + 10 * _MAX_WIDTH)]
    if source.language == "python":
        text = re.split(r":[ \t]*(?:#.*)?\n", text)[0].rstrip().removesuffix(":") if node.regions else text
    else:
        text = re.sub(r"//.*", "", text)
        text = re.split(r"\s:\s", text)[0] if isinstance(node, Access | Transfer | View) else text
    text = " ".join(text.split()) or str(node.name)
    if isinstance(node, Access) and (source.language == "python" or node.op is not node):
        text = f"{'write' if node.is_write else 'read'} {text if node.op is node else node.memref}"
    return text if len(text) <= _MAX_WIDTH else text[:_MAX_WIDTH] + "..."


def tree_html(root: Function | Module) -> str:
    """The loops, conditions, buffers, accesses and calls of each function, with their line numbers."""
    functions = root.functions if isinstance(root, Module) else [root]
    if not functions:
        return listing(iter([escape(repr(root))]))
    with deep_recursion():
        return listing(
            line for function in functions for line in _function_lines(function, function is functions[0])
        )


def _function_lines(function: Function, is_first: bool) -> Iterator[str]:
    if not is_first:
        yield ""
    yield _line(function, "", function.label if function.name is None else summary(function))
    yield from _inner_lines(function, "")


def _line(node: Node, guides: str, text: str) -> str:
    return faint(f"{node.location.line:4}  {guides}") + highlight(text, node.source.language)


def _is_shown(node: Node) -> bool:
    kinds = Access | Transfer | LoopOp | If | Alloc | View | Call | Exit
    return not node.is_function and (isinstance(node, kinds) or any(map(_is_shown, node.children())))


def _inner_lines(node: Node, guides: str) -> Iterator[str]:
    ops = [op for op in node.children() if _is_shown(op)]
    otherwise = (
        {op for block in node.regions[1].blocks for op in block.ops} if isinstance(node, If) else set()
    )
    first_otherwise = next((op for op in ops if op in otherwise), None)
    for op in ops:
        if op is first_otherwise:
            yield faint(f"{'':4}  {guides}") + highlight("else", node.source.language)
        is_named = isinstance(op, Alloc | View) and op.source.language == "mlir"
        text = f"{op.results[0]} = {summary(op)}" if is_named else summary(op)
        yield _line(op, guides + ("└─ " if op is ops[-1] else "├─ "), text)
        yield from _inner_lines(op, guides + ("   " if op is ops[-1] else "│  "))
