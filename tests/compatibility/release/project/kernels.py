from numba import njit, prange


@njit
def difference(a):
    for i in range(len(a)):
        a[i] = a[i + 1] - a[i - 1]


@njit(parallel=True)
def relax(u):
    for i in prange(1, len(u)):
        u[i] = u[i - 1]


@njit(parallel=True)
def scatter(a, at):
    for i in prange(len(at)):
        a[at[i]] = i


@njit
def scale(x, out):
    for i in range(len(x)):
        out[i] = 2 * x[i]


@njit
def transpose(a, out):
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            out[j, i] = a[i, j]


@njit
def element(a, k):
    return a[k]


@njit
def pairs(a):
    for i in range(0, len(a), 2):
        a[i] = a[i + 1]


def undecorated(a):
    return a[len(a)]  # polyregion: ignore[race]
