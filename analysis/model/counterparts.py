"""What two versions of a function have in common: arguments by position, and globals by name."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TypeAlias

from polyregion.affine.tree import Function, GetGlobal, Parameter, Value
from polyregion.affine.tree.types import ShapedType

from .model import Model

#: The position of an argument, or the name of a global.
Visible: TypeAlias = int | str


def visible_as(function: Function, memref: Value) -> Visible | None:
    """None for a view or a local buffer."""
    if isinstance(memref.owner, GetGlobal):
        return memref.owner.symbol
    if memref in function.arguments:
        return function.arguments.index(memref)
    return None


def require_counterparts(function: Function, memref: Value, other: Function, others: Value) -> None:
    """Raises ValueError unless the two memrefs are the same argument or global."""
    places = visible_as(function, memref), visible_as(other, others)
    both = f"the regions are of {memref} in {function.label} and {others} in another function, {other.label}"
    if None in places:
        raise ValueError(f"{both}; only arguments and globals can be paired, so try in_allocation=True")
    if places[0] != places[1]:
        raise ValueError(f"{both}; arguments are paired by position, and globals by name")
    if memref.memref_type.rank != others.memref_type.rank:
        raise ValueError(f"{both}; their ranks differ")


def paired_parameters(source: Model, target: Model) -> tuple[dict[str, str], dict[str, int]]:
    """For the parameters of `source`: their names in `target`, and the sizes that are static there."""
    by_position = {position_of(target.function, each): each.name for each in target.parameters}
    names, sizes = {}, {}
    for parameter in source.parameters:
        if (position := position_of(source.function, parameter)) in by_position:
            names[parameter.name] = by_position[position]
        elif (size := static_size(target.function, source.function, parameter)) is not None:
            sizes[parameter.name] = size
    return names, sizes


def position_of(function: Function, parameter: Parameter) -> Hashable:
    """It is equal for a parameter and its counterpart, whatever they are called."""
    return (*function.arguments, *function.launch_sizes).index(parameter.argument), parameter.dimension


def static_size(function: Function, other: Function, parameter: Parameter) -> int | None:
    """The size that `function` declares where `other` has this parameter."""
    if parameter.dimension is None:
        return None
    position = other.arguments.index(parameter.argument)
    declared = function.arguments[position].type if position < len(function.arguments) else None
    original = parameter.argument.type
    if not (isinstance(declared, ShapedType) and isinstance(original, ShapedType)):
        return None
    return (declared.shape or ())[parameter.dimension] if declared.rank == original.rank else None
