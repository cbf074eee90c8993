"""What a picture of a buffer shows, as sets: its shape, and the cells that are read, written or outside."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

import islpy as isl

from polyregion.affine import Access, Function, Node, Value
from polyregion.affine.tree import Compound, View
from polyregion.affine.tree.spans import subscript_spans

from ..bounds.checks import Check
from ..bounds.outcomes import Limit
from ..lint.messages import describe_failure
from ..lint.report import Execution
from ..model import model_of
from ..model.memory.accesses import AccessFunction, whole
from ..model.memory.buffers import Allocation
from ..model.model import Model
from ..presburger import sets
from ..presburger.conditions import all_of, negation, within
from ..presburger.covers import union
from ..presburger.terms import product
from ..regions.region import Fixing, MemRefRegion, region_at, region_of
from .lattice import coordinates
from .values import complete, fix, iterations, labels_of, near, spellings

#: A longer subscript does not fit beside an axis.
_MAX_SUBSCRIPT = 24


class CellKind(Enum):
    ELSEWHERE = auto()  # Touched in other iterations.
    VIEW = auto()
    OUTSIDE_ELSEWHERE = auto()  # Where other iterations fail.
    READ = auto()
    WRITE = auto()
    BOTH = auto()  # No layer has it: it is where one that is read meets one that is written.
    OUTSIDE = auto()


class Layer(NamedTuple):
    kind: CellKind
    cells: isl.Set
    is_exact: bool
    #: The regions that it is made from, and how. With some variables fixed, they may be more exact.
    regions: Sequence[MemRefRegion]
    make: Callable[..., Layer]

    def at(self, values: Mapping[str, int]) -> Layer:
        if not any(region._anew for region in self.regions):
            return self
        return self.make(*(region_at(region, values) for region in self.regions))


@dataclass
class Scene:
    """Layers over the cells of `frame.memref`, in terms of the parameters and the symbols of `frame`."""

    title: str
    frame: MemRefRegion
    layers: list[Layer]
    #: The values with which something runs.
    context: isl.Set
    #: How the source writes the subscripts.
    subscripts: Sequence[str] = ()
    view: Value | None = None
    #: The values with which a check fails, and the cell where it does.
    witness: dict[str, int] = field(default_factory=dict)
    witness_cell: Sequence[int] | None = None
    #: What the legend calls that cell.
    witness_name: str = "witness"
    #: What is wrong though no cell shows it.
    notes: Sequence[str] = ()

    @property
    def function(self) -> Function:
        return self.frame._model.function

    @property
    def labels(self) -> dict[str, str]:
        symbols = dict(zip(self.frame.symbol_names, self.frame.symbols, strict=True))
        return spellings(self.frame._model.parameters, symbols)

    @property
    def parameters(self) -> list[str]:
        """Those that the picture depends on."""
        drawn = (self.frame.shape_set, *(layer.cells for layer in self.layers))
        factors = {name for layer in self.layers for region in layer.regions for name in region._factors}
        return [
            name
            for name in self.frame._model.variables
            if name in factors or any(sets.involves(points, name) for points in drawn)
        ]

    def values(self, given: Mapping[str, int]) -> dict[str, int]:
        """A value for each parameter and symbol. Those not given stay as near the witness as they can.

        A parameter moves only so that the code runs. An induction variable also moves to where it fails.
        """
        parameters, symbols = self.parameters, self.frame.symbol_names
        if all(self.witness.get(name, value) == value for name, value in given.items()):
            return complete(self.context, self.witness | dict(given), parameters, symbols)
        values = near(
            self.context, given, {name: self.witness[name] for name in parameters if name in self.witness}
        )
        values = complete(self.context, values, parameters)
        outside = (layer.at(values).cells.params() for layer in self.layers if layer.kind is CellKind.OUTSIDE)
        failing = self.context & union(outside)
        context = self.context if fix(failing, values).is_empty() else failing
        values = near(context, values, {name: self.witness[name] for name in symbols if name in self.witness})
        return complete(self.context, values, (), symbols)


def describe(node: Node) -> str:
    """`load of %A at line 6`."""
    if not isinstance(node, Access):
        what = node.name
    elif node.atomic:
        what = f"update of {node.memref}"
    elif node.is_write:
        what = f"store to {node.memref}"
    else:
        what = f"load of {node.memref}"
    return f"{what} at line {node.location.line}"


def _layer(kind: CellKind, region: MemRefRegion) -> Layer:
    return Layer(kind, region.set, region.is_exact, [region], partial(_layer, kind))


def _beyond_shape(region: MemRefRegion) -> Layer:
    return Layer(CellKind.OUTSIDE, region.set - region.shape_set, region.is_exact, [region], _beyond_shape)


def _cells(
    model: Model, op: Node, touched: AccessFunction, memref: Value | Allocation, depth: int
) -> MemRefRegion:
    """The region of any access function, in the iterations of `op`."""

    def at(values: Mapping[str, int]) -> MemRefRegion:
        return region_of(model, model.scopes[op], touched, memref, depth, False, False, Fixing(values, at))

    return at({})


def region_scene(region: MemRefRegion) -> Scene:
    kind = CellKind.WRITE if region.is_write else CellKind.READ
    layers = [_layer(kind, region), _beyond_shape(region)]
    return Scene(f"region of {region.memref}", region, layers, region.set.params())


def access_scene(access: Access, depth: int, in_allocation: bool) -> Scene:
    region = MemRefRegion.compute(access, depth, in_allocation=in_allocation)
    model = region._model
    touched = model.access_function(access)
    memref = touched.buffer.allocation if in_allocation else access.memref
    layers = []
    if access.is_read:
        layers.append(_layer(CellKind.READ, region))
    if access.is_write:
        layers.append(_layer(CellKind.WRITE, region))
    layers.append(_outside(CellKind.OUTSIDE, region, access.op, touched, memref))
    if depth > 0:
        everywhere = MemRefRegion.compute(access, 0, in_allocation=in_allocation)
        layers.append(_layer(CellKind.ELSEWHERE, everywhere))
        layers.append(_outside(CellKind.OUTSIDE_ELSEWHERE, everywhere, access.op, touched, memref))
    runs, _ = iterations(model, model.scopes[access.op])
    context = sets.only(runs, [*region.symbol_names, *model.variables])
    if region.memref is access.memref:
        return Scene(describe(access), region, layers, context, subscripts=_subscripts(access))
    layers.append(_layer(CellKind.VIEW, _cells(model, access.op, whole(touched.buffer), memref, depth)))
    return Scene(f"{describe(access)}, in {region.memref}", region, layers, context, view=access.memref)


def view_scene(view: View, depth: int) -> Scene:
    if not 0 <= depth <= len(view.loops):
        raise ValueError(f"loop_depth is {depth}, but {len(view.loops)} loops enclose {view!r}")
    model, value = model_of(view.function), view.results[0]
    buffer = model.buffer(value)
    region = _cells(model, view, whole(buffer), buffer.allocation, depth)
    layers = [_layer(CellKind.VIEW, region), _beyond_shape(region)]
    return Scene(f"{value} in {region.memref}", region, layers, region.set.params(), view=value)


def op_scene(op: Access | View, depth: int | None, in_allocation: bool, given: Container[str] = ()) -> Scene:
    """`given` names the variables that have a value."""
    if isinstance(op, View):
        return view_scene(op, len(op.loops) if depth is None else depth)
    return access_scene(op, _least_depth(op, in_allocation, given) if depth is None else depth, in_allocation)


def _least_depth(access: Access, in_allocation: bool, given: Container[str]) -> int:
    """That which holds each loop fixed that has a value, or that changes the shape to be drawn."""
    model = model_of(access.function)
    buffer = model.buffer(access.memref)
    shape = buffer.allocation.shape if in_allocation else buffer.shape
    sizing = {leaf for size in shape or () for leaf in size.leaves}
    held = (
        level.loop.depth
        for level in model.scopes[access.op].written_inductions
        if level in sizing or level.name in given or str(level.loop.iv) in given
    )
    return min(max(held, default=0), len(access.loops))


def is_shown_by_cells(check: Check) -> bool:
    """False if what fails is that sizes disagree, or that a cast claims a wrong layout."""
    detail = innermost(check).outcome.shown_detail
    return detail is None or detail.kind not in (Limit.COPY, Limit.SIZE, Limit.LAYOUT)


def innermost(check: Check) -> Check:
    """For a call that fails, the check of the access that does so in the callee. Any other stays as it is."""
    while (detail := check.outcome.shown_detail) and detail.inner:
        check = detail.inner
    return check


def at_fault(check: Check) -> Node:
    """Its op or, if that makes several accesses as a copy does, the one that fails."""
    node, detail = check.node, check.outcome.shown_detail
    if not (isinstance(node, Compound) and node.accesses):
        return node
    failing = (access for access in node.accesses if detail and access.memref is detail.memref)
    return next(failing, node.accesses[0])


def leaves_allocation(check: Check) -> bool:
    """Whether its witness keeps to the memref's own shape, and leaves the allocation behind that."""
    detail = check.outcome.shown_detail
    return detail is not None and detail.kind is Limit.ALLOCATION


