"""The table of NumPy's functions and methods: the shape of each result, and the range of its values.

A size that depends on the data is an unknown integer within its range. Arguments that an entry does not
name, such as `keepdims` or `out`, make the call an unknown one.
"""

from __future__ import annotations

from collections.abc import Sequence

from ...tree.types import BOOL
from ..translation.branches import require
from ..translation.context import Context
from ..translation.conversions import integer, unknown_integer
from ..translation.integers import compare, maximum, minimum, multiply
from ..translation.values import ONE, ZERO, Array, Flag, Group, Interval, Item, Linear, Opaque, is_scalar
from .arrays import element_count, require_sizes, wanted_rank
from .broadcasting import Need, common_shape, demand_sizes, is_taken_for_number
from .contents import count_true, some
from .creation import requested_shape
from .results import POSITION, NotModelled, Result, along, constant, gives, operand

_TEN, _TRUE = Linear.of(10), Flag(True)


def _like(a: Array) -> Result:
    return Result(a.sizes, a.has_exact_rank)


def _rearranged(a: Array) -> Result:
    return Result(a.sizes, a.has_exact_rank, a.values, a.value.memref_type.element)


def _between(shape: Result, low: Linear, high: Linear) -> Result:
    return shape._replace(values=Interval(low, high), element=POSITION)


def _positions(shape: Result, size: Linear) -> Result:
    return _between(shape, ZERO, size - 1)


def _each(cx: Context, *items: Item) -> Result:
    """One result for each element of arrays or numbers that are broadcast against each other."""
    if len(items) == 1 and wanted_rank(cx):
        return _like(operand(cx, items[0], wanted_rank(cx)))
    if not any(isinstance(item, Array) for item in items):
        if wanted_rank(cx) or not all(is_taken_for_number(cx, item) for item in items):
            raise NotModelled
        return Result()
    shape = common_shape(cx, items)
    if shape is None:
        raise NotModelled
    return Result(*shape)


# Reductions.


def _reduced(cx: Context, a: Item, axis: Item | None) -> tuple[Result, Linear]:
    """The shape that is left, and the number of elements that go into each result."""
    if axis is None:
        return Result(), element_count(cx, operand(cx, a))
    a, k = along(cx, a, axis, wanted_rank(cx) + 1)
    return Result(a.sizes[:k] + a.sizes[k + 1 :], a.has_exact_rank), a.sizes[k]


@gives("prod mean std var min max amin amax median ptp", methods="prod mean std var min max")
@gives("nansum nanprod nanmean nanstd nanvar nanmin nanmax nanmedian")
def _reduction(cx: Context, a: Item, axis: Item | None = None) -> Result:
    return Result() if axis is None else _reduced(cx, a, axis)[0]


@gives("any all", methods="any all")
def _test(cx: Context, a: Item, axis: Item | None = None) -> Result:
    return _reduction(cx, a, axis)._replace(element=BOOL)


@gives("sum", methods="sum")
def _sum(cx: Context, a: Item, axis: Item | None = None) -> Result:
    is_count = isinstance(a, Array) and a.is_mask and a.keeps_shape and a.rank
    return _count(cx, a, axis) if is_count else _reduction(cx, a, axis)


@gives("count_nonzero")
def _count(cx: Context, a: Item, axis: Item | None = None) -> Result:
    if axis is None:
        count = count_true(cx, operand(cx, a))
        return _between(Result(), count, count)
    shape, size = _reduced(cx, a, axis)
    return _between(shape, ZERO, size)


@gives("argmin argmax nanargmin nanargmax", methods="argmin argmax")
def _extreme_position(cx: Context, a: Item, axis: Item | None = None) -> Result:
    shape, size = _reduced(cx, a, axis)
    if not shape.sizes:
        require(cx, compare(cx, "sgt", size, ZERO))
    return _positions(shape, size)


@gives("linalg.norm")
def _norm(cx: Context, x: Item, ord: Item | None = None) -> Result:
    return Result()


@gives("allclose array_equal")
def _comparison(cx: Context, a: Item, b: Item, /) -> Result:
    return Result()


