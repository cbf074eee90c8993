"""Tuples of arrays and of sizes, which a kernel takes apart."""
import numpy as np
from numba import njit, prange


@njit(parallel=True)
def norms(points, out):
    xs, ys = points
    for k in prange(len(xs)):  # loop: parallel
        xs[k] = abs(xs[k])  # expect: safe
        y = ys[k]  # expect: conditional
        out[k] = y  # expect: conditional


@njit
def passed_on(points):
    norms(points, np.zeros(4))  # expect: conditional


@njit
def with_tuples():
    norms((np.zeros(4), np.zeros(4)), np.zeros(4))  # expect: safe
    norms((np.zeros(4), np.zeros(3)), np.zeros(4))  # expect: out-of-bounds
    passed_on((np.zeros(5), np.zeros(5)))  # expect: out-of-bounds


@njit
def window(x, ends):
    first, last = ends
    for k in range(first, last):
        x[k] = 0  # expect: conditional


@njit
def with_ends(x, ends):
    window(x, (0, len(x)))  # expect: safe
    window(x, (0, len(x) + 1))  # expect: out-of-bounds
    window(x, np.array([0, 9]))  # expect: unknown


@njit
def changed_in_between(x, ends, change):
    first, last = ends
    if 0 <= last < len(x):
        change(ends)
        first, last = ends
        x[last] = 0  # expect: unknown


@njit
def nested(pairs):
    (xs, n), _ = pairs
    xs[n] = 0  # expect: conditional


@njit
def with_nested():
    nested(((np.zeros(3), 2), 0))  # expect: safe
    nested(((np.zeros(3), 3), 0))  # expect: out-of-bounds


@njit
def row_sums(shape, weights):
    out = np.zeros(shape)
    for i in range(shape[0]):
        w = weights[i]  # expect: conditional
        for j in range(shape[1]):
            out[i, j] = w  # expect: safe


@njit
def with_shapes(a):
    row_sums(a.shape, a[:, 0:1].sum(axis=1))  # expect: safe
    row_sums((3, 2), np.zeros(2))  # expect: out-of-bounds


@njit
def one_for_each_cell(shape, x):
    grid = np.zeros(shape)
    for k in range(max(grid.size, shape[0])):
        x[k] = 0  # expect: conditional


@njit
def through_another(shape):
    one_for_each_cell(shape, np.zeros(3))  # expect: conditional


@njit
def with_longer_shapes():
    through_another((3,))  # expect: safe
    through_another((3, 3))  # expect: out-of-bounds
    one_for_each_cell((3, 3), np.zeros(3))  # expect: out-of-bounds


@njit("void(f8[:], UniTuple(u8, 2))")
def unsigned_items(x, ends):
    first, last = ends
    if 0 < last <= len(x):
        x[-last] = 0  # expect: out-of-bounds


@njit("void(Tuple((f8[:, :], i8)))")
def declared_items(grid):
    for k in range(grid[1]):
        grid[0][k, 0] = 0  # expect: conditional


@njit
def with_declared_items(grid):
    declared_items((np.zeros((2, 1)), 2))  # expect: safe
    declared_items((np.zeros((2, 1)), 3))  # expect: out-of-bounds
    declared_items(grid)  # expect: conditional


@njit
def assumed_of_locals(points, tree, out):
    xs, n = points
    parents = tree.parents
    # polyregion: assume len(xs) <= len(out) and n <= len(out) and len(parents) <= len(out)
    for k in range(max(len(xs), n, len(parents))):
        out[k] = 0  # expect: safe


@njit
def from_the_end(x, shape):
    x[-shape[0]] = 0  # expect: conditional
    return np.zeros(shape)


@njit
def with_unsigned_sizes():
    from_the_end(np.zeros(3), (1,))  # expect: safe
    from_the_end(np.zeros(3), (np.uint64(1),))  # expect: out-of-bounds
