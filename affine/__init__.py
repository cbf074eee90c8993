"""What a program is: affine expressions, memref types, and the loop tree with its readers."""

from .expressions import CeilDiv, FloorDiv, Mod, dim, symbol
from .layouts import StridedLayout, canonical_strided_expr
from .maps import AffineMap, IntegerSet
from .reading import parse, parse_file
from .source import Location, ParseError
from .tree import Access, Function, Loop, Module, Node, Value
from .types import MemRefType

__all__ = [
    "Access",
    "AffineMap",
    "CeilDiv",
    "FloorDiv",
    "Function",
    "IntegerSet",
    "Location",
    "Loop",
    "MemRefType",
    "Mod",
    "Module",
    "Node",
    "ParseError",
    "StridedLayout",
    "Value",
    "canonical_strided_expr",
    "dim",
    "parse",
    "parse_file",
    "symbol",
]
