"""The structure that all dialects share: ops, their results, blocks and regions."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from ..passes.closed_loops import close_loops
from ..text.limits import MAX_REGION_DEPTH
from ..text.scanner import SPACE, STRING, SUFFIX, WORD, quote, unquote
from ..text.source import ParseError, Source
from ..tree import Block, Function, Node, Region, Successor, Value
from ..tree.operands import Use
from ..tree.types import MemRefType
from .attributes import Signature, SymbolRef, dictionary_entries, dictionary_text
from .operands import RESULTS, OperandReader
from .registry import CUSTOM, GENERIC, RENAMED, SHORTCUTS, SPELLED, returning
from .scopes import Scopes
from .spelling import near_miss

_STATEMENT = re.compile(
    rf"{SPACE}(?:(?:%({SUFFIX})\s*={SPACE}|({RESULTS})\s*={SPACE})?({WORD}|{STRING})|(\}})|\^({SUFFIX}))"
)
_RESULT = re.compile(rf"%({SUFFIX})(?:\s*:\s*(\d+))?")
_LABEL = re.compile(rf"\^({SUFFIX})")
_ALIAS = re.compile(rf"([#!]{SUFFIX})\s*=")
_CLAUSE = re.compile(r"[ \t]+(?!loc\()(\w+)(?:( ?=)|(?=[(<]))")
_PLAIN_VALUE = re.compile(r"\d+|true|false")
_MAX_RESULTS = 100_000


class Parser(OperandReader):
    """Reads the parts of one file. Aliases carry over from part to part; nothing else does."""

    def __init__(
        self,
        source: Source,
        read_unknown: Callable[[Parser, str, int], Node],
        skipped: Mapping[int, int] | None = None,
    ) -> None:
        """`read_unknown` reads an op that has no reader, given its name and its number of results."""
        super().__init__(source)
        self._read_unknown = read_unknown
        #: Holds the attributes of an op that is made only once its types have been read.
        self._early: Node | None = None
        #: Spans of ops that are to be left out, from the offset of the name to the end.
        self.skipped = skipped or {}
        #: The functions, and the ops that name a symbol, of the part that is being read.
        self.symbolic: list[Node] = []
        #: The symbols that unknown ops mention.
        self.mentioned: set[str] = set()
        self._locations: dict[str, str] = {}
        self._regions = 0
        #: How many unknown ops are open. In them, ops may leave out the name of their dialect.
        self.foreign_depth = 0

    def part(self, start: int, end: int) -> Function:
        """Read `text[start:end]` as the body of a function with no name."""
        self.pos, self.end, self.depth, self._regions, self.foreign_depth = start, end, 0, 0, 0
        self.scopes, self.symbolic, self.mentioned, self._locations = Scopes(self.source), [], set(), {}
        self.scopes.open(is_ordered=False)
        block, resources = Block(), ""
        self._early = None
        while self.skip() < end:
            if self.accept("{-#"):
                resources += self._resources()
            else:
                self.top_level_statement(block)
        self.scopes.close()
        part = Function(None, op_name="builtin.module")
        part.adopt(Region([block], start, end))
        part.source, part.start, part.end = self.source, block.ops[0].start if block.ops else start, end
        part.aliases = self._locations if start == 0 else dict(self.alias_texts)
        part.resources = resources
        return part

    def top_level_statement(self, block: Block) -> None:
        """An alias, or an op that goes into `block`."""
        if alias := self.match(_ALIAS):
            self.define_alias(alias[1])
            self._locations[alias[1]] = self.alias_texts[alias[1]]
        elif (head := _STATEMENT.match(self.text, self.pos, self.end)) and head[3]:
            self._operation(head, block)
        else:
            raise self._expected_operation()

    def region(self, arguments: Sequence[Value] = (), is_ordered: bool = True) -> Region:
        """`{ ... }`, whose entry block has `arguments` unless it declares its own."""
        if self.text.startswith("{", self.pos, self.end):
            self.pos += 1
        else:
            self.expect("{")
        start, scopes = self.pos - 1, self.scopes
        self._regions += 1
        if self._regions > MAX_REGION_DEPTH:
            raise self.error(f"regions are nested over the limit of {MAX_REGION_DEPTH}", start)
        scopes.open(is_ordered)
        block = Block(list(map(scopes.define, arguments)))
        blocks, text, end, next_statement = [block], self.text, self.end, _STATEMENT.match
        while True:
            head = next_statement(text, self.pos, end)
            if head is None:
                raise self._expected_operation(start)
            if head[3]:
                self._operation(head, block)
                continue
            self.pos = head.end()
            if head[4]:
                break
            replaces_entry = not (block.ops or block.label)
            block = self._block_header(head[5], head.start(5) - 1)
            if replaces_entry:
                block.arguments[:0] = blocks.pop().arguments
            blocks.append(block)
        scopes.close()
        self._regions -= 1
        region = Region(blocks, start, self.pos)
        if len(blocks) > 1:
            close_loops(region)
        return region

    def isolated_region(self, arguments: Sequence[Value] = (), is_ordered: bool = True) -> Region:
        """A region that sees no value from outside."""
        outside, self.scopes = self.scopes, Scopes(self.source)
        region = self.region(arguments, is_ordered)
        self.scopes = outside
        return region

    @contextmanager
    def in_foreign_op(self) -> Iterator[None]:
        self.foreign_depth += 1
        try:
            yield
        finally:
            self.foreign_depth -= 1

    def successor(self) -> Successor:
        """`^bb1`, or `^bb1(%x : index)`."""
        label = self.need(_LABEL, "a block such as ^bb1")
        arguments = []
        if self.accept("("):
            arguments = self.typed_values()
            self.expect(")")
        return Successor(self.scopes.block(label[1], label.start()), tuple(arguments))

    def optional_clauses(self, node: Node) -> None:
        """Read `key = value` and `key(value)`, which versions after MLIR 22 print, and then attributes."""
        while clause := _CLAUSE.match(self.text, self.pos, self.end):
            self.pos = clause.end()
            start = self.skip()
            value = self.untyped_attribute() if clause[2] else self.balanced()
            node.attributes = {**node.attributes, clause[1]: value}
            text = self.text[start : self.pos]
            if not clause[2]:
                text = text[1:-1] if _PLAIN_VALUE.fullmatch(text[1:-1]) else quote(text)
            _add_attribute_text(node, f"{{{clause[1]} = {text}}}")
        self.optional_attributes(node)

    def optional_attributes(self, node: Node) -> None:
        """Read `{key = value}` into `node`, if that is next."""
        if self.peek("{") and not self.peek("{-#"):
            start = self.skip()
            node.attributes = {**node.attributes, **self.dictionary()}
            _add_attribute_text(node, self.text[start : self.pos])

    def colon(self, node: Node | None = None) -> None:
        """The attributes, if any, and the `:` before an op's types.

        Without a `node`, they go to the one that the reader returns, which must have no region.
        """
        if self.accept(":"):
            return
        if node is None:
            node = self._early = Node("")
        self.optional_clauses(node)
        self.expect(":")

    def _resources(self) -> str:
        start, close = self.pos - len("{-#"), self.text.find("#-}", self.pos, self.end)
        if close < 0:
            raise self.error("this '{-#' is never closed", start)
        self.pos = close + len("#-}")
        return self.text[start : self.pos] + "\n"

    def _expected_operation(self, region_start: int | None = None) -> ParseError:
        if self.skip() >= self.end and region_start is not None:
            return self.error("this '{' is never closed", region_start)
        if self.pos < self.end and not (char := self.text[self.pos]).isprintable():
            return self.error(f"expected an operation, not the non-printable character U+{ord(char):04X}")
        return self.error("expected an operation")

    def _block_header(self, label: str, offset: int) -> Block:
        block = self.scopes.define_block(label, offset)
        if self.peek("("):
            block.arguments = [self.scopes.define(value) for value in self.bracketed("(", self.argument)]
        self.expect(":")
        return block

    def _operation(self, head: re.Match[str], block: Block) -> None:
        single, several, written = head.group(1, 2, 3)
        start, self.pos = head.span(3)
        if self.skipped and start in self.skipped:
            self.pos = self.skipped[start]
            return
        names = self._result_names(several, start) if several else None
        try:
            shortcut = SHORTCUTS.get(written)
            node = shortcut and shortcut(self, written)
            if node is None:
                if single:
                    names = [single]
                node = self._general_operation(written, len(names or ()))
        except ParseError:
            raise
        except ValueError as error:
            raise self.error(str(error), start) from None
        node.source, node.start, node.end = self.source, start, self.pos
        if self.has_locations and (location := self.optional_location()):
            node.debug_info = location, self._locations
        results = node.results
        if single and len(results) == 1:
            result, scopes = results[0], self.scopes
            result.name = single
            if scopes.frames[-1].pending or single in scopes.values:
                node.results = (scopes.define(result),)
            else:
                scopes.values[single] = result  # All that `define` would do, and this is the hottest line.
        elif single or names:
            self._name_results(node, names or [single])
        elif results:
            for position, result in enumerate(results):
                result.name = f"_{position}"
        block.ops.append(node)

    def _result_names(self, text: str, offset: int) -> list[str]:
        names = []
        for name, digits in _RESULT.findall(text):
            count = int(digits[:9] or 1)
            if not 0 < count <= _MAX_RESULTS:
                raise self.error(f"%{name} cannot stand for {digits} results", offset)
            names += [name] if count == 1 else [f"{name}#{position}" for position in range(count)]
        return names

    def _name_results(self, node: Node, names: list[str]) -> None:
        if len(names) != len(node.results):
            counts = f"{len(node.results)} results, but {len(names)} are named"
            raise self.error(f"{node.name} has {counts}", node.start)
        for name, result in zip(names, node.results, strict=True):
            result.name = name
        node.results = tuple([self.scopes.define(result) for result in node.results])

    def _general_operation(self, written: str, num_results: int) -> Node:
        if written in CUSTOM:
            return self._custom_operation(written)
        if written[0] == '"':
            return self._generic_operation(written)
        name = RENAMED.get(written, written)
        if name in CUSTOM:
            if self.foreign_depth and "." not in written:
                return self._old_or_foreign_operation(written, name, num_results)
            return self._custom_operation(name)
        if "." not in name and not self.foreign_depth:
            raise ValueError(f"expected an operation, not '{name}'")
        node = self._read_unknown(self, written if name.startswith("std.") else name, num_results)
        if not node.is_function and (meant := near_miss(name)):
            node.near_miss = meant
        return self._typed_node(node, {}) if name in GENERIC and not node.is_function else node

    def _old_or_foreign_operation(self, written: str, name: str, num_results: int) -> Node:
        """In another dialect's region, `constant` or `load` may be that dialect's own op."""
        start, depth, scopes, mark = self.pos, self.depth, self.scopes, self.scopes.mark()
        try:
            return self._custom_operation(name)
        except ValueError:
            if name.endswith(("func", "module")):
                raise
            self.pos, self.depth, self._early, self.scopes = start, depth, None, scopes
            scopes.restore(mark)
            node = self._read_unknown(self, written, num_results)
            if name.endswith(("load", "store")) and any(
                isinstance(v.type, MemRefType) for v in node.operands
            ):
                raise
            return node

    def _custom_operation(self, name: str) -> Node:
        node = CUSTOM[name](self, name)
        if self._early is not None:
            node.attribute_text, self._early = self._early.attribute_text, None
        return node

    def _generic_operation(self, written: str) -> Node:
        name = RENAMED.get(unquote(written), unquote(written))
        operands = self.values("(")
        node = Node(name, tuple(operands))
        uses = [Use(position) for position in range(len(operands))]
        syntax: list[str | Use | Region] = [written, "(", *_with_commas(uses), ")"]
        attributes: dict[str, Any] = {}
        texts: dict[str, str] = {}
        mark = self.pos
        if self.peek("["):
            node.successors = tuple(self.bracketed("[", self.successor))
        if self.accept("<"):
            attributes.update(self.dictionary(texts))
            self.expect(">")
        if self.accept("("):
            syntax.append(self.text[mark : self.pos])
            regions = self._generic_regions(name)
            node.adopt(*regions)
            syntax += _with_commas(regions)
            mark = self.pos
            self.expect(")")
        if self.peek("{"):
            attributes.update(self.dictionary(texts))
        self.expect(":")
        at, signature = self.skip(), self.signature()
        if len(signature.inputs) != len(operands):
            raise self.error(f"expected {len(operands)} operand types, not {len(signature.inputs)}", at)
        for operand, type in zip(operands, signature.inputs, strict=True):
            self.annotate(operand, type, at)
        node.attributes, node.syntax = attributes, [*syntax, self.text[mark : self.pos]]
        return self._typed_node(returning(node, *signature.results), texts)

    def _generic_regions(self, name: str) -> list[Region]:
        if name not in GENERIC:
            with self.in_foreign_op():
                return self.separated(lambda: self.region(is_ordered=False))
        if name in ("func.func", "builtin.module"):
            return self.separated(lambda: self.isolated_region(is_ordered=name == "func.func"))
        return self.separated(self.region)

    def _typed_node(self, plain: Node, entries: Mapping[str, str]) -> Node:
        """The typed node for a generic op, whose attributes were written as `entries`."""
        converter = GENERIC.get(plain.name)
        if converter is None and _is_function_like(plain):
            converter = GENERIC["func.func"]
        if converter is None:
            texts = (piece for piece in plain.syntax if isinstance(piece, str))
            self.mentioned.update(SymbolRef.of(" ".join(texts)).path)
            if meant := near_miss(plain.name):
                plain.near_miss = meant
            return plain
        try:
            node = converter(self, plain)
        except KeyError as error:
            raise ValueError(f"{plain.name} needs the attribute {error}") from None
        except (LookupError, TypeError, AttributeError, AssertionError):
            raise ValueError(f"the operands, results or attributes of {plain.name} do not fit") from None
        if node is not plain:
            spelled = SPELLED.get(plain.name, ())
            kept = (text for key, text in entries.items() if key not in spelled)
            node.attribute_text = dictionary_text(
                text for text in kept if not text.endswith("#arith.fastmath<none>")
            )
            node.define(*plain.results)
            if not node.regions and not node.is_function:
                node.adopt(*plain.regions)
        return node


def _is_function_like(op: Node) -> bool:
    has_signature = "function_type" in op.attributes or isinstance(op.attributes.get("type"), Signature)
    return has_signature and "sym_name" in op.attributes


def _add_attribute_text(node: Node, text: str) -> None:
    if node.attribute_text:
        text = dictionary_text((dictionary_entries(node.attribute_text) | dictionary_entries(text)).values())
    node.attribute_text = text


def _with_commas(items: Sequence[Use | Region]) -> list[str | Use | Region]:
    return [piece for item in items for piece in (", ", item)][1:]
