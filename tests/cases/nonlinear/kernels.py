"""Band matrices, im2col, pooling, blocked layouts, grid-stride loops and padded rows, right and faulty."""
import numpy as np
from numba import njit


@njit
def band(n: int, kl: int, ku: int):
    assert kl >= 0 and ku >= 0
    ldab = kl + ku + 1
    ab = np.empty(ldab * n)
    for j in range(n):
        for i in range(max(0, j - ku), min(n, j + kl + 1)):
            ab[j * ldab + ku + i - j] = 0.0  # expect: safe
            ab[j * ldab + ku + i] = 0.0  # expect: conditional


@njit
def im2col(x, K: int, s: int, pad: int):
    C, H, W = x.shape
    assert K >= 1 and s >= 1 and pad >= 0
    oh = (H + 2 * pad - K) // s + 1
    ow = (W + 2 * pad - K) // s + 1
    image = np.empty(C * H * W)
    cols = np.empty(C * K * K * oh * ow)
    for c in range(C * K * K):
        kx = c % K
        ky = c // K % K
        channel = c // K // K
        for y in range(oh):
            for z in range(ow):
                row = y * s + ky - pad
                col = z * s + kx - pad
                cols[(c * oh + y) * ow + z] = 0.0  # expect: safe
                cols[(c * ow + y) * oh + z] = 0.0  # expect: conditional
                if 0 <= row < H and 0 <= col < W:
                    image[(channel * H + row) * W + col] = 0.0  # expect: safe
                if 0 <= row <= H and 0 <= col < W:
                    image[(channel * H + row) * W + col] = 0.0  # expect: conditional


