"""isl as the model uses it: every variable is a named isl parameter, so spaces align by themselves."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from math import ceil

import islpy as isl

from polyregion.affine.text.limits import deep_recursion

from ..isl_limit import own_limits

#: The work that isl may do for one access, or one pair of them, in its own operations.
OPERATION_BUDGET = 1_000_000
#: Of an intersection. isl counts few operations for each piece, however long it takes over them.
_MAX_PIECES = 4096

PARAM, SET = isl.dim_type.param, isl.dim_type.set
UNIVERSE = isl.Set("{ : }")
EMPTY = isl.Set("{ : false }")


class TooHard(Exception):
    """isl failed or ran past its budget. The message says which."""


def budget(factor: float = 1) -> AbstractContextManager[None]:
    """Limit the work of isl within the block, and turn its errors into TooHard. An outer limit stands."""
    return limit(ceil(OPERATION_BUDGET * factor))


def is_limited() -> bool:
    """Whether a limit of ours is in force. One that a user of isl has set does not count."""
    return bool(own_limits)


def has_spent(operations: int) -> bool:
    """Whether the block that has just ended took so many."""
    before = isl.DEFAULT_CONTEXT.get_max_operations()
    isl.DEFAULT_CONTEXT.set_max_operations(operations)
    try:
        return _is_spent()
    finally:
        isl.DEFAULT_CONTEXT.set_max_operations(before)


@contextmanager
def limit(operations: int) -> Iterator[None]:
    context = isl.DEFAULT_CONTEXT
    if is_limited():
        yield
        return
    before = context.get_max_operations()
    own_limits.append(operations)
    context.reset_operations()
    context.set_max_operations(operations)
    try:
        with deep_recursion():
            yield
        # Some of isl's functions answer as best they can once the budget is spent. This one does not.
        isl.Val(0)
    except isl.Error as error:
        is_spent = "maximal number of operations" in str(error) or _is_spent()
        raise TooHard("it ran past isl's operation budget" if is_spent else f"isl failed: {error}") from None
    except (OverflowError, RecursionError):
        raise TooHard("its arithmetic is too large to follow") from None
    finally:
        own_limits.pop()
        context.set_max_operations(before)


def _is_spent() -> bool:
    try:
        isl.Val(0)
    except isl.Error:
        return True
    return False


def val(number: int) -> isl.Val:
    return isl.Val(number) if abs(number) < 2**62 else isl.Val(str(number))


def number(value: isl.Val) -> int | None:
    """An isl integer in Python, or None for an infinity."""
    if not value.is_int():
        return None
    digits: str | None = value.to_str()
    if digits is None:  # Printing fails without raising once the budget is spent.
        raise isl.Error("a number could not be printed")
    return int(digits)


@lru_cache(maxsize=4096)
def space(names: tuple[str, ...]) -> isl.Space:
    result = isl.Space.params_alloc(isl.DEFAULT_CONTEXT, len(names))
    for position, name in enumerate(names):
        result = result.set_dim_name(PARAM, position, name)
    return result


def linear(constant: int, weights: Mapping[str, int]) -> isl.PwAff:
    """`constant + sum(weight * variable)`."""
    result = isl.Aff.zero_on_domain(isl.LocalSpace.from_space(space(tuple(weights))))
    for position, weight in enumerate(weights.values()):
        result = result.set_coefficient_val(PARAM, position, val(weight))
    return isl.PwAff.from_aff(result.set_constant_val(val(constant)))


def polyhedron(names: Sequence[str], rows: Iterable[tuple[int, Mapping[str, int]]]) -> isl.Set:
    """Where each `constant + sum(weight * variable)` is at least 0. Its variables are `names`, in order."""
    points = isl.BasicSet.universe(space(tuple(names)))
    local = points.get_local_space()
    for constant, weights in rows:
        row = isl.Constraint.alloc_inequality(local).set_constant_val(val(constant))
        for name, weight in weights.items():
            row = row.set_coefficient_val(PARAM, names.index(name), val(weight))
        points = points.add_constraint(row)
    return isl.Set.from_basic_set(points)


def row_of(constraint: isl.Constraint) -> tuple[int, dict[str, int]]:
    """Its constant, and the weight of each variable that it has."""
    weights = {
        constraint.get_dim_name(PARAM, position) or "": weight
        for position in range(constraint.dim(PARAM))
        if (weight := number(constraint.get_coefficient_val(PARAM, position)))
    }
    return number(constraint.get_constant_val()) or 0, weights


def both(first: isl.Set, *others: isl.Set) -> isl.Set:
    """The intersection. Most conditions are absent, and those cost nothing here."""
    for other in others:
        if first is UNIVERSE:
            first = other
        elif other is not UNIVERSE:
            if first.n_basic_set() * other.n_basic_set() > _MAX_PIECES and is_limited():
                raise TooHard(f"it has over {_MAX_PIECES} cases")
            first = first.intersect(other)
    return first


def names_of(points: isl.Set | isl.Map) -> list[str]:
    return [points.get_dim_name(PARAM, position) or "" for position in range(points.dim(PARAM))]


def involves(points: isl.Set, name: str) -> bool:
    position = points.find_dim_by_name(PARAM, name)
    return position >= 0 and points.involves_dims(PARAM, position, 1)


def without(points: isl.Set, names: Iterable[str]) -> isl.Set:
    """The projection that forgets these variables."""
    for name in names:
        position = points.find_dim_by_name(PARAM, name)
        if position >= 0:
            points = points.project_out(PARAM, position, 1)
    return points


def only(points: isl.Set, names: Collection[str]) -> isl.Set:
    """The projection onto these variables."""
    return without(points, [name for name in names_of(points) if name not in names])


def ordered(points: isl.Set, names: Sequence[str]) -> isl.Set:
    """The same set, with exactly these variables in this order and all others forgotten."""
    return only(points, names).align_params(space(tuple(names)))


def renamed(points: isl.Set, names: Mapping[str, str]) -> isl.Set:
    for position, name in enumerate(names_of(points)):
        if name in names:
            points = points.set_dim_name(PARAM, position, names[name])
    return points


def as_points(points: isl.Set, coordinates: Sequence[str], parameters: Sequence[str] = ()) -> isl.Set:
    """A set with these variables as its dimensions, and those as its parameters."""
    aligned = ordered(points, [*parameters, *coordinates]).from_params()
    return aligned.move_dims(SET, 0, PARAM, len(parameters), len(coordinates))


def fixed(points: isl.Set, name: str, value: int) -> isl.Set:
    position = points.find_dim_by_name(PARAM, name)
    return points if position < 0 else points.fix_val(PARAM, position, val(value))


def at(points: isl.Set, name: str, value: int) -> isl.Set:
    """The slice where a variable has this value, without that variable."""
    return without(fixed(points, name, value), [name])


def any_point(points: isl.Set) -> dict[str, int] | None:
    """The variables of some point, or None if there is none."""
    point = points.sample_point()
    if point.is_void():
        return None
    names = enumerate(names_of(points))
    return {name: number(point.get_coordinate_val(PARAM, position)) or 0 for position, name in names}


def span(points: isl.Set, dimension: int) -> tuple[int | None, int | None]:
    """The least and greatest value of a dimension, over all parameter values. None is unbounded.

    The set must not be empty. Its pieces are asked one by one, because isl's own answer for a union is
    wrong when its first piece is empty in a way that isl has not noticed yet.
    """
    lows, highs = [], []
    for piece in map(isl.Set.from_basic_set, points.get_basic_sets()):
        if not (low := piece.dim_min_val(dimension)).is_nan() and (low.is_int() or not piece.is_empty()):
            lows.append(number(low))
            highs.append(number(piece.dim_max_val(dimension)))
    least, most = ([value for value in values if value is not None] for values in (lows, highs))
    if not lows:
        raise TooHard("isl found a set to be both empty and not")
    return None if None in lows else min(least), None if None in highs else max(most)


def extent(points: isl.Set, name: str) -> tuple[int | None, int | None]:
    """The `span` of a variable."""
    return span(as_points(points, [name, *(other for other in names_of(points) if other != name)]), 0)


def nearest_to_zero(points: isl.Set, name: str) -> int:
    """The value of a variable nearest to 0 in a set that is not empty; of two, the positive one."""
    if not fixed(points, name, 0).is_empty():
        return 0
    above, below = (points & linear(0, {name: sign}).nonneg_set() for sign in (1, -1))
    nearest = [extent(side, name)[end] for end, side in enumerate((above, below)) if not side.is_empty()]
    return min((value for value in nearest if value is not None), key=abs)
