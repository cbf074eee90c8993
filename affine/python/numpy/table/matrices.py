"""Functions of matrices, and `np.linalg`."""

from __future__ import annotations

from ...translation.context import Context
from ...translation.integers import divide, maximum, minimum, multiply
from ...translation.values import ONE, ZERO, Array, Flag, Interval, Item, Linear
from ..arrays import element_count, wanted_rank
from ..contents import some
from ..results import NotModelled, Result, constant, gives, operand
from .shapes import between, like, positions, whole_number

_TRUE = Flag(True)


@gives("outer")
def _outer(cx: Context, a: Item, b: Item) -> Result:
    return Result([element_count(cx, operand(cx, item)) for item in (a, b)])


@gives("triu tril")
def _triangle(cx: Context, m: Item, k: Item | None = None) -> Result:
    if not (isinstance(m, Array) and m.rank > 1):
        raise NotModelled  # Of a vector it makes a square.
    return like(operand(cx, m))


@gives("diag")
def _diag(cx: Context, v: Item) -> Result:
    if isinstance(v, Array) and v.rank == 2 and cx.is_compiled:  # NumPy gives a view, and Numba a copy.
        return Result([minimum(cx, *operand(cx, v).sizes)])
    if not (isinstance(v, Array) and v.rank == 1 and v.has_exact_rank):
        raise NotModelled
    return _diagflat(cx, v)


@gives("diagflat")
def _diagflat(cx: Context, v: Item) -> Result:
    return Result([element_count(cx, operand(cx, v))] * 2)


@gives("kron")
def _kron(cx: Context, a: Item, b: Item) -> Result:
    if not (isinstance(a, Array) and isinstance(b, Array) and a.rank == b.rank):
        raise NotModelled
    pairs = zip(operand(cx, a, wanted_rank(cx)).sizes, operand(cx, b, wanted_rank(cx)).sizes, strict=True)
    return Result([multiply(cx, *pair) for pair in pairs], a.has_exact_rank and b.has_exact_rank)


def _sides(cx: Context, rows: Item, columns: Item | None) -> list[Linear]:
    sides = rows, rows if columns is None else columns
    return [maximum(cx, whole_number(cx, side), ZERO) for side in sides]


@gives("tri")
def _tri(cx: Context, N: Item, M: Item | None = None, k: Item | None = None) -> Result:
    return Result(_sides(cx, N, M))


@gives("vander")
def _vander(cx: Context, x: Item, N: Item | None = None, increasing: Item | None = None) -> Result:
    rows = operand(cx, x).sizes[0]
    return Result(_sides(cx, rows, N))


def _positions_in_triangle(cx: Context, rows: Linear, columns: Linear, inwards: int) -> list[Result]:
    """Of a triangle that starts so many diagonals from the main one."""
    if rows == columns and inwards >= 0:
        side = maximum(cx, rows - inwards, ZERO)
        count = divide(cx, "//", multiply(cx, side, side + 1), Linear.of(2))
    else:
        count = some(
            cx, Interval(ZERO, multiply(cx, rows, columns)), "the number of positions in the triangle"
        )
    return [positions(Result([count]), rows), positions(Result([count]), columns)]


@gives("triu_indices")
def _triu_indices(cx: Context, n: Item, k: Item = ZERO, m: Item | None = None) -> list[Result]:
    rows, columns = _sides(cx, n, m)
    return _positions_in_triangle(cx, rows, rows if m is None else columns, constant(k))


@gives("tril_indices")
def _tril_indices(cx: Context, n: Item, k: Item = ZERO, m: Item | None = None) -> list[Result]:
    return _triu_indices(cx, n, Linear.of(-constant(k)), m)


@gives("triu_indices_from")
def _triu_indices_from(cx: Context, arr: Item, k: Item = ZERO) -> list[Result]:
    rows, columns = _matrix(cx, arr).sizes
    return _positions_in_triangle(cx, rows, columns, constant(k))


@gives("tril_indices_from")
def _tril_indices_from(cx: Context, arr: Item, k: Item = ZERO) -> list[Result]:
    return _triu_indices_from(cx, arr, Linear.of(-constant(k)))


@gives("cov corrcoef")
def _covariance(cx: Context, m: Item, y: Item | None = None, /) -> Result:
    """A vector is one variable, and so is each row of a matrix. One alone gives no matrix."""
    given = [m] if y is None else [m, y]
    if not all(isinstance(item, Array) and (item.has_exact_rank or item.rank == 2) for item in given):
        raise NotModelled
    arrays = [operand(cx, item) for item in given]
    count = sum((ONE if a.rank == 1 else a.sizes[0] for a in arrays), ZERO)
    if count == ONE or not cx.is_compiled:  # Numba raises for a matrix of one row.
        raise NotModelled
    return Result([count, count])


@gives("linalg.inv linalg.cholesky")
def _square(cx: Context, a: Item) -> Result:
    return like(operand(cx, a, 2))


@gives("linalg.matrix_power")
def _matrix_power(cx: Context, a: Item, n: Item) -> Result:
    if not cx.is_compiled:
        raise NotModelled  # NumPy's first power is the array itself.
    return _square(cx, a)


@gives("linalg.lstsq")
def _lstsq(cx: Context, a: Item, b: Item, rcond: Item | None = None) -> list[Result]:
    rows, columns = _matrix(cx, a).sizes
    b = operand(cx, b, wanted_rank(cx))
    residuals = some(cx, Interval(ZERO, b.sizes[1] if b.rank > 1 else ONE), "the number of residuals")
    least = minimum(cx, rows, columns)
    solution = Result([columns, *b.sizes[1:]], b.has_exact_rank)
    return [solution, Result([residuals]), between(Result(), ZERO, least), Result([least])]


@gives("linalg.slogdet")
def _slogdet(cx: Context, a: Item) -> list[Result]:
    return [_number_of_matrix(cx, a)] * 2


@gives("linalg.pinv")
def _pinv(cx: Context, a: Item) -> Result:
    a = operand(cx, a, 2)
    return Result([*a.sizes[:-2], a.sizes[-1], a.sizes[-2]], a.has_exact_rank)


@gives("linalg.solve")
def _solve(cx: Context, a: Item, b: Item) -> Result:
    if operand(cx, a, 2).rank > 2:
        raise NotModelled
    return like(operand(cx, b, wanted_rank(cx)))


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
