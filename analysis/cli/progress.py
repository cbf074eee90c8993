"""The progress bar, which appears on terminals only."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from typing import TypeVar

T = TypeVar("T")

_DELAY_SECONDS = 0.5
_BAR_WIDTH = 30


class Progress:
    """A bar on standard error, once the run has taken long enough to want one. Leaving `with` wipes it."""

    def __init__(self, total: int) -> None:
        self._from = time.monotonic() + _DELAY_SECONDS
        self._done, self._total, self._width = 0, total, 0

    def step(self, results: Iterator[T]) -> T:
        """Show the bar while waiting for the next result."""
        if time.monotonic() >= self._from and sys.stderr.isatty():
            filled = _BAR_WIDTH * self._done // self._total
            bar = f"checking [{'#' * filled}{'.' * (_BAR_WIDTH - filled)}] {self._done}/{self._total}"
            self._width = len(bar)
            print(f"\r{bar}", end="", file=sys.stderr, flush=True)
        self._done += 1
        return next(results)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        if self._width:
            print(f"\r{' ' * self._width}\r", end="", file=sys.stderr, flush=True)
            self._width = 0
