"""Large generated Numba sources, for timing the Python front end. Every access is in bounds."""

from __future__ import annotations

import random


def python_network(layers: int, seed: int = 1) -> str:
    """The net of `workloads.network`, with the same shapes, loops and accesses, as Numba kernels."""
    rng, lines = random.Random(seed), ["import numpy as np", "from numba import njit"]
    for layer in range(layers):
        c, f = rng.choice((8, 16, 32, 64)), rng.choice((16, 32, 64))
        size, k = rng.randint(7, 112), rng.choice((1, 3, 5))
        lines += [
            "@njit",
            f"def layer{layer}(image, w, out):",
            f"    assert image.shape == ({c}, {size}, {size})",
            f"    assert w.shape == ({f}, {c}, {k}, {k})",
            f"    assert out.shape == ({f}, {size}, {size})",
            f"    pad = np.zeros(({c}, {size + k - 1}, {size + k - 1}))",
            f"    for c in range({c}):",
            f"        for y in range({size}):",
            f"            for x in range({size}):",
            f"                pad[c, y + {k // 2}, x + {k // 2}] = image[c, y, x]",
            f"    for f in range({f}):",
            f"        for ty in range(0, {size}, 8):",
            f"            for y in range(ty, min(ty + 8, {size})):",
            f"                for x in range({size}):",
            f"                    for c in range({c}):",
            f"                        for ky in range({k}):",
        ]
        products = (f"pad[c, y + ky, x + {kx}] * w[f, c, ky, {kx}]" for kx in range(k))
        lines += [f"{' ' * 28}out[f, y, x] += {product}" for product in products]
        cell = f"out[f, p // {size}, p % {size}]"
        lines += [
            f"    for f in range({f}):",
            f"        for p in range({size * size}):",
            f"            {cell} = max({cell}, 0.0)",
        ]
    return "\n".join(lines) + "\n"