# One result for each element.


@gives("cumsum cumprod nancumsum nancumprod", methods="cumsum cumprod")
def _running(cx: Context, a: Item, axis: Item | None = None) -> Result:
    if axis is None:
        return Result([element_count(cx, operand(cx, a))])
    return _like(along(cx, a, axis, wanted_rank(cx))[0])


@gives("sort")
def _sort(cx: Context, a: Item, *, kind: Item | None = None) -> Result:
    return _rearranged(operand(cx, a, wanted_rank(cx)))


@gives("partition roll")
def _moved(cx: Context, a: Item, amount: Item, /) -> Result:
    return _sort(cx, a)


@gives("argsort", methods="argsort")
def _argsort(cx: Context, a: Item, *, kind: Item | None = None) -> Result:
    a = operand(cx, a, wanted_rank(cx))
    return _positions(_like(a), a.sizes[-1])


@gives("argpartition")
def _argpartition(cx: Context, a: Item, kth: Item) -> Result:
    return _argsort(cx, a)


@gives("round around", methods="round")
def _round(cx: Context, a: Item, decimals: Item | None = None) -> Result:
    return _each(cx, a)


@gives("nan_to_num sinc angle")
def _mapped(cx: Context, x: Item, /) -> Result:
    return _each(cx, x)


@gives("clip", methods="clip")
def _clip(cx: Context, a: Item, a_min: Item, a_max: Item) -> Result:
    return _each(cx, a, a_min, a_max)


@gives("isclose")
def _isclose(cx: Context, a: Item, b: Item) -> Result:
    return _each(cx, a, b)._replace(element=BOOL)


@gives("interp")
def _interp(cx: Context, x: Item, xp: Item, fp: Item) -> Result:
    return _each(cx, x)


@gives("percentile quantile nanpercentile nanquantile")
def _quantile(cx: Context, a: Item, q: Item) -> Result:
    return _each(cx, q)


@gives("ediff1d")
def _ediff1d(cx: Context, ary: Item) -> Result:
    return Result([maximum(cx, element_count(cx, operand(cx, ary)) - 1, ZERO)])


@gives("diff")
def _diff(cx: Context, a: Item, n: Item = ONE) -> Result:
    a = operand(cx, a, wanted_rank(cx))
    if n == ZERO:
        raise NotModelled  # It gives the array itself.
    return Result([*a.sizes[:-1], maximum(cx, a.sizes[-1] - constant(n), ZERO)], a.has_exact_rank)


# Searches.


@gives("searchsorted", methods="searchsorted")
def _searchsorted(cx: Context, a: Item, v: Item, side: Item | None = None) -> Result:
    return _between(_each(cx, v), ZERO, operand(cx, a).sizes[0])


@gives("digitize")
def _digitize(cx: Context, x: Item, bins: Item, right: Item | None = None) -> Result:
    return _searchsorted(cx, bins, x)


@gives("nonzero", methods="nonzero")
def _nonzero(cx: Context, a: Item) -> list[Result]:
    a = operand(cx, a)
    count = count_true(cx, a)
    return [_positions(Result([count]), size) for size in a.sizes]


@gives("where")
def _where(cx: Context, condition: Item, /, *choices: Item) -> Result | list[Result]:
    if not choices:
        return _nonzero(cx, condition)
    if not any(isinstance(item, Array) for item in (condition, *choices)):
        raise NotModelled  # It gives an array of rank 0.
    return _each(cx, condition, *choices)


@gives("flatnonzero")
def _flatnonzero(cx: Context, a: Item) -> Result:
    a = operand(cx, a)
    return _positions(Result([count_true(cx, a)]), element_count(cx, a))


@gives("argwhere")
def _argwhere(cx: Context, a: Item) -> Result:
    a = operand(cx, a)
    width = Linear.of(a.rank)
    if not a.has_exact_rank:
        width = maximum(cx, width, unknown_integer(cx, "python.data", label=f"{a.value.name}.ndim"))
    return _positions(Result([count_true(cx, a), width]), maximum(cx, *a.sizes))


