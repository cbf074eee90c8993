"""An integer keeps its width and sign through variables, loops, arrays, constants and calls."""
import numpy as np
from numba import int32, njit, prange, uint8, uint16

ONE = np.uint64(1)


@njit("void(f8[:], u1[:])")
def histogram(out, pixels):
    counts = np.zeros(256)
    short = np.zeros(255)
    for v in pixels:
        counts[v] += 1  # expect: safe
        short[v] += 1  # expect: unknown


@njit("f8(u1[:])")
def difference_of_elements(x):
    table = np.zeros(256)
    if len(x) > 1:
        return table[x[0] - x[1]]  # expect: unknown
    return 0.0


@njit
def unsigned_constant(a):
    for i in range(np.uint64(len(a))):
        a[i - ONE] = 0  # expect: out-of-bounds
        a[i - 1] = 0  # expect: safe


@njit
def widened_by_the_loop():
    table = np.zeros(256)
    k = np.uint8(0)
    for _ in range(300):
        table[k] = 0  # expect: out-of-bounds
        k += 1


@njit(locals=dict(k=uint8))
def stays_narrow():
    table = np.zeros(256)
    k = 0
    for _ in range(300):
        table[k] = 0  # expect: safe
        k += 1


@njit(locals={"i": uint16, "k": int32})
def narrow_counters(a):
    for i in range(len(a)):
        a[i] = 0  # expect: safe
    k = 0
    while k < len(a):
        a[k] = 0  # expect: safe
        k += 1


@njit
def mirror(a, k):
    if 0 <= k < len(a):
        a[-k] = 0  # expect: safe


@njit(parallel=True)
def compiled_again_for_an_unsigned_argument(a):
    mirror(a, 1)  # expect: safe
    for i in prange(len(a)):
        mirror(a, i)  # expect: conditional


@njit("void(f8[:], u1)")
def put(a, k):
    a[k] = 0  # expect: conditional


@njit
def cast_by_the_signature():
    put(np.zeros(256), 1000)  # expect: safe
    put(np.zeros(8), -1)  # expect: out-of-bounds


@njit(["void(f8[:], i8, i8)", "void(f8[:], u4, u4)"])
def either_sign(a, i, j):
    if 0 <= i < len(a) and 0 <= j < len(a):
        a[i - j] = 0  # expect: unknown
        a[i - 1] = 0  # expect: safe


@njit(parallel=True, locals={"k": uint8})
def only_the_loop_with_threads_is_unsigned(a):
    for i in prange(len(a)):
        k = 256 * len(a)
        a[k] = 0  # expect: out-of-bounds
        for j in prange(len(a)):
            print(a[-j])  # expect: safe
    for i in prange(0, len(a)):
        print(a[-i])  # expect: safe


@njit(parallel=True)
def start_is_sign_extended():
    table = np.zeros(140)
    for i in prange(np.uint8(128), 130):
        print(table[i], table[i - 20])  # expect: out-of-bounds


@njit
def dead_arm_has_no_type(a):
    k = -1 if 2 <= 1 else np.uint8(0)
    if len(a):
        a[k - ONE] = 0  # expect: unknown


@njit
def least_value(h: np.int8):
    return np.zeros(128)[abs(h)], np.zeros(127)[min(abs(h), 126)]  # expect: conditional


@njit
def sum_of_hashes():
    for i in range(4):
        h = (np.uint64(i) * np.uint64(0x9E3779B97F4A7C15)) >> 1
        np.zeros(8)[min(h + 1 + h, 7)] = 0  # expect: out-of-bounds


@njit
def next_one(a, k):
    if k >= 0 and k + 1 < len(a):
        a[k + 1] = 0  # expect: safe


@njit
def huge_argument():
    next_one(np.zeros(8), -np.uint64(100))  # expect: out-of-bounds


@njit
def folded_by_python(h):
    return np.zeros(16)[(h & ((1 << 64) - 1)) % 16]  # expect: safe
