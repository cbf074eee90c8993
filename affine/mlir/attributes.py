"""Types and attributes. Each distinct type, map and set is parsed once and then found by its text."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from ..algebra.layouts import Size, StridedLayout
from ..algebra.maps import AffineMap, IntegerSet
from ..text.limits import MAX_RANK, deep_recursion
from ..text.scanner import SPACE, STRING, SUFFIX, WORD, Scanner, unquote, without_space
from ..text.source import Source
from ..tree import Verbatim
from ..tree.types import BOOL, INDEX, MemRefType, OpaqueType, ScalarType, TensorType, Type, VectorType


def _angles(depth: int) -> str:
    inner = f"|{_angles(depth - 1)}" if depth else ""
    return rf'<(?:[^<>"%\-]++|->?|{STRING}{inner})*+>'


#: Balanced `<...>` with no value in it, as deep as real types go. Deeper ones take the slow way.
ANGLES = _angles(4)
SYMBOL = rf"@(?:{SUFFIX}|{STRING})(?:::@(?:{SUFFIX}|{STRING}))*"
NUMBER = r"(?:-\s*)?(?:0x[0-9a-fA-F]+|\d+(?:\.\d*(?:[eE][-+]?\d+)?)?)"

_WHOLE_TYPE = re.compile(rf"{SPACE}(!?[\w$.]++(?:{ANGLES})?+)(?![ \t]*<)")
_STATIC_MEMREF = re.compile(r"memref<([0-9]{1,9}(?:x[0-9]{1,9}){0,7})x([a-z]\w*+)>")
_WHOLE_MAP = re.compile(rf"{SPACE}(#{SUFFIX}|affine_map{ANGLES})")
_TYPE_NAME = re.compile(rf"!{SUFFIX}|{WORD}")
_SCALAR = re.compile(r"index|[su]?i\d{1,4}|b?f16|t?f32|f64|f80|f128|f[468]E\dM\d\w*")
_SHAPED = frozenset({"memref", "vector", "tensor", "complex", "tuple", "none"})
_SIZE = re.compile(r"(\?|\d+|\[\s*\d+\s*\]|\*)\s*x")
_ALIAS_OR_WORD = re.compile(rf"#{SUFFIX}|{WORD}")
_OLD_MAP = re.compile(r"\([\w\s,]*\)\s*(?:\[[\w\s,]*\]\s*)?(->|:)\s*\(")
_OLD_LAYOUT = re.compile(r"offset\s*:")
_OPENS_ANGLE = re.compile(r"[ \t]*<")
_SYMBOL = re.compile(SYMBOL)
_NUMBER = re.compile(NUMBER)


class SymbolRef(NamedTuple):
    """`@a::@b` as `("a", "b")`."""

    path: tuple[str, ...]

    @classmethod
    def of(cls, text: str) -> SymbolRef:
        names = re.findall(rf"@({SUFFIX}|{STRING})", text)
        return cls(tuple(unquote(name) if name[0] == '"' else name for name in names))


class Signature(NamedTuple):
    """A function type."""

    inputs: list[Type]
    results: list[Type]


class AttributeReader(Scanner):
    """Reads types and attributes, in today's spelling and in that of 2019 onwards.

    Attributes become Python values: int, float, bool, str, list, dict, AffineMap, IntegerSet,
    StridedLayout, a type, Signature or SymbolRef, and Verbatim for all the rest.
    """

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.aliases: dict[str, Any] = {}
        self.alias_texts: dict[str, str] = {}
        self.types: dict[str, Type] = {}
        self.maps: dict[str, AffineMap] = {}
        #: What subscripts and loop ranges were read as, by their kind and text, for the shortcuts.
        self.remembered: dict[tuple[str, str], Any] = {}

    def define_alias(self, name: str) -> None:
        """Read the right-hand side of `#name = ...` or `!name = ...`."""
        if name[0] == "!":
            self.keyword("type")
        start = self.skip()
        value = self.type() if name[0] == "!" else self.attribute()
        if name in self.aliases:
            self.forget()
        self.aliases[name] = value
        wrapper = {"AffineMap": "affine_map", "IntegerSet": "affine_set"}.get(type(value).__name__)
        self.alias_texts[name] = f"{wrapper}<{value}>" if wrapper else self.text[start : self.pos]

    def share_aliases(self, other: AttributeReader) -> None:
        """Take over the aliases of another reader, which from now on also gets those that are read here."""
        self.aliases, self.alias_texts = other.aliases, other.alias_texts
        self.types, self.maps, self.remembered = other.types, other.maps, other.remembered

    def forget(self) -> None:
        """Drop what was remembered by its text, because an alias in that text now means something else."""
        self.types.clear()
        self.maps.clear()
        self.remembered.clear()

    def type(self) -> Type:
        whole = _WHOLE_TYPE.match(self.text, self.pos, self.end)
        if whole and (known := self.types.get(whole[1])):
            self.pos = whole.end()
            return known
        start = self.skip()
        parsed = self._static_memref() or self.nested(self._type)
        return self.types.setdefault(self.text[start : self.pos], parsed)

    def memref_type(self) -> MemRefType:
        start = self.pos
        parsed = self.type()
        if not isinstance(parsed, MemRefType):
            self.pos = start
            raise self.error("expected a memref type")
        return parsed

    def result_types(self) -> list[Type]:
        """One type, or a list in parentheses in which each may have attributes."""
        return self.bracketed("(", self.annotated_type) if self.peek("(") else [self.type()]

    def signature(self) -> Signature:
        inputs = self.bracketed("(", self.type)
        self.expect("->")
        return Signature(inputs, self.result_types())

    def affine_map(self) -> AffineMap:
        whole = _WHOLE_MAP.match(self.text, self.pos, self.end)
        if whole and (known := self.maps.get(whole[1])):
            self.pos = whole.end()
            return known
        start = self.skip()
        parsed = AffineMap._read(self) if self.peek("(") else self.attribute()
        if not isinstance(parsed, AffineMap):
            raise self.error(f"expected an affine map{self._undefined_alias(start)}", start)
        return self.maps.setdefault(self.text[start : self.pos], parsed)

    def integer_set(self) -> IntegerSet:
        start = self.skip()
        parsed = IntegerSet._read(self) if self.peek("(") else self.attribute()
        if not isinstance(parsed, IntegerSet):
            raise self.error(f"expected an integer set{self._undefined_alias(start)}", start)
        return parsed

    def symbol(self) -> SymbolRef:
        return SymbolRef.of(self.need(_SYMBOL, "a symbol such as @name")[0])

    def dictionary(self, texts: dict[str, str] | None = None) -> dict[str, Any]:
        """`{key = value, ...}`. `texts` gains each entry as it was written."""

        def entry() -> tuple[str, Any]:
            start = self.skip()
            key = self.optional_string() or self.word("an attribute name")
            value = self.attribute() if self.accept("=") else True
            if texts is not None:
                texts[key] = self.text[start : self.pos]
            return key, value

        return dict(self.bracketed("{", entry))

    def attribute(self) -> Any:
        if self.peek("["):
            return self.bracketed("[", self.attribute)
        if self.peek("{"):
            return self.dictionary()
        if self.peek("@"):
            return self.symbol()
        if self.peek("("):
            return self._parenthesized_attribute()
        value = self.untyped_attribute()
        if isinstance(value, int | float | str | Verbatim) and self.accept(":"):
            self.type()
        return value

    def untyped_attribute(self) -> Any:
        """A literal, alias or named attribute, without the `: type` that may follow it."""
        start = self.skip()
        if (string := self.optional_string()) is not None:
            return string
        if literal := self.match(_NUMBER):
            digits = without_space(literal[0])
            return float(digits) if "." in digits else self.to_integer(digits)
        name = "!" if self.peek("!") else self.need(_ALIAS_OR_WORD, "an attribute")[0]
        if name in self.aliases:
            return self.aliases[name]
        if name in ("true", "false", "unit"):
            return name != "false"
        if name == "strided":
            return self._strided_layout()
        if name == "array":
            return self._array()
        if name in ("affine_map", "affine_set"):
            self.pos = start
            return (AffineMap if name == "affine_map" else IntegerSet)._read(self)
        if name == "!" or name in _SHAPED or _SCALAR.fullmatch(name):
            self.pos = start
            return self.type()
        if name == "distinct":
            self.balanced()
        if name == "loc" or _OPENS_ANGLE.match(self.text, self.pos, self.end):
            self.balanced()
        return Verbatim(self.text[start : self.pos])

    def _parenthesized_attribute(self) -> Any:
        old = _OLD_MAP.match(self.text, self.skip(), self.end)
        if old and old[1] == ":":
            return IntegerSet._read(self)
        if old and not any(_SCALAR.fullmatch(name) for name in re.findall(r"\w+", old[0])):
            after = re.compile(r"\s*(?:\)|!|(?:memref|tensor|vector|index|b?f\d+|[su]?i\d+)\b)")
            if re.search(r"\w", old[0]) or not after.match(self.text, old.end()):
                return AffineMap._read(self)
        return self.signature()

    def _array(self) -> list[Any]:
        self.expect("<")
        self.type()
        items = self.nested(lambda: self.separated(self.untyped_attribute)) if self.accept(":") else []
        self.expect(">")
        return items

    def _undefined_alias(self, start: int) -> str:
        name = self.text[start : self.pos].split()[0]
        return f"; {name} is not defined" if name[0] == "#" and name not in self.aliases else ""

    def annotated_type(self) -> Type:
        parsed = self.type()
        if self.peek("{"):
            self.balanced()
        return parsed

    def _static_memref(self) -> MemRefType | None:
        """The commonest new type, such as `memref<4x8xf32>`, with one match."""
        found = _STATIC_MEMREF.match(self.text, self.pos, self.end)
        element = found and self.types.get(found[2])
        if not (found and isinstance(element, ScalarType)):
            return None
        self.pos = found.end()
        return MemRefType(tuple(map(int, found[1].split("x"))), element)

    def _type(self) -> Type:
        start = self.pos
        if self.peek("("):
            self.signature()
            return OpaqueType(self.text[start : self.pos])
        name = self.need(_TYPE_NAME, "a type")[0]
        if name in self.aliases:
            aliased: Type = self.aliases[name]
            return aliased
        if name == "memref":
            return self._memref(start)
        if name == "vector":
            return self._vector(start)
        if name == "tensor" and (tensor := self._tensor(start)):
            return tensor
        if _SCALAR.fullmatch(name) and not name.endswith("i0"):
            return INDEX if name == "index" else BOOL if name == "i1" else ScalarType(name)
        if _OPENS_ANGLE.match(self.text, self.pos, self.end):
            self.balanced()
        elif name[0] != "!" and name not in ("none", "i0"):
            raise self.error(f"expected a type, not '{name}'", start)
        return OpaqueType(self.text[start : self.pos])

    def _sizes(self) -> list[str]:
        self.expect("<")
        sizes = []
        while size := self.match(_SIZE):
            sizes.append(size[1])
            if len(sizes) > MAX_RANK:
                raise self.error(f"the rank is over the limit of {MAX_RANK}")
        return sizes

    def _vector(self, start: int) -> Type:
        """A vector whose sizes are not numbers, as in some dialects and in templates, stays text."""
        opener, sizes = self.pos, self._sizes()
        element = self.match(_TYPE_NAME)
        is_plain = element and (element[0][0] == "!" or _SCALAR.fullmatch(element[0]))
        if element and is_plain and not {"?", "*"} & set(sizes):
            self.pos = element.start()
            scalable = tuple(k for k, size in enumerate(sizes) if size[0] == "[")
            parsed = VectorType(tuple(self.to_integer(s.strip("[]")) for s in sizes), self.type(), scalable)
            self.expect(">")
            return parsed
        self.pos = opener
        self.balanced()
        return OpaqueType(self.text[start : self.pos])

    def _tensor(self, start: int) -> TensorType | None:
        """One that is not well formed, as in a template, stays text."""
        opener, depth = self.pos, self.depth
        try:
            sizes, element = self._sizes(), self.type()
            shape = None if sizes == ["*"] else tuple(None if s == "?" else self.to_integer(s) for s in sizes)
            is_whole = self.peek(",") or self.peek(">")
        except ValueError:
            is_whole = False
        self.pos, self.depth = opener, depth
        if not is_whole:
            return None
        self.balanced()
        return TensorType(self.text[start : self.pos], shape, element)

    def _memref(self, start: int) -> MemRefType:
        sizes = self._sizes()
        if sizes != ["*"] and any(size[0] in "*[" for size in sizes):
            raise self.error("a memref's sizes must be numbers or '?'", start)
        element, layout, space = self.type(), None, None
        while self.accept(","):
            at = self.skip()
            part = self._old_layout() if self.match(_OLD_LAYOUT) else self._layout_or_space()
            if isinstance(part, AffineMap) and isinstance(layout, AffineMap):
                layout = part.compose(layout) if part.num_dims == len(layout.results) else part
            elif isinstance(part, AffineMap | StridedLayout):
                layout = part
            elif part != 0:
                space = self.text[at : self.pos]
        self.expect(">")
        shape = None if sizes == ["*"] else tuple(None if s == "?" else self.to_integer(s) for s in sizes)
        try:
            return MemRefType(shape, element, layout, space)
        except ValueError as error:
            raise self.error(str(error), start) from None

    def _layout_or_space(self) -> Any:
        return AffineMap._read(self) if self.peek("(") else self.attribute()

    def _size(self) -> Size:
        return None if self.accept("?") else self.integer()

    def _strided_layout(self) -> StridedLayout:
        self.expect("<")
        strides = self.bracketed("[", self._size)
        offset = self._size() if self.accept(",") and self.need(_OLD_LAYOUT, "'offset:'") else 0
        self.expect(">")
        return StridedLayout(tuple(strides), offset)

    def _old_layout(self) -> StridedLayout:
        offset = self._size()
        for token in (",", "strides", ":"):
            self.expect(token)
        return StridedLayout(tuple(self.bracketed("[", self._size)), offset)


def dictionary_entries(text: str) -> dict[str, str]:
    """The text of each entry of `{key = value, ...}`, by its key. An empty text has none."""
    entries: dict[str, str] = {}
    if text:
        AttributeReader(Source(text)).dictionary(entries)
    return entries


def dictionary_text(entries: Iterable[str]) -> str:
    """`{key = value, ...}`, or nothing if there is no entry."""
    joined = ", ".join(entries)
    return joined and f"{{{joined}}}"


def parse_memref_type(text: str) -> MemRefType:
    reader = AttributeReader(Source(text))
    with deep_recursion():
        parsed = reader.memref_type()
    reader.finish()
    return parsed