@gives("unique")
def _unique(cx: Context, ar: Item) -> Result:
    a = operand(cx, ar)
    size = element_count(cx, a)
    count = some(cx, Interval(minimum(cx, size, ONE), size), f"the number of values in {a.value.name}")
    return _rearranged(a)._replace(sizes=[count], has_exact_rank=True)


@gives("bincount")
def _bincount(cx: Context, x: Item, /, weights: Item | None = None, minlength: Item = ZERO) -> Result:
    x = operand(cx, x)
    needed = unknown_integer(cx, "python.data", label=f"the greatest value in {x.value.name}")
    shape = Result([maximum(cx, needed, integer(cx, minlength), ZERO)])
    return shape if weights else _between(shape, ZERO, x.sizes[0])


@gives("histogram")
def _histogram(cx: Context, a: Item, bins: Item = _TEN, range: Item | None = None) -> list[Result]:
    total = element_count(cx, operand(cx, a))
    if isinstance(bins, Array):
        count = maximum(cx, operand(cx, bins).sizes[0] - 1, ZERO)
    elif isinstance(bins, Linear) and cx.vague.isdisjoint(bins.terms):
        count = bins.untyped
        require_sizes(cx, [count - 1])
    else:
        raise NotModelled  # It may be a number or the edges.
    edges = operand(cx, bins).sizes[0] if isinstance(bins, Array) else count + 1
    return [_between(Result([count]), ZERO, total), Result([edges])]


# Joining and repeating.


def _parts(cx: Context, arrays: Item, rank: int) -> list[Array]:
    """The arrays of a tuple, which have one rank."""
    if not (isinstance(arrays, Group) and arrays.items and arrays.has_exact_length):
        raise NotModelled
    rank = max([rank, *(item.rank for item in arrays.items if isinstance(item, Array))])
    return [operand(cx, item, rank) for item in arrays.items]


def _joined(cx: Context, parts: Sequence[Array], axis: int | None) -> Result:
    """End to end along `axis`. In every other axis they must agree."""
    first, is_exact = parts[0], any(part.has_exact_rank for part in parts)
    if not first.may_be_ragged:
        others = [(k, size) for k, size in enumerate(first.sizes) if k != axis]
        name = first.value.name
        needs = [Need(part, k, size, f"dimension {k} of {name}") for part in parts for k, size in others]
        demand_sizes(cx, "concatenation", needs)
    sizes = list(first.sizes)
    if axis is not None:
        sizes[axis] = sum((part.sizes[axis] for part in parts), ZERO)
    return Result(sizes, is_exact)


@gives("concatenate")
def _concatenate(cx: Context, arrays: Item, /, axis: Item = ZERO) -> Result:
    k = constant(axis)
    parts = _parts(cx, arrays, max(k + 1, -k, wanted_rank(cx)))
    return _joined(cx, parts, k % parts[0].rank)


@gives("stack")
def _stack(cx: Context, arrays: Item, axis: Item = ZERO) -> Result:
    k = constant(axis)
    parts = _parts(cx, arrays, max(k, -k - 1, wanted_rank(cx) - 1))
    shape = _joined(cx, parts, None)
    k %= parts[0].rank + 1
    return shape._replace(sizes=[*shape.sizes[:k], Linear.of(len(parts)), *shape.sizes[k:]])


def _of_known_rank(cx: Context, arrays: Item) -> int:
    """The rank of all the arrays of a tuple, where that decides the axis along which they are joined."""
    items = arrays.items if isinstance(arrays, Group) else ()
    known = [item for item in items if isinstance(item, Array) and (item.has_exact_rank or item.rank > 1)]
    if len(known) < len(items) or len({item.rank for item in known}) != 1:
        raise NotModelled
    return known[0].rank


@gives("hstack")
def _hstack(cx: Context, tup: Item) -> Result:
    return _concatenate(cx, tup, ZERO if _of_known_rank(cx, tup) == 1 else ONE)


