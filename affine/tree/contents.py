"""All that is in a function, gathered once, so that it is quick to tell whether it has some kind of op."""

from __future__ import annotations

from .cache import per_function
from .functions import Function
from .nodes import Node, Region


class Contents:
    """The functions that are nested in it are among its ops, but what is in them is not."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.regions: list[Region] = list(function.regions)
        self.ops: list[Node] = []
        #: The ops that have regions.
        self.holders: list[Node] = []
        for region in self.regions:
            for block in region.blocks:
                self.ops += block.ops
                for op in block.ops:
                    if op.regions and not op.is_function:
                        self.regions += op.regions
                        self.holders.append(op)
        self._classes = set(map(type, self.ops))

    def has(self, kind: type[Node]) -> bool:
        return any(issubclass(each, kind) for each in self._classes)


@per_function
def contents_of(function: Function) -> Contents:
    return Contents(function)
