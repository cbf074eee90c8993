"""Splits the functions of one large file into groups that can be read and checked apart.

For MLIR the split is a guess from the layout of the text, made without parsing it. Each worker
confirms that its own functions lie where they were guessed to; if one does not, the file is
checked whole.
"""

from __future__ import annotations

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from polyregion.affine import Function, Module
from polyregion.affine.mlir import read_mlir, split_parts
from polyregion.affine.reading import Reading, is_notebook, is_python
from polyregion.affine.text.directives import directives, next_code
from polyregion.affine.text.scanner import STRING, SUFFIX
from polyregion.affine.text.source import Source
from polyregion.affine.user_ops import apply_declarations

from ..lint.report import FileReport

Share: TypeAlias = tuple[Module, list[Function]]
#: A name, and the part in which it means one function.
Symbol: TypeAlias = tuple[int, str]

MIN_BYTES = 300_000
_BYTES_PER_SHARD = 4_000_000
#: Each shard reads all that is outside functions, so they must be this much of the text.
_MIN_SHARE = 0.1
#: Dumps of passes and launches reach beyond one function, and beyond those that it names.
_INSEPARABLE = ("IR Dump", "gpu.launch_func")
#: Stands for the text outside all spans.
_OUTSIDE = -1, ""
_TRAILER = re.compile(r"( loc\([#\w]*\))?")
_HEADER = re.compile(r"func\.func (?:\w+ )?@([\w$.]+)\((?:(?!//).)*\{[ \t]*(?://.*)?\n")
_COMMENT_LINE = re.compile(r"[ \t]*//")
_SYMBOL = re.compile(rf"@({SUFFIX}|{STRING})")


class Span(NamedTuple):
    """A function from its op's name to its closing brace, and on to the end of that line."""

    name: str
    start: int
    end: int
    line_end: int
    #: Which `// -----` part it is in, from 0.
    part: int

    @property
    def symbol(self) -> Symbol:
        return self.part, self.name


class Shard(NamedTuple):
    """The functions to read, and the spans to skip. The first shard also has whatever is in no span."""

    own: list[Span]
    skipped: dict[int, int]
    is_first: bool
    #: The offsets of the `assume` comments that are about the skipped spans.
    foreign_comments: frozenset[int]

    def read(self, source: Source, how: Reading) -> Share | None:
        """None if the guess was wrong."""
        module = apply_declarations(read_mlir(source, self.skipped), how.ops)
        ends = {function.start: function.end for function in module.functions if not function.nested}
        if module.errors or any(ends.get(span.start) != span.end for span in self.own):
            return None
        skipped = list(self.skipped)
        for part in module.parts:
            part.foreign_comments = self.foreign_comments
            # It starts at its first op, which may have been skipped.
            position = bisect_left(skipped, part.regions[0].start)
            part.start = min([part.start, *skipped[position : position + 1]])
        if self.is_first:
            return module, module.functions
        starts = {span.start for span in self.own}
        named = [function for function in module.functions if function.name is not None]
        if self._mentions(source.text, {function.name for function in named if function.start not in starts}):
            return None  # The first shard would judge that function without this one's calls of it.
        return module, [function for function in named if function.start in starts]

    def _mentions(self, text: str, names: set[str | None]) -> bool:
        mentioned = (name for span in self.own for _, name in _names(text, span.start, span.end))
        return bool(names) and not names.isdisjoint(mentioned)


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

    @staticmethod
    def needs_callers(source: Source, report: FileReport) -> bool:
        """Whether a kernel is suspect that calls in another shard may clear."""
        names = {found.function for found in report.findings if found.rule == "suspect" and found.function}
        return any(re.search(rf"(?<!def )\b{re.escape(name)}\b", source.text) for name in names)


def split(source: Source, jobs: int) -> Sequence[Shard | PythonShard]:
    """Shards of about equal size, or none. MLIR functions that mention one another stay together."""
    text = source.text
    if jobs < 2 or len(text) < MIN_BYTES or is_notebook(source.path):
        return []
    if any(mark in text for mark in _INSEPARABLE):
        return []
    if is_python(source.path):
        return [] if "cuda" in text else [PythonShard(slice(k, None, jobs)) for k in range(jobs)]
    part_starts = [start for start, _, _ in split_parts(text)]
    spans = _spans(text, part_starts)
    if sum(span.end - span.start for span in spans) < len(text) * _MIN_SHARE:
        return []
    comments = _assumptions(source, spans)
    loose = {span for start, span in comments.items() if not _is_about(source, start, span)}
    groups = _groups(text, spans, part_starts, loose)
    shards_per_job = math.ceil(len(text) / (_BYTES_PER_SHARD * jobs))
    first, *others = _deal(groups, min(jobs * shards_per_job, len(groups)))
    if not any(others):
        return []

    def shard(own: list[Span]) -> Shard:
        members = set(own)
        foreign = frozenset(start for start, span in comments.items() if span not in members)
        return Shard(own, _skips(text, spans, members), own is first, foreign)

    return [shard(first), *map(shard, filter(None, others))]