@gives("vstack")
def _vstack(cx: Context, tup: Item) -> Result:
    return _stack(cx, tup) if _of_known_rank(cx, tup) == 1 else _concatenate(cx, tup)


@gives("column_stack")
def _column_stack(cx: Context, tup: Item) -> Result:
    return _stack(cx, tup, ONE) if _of_known_rank(cx, tup) == 1 else _concatenate(cx, tup, ONE)


def _flat_size(cx: Context, item: Item) -> Linear:
    if isinstance(item, Array):
        return element_count(cx, operand(cx, item))
    if not is_scalar(item):
        raise NotModelled
    return ONE


@gives("append")
def _append(cx: Context, arr: Item, values: Item, axis: Item | None = None) -> Result:
    if axis is None:
        return Result([_flat_size(cx, arr) + _flat_size(cx, values)])
    return _concatenate(cx, Group((arr, values)), axis)


@gives("repeat", methods="repeat")
def _repeat(cx: Context, a: Item, repeats: Item) -> Result:
    if not isinstance(repeats, Linear) or not cx.vague.isdisjoint(repeats.terms):
        raise NotModelled
    return Result([multiply(cx, _flat_size(cx, a), maximum(cx, repeats.untyped, ZERO))])


@gives("tile")
def _tile(cx: Context, A: Item, reps: Item) -> Result:
    if not isinstance(reps, Linear) or not cx.vague.isdisjoint(reps.terms):
        raise NotModelled
    a = operand(cx, A, wanted_rank(cx))
    require_sizes(cx, [reps.untyped])
    return _rearranged(a)._replace(sizes=[*a.sizes[:-1], multiply(cx, a.sizes[-1], reps.untyped)])


@gives("take", methods="take")
def _take(cx: Context, a: Item, indices: Item, axis: Item | None = None) -> Result:
    """Unlike a subscript, it raises at a bad index."""
    if not (isinstance(indices, Array) and indices.keeps_shape):
        raise NotModelled
    if axis is None:
        shape = _like(operand(cx, indices, wanted_rank(cx)))
        return _rearranged(operand(cx, a))._replace(sizes=shape.sizes, has_exact_rank=shape.has_exact_rank)
    a, k = along(cx, a, axis, wanted_rank(cx) - indices.rank + 1)
    sizes = [*a.sizes[:k], *indices.sizes, *a.sizes[k + 1 :]]
    return _rearranged(a)._replace(sizes=sizes, has_exact_rank=a.has_exact_rank and indices.has_exact_rank)


# Matrices.


@gives("outer")
def _outer(cx: Context, a: Item, b: Item) -> Result:
    return Result([element_count(cx, operand(cx, item)) for item in (a, b)])


@gives("triu tril")
def _triangle(cx: Context, m: Item, k: Item | None = None) -> Result:
    if not (isinstance(m, Array) and m.rank > 1):
        raise NotModelled  # Of a vector it makes a square.
    return _like(operand(cx, m))


@gives("diag")
def _diag(cx: Context, v: Item) -> Result:
    if not (isinstance(v, Array) and v.rank == 1 and v.has_exact_rank):
        raise NotModelled  # Of a matrix it may give a view.
    return Result([*operand(cx, v).sizes] * 2)


@gives("linalg.inv linalg.cholesky")
def _square(cx: Context, a: Item) -> Result:
    return _like(operand(cx, a, 2))


@gives("linalg.pinv")
def _pinv(cx: Context, a: Item) -> Result:
    a = operand(cx, a, 2)
    return Result([*a.sizes[:-2], a.sizes[-1], a.sizes[-2]], a.has_exact_rank)


@gives("linalg.solve")
def _solve(cx: Context, a: Item, b: Item) -> Result:
    if operand(cx, a, 2).rank > 2:
        raise NotModelled
    return _like(operand(cx, b, wanted_rank(cx)))


def _matrix(cx: Context, a: Item) -> Array:
    """Numba takes no stack of matrices."""
    found = operand(cx, a, 2)
    if found.rank > 2:
        raise NotModelled
    return found