def witness_values(check: Check) -> dict[str, int]:
    """Of the example that messages show, if any: the parameters, and the variables of the op's `loops`."""
    if check.outcome.shown is None:
        return {}
    witness, op = check.outcome.shown.witness, check.node
    inductions = model_of(op.function).scopes[op].written_inductions
    return witness.parameters | {level.name: witness.iteration[level.name] for level in inductions}


def with_witness(scene: Scene, check: Check) -> Scene:
    values = {name: value for name, value in witness_values(check).items() if name in scene.labels}
    if not is_shown_by_cells(check):
        headline, _ = describe_failure(check)
        return replace(scene, witness=values, notes=[headline])
    return replace(scene, witness=values, witness_cell=_witness_cell(check, scene))


def with_execution(scene: Scene, op: Access | View, execution: Execution, rule: str) -> Scene:
    """At the execution that shows a race or a wrap. If that touches a single cell, it is marked."""
    values = _by_isl_name(op, execution)
    scene = replace(scene, witness={name: value for name, value in values.items() if name in scene.labels})
    if isinstance(op, View):
        return scene
    in_allocation = scene.frame.memref is not op.memref
    region = MemRefRegion.compute(op, len(op.loops), in_allocation=in_allocation)
    cells = sets.only(fix(region_at(region, values).set, values), ())
    if execution.element and not in_allocation and len(execution.element) == region.rank:
        for axis, subscript in enumerate(execution.element):
            cells = cells.fix_val(isl.dim_type.set, axis, isl.Val(str(subscript)))
    if cells.is_empty() or not cells.is_singleton():
        return scene
    # The parameters that the execution leaves open are chosen so that the buffer has that cell.
    holding = scene.context & (cells & scene.frame.shape_set).params()
    witness = complete(holding, scene.witness, scene.parameters)
    return replace(scene, witness=witness, witness_cell=coordinates(cells)[0], witness_name=f"{rule} at")


