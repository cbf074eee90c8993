"""What a program is: affine expressions, memref types, and the loop tree with its readers."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from .algebra.expressions import CeilDiv, FloorDiv, Mod, dim, symbol
from .algebra.layouts import StridedLayout, canonical_strided_expr
from .algebra.maps import AffineMap, IntegerSet
from .mlir.attributes import parse_memref_type
from .reading import parse, parse_file
from .text.source import Location, ParseError
from .tree import Access, Function, Loop, Module, Node, Value, hooks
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
    "with_recovered_loops",
]

_ON_DEMAND = {
    "Builder": ".builder",
    "kernel": ".python",
    "parse_python": ".python",
    "with_recovered_loops": ".passes.lowering",
}


def __getattr__(name: str) -> object:
    """These are imported on first use, which keeps the lint's start-up light."""
    if name not in _ON_DEMAND:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_ON_DEMAND[name], __name__), name)


def _to_mlir(root: Function | Module) -> str:
    from .mlir.printer import to_mlir

    return to_mlir(root)


def _to_html(root: Function | Module) -> str:
    from .outline import tree_html

    return tree_html(root)


hooks.to_mlir, hooks.to_html, hooks.parse_memref_type = _to_mlir, _to_html, parse_memref_type