@gives("linalg.det linalg.cond linalg.matrix_rank trace")
def _number_of_matrix(cx: Context, a: Item, /) -> Result:
    _matrix(cx, a)
    return Result()


@gives("linalg.eigvals linalg.eigvalsh")
def _eigenvalues(cx: Context, a: Item) -> Result:
    return Result(_matrix(cx, a).sizes[:1])


@gives("linalg.eig linalg.eigh")
def _eigenvectors(cx: Context, a: Item) -> list[Result]:
    return [_eigenvalues(cx, a), Result(_matrix(cx, a).sizes)]


@gives("linalg.qr")
def _qr(cx: Context, a: Item) -> list[Result]:
    rows, columns = _matrix(cx, a).sizes
    least = minimum(cx, rows, columns)
    return [Result([rows, least]), Result([least, columns])]


@gives("linalg.svd")
def _svd(cx: Context, a: Item, full_matrices: Item = _TRUE) -> list[Result]:
    if full_matrices not in (Flag(True), Flag(False)):
        raise NotModelled
    rows, columns = _matrix(cx, a).sizes
    least = minimum(cx, rows, columns)
    left, right = (rows, columns) if full_matrices == Flag(True) else (least, least)
    return [Result([rows, left]), Result([least]), Result([right, columns])]


@gives("convolve")
def _convolve(cx: Context, a: Item, v: Item) -> Result:
    return Result([maximum(cx, operand(cx, a).sizes[0] + operand(cx, v).sizes[0] - 1, ZERO)])


# Random numbers.


def _drawn(cx: Context, size: Item | None, *parameters: Item | None) -> Result:
    if size is None:
        return _each(cx, *filter(None, parameters))
    shape = requested_shape(cx, size)
    if shape is None:
        raise NotModelled
    return Result(*shape)


@gives("random.random random.random_sample random.ranf random.sample random.standard_normal")
def _random(cx: Context, size: Item | None = None) -> Result:
    return _drawn(cx, size)


@gives("random.rand random.randn")
def _rand(cx: Context, *sizes: Item) -> Result:
    return _drawn(cx, Group(sizes))


@gives("random.exponential random.poisson")
def _of_one_parameter(cx: Context, first: Item | None = None, /, size: Item | None = None) -> Result:
    return _drawn(cx, size, first)


@gives("random.normal random.uniform random.beta random.gamma random.binomial random.lognormal")
def _of_two_parameters(
    cx: Context, first: Item | None = None, second: Item | None = None, /, size: Item | None = None
) -> Result:
    return _drawn(cx, size, first, second)


def _whole_number(cx: Context, item: Item) -> Linear:
    if not isinstance(item, Linear | Opaque):
        raise NotModelled
    return integer(cx, item)


@gives("random.randint")
def _randint(cx: Context, low: Item, high: Item | None = None, size: Item | None = None) -> Result:
    start, stop = (_whole_number(cx, end) for end in ((ZERO, low) if high is None else (low, high)))
    shape = _drawn(cx, size)
    if not shape.sizes:
        require(cx, compare(cx, "slt", start, stop))
    return _between(shape, start, stop - 1)


def _population(cx: Context, item: Item, rank: int) -> Result:
    """An array, or the `arange` of a number. An argument that may be either is not modelled."""
    if isinstance(item, Array):
        return _rearranged(operand(cx, item, rank))
    if not isinstance(item, Linear) or not cx.vague.isdisjoint(item.terms):
        raise NotModelled
    return _positions(Result([maximum(cx, item.untyped, ZERO)]), item.untyped)


@gives("random.permutation")
def _permutation(cx: Context, x: Item) -> Result:
    return _population(cx, x, wanted_rank(cx))


@gives("random.choice")
def _choice(cx: Context, a: Item, size: Item | None = None, replace: Item | None = None) -> Result:
    population, shape = _population(cx, a, 1), _drawn(cx, size)
    if not shape.sizes:
        require_sizes(cx, [population.sizes[0] - 1])
    return shape._replace(values=population.values, element=population.element)
