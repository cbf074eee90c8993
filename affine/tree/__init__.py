"""The loop tree: the one form that MLIR, Python source and the builder all become."""

from .control import Exit, If, Loop, LoopOp
from .functions import Call, Function, Module, globals_beside
from .memory import Access, Alloc, Burst, GetGlobal, Global, Lanes, Transfer
from .nodes import Block, Index, Node, Region, Successor, Value, ValueMap
from .parameters import Parameter, parameters, plain_name
from .scalars import Apply, Constant, Linearize, Verbatim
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
    "ExpandShape",
    "Function",
    "GetGlobal",
    "Global",
    "If",
    "Index",
    "Lanes",
    "Linearize",
    "Loop",
    "LoopOp",
    "Module",
    "Node",
    "Parameter",
    "Region",
    "ReinterpretCast",
    "Reshape",
    "StridedMetadata",
    "Subview",
    "Successor",
    "Transfer",
    "Transpose",
    "Value",
    "ValueMap",
    "Verbatim",
    "View",
    "globals_beside",
    "parameters",
    "plain_name",
]
