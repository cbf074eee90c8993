"""What a picture of a buffer shows, as sets: its shape, and the cells that are read, written or outside."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeAlias

import islpy as isl

from polyregion.affine import Access, Function, Node, Value
from polyregion.affine.tree import Transfer, View

from ..bounds.checks import Check
from ..model import model_of
from ..model.accesses import AccessFunction, footprint, whole
from ..model.buffers import Allocation
from ..presburger import sets
from ..presburger.conditions import all_of, negation, within
from ..presburger.terms import product
from ..regions.region import MemRefRegion, region_of
from .values import iterations, spellings

Kind: TypeAlias = Literal["elsewhere", "view", "read", "write", "outside"]


class Layer(NamedTuple):
    kind: Kind
    cells: isl.Set
    is_exact: bool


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
        return [name for name in self.frame._model.variables if any(sets.involves(s, name) for s in drawn)]


def describe(node: Node) -> str:
    """`load of %A at line 6`."""
    if isinstance(node, Access):
        verb = "update of" if node.atomic else "store to" if node.is_write else "load of"
        return f"{verb} {node.memref} at line {node.location.line}"
    return f"{node.name} at line {node.location.line}"


def region_scene(region: MemRefRegion) -> Scene:
    layers = [
        Layer("write" if region.is_write else "read", region.set, region.is_exact),
        Layer("outside", region.set - region.shape_set, region.is_exact),
    ]
    return Scene(f"region of {region.memref}", region, layers, region.set.params())


def access_scene(access: Access, depth: int, in_allocation: bool) -> Scene:
    region = MemRefRegion.compute(access, depth, in_allocation=in_allocation)
    model = region._model
    touched = footprint(model, access)
    memref = touched.buffer.allocation if in_allocation else access.memref
    kinds: dict[Kind, bool] = {"read": access.is_read, "write": access.is_write}
    layers = [Layer(kind, region.set, region.is_exact) for kind, applies in kinds.items() if applies]
    layers.append(_outside(region, access.op, touched, memref))
    if depth:
        everywhere = MemRefRegion.compute(access, 0, in_allocation=in_allocation)
        layers.append(Layer("elsewhere", everywhere.set, everywhere.is_exact))
    context = sets.only(
        iterations(model, model.scopes[access.op])[0], [*region.symbol_names, *model.variables]
    )
    scene = Scene(describe(access), region, layers, context)
    if region.memref is access.memref:
        return replace(scene, subscripts=_subscripts(access))
    shown = region_of(model, model.scopes[access.op], whole(touched.buffer), memref, depth, False, False)
    layers.append(Layer("view", shown.set, shown.is_exact))
    return replace(scene, title=f"{scene.title}, in {region.memref}", view=access.memref)


def view_scene(view: View, depth: int) -> Scene:
    if not 0 <= depth <= len(view.loops):
        raise ValueError(f"loop_depth is {depth}, but {len(view.loops)} loops enclose {view!r}")
    model, value = model_of(view.function), view.results[0]
    touched = whole(model.buffer(value))
    region = region_of(model, model.scopes[view], touched, touched.buffer.allocation, depth, False, False)
    layers = [
        Layer("view", region.set, region.is_exact),
        Layer("outside", region.set - region.shape_set, region.is_exact),
    ]
    return Scene(f"{value} in {region.memref}", region, layers, region.set.params(), view=value)


def check_scene(check: Check, depth: int | None, in_allocation: bool) -> Scene:
    """The op that a check is about, at its witness if it has one. For a call, that is the callee's access."""
    while check.outcome.detail and check.outcome.detail.inner:
        check = check.outcome.detail.inner
    node, detail, witness = check.node, check.outcome.detail, check.witness
    leaves_allocation = detail is not None and detail.kind == "allocation"
    if isinstance(node, Transfer):
        node = next((a for a in node.accesses if a.memref is check.memref_value), node.accesses[0])
    if isinstance(node, View):
        scene = view_scene(node, len(node.loops) if depth is None else depth)
    elif isinstance(node, Access):
        scene = access_scene(node, depth or 0, in_allocation or leaves_allocation)
    else:
        raise ValueError(
            f"{describe(node)} touches no one buffer; plot an access of the function that it calls"
        )
    if witness:
        values = witness.parameters | witness.iteration
        scene.witness = {name: value for name, value in values.items() if name in scene.labels}
        scene.witness_cell = witness_cell(check, scene)
    return scene


def witness_cell(check: Check, scene: Scene) -> Sequence[int] | None:
    """The witness's index, if it is one of the memref that the scene shows."""
    witness, detail = check.witness, check.outcome.detail
    if not (witness and detail and len(witness.index) == scene.frame.rank):
        return None
    left = detail.allocation.value if detail.kind == "allocation" and detail.allocation else detail.memref
    return witness.index if left is scene.frame.memref and detail.kind != "copy" else None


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
                view=merged.view if merged.view is scene.view else None,
            )
    return merged


def _outside(region: MemRefRegion, op: Node, touched: AccessFunction, memref: Value | Allocation) -> Layer:
    """The cells at which an access fails. Through a view, they may lie inside the shape that is drawn."""
    buffer, beyond = touched.buffer, region.set - region.shape_set
    bounds = list(zip(touched.index, buffer.shape or (), strict=True))
    if not buffer.is_contained and buffer.allocation.shape is not None:
        touched, place = touched.placed()
        sizes = buffer.allocation.shape
        bounds += zip(place, (product(sizes),) if buffer.is_flat else sizes, strict=True)
    fails = all_of((touched.active, negation(all_of(within(*pair) for pair in bounds))))
    model, depth = region._model, len(region.symbols)
    failing = region_of(model, model.scopes[op], replace(touched, active=fails), memref, depth, False, False)
    if failing.is_exact:
        return Layer("outside", failing.set | beyond, region.is_exact)
    return Layer("outside", beyond, region.is_exact)


def _subscripts(access: Access) -> list[str]:
    """The text between the brackets, if it has a short part for each dimension."""
    text = access.source.text[access.start : access.end]
    parts = text.partition("[")[2].partition("]")[0].split(",")
    is_plain = access.op is access and len(parts) == access.memref.memref_type.rank and not access.lanes
    fits = all(
        0 < len(part) <= 24 and "[" not in part and part.count("(") == part.count(")") for part in parts
    )
    return [" ".join(part.split()) for part in parts] if is_plain and fits else []
