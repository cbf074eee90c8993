"""The loop tree: the one form that MLIR, Python source and the builder all become."""

from . import declarations as declarations  # Importing it fills the table of semantics.
from .control import Exit, ExitKind, Grid, GridQuery, If, Loop, LoopOp, Range, Unreduced
from .functions import Call, Function, Module, Omission, globals_beside
from .memory import Access, Alloc, Burst, GetGlobal, Global, Lanes, Place, Realloc, Transfer, accesses_of
from .nodes import Block, Forward, Node, Region, Successor
from .parameters import Parameter, parameters, plain_name
from .scalars import Apply, Constant, Linearize, Verbatim
from .values import Index, Value, ValueMap
from .views import (
    ByteView,
    CollapseShape,
    ExpandShape,
    ReinterpretCast,
    Reshape,
    StridedMetadata,
    Subview,
    Transpose,
    View,
)

__all__ = [
    "Access",
    "Alloc",
    "Apply",
    "Block",
    "Burst",
    "ByteView",
    "Call",
    "CollapseShape",
    "Constant",
    "Exit",
    "ExitKind",
    "ExpandShape",
    "Forward",
    "Function",
    "GetGlobal",
    "Global",
    "Grid",
    "GridQuery",
    "If",
    "Index",
    "Lanes",
    "Linearize",
    "Loop",
    "LoopOp",
    "Module",
    "Node",
    "Omission",
    "Parameter",
    "Place",
    "Range",
    "Realloc",
    "Region",
    "ReinterpretCast",
    "Reshape",
    "StridedMetadata",
    "Subview",
    "Successor",
    "Transfer",
    "Transpose",
    "Unreduced",
    "Value",
    "ValueMap",
    "Verbatim",
    "View",
    "accesses_of",
    "globals_beside",
    "parameters",
    "plain_name",
]
