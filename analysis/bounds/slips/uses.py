"""How a function subscripts each axis. Axes are told apart by their sizes, so views and copies count too."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

from polyregion.affine.tree import Access, Node, Subview, Value, View
from polyregion.affine.tree.contents import contents_of
from polyregion.affine.tree.spans import subscript_spans

from ...model.model import Model
from ...model.scopes import Induction
from ...model.wording import phrase
from ...presburger.conditions import Condition
from ...presburger.terms import Atom, Term
from .destinations import Destinations
from .subscripts import range_of, unwrapped, varying


class Use(NamedTuple):
    """`op` has the subscript `at` in this `dimension`, whose size is `size`."""

    op: Access | Subview
    dimension: int
    at: Term
    size: Term

    @property
    def array(self) -> Value:
        return self.op.operands[0]

    @property
    def line(self) -> int:
        return self.op.location.line

    @property
    def is_store(self) -> bool:
        return isinstance(self.op, Access) and self.op.is_write

    @property
    def text(self) -> str:
        """The subscript as it is written."""
        spans = subscript_spans(self.op, self.array)
        if len(spans) != self.array.memref_type.rank:
            return phrase(self.at, self.op.notation)
        return " ".join(self.op.source.text[slice(*spans[self.dimension])].split())


class Slip(NamedTuple):
    """If the arrays are as the rest of the function suggests, the op `fails`. `why` is a sentence."""

    fails: Condition
    why: str


class Uses:
    """Those of one function. Each table is made when a subscript first looks odd enough to need it."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._of: dict[Node, list[Use]] = {}
        #: For some sizes, whether the function shows such an axis to be longer than its loops.
        self.is_meant_longer: dict[Term, bool] = {}

    def of(self, op: Node) -> list[Use]:
        """Those that pick one position, as opposed to a slice or the lanes of a vector."""
        if op not in self._of:
            self._of[op] = self._find(op) if isinstance(op, Access | Subview) else []
        return self._of[op]

    def _find(self, op: Access | Subview) -> list[Use]:
        model = self.model
        shape = model.buffer(op.operands[0]).shape
        if shape is None or (isinstance(op, Access) and op.unmodelled):
            return []
        if isinstance(op, Subview):
            return [Use(op, k, unwrapped(model.term(op.offsets[k])), shape[k]) for k in op.dropped]
        sliced = [lanes.dimension for lanes in op.lanes]
        pairs = enumerate(zip(model.subscripts.get(op, ()), shape, strict=False))
        return [Use(op, k, unwrapped(index), size) for k, (index, size) in pairs if k not in sliced]

    def along(self, size: Term) -> list[Use]:
        """Those of all axes of this size."""
        return self._by_size.get(size, [])

    def like(self, index: Term, size: Term) -> list[Use]:
        """Those of all axes of this size whose subscripts have the same range as `index`, if that varies."""
        return self._by_range.get((range_of(index), size), []) if index.parts else []

    def in_order(self, first: Term, second: Term) -> list[Use]:
        """One for each op, on any array, that has these two subscripts in this order, up to constants."""
        return self._by_pair.get((varying(first), varying(second)), [])

    @cached_property
    def _by_size(self) -> dict[Term, list[Use]]:
        found = defaultdict(list)
        for op in self.model.checked:
            for use in self.of(op):
                found[use.size].append(use)
        return found

    @cached_property
    def _by_range(self) -> dict[tuple[Term, Term], list[Use]]:
        found = defaultdict(list)
        for size, along in self._by_size.items():
            for use in along:
                found[range_of(use.at), size].append(use)
        return found

    @cached_property
    def _by_pair(self) -> dict[tuple[Term, Term], list[Use]]:
        found = defaultdict(list)
        for op in self.model.checked:
            for first, second in combinations(self.of(op), 2):
                found[varying(first.at), varying(second.at)].append(first)
        return found

    @cached_property
    def uniform(self) -> set[Value]:
        """The arguments whose accesses all have the same subscripts, if the function has no view."""
        if contents_of(self.model.function).has(View):
            return set()
        first: dict[Value, Sequence[Term]] = {}
        accesses = self.model.subscripts.items()
        differing = {op.memref for op, index in accesses if first.setdefault(op.memref, index) != index}
        return first.keys() & set(self.model.function.arguments) - differing

    @cached_property
    def varied(self) -> set[Term]:
        """The sizes of the axes whose subscripts are not all the same."""
        return {size for size, along in self._by_size.items() if any(use.at != along[0].at for use in along)}

    @cached_property
    def trimmed(self) -> set[Term]:
        """The sizes of the axes of which some slice leaves out a fixed number of elements, as `1:` does."""
        found = set()
        for view in (op for op in self.model.checked if isinstance(op, Subview)):
            lengths = map(self.model.term, view.sizes)
            for size, length in zip(self.model.buffer(view.base).shape or (), lengths, strict=False):
                if size.parts and length != size and length.leaves == size.leaves:
                    found.add(size)
        return found

    @cached_property
    def loop_limits(self) -> set[Atom]:
        """What the bounds of the function's loops are computed from."""
        levels = (level for inner in self.model.inner_levels.values() for level in inner)
        return {leaf for level in levels if isinstance(level, Induction) for leaf in level.outer_leaves}

    @cached_property
    def destinations(self) -> Destinations:
        return Destinations(self.model.function)


def lines(uses: Iterable[Use]) -> set[int]:
    """Uses are counted by the line, since `a[i] += 1` is two."""
    return {use.line for use in uses}
