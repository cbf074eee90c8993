"""All that is in a function, gathered once, so that it is quick to tell whether it has some kind of op."""

from __future__ import annotations

from functools import cache

from .cache import per_function
from .control import LoopOp
from .functions import Function
from .nodes import Node, Region


class Contents:
    """The functions that are nested in it are among its ops, but what is in them is not."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.regions: list[Region] = list(function.regions)
        self.ops: list[Node] = []
        self.has_parallel_loops = False
        #: The ops that have regions, and are no loops.
        self.holders: list[Node] = []
        for region in self.regions:
            for block in region.blocks:
                self.ops += block.ops
                for op in block.ops:
                    if op.regions and not op.is_function:
                        self.regions += op.regions
                        if isinstance(op, LoopOp):
                            self.has_parallel_loops |= op.is_parallel
                        else:
                            self.holders.append(op)
        self._classes = _with_bases(frozenset(map(type, self.ops)))

    def has(self, kind: type[Node]) -> bool:
        return kind in self._classes


@cache
def _with_bases(classes: frozenset[type]) -> frozenset[type]:
    return frozenset(base for each in classes for base in each.__mro__)


@per_function
def contents_of(function: Function) -> Contents:
    return Contents(function)
