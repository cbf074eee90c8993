"""The numbers that a picture gives to parameters and induction variables, and the words for them."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping, Sequence

import islpy as isl

from polyregion.affine import Function, Loop, Node, Value
from polyregion.affine.tree import Parameter

from ..model import model_of
from ..model.model import Model
from ..model.scopes import Induction, Scope
from ..presburger import sets

#: A parameter that is not given takes the possible value nearest to this.
USUAL_SIZE = 8


def inductions_of(function: Function) -> dict[Loop, str]:
    """The isl name of each loop's variable."""
    levels = (level for inner in model_of(function).inner_levels.values() for level in inner)
    return {level.loop: level.name for level in levels if isinstance(level, Induction)}


def iterations(model: Model, scope: Scope) -> tuple[isl.Set, bool]:
    """The values of parameters and induction variables with which a scope may run, and whether it must."""
    converter, names = model.converter, [*model.variables, *(level.name for level in scope.inductions)]
    try:
        with sets.budget():
            runs, granted, leaves = converter.domain(scope)
            is_exact = not scope.unknown_guards and not any(
                x.is_unknown and sets.involves(runs, x.name) for x in leaves
            )
            known = granted & converter.facts([*leaves, *model.variables.values()]) & converter.assumed()
            return sets.only(runs & known, names).coalesce(), is_exact
    except sets.TooHard:
        return sets.UNIVERSE, False


def labels_of(function: Function, loops: Iterable[Loop]) -> dict[str, str]:
    """The source's spelling of each parameter and of these loops' variables, by isl name."""
    names = inductions_of(function)
    return spellings(model_of(function).parameters, {names[loop]: loop.iv for loop in loops})


def spellings(parameters: Iterable[Parameter], symbols: Mapping[str, Value]) -> dict[str, str]:
    return {p.name: str(p) for p in parameters} | {name: str(value) for name, value in symbols.items()}


def given_values(
    labels: Mapping[str, str], at: Mapping[str, int] | None, keywords: Mapping[str, int]
) -> dict[str, int]:
    """The user's values by isl name. They may be given by that, or by the source's spelling."""
    names = {label: name for name, label in labels.items()} | {name: name for name in labels}
    found = {}
    for key, value in {**(at or {}), **keywords}.items():
        if key not in names:
            choices = f"choose among {', '.join(labels)}" if labels else "there are none"
            raise ValueError(f"{key} is no parameter or induction variable that can be set here; {choices}")
        if not hasattr(value, "__index__"):
            raise TypeError(f"{key} must be an integer, not {value!r}")
        found[names[key]] = operator.index(value)
    return found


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
    values, context = dict(given), fix(context, given)
    for name, is_symbol in (*((name, False) for name in parameters), *((name, True) for name in symbols)):
        if name not in values:
            least = sets.extent(context, name)[0] if is_symbol and not context.is_empty() else None
            values[name] = nearest(context, name, USUAL_SIZE * (not is_symbol)) if least is None else least
            context = fix(context, {name: values[name]})
    return values


def values_text(values: Mapping[str, int], labels: Mapping[str, str]) -> str:
    """`%n = 8, %i = 0`, in the order of `labels`."""
    return ", ".join(f"{label} = {values[name]}" for name, label in labels.items() if name in values)


def deepest_nest(target: Function | Loop | Node) -> Sequence[Loop]:
    """The loops around an op, or the first of the deepest nests in a function or through a loop."""
    if not isinstance(target, Loop | Node):
        raise TypeError(f"expected a function, a loop or an access, not {target!r}")
    if not isinstance(target, Function | Loop):
        return target.loops
    loops = function_of(target).loops
    nests = [(*loop.op.loops, *loop.op.dimensions) for loop in loops]
    return max(
        (nest for nest in nests if isinstance(target, Function) or target in nest), key=len, default=()
    )


def function_of(target: Function | Loop | Node) -> Function:
    return (
        target
        if isinstance(target, Function)
        else (target.op if isinstance(target, Loop) else target).function
    )


def bytes_text(size: int) -> str:
    """`12 B` or `1.5 KiB`, rounded to three figures."""
    power = min(max(size.bit_length() - 1, 0) // 10, 6)
    scaled = size / 1024**power
    return f"{scaled:{'.0f' if scaled >= 100 else '.3g'}} {('', *(p + 'i' for p in 'KMGTPE'))[power]}B"
