"""What is known of NumPy's results, of masks and of what kernels return, and where that ends."""
import numpy as np
from numba import njit, prange

ORDER = np.arange(4)


@njit
def scramble(order):
    order[0] = 99  # expect: conditional


@njit
def ranges_end_with_a_write(x):
    kept, stored, viewed, passed, moved = np.argsort(x), np.argsort(x), np.argsort(x), np.argsort(x), np.argsort(x)
    shuffled = np.arange(len(x))
    np.random.shuffle(shuffled)
    tail = viewed[1:]
    for i in range(len(x)):
        x[kept[::-1][i]] = 0  # expect: safe
        x[shuffled[i]] = 0  # expect: safe
        x[stored[i]] = 0  # expect: unknown
        x[viewed[i]] = 0  # expect: unknown
        x[passed[i]] = 0  # expect: unknown
        x[moved[i]] = 0  # expect: unknown
        stored[i] = 99
        tail[:] = 99
        scramble(passed)
        moved += 1


@njit
def ranges_end_with_a_new_array(x, other):
    order = np.arange(len(x))
    for i in range(len(x)):
        x[order[i]] = 0  # expect: unknown
        order = order + 1
    filled = np.arange(len(x))
    filled.fill(99)  # expect: safe
    for k in filled:
        x[k] = 0  # expect: unknown
    four = np.zeros(4)
    four[ORDER[0]] = 1  # expect: unknown


@njit
def searches(x, cut):
    x[np.searchsorted(x, cut)] = 0  # expect: unknown
    x[np.argmax(x)] = 0  # expect: safe
    x[np.argmax(x) + len(x)] = 0  # expect: out-of-bounds


@njit
def differences(x):
    steps = np.diff(x)
    for i in range(len(x)):
        steps[i] = 0  # expect: out-of-bounds


@njit
def masks(x, table):
    wanted = (x > 0) & ~np.isnan(x)
    y = np.zeros(len(x))
    y[wanted] = x[wanted]  # expect: safe
    y[wanted] += 1  # expect: safe
    table[wanted, 0] = 0  # expect: conditional
    for k in np.where(wanted)[0]:
        y[k] = 1  # expect: safe
    packed = np.empty(wanted.sum())
    packed[:] = x[wanted]  # expect: safe
    y[x[1:] > 0] = 0  # expect: conditional


@njit
def mask_that_changes(x):
    wanted = x > 0
    first = x[wanted]
    wanted[:] = True
    first += x[wanted]  # expect: unknown


@njit("void(f8[:], i8[:])")
def index_arrays(x, given):
    x[np.argsort(x)] = x  # expect: safe
    x[np.nonzero(x)] = 1  # expect: safe
    x[given] = 0  # expect: unknown
    x[np.arange(len(x), len(x) + 2)] = 0  # expect: out-of-bounds


@njit
def updates(x, weight, rows):
    total = np.zeros(len(x))
    total += weight * x  # expect: safe
    total += np.fft.rfft(x)  # expect: unknown
    np.sqrt(x[2:], total)  # expect: conditional
    rows[0] += x  # expect: conditional
    spectrum = 2 * np.fft.rfft(x)
    spectrum += x  # expect: unknown


@njit("void(f8[:, :], f8[:, :])")
def relax(u, v):
    for step in range(10):
        inner = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]  # expect: safe
        u[1:-1, 1:-1] += inner  # expect: safe
        v[1:-1, 1:-1] = inner  # expect: conditional


@njit
def into_an_argument(total, x):
    total += x[1:]  # expect: conditional


@njit
def halves(x):
    middle = len(x) // 2
    return x[:middle], np.zeros((middle, 3)), middle


@njit
def uses_halves(x):
    front, table, count = halves(x)
    for i in range(count):
        table[i, 2] = front[i]  # expect: safe
    table[count, 0] = 0  # expect: out-of-bounds


@njit
def wrapped(n):
    return (np.zeros(n),)


@njit
def grown(n):
    items = [0]
    for i in range(n):
        items.append(i)
    return items


@njit
def either(n, is_long):
    if is_long > 0:
        return np.zeros(n + 2)
    return np.zeros(n + 1)


@njit
def uses_results(n):
    assert n >= 0
    wrapped(5)[0][4] = 1  # expect: safe
    grown(n)[1] = 1  # expect: unknown
    either(n, 1)[n + 1] = 1  # expect: safe
    either(n, 0)[n + 1] = 1  # expect: out-of-bounds


@njit
def unpacked_shape(shape):
    height, width = shape
    board = np.zeros(shape)
    for y in range(height):
        for x in range(width):
            board[y, x] = 1  # expect: safe
            board[x, y] = 1  # expect: conditional


@njit
def handlers_that_can_run(x, table, divisor):
    for i in range(len(x)):
        try:
            x[i] = 1 / divisor
        except Exception:
            x[i + 1] = 0  # expect: unknown
        try:
            x[i] = 1
        except Exception:
            x[i + 1] = 0  # expect: safe


@njit(boundscheck=True)
def subscripts_that_raise(x):
    for i in range(len(x)):
        try:
            x[i] = x[i + 1]  # expect: unknown
        except Exception:
            break


@njit(parallel=True)
def masks_in_threads(table, x):
    for i in prange(table.shape[0]):  # loop: parallel
        table[i][table[i] > 0] = table[i, 0]
    for i in prange(len(x)):  # finding: none
        try:
            x[0] = i
        except Exception:
            pass
