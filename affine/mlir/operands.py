"""Uses of values: alone, in lists, and inside the affine expressions of subscripts and bounds."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from ..algebra.expressions import Expr, dim, symbol
from ..algebra.grammar import ExpressionReader
from ..algebra.maps import AffineMap, IntegerSet
from ..text.scanner import SPACE, SUFFIX
from ..text.source import Source
from ..tree import Index, Value, ValueMap
from ..tree.types import MemRefType, Type
from .attributes import AttributeReader
from .scopes import Scopes

NAME = rf"{SUFFIX}(?:#\d+)?"
RESULTS = rf"%{SUFFIX}(?:\s*:\s*\d+)?(?:\s*,\s*%{SUFFIX}(?:\s*:\s*\d+)?)*"

_VALUE = re.compile(rf"{SPACE}%({NAME})")
_NAMES = re.compile(rf"%({NAME})")
_PLAIN_ARGUMENT = re.compile(rf" ?%({SUFFIX}): (\w++(?:<[\w?]++>)?+)(?=[,)])")
_SUBSCRIPTS = re.compile(r"\[[^\[\]/]*\]")


class OperandReader(AttributeReader):
    """Reads operands, and checks them against the types that ops write beside them."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.scopes = Scopes(source)
        self.has_locations = self.text.count("loc(") > self.text.count("alloc(")
        #: Results of unknown ops, whose type is a guess until a known op uses them.
        self.guessed: set[Value] = set()
        #: The attributes of arguments as they were written, with a space before them.
        self.value_attributes: dict[Value, str] = {}
        self._subscripts: dict[tuple[object, ...], tuple[AffineMap, list[int]]] = {}

    def optional_value(self) -> Value | None:
        found = _VALUE.match(self.text, self.pos, self.end)
        if found is None:
            return None
        self.pos = found.end()
        return self.scopes.values.get(found[1]) or self.scopes.use(found[1], found.start(1) - 1)

    def value(self) -> Value:
        value = self.optional_value()
        if value is None:
            raise self.error("expected a value such as %0")
        return value

    def values(self, opener: str) -> list[Value]:
        return self.bracketed(opener, self.value)

    def index(self) -> Index:
        """A value or an integer."""
        return self.optional_value() or self.integer()

    def new_value(self, type: Type | None = None) -> Value:
        """The name of a region's argument. It comes into scope when the region is read."""
        found = _VALUE.match(self.text, self.pos, self.end)
        if found is None:
            raise self.error("expected a name such as %0")
        self.pos = found.end()
        self.optional_location()
        return Value(found[1], type)

    def argument(self) -> Value:
        """`%name: type`, with any attributes and location."""
        plain = _PLAIN_ARGUMENT.match(self.text, self.pos, self.end)
        if plain and (known := self.types.get(plain[2])):
            self.pos = plain.end()
            return Value(plain[1], known)
        value = self.new_value()
        self.expect(":")
        value.type = self.type()
        self.optional_value_attributes(value)
        self.optional_location()
        return value

    def optional_value_attributes(self, argument: Value) -> None:
        if self.peek("{"):
            self.value_attributes[argument] = f" {self.balanced()}"

    def optional_location(self) -> str | None:
        return self.balanced() if self.has_locations and self.peek("loc(") and self.keyword("loc") else None

    def annotate(self, value: Value, type: Type, offset: int) -> None:
        """Note that an op uses `value` as a `type`. A memref must have the shape that it was given."""
        if value.type is type and not self.guessed:
            return
        if value.type is None or value in self.guessed:
            value.type = type
            self.guessed.discard(value)
        elif isinstance(type, MemRefType) or isinstance(value.type, MemRefType):
            both = isinstance(type, MemRefType) and isinstance(value.type, MemRefType)
            if not both or getattr(type, "shape", ()) != getattr(value.type, "shape", ()):
                raise self.error(f"{value} is a {value.type}, not a {type}", offset)

    def typed(self, values: Sequence[Value]) -> list[Type]:
        """Read one type for each of `values`, with commas between them."""
        types = []
        for position, value in enumerate(values):
            if position:
                self.expect(",")
            start = self.skip()
            types.append(self.type())
            self.annotate(value, types[-1], start)
        return types

    def typed_values(self) -> list[Value]:
        """`%a, %b : f32, index`, or nothing."""
        if not self.peek("%"):
            return []
        values = self.separated(self.value)
        self.expect(":")
        self.typed(values)
        return values

    def map_operands(self, target: AffineMap | IntegerSet) -> tuple[Value, ...]:
        """`(dims)[symbols]` after a map or set."""
        start = self.skip()
        dims = self.values("(")
        symbols = self.values("[") if self.peek("[") else []
        if (len(dims), len(symbols)) != (target.num_dims, target.num_symbols):
            wanted = f"{target.num_dims} dimension and {target.num_symbols} symbol operands"
            raise self.error(f"expected {wanted}, not {len(dims)} and {len(symbols)}", start)
        return (*dims, *symbols)

    def applied_map(self) -> ValueMap:
        target = self.affine_map()
        return ValueMap(target, self.map_operands(target))

    def affine_subscripts(self) -> ValueMap:
        """`[%i + 1, symbol(%n)]`. Subscripts that differ only in their names share one map."""
        start = self.skip()
        whole = _SUBSCRIPTS.match(self.text, start, self.end)
        if whole is None:
            return self.affine_expressions(lambda reader: self.bracketed("[", reader.sum))
        pieces = _NAMES.split(whole[0])
        names = pieces[1::2]
        key = (*pieces[::2], *map(names.index, names))
        if known := self._subscripts.get(key):
            operands = [self.scopes.values.get(names[position]) for position in known[1]]
            if all(operands):
                self.pos = whole.end()
                return ValueMap(known[0], tuple(filter(None, operands)))
        indices = self.affine_expressions(lambda reader: self.bracketed("[", reader.sum))
        values = [self.scopes.find(name) for name in names]
        if all(values) and len(set(values)) == len(set(names)):
            self._subscripts[key] = indices.map, [values.index(value) for value in indices.operands]
        return indices

    def affine_expressions(self, read: Callable[[ExpressionReader], Sequence[Expr]]) -> ValueMap:
        """The map of the expressions that `read` finds. `%i` is a dimension and `symbol(%n)` a symbol."""
        dims: dict[Value, Expr] = {}
        symbols: dict[Value, Expr] = {}

        def variable() -> Expr:
            if not self.keyword("symbol"):
                if not self.peek("%"):
                    raise self.error("expected an affine expression")
                return dims.setdefault(self.value(), dim(len(dims)))
            self.expect("(")
            found = symbols.setdefault(self.value(), symbol(len(symbols)))
            self.expect(")")
            return found

        results = tuple(read(ExpressionReader(self, variable)))
        return ValueMap(AffineMap(len(dims), len(symbols), results), (*dims, *symbols))
