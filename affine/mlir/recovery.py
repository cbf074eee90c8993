"""Reading on after an error. The braces of a broken function cannot be trusted, so its layout bounds it."""

from __future__ import annotations

import re
from collections.abc import Callable

from ..text.scanner import STRING, WORD
from ..text.source import ParseError
from ..tree import Block, Function, Node
from .attributes import SYMBOL, SymbolRef
from .parser import Parser

#: The name of a function's op, or of any dialect's op that goes on as a function does.
_FUNCTION_OP = rf'(?:[\w.]*func\b|"\w+\.func"|\w+\.[\w.]+ (?:{WORD} )*{SYMBOL}\(%[\w$.\-]+:)'
_FUNCTION = re.compile(rf"{_FUNCTION_OP}(?!\.)")
#: A line that starts what stands beside functions, or else closes a region.
_LANDMARK = re.compile(
    rf'^([ \t]*)(?:{_FUNCTION_OP}(?!\.)|(?:"?\w+\.)?(?:module|global)\b|[#!][\w$.\-]+ *=|\{{-#|(\}}))', re.M
)
_NAME = re.compile(rf"[^\n@{{]*({SYMBOL})|.*?sym_name = ({STRING})", re.S)
_ALIAS_NAME = re.compile(r"[#!][\w$.\-]")
_TAB_SIZE = 4
#: Indentation by hand may be off by this much.
_SLACK = 1


class RecoveringParser(Parser):
    """Reads a part that is known to have an error. What it cannot read goes into `errors`.

    A broken function becomes a declaration, and is listed in its part's `broken`.
    """

    def part(self, start: int, end: int) -> Function:
        self.errors: list[ParseError] = []
        self._broken: list[Function] = []
        self._is_in_function = False
        part = super().part(start, end)
        part.broken = tuple(self._broken)
        return part

    def top_level_statement(self, block: Block) -> None:
        """Of a statement that fails, such as a module that is never closed, the functions are still read."""
        start, read = self.skip(), Block()
        error = self._attempt(lambda: Parser.top_level_statement(self, read))
        if error is None:
            block.ops += read.ops
            return
        if _ALIAS_NAME.match(self.text, start, self.end):
            raise error  # Without an alias, the types that name it would be misread.
        is_leftover = self.errors and self.text.startswith("}", start)
        if not is_leftover:
            self.errors.append(error)
        self._pass_over(start, self._next_neighbour(start))

    def _operation(self, head: re.Match[str], block: Block) -> None:
        start = head.start(3)
        if self._is_in_function or not _FUNCTION.match(self.text, start, self.end):
            super()._operation(head, block)
            return
        closing, limit = self._extent(start)
        whole_end, self.end, self._is_in_function = self.end, limit, True
        read = Block()
        error = self._attempt(lambda: self._function(head, read, closing))
        self.end, self._is_in_function = whole_end, False
        if error is None:
            block.ops += read.ops
            return
        self.errors.append(error)
        self._pass_over(start, limit if closing is None else self._line_end(closing))
        block.ops.append(self._declaration(start))

    def _function(self, head: re.Match[str], block: Block, closing: int | None) -> None:
        """`closing` is the brace that the layout would have close it."""
        super()._operation(head, block)
        for body in (region for op in block.ops for region in op.regions[-1:]):
            is_header_line = body.end <= self._line_end(head.start(3))
            if closing is not None and body.end <= closing and not is_header_line:
                raise self.error("this '}' closes the function before its end", body.end - 1)

    def _attempt(self, read: Callable[[], None]) -> ParseError | None:
        """Run a reader, which must define all that it uses. If it fails, only the position has changed."""
        scopes, mark = self.scopes, self.scopes.mark()
        depths = self.depth, self._regions, self.foreign_depth
        num_symbolic, num_errors, num_broken = len(self.symbolic), len(self.errors), len(self._broken)
        try:
            read()
            scopes.require_defined(mark)
        except ParseError as error:
            scopes.restore(mark)
            self.scopes, self._early = scopes, None
            self.depth, self._regions, self.foreign_depth = depths
            del self.symbolic[num_symbolic:], self.errors[num_errors:], self._broken[num_broken:]
            return error
        return None

    def _extent(self, start: int) -> tuple[int | None, int]:
        """The first brace that lines up with the function at `start`, and where the next thing starts."""
        indent, closing = self._indent(start), None
        for line in _LANDMARK.finditer(self.text, self._line_end(start), self.end):
            depth = _width(line[1])
            if depth < indent - _SLACK or (depth <= indent + _SLACK and not line[2]):
                return closing, line.start()
            if depth == indent and closing is None:
                closing = line.start(2)
        return closing, self.end

    def _next_neighbour(self, start: int) -> int:
        lines = _LANDMARK.finditer(self.text, self._line_end(start), self.end)
        return next((line.start() for line in lines if not line[2]), self.end)

    def _pass_over(self, start: int, end: int) -> None:
        """The text may call any function that it names, so not all callers of those are known."""
        self.mentioned.update(SymbolRef.of(self.text[start:end]).path)
        self.pos = end

    def _declaration(self, start: int) -> Node:
        name = _NAME.match(self.text, start, self.pos)
        function = Function(SymbolRef.of(name[1] or f"@{name[2]}").path[0] if name else "")
        function.source, function.start, function.end = self.source, start, self.pos
        self._broken.append(function)
        return function

    def _indent(self, offset: int) -> int:
        line = self.text[self.text.rfind("\n", 0, offset) + 1 : offset]
        return _width(line[: len(line) - len(line.lstrip())])

    def _line_end(self, offset: int) -> int:
        found = self.text.find("\n", offset, self.end)
        return self.end if found < 0 else found


def _width(indent: str) -> int:
    return len(indent.expandtabs(_TAB_SIZE))