@njit
def pooling(N: int, H: int, W: int, P: int):
    assert P >= 1 and N >= 0 and H >= 0 and W >= 0
    x = np.empty(N * H * W)
    out = np.empty(N * (H // P) * (W // P))
    for b in range(N):
        for i in range(H // P):
            for j in range(W // P):
                out[(b * (H // P) + i) * (W // P) + j] = 0.0  # expect: safe
                for u in range(P):
                    for v in range(P):
                        x[(b * H + i * P + u) * W + j * P + v] = 0.0  # expect: safe
                        x[(b * H + i * P + u + 1) * W + j * P + v] = 0.0  # expect: conditional


@njit
def pooling_rounded_up(H: int, W: int, P: int):
    assert P >= 1 and H >= 0 and W >= 0
    oh, ow = (H + P - 1) // P, (W + P - 1) // P
    out = np.empty(oh * ow)
    short = np.empty((H // P) * (W // P))
    for i in range(H):
        for j in range(W):
            out[i // P * ow + j // P] = 0.0  # expect: safe
            short[i // P * (W // P) + j // P] = 0.0  # expect: conditional


@njit
def blocked(n: int, m: int, B: int):
    assert B >= 1 and n >= 0 and m >= 0
    nb, mb = (n + B - 1) // B, (m + B - 1) // B
    a = np.empty(nb * mb * B * B)
    dense = np.empty(n * m)
    for i in range(n):
        for j in range(m):
            a[((i // B) * mb + j // B) * B * B + (i % B) * B + j % B] = 0.0  # expect: safe
            dense[((i // B) * mb + j // B) * B * B + (i % B) * B + j % B] = 0.0  # expect: conditional


@njit
def channels_in_eights(N: int, C: int, H: int, W: int):
    assert N >= 0 and C >= 0 and H >= 0 and W >= 0
    blocks = (C + 7) // 8
    a = np.empty(N * blocks * H * W * 8)
    tight = np.empty(N * C * H * W)
    for n in range(N):
        for c in range(C):
            for h in range(H):
                for w in range(W):
                    a[(((n * blocks + c // 8) * H + h) * W + w) * 8 + c % 8] = 0.0  # expect: safe
                    tight[(((n * blocks + c // 8) * H + h) * W + w) * 8 + c % 8] = 0.0  # expect: conditional


@njit
def grid_stride(n: int, G: int, B: int):
    a = np.empty(n)
    for block in range(G):
        for thread in range(B):
            for i in range(block * B + thread, n, G * B):
                a[i] = 0.0  # expect: safe
                a[i + B] = 0.0  # expect: out-of-bounds|conditional
            for k in range((n + G * B - 1) // (G * B)):
                a[k * G * B + block * B + thread] = 0.0  # expect: conditional
            for k in range(n // (G * B)):
                a[k * G * B + block * B + thread] = 0.0  # expect: safe


@njit
def padded_rows(n: int, m: int):
    assert n >= 0 and m >= 0
    pitch = (m + 127) // 128 * 128
    a = np.empty(n * pitch)
    tight = np.empty(n * m)
    for i in range(n):
        for j in range(0, m, 128):
            for lane in range(128):
                a[i * pitch + j + lane] = 0.0  # expect: safe
                a[i * pitch + j + lane + 1] = 0.0  # expect: out-of-bounds
        for j in range(m):
            a[i * m + j] = 0.0  # expect: safe
            tight[i * pitch + j] = 0.0  # expect: conditional


@njit
def batches(Bt: int, n: int, m: int, k: int):
    assert n >= 0 and m >= 0 and k >= 0 and Bt >= 0
    a = np.empty(Bt * n * k)
    for t in range(Bt * n * m):
        b, rest = t // (n * m), t % (n * m)
        for p in range(k):
            a[b * n * k + rest // m * k + p] = 0.0  # expect: safe
            a[b * n * k + rest % m * k + p] = 0.0  # expect: conditional


@njit
def balanced_chunks(a, parts: int):
    n = len(a)
    for p in range(parts):
        for i in range(p * n // parts, (p + 1) * n // parts):
            a[i] = 0.0  # expect: safe
        share, extra = n // parts, n % parts
        start = p * share + min(p, extra)
        for i in range(start, start + share + (1 if p < extra else 0)):
            a[i] = 0.0  # expect: safe
        for i in range(p * (share + 1), (p + 1) * (share + 1)):
            a[i] = 0.0  # expect: out-of-bounds


@njit
def upper_triangle(n: int):
    a = np.empty(n * (n + 1) // 2)
    for i in range(n):
        for j in range(i, n):
            a[i * (2 * n - i + 1) // 2 + j - i] = 0.0  # expect: safe
            a[i * (2 * n - i + 1) // 2 + j] = 0.0  # expect: conditional


@njit
def tetrahedron(n: int):
    a = np.empty(n * (n + 1) * (n + 2) // 6)
    for i in range(n):
        for j in range(i + 1):
            for k in range(j + 1):
                a[i * (i + 1) * (i + 2) // 6 + j * (j + 1) // 2 + k] = 0.0  # expect: safe


@njit
def resample(x, m: int):
    for i in range(m):
        x[i * len(x) // m] = 0.0  # expect: conditional
        if len(x) > 0:
            x[i * len(x) // m] = 0.0  # expect: safe
            x[(i + 1) * len(x) // m] = 0.0  # expect: out-of-bounds


@njit
def frames(x, size: int, hop: int):
    assert hop >= 1
    for f in range(1 + (len(x) - size) // hop):
        for k in range(size):
            x[f * hop + k] = 0.0  # expect: safe
    for f in range(len(x) // hop):
        for k in range(size):
            x[f * hop + k] = 0.0  # expect: conditional


@njit
def butterflies(n: int, half: int, groups: int):
    assert half >= 1 and n == 2 * half * groups
    a = np.empty(n)
    for t in range(n // 2):
        low = t // half * 2 * half + t % half
        a[low + half] = 0.0  # expect: safe
        a[low + half + 1] = 0.0  # expect: out-of-bounds


@njit
def sieve(n: int):
    marks = np.empty(n + 1)
    for i in range(2, n + 1):
        for j in range(i * i, n + 1, i):
            marks[j] = 0.0  # expect: safe
        for j in range(2, n // i + 1):
            marks[i * j] = 0.0  # expect: safe
            marks[i * j + 1] = 0.0  # expect: conditional


@njit
def table():
    a = np.empty(82)
    for i in range(10):
        for j in range(10):
            a[i * j] = 0.0  # expect: safe
            a[i * j + 1] = 0.0  # expect: out-of-bounds
            a[(i * j) % 7 * (i * i % 5) * 3 + 9] = 0.0  # expect: safe


@njit
def large(n: int):
    a = np.empty(1 << 30, np.uint8)
    if n <= 32769:
        for i in range(n):
            for j in range(n):
                a[i * n + j] = 0  # expect: conditional
