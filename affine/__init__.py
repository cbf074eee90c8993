"""What a program is: affine expressions, memref types, and the loop tree with its readers."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from .algebra.expressions import CeilDiv, FloorDiv, Mod, dim, symbol
from .algebra.layouts import StridedLayout, canonical_strided_expr
from .algebra.maps import AffineMap, IntegerSet
from .reading import parse, parse_file
from .text.source import Location, ParseError
from .tree import Access, Function, Loop, Module, Node, Value
from .tree.types import MemRefType

if TYPE_CHECKING:
    from .builder import Builder
    from .python import kernel, parse_python

__all__ = [
    "Access",
    "AffineMap",
    "Builder",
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
    "kernel",
    "parse",
    "parse_file",
    "parse_python",
    "symbol",
]

_ON_DEMAND = {"Builder": ".builder", "kernel": ".python", "parse_python": ".python"}


def __getattr__(name: str) -> object:
    """The ways in from Python are imported on first use, which keeps the lint's start-up light."""
    if name not in _ON_DEMAND:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_ON_DEMAND[name], __name__), name)