def _by_isl_name(op: Node, execution: Execution) -> dict[str, int]:
    sizes = zip(op.function.launch_sizes, execution.launch_sizes, strict=False)
    known = {str(size): value for size, value in sizes} | execution.values
    labels = labels_of(op.function, op.loops)
    spelled = {name: known[label] for name, label in labels.items() if label in known}
    return spelled | {name: known[name] for name in labels if name in known}


def _witness_cell(check: Check, scene: Scene) -> Sequence[int] | None:
    """The witness's index, if it is one of the memref that the scene shows."""
    if check.outcome.shown is None:
        return None
    witness, detail = check.outcome.shown
    if len(witness.index) != scene.frame.rank:
        return None
    left = detail.memref
    if detail.kind is Limit.ALLOCATION and detail.allocation:
        left = detail.allocation.value
    return witness.index if left is scene.frame.memref else None


def overlay(scenes: Sequence[Scene]) -> Scene:
    """Several scenes of one memref, in one."""
    if not scenes:
        raise ValueError("expected at least one access or region")
    merged = max(scenes, key=lambda scene: len(scene.frame.symbols))
    for scene in scenes:
        if scene is not merged:
            merged = replace(
                merged,
                title=f"accesses to {merged.frame.memref}",
                frame=merged.frame.union(scene.frame),
                layers=merged.layers + scene.layers,
                context=merged.context | scene.context,
                subscripts=merged.subscripts if merged.subscripts == scene.subscripts else (),
                notes=[*dict.fromkeys((*merged.notes, *scene.notes))],
                view=merged.view if merged.view is scene.view else None,
            )
    return merged


def _outside(
    kind: CellKind, region: MemRefRegion, op: Node, touched: AccessFunction, memref: Value | Allocation
) -> Layer:
    """The cells at which an access fails. Through a view, they may lie inside the shape that is drawn."""
    buffer = touched.buffer
    bounds = list(zip(touched.index, buffer.shape or (), strict=True))
    if not buffer.is_contained and buffer.allocation.shape is not None:
        touched, place = touched.placed()
        sizes = buffer.allocation.shape
        if buffer.is_flat:
            sizes = (product(sizes),)
        bounds += zip(place, sizes, strict=True)
    in_bounds = all_of(within(subscript, size) for subscript, size in bounds)
    fails = replace(touched, active=all_of((touched.active, negation(in_bounds))))
    return _failing_or_beyond(kind, _cells(region._model, op, fails, memref, len(region.symbols)), region)


def _failing_or_beyond(kind: CellKind, failing: MemRefRegion, region: MemRefRegion) -> Layer:
    beyond = _beyond_shape(region)._replace(
        kind=kind, regions=[failing, region], make=partial(_failing_or_beyond, kind)
    )
    return beyond._replace(cells=failing.set | beyond.cells) if failing.is_exact else beyond


def _subscripts(access: Access) -> list[str]:
    """How the source writes them, if it has a short one for each dimension."""
    if access.op is not access or access.lanes:
        return []
    parts = [access.source.text[start:end] for start, end in subscript_spans(access, access.memref)]
    if len(parts) != access.memref.memref_type.rank:
        return []
    if any(len(part) > _MAX_SUBSCRIPT or "[" in part for part in parts):
        return []
    return [" ".join(part.split()) for part in parts]
