"""Ops in a custom syntax that the reader does not know.

Such an op runs until a line starts like a new statement. On the way, values that are in scope are its
operands, other names are arguments of its regions, and each `{` opens attributes or a region.
"""

from __future__ import annotations

import re

from ..text.limits import MAX_BRACKET_DEPTH
from ..text.scanner import SPACE, STRING, SUFFIX, WORD
from ..text.source import ParseError
from ..tree import Node, Region, Successor, Value
from ..tree.operands import Use
from ..tree.types import Type
from .attributes import ANGLES, SYMBOL, SymbolRef
from .operands import NAME, RESULTS
from .parser import Parser
from .registry import CUSTOM, RENAMED, returning

_TOKEN = re.compile(
    rf"({SPACE})(?:%(?P<value>{NAME})|(?P<word>[!#]?[\w$.]++)(?:{ANGLES})?|(?P<symbol>{SYMBOL})"
    rf"|\^(?P<block>{SUFFIX})|{STRING}|(?P<mark>->|\{{-\#|\S))"
)
_DEFINITION = rf"{RESULTS}\s*={SPACE}"
_DOTTED = r"[A-Za-z_][\w$]*+\.[\w$.]++"
#: What can only be the start of a statement, wherever it stands.
_CERTAIN_START = re.compile(rf'{_DEFINITION}(?:{_DOTTED}(?!<)|"[^"\n]*\.[^"\n]*"\s*\()')
#: What starts a statement if it starts a line.
_LINE_START = re.compile(
    rf"{_DEFINITION}[A-Za-z_\"]|{_DOTTED}(?![ \t]*=)|{STRING}\s*\(|[#!]{SUFFIX}\s*="
    rf"|\^{SUFFIX}\s*(?::|\(\s*(?:\)|%{NAME}\s*:.*\))\s*:)"
)
_ATTRIBUTES = re.compile(rf"\{{{SPACE}(?:\}}|(?:{WORD}|{STRING})\s*[=,}}])")
_ASSIGNED = re.compile(r"\s*=(?!=)")
_FIRST_WORD = re.compile(WORD)
_CLOSERS = {"(": ")", "[": "]"}
#: What follows the name of an op that leaves out its dialect. A clause goes on with a bracket or `=`.
_AFTER_BARE_NAME = re.compile(r"[ \t]*(?:$|//|\})|[ \t]+(?:[%@^\w\"#!:]|loc\()", re.M)
_CONNECTIVES = frozenset(
    {"to", "into", "from", "step", "else", "do", "then", "in", "as", "with", "attributes"}
)
_UNFINISHED = (",", ":", "=", "->", " to", " into")
_BEFORE_TYPES = ("->", "to", "into", ":")


def starts_statement(parser: Parser) -> bool:
    """Whether the op that is being read is over."""
    token = _TOKEN.match(parser.text, parser.pos, parser.end)
    return token is None or _ends_op(parser, token)


def _ends_op(parser: Parser, token: re.Match[str]) -> bool:
    text, at, word = parser.text, token.end(1), token["word"] or ""
    if token["mark"] in ("}", "{-#") or (word == "loc" and text.startswith("loc(", at)):
        return True
    is_known = word in CUSTOM or word in RENAMED
    if "\n" in token[1]:
        if _LINE_START.match(text, at, parser.end):
            return True
        return is_known and not text.startswith(("(", " =", "=", "<"), token.end("word"))
    return (is_known and "." in word) or bool(_CERTAIN_START.match(text, at, parser.end))


def read_foreign(parser: Parser, name: str, num_results: int) -> Node:
    """Read the rest of an unknown op."""
    return _ForeignOp(parser, name).read(num_results)


