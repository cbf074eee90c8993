"""Two Numba kernels with bugs that Numba runs in silence. Try `polyregion check examples/bugs/stencil.py`."""

import numpy as np
from numba import njit, prange


@njit
def gradient(height):
    """The left neighbour wraps to the far edge, and the right one lies outside the array."""
    rows, columns = height.shape
    slope = np.empty_like(height)
    for y in range(rows):
        for x in range(columns):
            left = height[y, x - 1]
            right = height[y, x + 1]
            slope[y, x] = (right - left) / 2
    return slope


@njit(parallel=True)
def relax(u):
    """Each iteration reads cells that its neighbours write."""
    for i in prange(1, len(u) - 1):
        u[i] = (u[i - 1] + u[i + 1]) / 2