def _assumptions(source: Source, spans: Sequence[Span]) -> dict[int, Span]:
    """For the offset of each `assume` comment, the first span that ends after it."""
    ends = [span.line_end for span in spans]
    starts = (directive.start for directive in directives(source) if directive.word == "assume")
    return {start: spans[bisect_left(ends, start)] for start in starts if start < ends[-1]}


def _is_about(source: Source, comment: int, span: Span) -> bool:
    """Whether a comment lies in the span or directly above it. If not, it may be about the text outside."""
    if comment >= span.start:
        return True
    return next_code(source, comment) == span.start and source.text.find("-----", comment, span.start) < 0


def _deal(groups: Sequence[list[Span]], count: int) -> list[list[Span]]:
    """The groups in order, in `count` piles of about equal length. Some piles may be empty."""
    lengths = [sum(span.end - span.start for span in group) for group in groups]
    total, done = max(sum(lengths), 1), 0
    piles: list[list[Span]] = [[] for _ in range(count)]
    for group, length in zip(groups, lengths, strict=True):
        piles[min(done * count // total, count - 1)] += group
        done += length
    return piles


def _spans(text: str, part_starts: Sequence[int]) -> list[Span]:
    """The functions, up to the first that is not laid out as mlir-opt prints them."""
    spans: list[Span] = []
    position = 0
    while header := _HEADER.search(text, position):
        indent = text[text.rfind("\n", 0, header.start()) + 1 : header.start()]
        if indent.lstrip().startswith("//"):
            position = header.end()
            continue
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
        part = bisect_right(part_starts, header.start()) - 1
        spans.append(Span(header[1], header.start(), position, line_end, part))
    return spans


def _groups(
    text: str, spans: Sequence[Span], part_starts: Sequence[int], loose: set[Span]
) -> list[list[Span]]:
    """The first group, which may be empty, has the `loose` spans and what the text outside all mentions."""
    leader = {symbol: symbol for symbol in (_OUTSIDE, *(span.symbol for span in spans))}

    def find(symbol: Symbol) -> Symbol:
        while leader[symbol] != symbol:
            leader[symbol] = leader[leader[symbol]]
            symbol = leader[symbol]
        return symbol

    for span in loose:
        leader[find(span.symbol)] = find(_OUTSIDE)
    edges = [0, *(edge for span in spans for edge in (span.start, span.end)), len(text)]
    owners = [_OUTSIDE, *(symbol for span in spans for symbol in (span.symbol, _OUTSIDE))]
    for owner, start, end in zip(owners, edges, edges[1:], strict=False):
        for offset, name in _names(text, start, end):
            mentioned = bisect_right(part_starts, offset) - 1, name
            if mentioned in leader:
                leader[find(mentioned)] = find(owner)
    groups: dict[Symbol, list[Span]] = {find(_OUTSIDE): []}
    for span in spans:
        groups.setdefault(find(span.symbol), []).append(span)
    return list(groups.values())


def _names(text: str, start: int, end: int) -> Iterator[tuple[int, str]]:
    """The symbols in a piece of text, with their offsets. Comments, as FileCheck's, name none."""
    for found in _SYMBOL.finditer(text, start, end):
        line_start = text.rfind("\n", 0, found.start()) + 1
        if not _COMMENT_LINE.match(text, line_start):
            yield found.start(), found[1].strip('"')


def _skips(text: str, spans: Sequence[Span], own: set[Span]) -> dict[int, int]:
    """Neighbours with only space between them are skipped in one jump."""
    skips: dict[int, int] = {}
    start = None
    for span in (span for span in spans if span not in own):
        if start is None or span.start - skips[start] > 64 or text[skips[start] : span.start].strip():
            start = span.start
        skips[start] = span.line_end
    return skips
