"""Three Numba kernels. `polyregion check examples/smooth.py` finds the precondition of the first."""

import numpy as np
from numba import njit, prange


@njit
def smooth(x, out):
    """A moving average. Nothing says that `out` is long enough."""
    n = len(x)
    for i in range(n):
        out[i] = (x[max(i - 1, 0)] + x[i] + x[min(i + 1, n - 1)]) / 3


@njit
def smoothed(x):
    """This caller meets the precondition, so its call is safe."""
    out = np.empty(len(x))
    smooth(x, out)
    return out


@njit(parallel=True)
def smooth_rows(image):
    """Each row goes to a thread of its own."""
    out = np.empty_like(image)
    for y in prange(image.shape[0]):
        smooth(image[y], out[y])
    return out


if __name__ == "__main__":
    print(smoothed(np.array([0.0, 3.0, 6.0, 0.0])))
    print(smooth_rows(np.eye(3)))
