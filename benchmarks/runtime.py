"""The runtime against NumPy: large copies, and gemm in the interpreter against Python loops."""

from __future__ import annotations

import time
from collections.abc import Callable

import numpy as np

from polyregion.affine import parse
from polyregion.affine.runtime import MemRef, copy, run

GEMM = """
func.func @gemm(%n: index, %A: memref<?x?xf32>, %B: memref<?x?xf32>, %C: memref<?x?xf32>) {
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %n {
      affine.for %k = 0 to %n {
        %a = affine.load %A[%i, %k] : memref<?x?xf32>
        %b = affine.load %B[%k, %j] : memref<?x?xf32>
        %c = affine.load %C[%i, %j] : memref<?x?xf32>
        %product = arith.mulf %a, %b : f32
        %sum = arith.addf %c, %product : f32
        affine.store %sum, %C[%i, %j] : memref<?x?xf32>
      }
    }
  }
  return
}
"""


def _race(ours: Callable[[], object], peer: Callable[[], object], rounds: int) -> tuple[float, float]:
    """The best time of each, from runs that take turns."""
    times: tuple[list[float], list[float]] = ([], [])
    for _ in range(rounds):
        for work, record in zip((ours, peer), times, strict=True):
            start = time.perf_counter()
            work()
            record.append(time.perf_counter() - start)
    return min(times[0]), min(times[1])


def _copy(source: np.ndarray) -> tuple[float, float]:
    target = np.zeros(source.shape, source.dtype)
    sides = MemRef.from_array(source), MemRef.from_array(target)
    copy(*sides)
    assert np.array_equal(source, target)
    return _race(lambda: copy(*sides), lambda: np.copyto(target, source), rounds=9)


def _gemm(n: int) -> tuple[float, float]:
    a, b = np.random.default_rng(0).random((2, n, n), np.float32)
    ours, theirs = np.zeros((2, n, n), np.float32)
    function = parse(GEMM)["gemm"]

    def loops() -> None:
        for i in range(n):
            for j in range(n):
                for k in range(n):
                    theirs[i, j] += a[i, k] * b[k, j]

    times = _race(lambda: run(function, n, a, b, ours), loops, rounds=9)
    assert np.array_equal(ours, theirs)
    return times


def measure() -> list[tuple[str, float, float, float]]:
    """For each piece of work: its name, our seconds, the peer's seconds, and the target for their ratio."""
    large = np.random.default_rng(0).random((4096, 4096), np.float32)
    return [
        ("copying 64 MiB, contiguous", *_copy(large), 1.5),
        ("copying 32 MiB, strided", *_copy(large[::-1, ::2]), 1.5),
        ("interpreting gemm, 32 x 32 x 32", *_gemm(32), 10.0),
    ]
