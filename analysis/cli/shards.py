"""Splits the functions of one large file into groups that can be read and checked apart.

For MLIR the split is a guess from the layout of the text, made without parsing it. Each worker
confirms that its own functions lie where they were guessed to; if one does not, the file is
checked whole.
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from polyregion.affine import Function, Module
from polyregion.affine.mlir import read_mlir
from polyregion.affine.reading import Reading, is_notebook, is_python
from polyregion.affine.text.scanner import STRING, SUFFIX
from polyregion.affine.text.source import Source
from polyregion.affine.user_ops import apply_declarations

Share: TypeAlias = tuple[Module, list[Function]]

MIN_BYTES = 300_000
_BYTES_PER_SHARD = 4_000_000
#: Parts of a file, dumps of passes, directives and launches all reach beyond one function.
_INSEPARABLE = ("-----", "IR Dump", "polyregion:", "gpu.launch_func")
#: Stands for the text outside all spans.
_OUTSIDE = ""
_TRAILER = re.compile(r"( loc\([#\w]*\))?")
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

    def read(self, source: Source, how: Reading) -> Share | None:
        """None if the guess was wrong."""
        module = apply_declarations(read_mlir(source, self.skipped), how.ops)
        ends = {function.start: function.end for function in module.functions if not function.nested}
        if module.errors or any(ends.get(span.start) != span.end for span in self.own):
            return None
        if self.is_first:
            return module, module.functions
        starts = {span.start for span in self.own}
        return module, [f for f in module.functions if f.start in starts and f.name is not None]


class PythonShard(NamedTuple):
    """Some of a file's kernels. Those that they call are translated too, but not reported."""

    kernels: slice

    def read(self, source: Source, how: Reading) -> Share | None:
        """None if there are errors, omissions or arrays of the module, which shards cannot share."""
        from polyregion.affine.python import read_python

        module = apply_declarations(read_python(source, how, self.kernels), how.ops)
        is_whole = not (module.errors or module.omissions)
        is_separable = is_whole and all(op.is_function for op in module.parts[0].children())
        return (module, module.functions) if is_separable else None


def split(source: Source, jobs: int) -> Sequence[Shard | PythonShard]:
    """Shards of about equal size, or none. MLIR functions that mention one another stay together."""
    text = source.text
    if jobs < 2 or len(text) < MIN_BYTES or is_notebook(source.path):
        return []
    if any(mark in text for mark in _INSEPARABLE):
        return []
    if is_python(source.path):
        return [PythonShard(slice(k, None, jobs)) for k in range(jobs)]
    spans = _spans(text)
    groups = _groups(text, spans)
    shards_per_job = math.ceil(len(text) / (_BYTES_PER_SHARD * jobs))
    first, *others = _deal(groups, min(jobs * shards_per_job, len(groups)))
    if not any(others):
        return []
    shards = [Shard(first, _skips(text, spans, set(first)), is_first=True)]
    return shards + [Shard(own, _skips(text, spans, set(own)), is_first=False) for own in others if own]


def _deal(groups: Sequence[list[Span]], count: int) -> list[list[Span]]:
    """The groups in order, in `count` piles of about equal length. Some piles may be empty."""
    lengths = [sum(span.end - span.start for span in group) for group in groups]
    total, done = max(sum(lengths), 1), 0
    piles: list[list[Span]] = [[] for _ in range(count)]
    for group, length in zip(groups, lengths, strict=True):
        piles[min(done * count // total, count - 1)] += group
        done += length
    return piles


def _spans(text: str) -> list[Span]:
    """The functions, up to the first that is not laid out as mlir-opt prints them."""
    spans: list[Span] = []
    position = 0
    while header := _HEADER.search(text, position):
        indent = text[text.rfind("\n", 0, header.start()) + 1 : header.start()]
        closing = f"\n{indent}}}"
        found = text.find(closing, header.end() - 1)
        if indent.strip() or found < 0:
            break
        position = found + len(closing)
        line_end = text.find("\n", position)
        if line_end < 0:
            line_end = len(text)
        if not _TRAILER.fullmatch(text, position, line_end):
            break
        spans.append(Span(header[1], header.start(), position, line_end))
    return spans


def _groups(text: str, spans: Sequence[Span]) -> list[list[Span]]:
    """The first group, which may be empty, holds what the text outside all spans mentions."""
    leader = {name: name for name in (_OUTSIDE, *(span.name for span in spans))}

    def find(name: str) -> str:
        while leader[name] != name:
            leader[name] = leader[leader[name]]
            name = leader[name]
        return name

    edges = [0, *(edge for span in spans for edge in (span.start, span.end)), len(text)]
    owners = [_OUTSIDE, *(name for span in spans for name in (span.name, _OUTSIDE))]
    for owner, start, end in zip(owners, edges, edges[1:], strict=False):
        for mentioned in _SYMBOL.findall(text, start, end):
            if mentioned.strip('"') in leader:
                leader[find(mentioned.strip('"'))] = find(owner)
    groups: dict[str, list[Span]] = {find(_OUTSIDE): []}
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
