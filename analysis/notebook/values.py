"""The numbers that a picture gives to parameters and induction variables, and the words for them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction

import islpy as isl

from polyregion.affine import Function, Loop, Node, Value
from polyregion.affine.targets import Target, as_function
from polyregion.affine.tree import Parameter

from ..keywords import mapping, values_for
from ..model import model_of
from ..model.model import Model
from ..model.scopes import Induction, Scope
from ..presburger import sets

#: A parameter that is not given takes the possible value nearest to this.
USUAL_SIZE = 8
_BYTE_UNITS = ("B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")


def inductions_of(function: Function) -> dict[Loop, str]:
    """The isl name of the variable of each of the function's `loops`."""
    names = {}
    for levels in model_of(function).inner_levels.values():
        for level in levels:
            if isinstance(level, Induction) and not level.is_recovered:
                names[level.loop] = level.name
    return names


def iterations(model: Model, scope: Scope) -> tuple[isl.Set, bool]:
    """The values of parameters and induction variables with which a scope may run, and whether it must.

    The counters of recovered loops are projected out, as they are in regions and dependences.
    """
    converter = model.converter
    names = [*model.variables, *(level.name for level in scope.written_inductions)]
    try:
        with sets.budget():
            runs, assumed, leaves = converter.domain(scope)
            rests_on_unknowns = any(leaf.is_unknown and sets.involves(runs, leaf.name) for leaf in leaves)
            is_exact = not (scope.unknown_guards or rests_on_unknowns)
            known = assumed & converter.facts([*leaves, *model.variables.values()]) & converter.assumed()
            return sets.only(runs & known, names).coalesce(), is_exact
    except sets.TooHard:
        return sets.UNIVERSE, False


def labels_of(function: Function, loops: Iterable[Loop]) -> dict[str, str]:
    """The source's spelling of each parameter and of these loops' variables, by isl name."""
    names = inductions_of(function)
    return spellings(model_of(function).parameters, {names[loop]: loop.iv for loop in loops})


def spellings(parameters: Iterable[Parameter], symbols: Mapping[str, Value]) -> dict[str, str]:
    """What the source calls each parameter and each symbol, by isl name."""
    labels = {parameter.name: str(parameter) for parameter in parameters}
    return labels | {name: str(value) for name, value in symbols.items()}


def given_values(
    function: Function, labels: Mapping[str, str], at: Mapping[str, int] | None, keywords: Mapping[str, int]
) -> dict[str, int]:
    """The user's values by isl name. They may be given by that, or by the source's spelling."""
    names = {label: name for name, label in labels.items()} | {name: name for name in labels}
    found = {}
    for key, value in {**mapping("at", at), **keywords}.items():
        if key not in names:
            choices = f"choose among {', '.join(labels)}" if labels else "there are none"
            raise ValueError(f"{key} is no parameter or induction variable that can be set here; {choices}")
        found[names[key]] = value
    return values_for(model_of(function).parameters, found)


def fix(points: isl.Set, values: Mapping[str, int]) -> isl.Set:
    """The set at these values, which are no longer among its parameters."""
    for name, value in values.items():
        points = sets.at(points, name, value)
    return points


def nearest(context: isl.Set, name: str, wanted: int) -> int:
    """The value of a variable that is nearest to `wanted`, which itself will do if the set is empty."""
    if context.is_empty():
        return wanted
    offset = sets.linear(-wanted, {name: 1, "offset'": -1}).zero_set()
    return wanted + sets.nearest_to_zero(context & offset, "offset'")


def complete(
    context: isl.Set, given: Mapping[str, int], parameters: Iterable[str], symbols: Iterable[str] = ()
) -> dict[str, int]:
    """A value for each name, within `context` if possible. Symbols that are not given take their least."""
    values = dict(given)
    context = fix(context, given)
    for names, choose in ((parameters, _usual), (symbols, _least)):
        for name in names:
            if name not in values:
                values[name] = choose(context, name)
                context = sets.at(context, name, values[name])
    return values


def near(context: isl.Set, given: Mapping[str, int], wanted: Mapping[str, int]) -> dict[str, int]:
    """The given values, and for each other name in turn the nearest to that wanted which `context` allows."""
    values = dict(given)
    for name, value in wanted.items():
        if name not in values:
            values[name] = nearest(fix(context, values), name, value)
    return values


def _usual(context: isl.Set, name: str) -> int:
    return nearest(context, name, USUAL_SIZE)


def _least(context: isl.Set, name: str) -> int:
    """Its least value or, if it has none, that nearest to 0."""
    if context.is_empty():
        return 0
    least, _ = sets.extent(context, name)
    return nearest(context, name, 0) if least is None else least


def values_text(values: Mapping[str, int], labels: Mapping[str, str]) -> str:
    """`%n = 8, %i = 0`, in the order of `labels`."""
    return ", ".join(f"{label} = {values[name]}" for name, label in labels.items() if name in values)


def as_nest(target: Target | Loop | Node) -> Function | Loop | Node:
    """A loop or an op as it is, and anything else as a function."""
    if isinstance(target, Loop | Node):
        return target
    return as_function(target)


def deepest_nest(target: Function | Loop | Node) -> Sequence[Loop]:
    """The loops around an op, or the first of the deepest nests in a function or through a loop."""
    if not isinstance(target, Function | Loop):
        return target.loops
    nests = [(*loop.op.loops, *loop.op.dimensions) for loop in function_of(target).loops]
    if isinstance(target, Loop):
        nests = [nest for nest in nests if target in nest]
    return max(nests, key=len, default=())


def function_of(target: Function | Loop | Node) -> Function:
    if isinstance(target, Function):
        return target
    if isinstance(target, Loop):
        return target.op.function
    return target.function


def bytes_text(size: int) -> str:
    """`12 B` or `1.5 KiB`. It has three figures, or enough to show that it is not whole: `1.004 MiB`."""
    power = 0
    while size >= 1024 ** (power + 1) and power + 1 < len(_BYTE_UNITS):
        power += 1
    whole, rest = divmod(size, 1024**power)
    if not rest:
        return f"{whole} {_BYTE_UNITS[power]}"
    places = max(3 - len(str(whole)), 1)
    while (fraction := round(Fraction(rest * 10**places, 1024**power))) in (0, 10**places):
        places += 1
    return f"{whole}.{f'{fraction:0{places}}'.rstrip('0')} {_BYTE_UNITS[power]}"