class _ForeignOp:
    def __init__(self, parser: Parser, name: str) -> None:
        self.parser = parser
        self.node = Node(name)
        self.syntax: list[str | Use | Value | Region] = [name]
        self.start = self.copied = parser.pos
        self.operands: list[Value] = []
        self.regions: list[Region] = []
        self.successors: list[Successor] = []
        #: Names that are not in scope, by their place in `syntax`, with their offset in the text.
        self.unbound: dict[int, int] = {}
        self.arguments: list[Value] = []
        self.types_at: int | None = None

    def read(self, num_results: int) -> Node:
        parser, node = self.parser, self.node
        self._scan()
        self._copy(parser.pos)
        for place, offset in self.unbound.items():
            self.syntax[place] = self._use(parser.scopes.use(str(self.syntax[place]), offset))
        node.operands, node.syntax = tuple(self.operands), self.syntax
        if self.successors:
            node.successors = tuple(self.successors)
        node.adopt(*self.regions)
        for argument in self.arguments:
            argument.owner = node
        returning(node, *self._guess_types(num_results))
        parser.guessed.update(node.results)
        return node

    def _scan(self) -> None:
        parser, opened = self.parser, list[tuple[str, int]]()
        while token := _TOKEN.match(parser.text, parser.pos, parser.end):
            mark, at = token["mark"], token.end(1)
            if opened and (mark == "}" or token["word"] in CUSTOM):
                break
            if not opened and (_ends_op(parser, token) or self._starts_bare_op(token)):
                break
            parser.pos = token.end()
            if token["value"]:
                self._value(token["value"], at)
            elif mark in _CLOSERS:
                opened.append((_CLOSERS[mark], at))
                if len(opened) > MAX_BRACKET_DEPTH:
                    raise parser.error(f"brackets are nested over the limit of {MAX_BRACKET_DEPTH}", at)
            elif mark in (")", "]"):
                # Either kind closes either, since intervals such as `[0, 4)` occur.
                if not opened:
                    raise parser.error(f"unexpected '{mark}'", at)
                opened.pop()
            elif mark == "{":
                parser.pos = at
                self._braces()
            elif mark == '"' or (mark and not (mark.isascii() and mark.isprintable())):
                raise parser.error("this string is never closed" if mark == '"' else "unexpected text", at)
            elif token["symbol"]:
                parser.mentioned.update(SymbolRef.of(token["symbol"]).path)
            elif token["block"]:
                self.successors.append(Successor(parser.scopes.block(token["block"], at)))
            elif not opened and (mark or token["word"]) in _BEFORE_TYPES:
                self.types_at = parser.pos
        if opened:
            raise parser.error(f"expected '{opened[-1][0]}' to close this", opened[-1][1])

    def _starts_bare_op(self, token: re.Match[str]) -> bool:
        """Whether a word starts a line, no further right than this op, and is not needed to complete it."""
        text, word = self.parser.text, token["word"]
        if not (self.parser.foreign_depth and word and "\n" in token[1] and word.isidentifier()):
            return False
        if word in _CONNECTIVES or text.endswith(_UNFINISHED, 0, token.start()):
            return False
        first_line = text[text.rfind("\n", 0, self.start) + 1 : self.start]
        is_indented = len(token[1].rpartition("\n")[2]) > len(first_line) - len(first_line.lstrip())
        return not is_indented and bool(_AFTER_BARE_NAME.match(text, token.end("word"), self.parser.end))

    def _copy(self, until: int) -> None:
        self.syntax.append(self.parser.text[self.copied : until])
        self.copied = self.parser.pos

    def _value(self, name: str, offset: int) -> None:
        parser = self.parser
        self._copy(offset)
        is_assigned = _ASSIGNED.match(parser.text, parser.pos, parser.end)
        bound = next((known for known in self.arguments if known.name == name), None)
        if bound and not is_assigned:
            self.syntax.append(bound)
        elif not is_assigned and (operand := parser.scopes.find(name)):
            self.syntax.append(self._use(operand))
        else:
            self.unbound[len(self.syntax)] = offset
            self.syntax.append(name)

    def _use(self, operand: Value) -> Use:
        self.operands.append(operand)
        return Use(len(self.operands) - 1)

    def _braces(self) -> None:
        parser, start = self.parser, self.parser.pos
        if not self._opens_region():
            parser.mentioned.update(SymbolRef.of(parser.balanced()).path)
            return
        fresh: dict[str, Value] = {}
        for place in self.unbound:
            name = str(self.syntax[place])
            self.syntax[place] = fresh.setdefault(name, Value(name, None))
        self.unbound.clear()
        self.arguments += fresh.values()
        parser.scopes.open(is_ordered=False)
        for argument in self.arguments:
            parser.scopes.define(argument)
        with parser.in_foreign_op():
            region = parser.region(is_ordered=False)
        parser.scopes.close()
        self._copy(start)
        self.syntax.append(region)
        self.regions.append(region)

    def _opens_region(self) -> bool:
        """Braces hold a region unless they start like attributes, or hold neither an op nor a value."""
        parser, start = self.parser, self.parser.pos
        attributes = _ATTRIBUTES.match(parser.text, start, parser.end)
        if attributes:
            return bool(self.unbound) and attributes[0][-1] == "}" and not self._is_followed_by_braces()
        parser.pos += 1
        at = parser.skip()
        parser.pos = start
        word = _FIRST_WORD.match(parser.text, at, parser.end)
        if word and (word[0] in RENAMED or not parser.text.startswith(":", word.end())):
            return True
        return parser.text.startswith("^", at) or bool(_LINE_START.match(parser.text, at, parser.end))

    def _is_followed_by_braces(self) -> bool:
        parser, start = self.parser, self.parser.pos
        parser.balanced()
        followed = not starts_statement(parser)
        parser.pos = start
        return followed

    def _guess_types(self, count: int) -> list[Type | None]:
        """The types after the last `->`, `to` or `:`, if there is one for each result."""
        parser, end = self.parser, self.parser.pos
        if count and self.types_at is not None:
            parser.pos, depth = self.types_at, parser.depth
            try:
                types = parser.result_types() if parser.peek("(") else parser.separated(parser.type)
            except ParseError:
                types = []
            parser.pos, parser.depth = end, depth
            if len(types) == count:
                return list(types)
        return [None] * count
