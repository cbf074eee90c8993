"""Splits the functions of one large file into groups that can be read and checked apart.

For MLIR the split is a guess from the layout of the text, made without parsing it. Each worker
confirms that its own functions lie where they were guessed to; if one does not, the file is
checked whole.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from polyregion.affine import Function, Module
from polyregion.affine.mlir import read_mlir
from polyregion.affine.reading import is_notebook, is_python
from polyregion.affine.text.scanner import STRING, SUFFIX
from polyregion.affine.text.source import Source

Share: TypeAlias = tuple[Module, list[Function]]

MIN_BYTES = 300_000
_BYTES_PER_SHARD = 4_000_000
_HEADER = re.compile(r"func\.func (?:\w+ )?@([\w$.]+)\([^\n]*\{\n")
_SYMBOL = re.compile(rf"@({SUFFIX}|{STRING})")


class Span(NamedTuple):
    """A function from its op's name to its closing brace, and on to the end of that line."""

    name: str
    start: int
    end: int
    line_end: int


class Shard(NamedTuple):
    """The functions to read, and the spans to skip. The first shard also has whatever is in no span."""

    own: list[Span]
    skipped: dict[int, int]
    is_first: bool

    def read(self, source: Source, all_functions: bool) -> Share | None:
        """None if the guess was wrong."""
        module = read_mlir(source, self.skipped)
        ends = {function.start: function.end for function in module.functions if not function.nested}
        if module.errors or any(ends.get(span.start) != span.end for span in self.own):
            return None
        starts = {span.start for span in self.own}
        return module, [
            f for f in module.functions if self.is_first or (f.start in starts and f.name is not None)
        ]


class PythonShard(NamedTuple):
    """Some of a file's kernels. Those that they call are translated too, but not reported."""

    kernels: slice

    def read(self, source: Source, all_functions: bool) -> Share | None:
        """None if there are errors or arrays of the module, which every shard would have to agree on."""
        from polyregion.affine.python import read_python

        module = read_python(source, all_functions, self.kernels)
        is_separable = not module.errors and all(op.is_function for op in module.parts[0].children())
        return (module, module.functions) if is_separable else None


def split(source: Source, jobs: int) -> Sequence[Shard | PythonShard]:
    """Shards of about equal size, or none. MLIR functions that mention one another stay together."""
    text = source.text
    if jobs < 2 or len(text) < MIN_BYTES or any(mark in text for mark in ("-----", "IR Dump", "polyregion:")):
        return []
    if is_python(source.path):
        return [] if is_notebook(source.path) else [PythonShard(slice(k, None, jobs)) for k in range(jobs)]
    spans = _spans(text)
    groups = _groups(text, spans)
    count = min(jobs * -(-len(text) // (_BYTES_PER_SHARD * jobs)), len(groups))
    total, done = sum(span.end - span.start for span in spans), 0
    owned: list[list[Span]] = [[] for _ in range(count)]
    for group in groups:
        owned[min(done * count // max(total, 1), count - 1)] += group
        done += sum(span.end - span.start for span in group)
    shards = [
        Shard(own, _skips(text, spans, set(own)), k == 0) for k, own in enumerate(owned) if own or k == 0
    ]
    return shards if len(shards) > 1 else []


def _spans(text: str) -> list[Span]:
    spans: list[Span] = []
    while header := _HEADER.search(text, spans[-1].end if spans else 0):
        indent = text[text.rfind("\n", 0, header.start()) + 1 : header.start()]
        close = text.find(f"\n{indent}}}", header.end() - 1) + len(indent) + 2
        line_end = text.find("\n", close) % (len(text) + 1)
        if (
            indent.strip()
            or close < header.end()
            or not re.fullmatch(r"( loc\([#\w]*\))?", text[close:line_end])
        ):
            break
        spans.append(Span(header[1], header.start(), close, line_end))
    return spans


def _groups(text: str, spans: Sequence[Span]) -> list[list[Span]]:
    """The first group, which may be empty, holds what the text outside all spans mentions."""
    leader = {name: name for name in ("", *(span.name for span in spans))}

    def find(name: str) -> str:
        while leader[name] != name:
            leader[name] = leader[leader[name]]
            name = leader[name]
        return name

    edges = [0, *(edge for span in spans for edge in (span.start, span.end)), len(text)]
    owners = ["", *(name for span in spans for name in (span.name, ""))]
    for owner, start, end in zip(owners, edges, edges[1:], strict=False):
        for mentioned in _SYMBOL.findall(text, start, end):
            if mentioned.strip('"') in leader:
                leader[find(mentioned.strip('"'))] = find(owner)
    groups: dict[str, list[Span]] = {find(""): []}
    for span in spans:
        groups.setdefault(find(span.name), []).append(span)
    return list(groups.values())


def _skips(text: str, spans: Sequence[Span], own: set[Span]) -> dict[int, int]:
    """Neighbours with only space between them are skipped in one jump."""
    skips: dict[int, int] = {}
    start = None
    for span in (span for span in spans if span not in own):
        if start is None or span.start - skips[start] > 64 or text[skips[start] : span.start].strip():
            start = span.start
        skips[start] = span.line_end
    return skips
