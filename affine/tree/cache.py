"""Results that are worked out once for each function. A function does not change once it is complete."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, Protocol, TypeVar, TypeVarTuple

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class Cache:
    """It lives as long as its function, and is empty in a pickle or a copy."""

    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}

    def get(self, compute: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        """`compute(*arguments)`, which is called only the first time."""
        key = compute, arguments
        if key not in self._results:
            self._results[key] = compute(*arguments)
        result: T = self._results[key]
        return result

    def clear(self) -> None:
        self._results.clear()

    def __reduce__(self) -> tuple[type[Cache], tuple[()]]:
        return Cache, ()


class HasCache(Protocol):
    cache: Cache


F = TypeVar("F", bound=HasCache)


def per_function(compute: Callable[[F, *Arguments], T]) -> Callable[[F, *Arguments], T]:
    """Keep the results of `compute(function, ...)` in that function's cache."""

    @wraps(compute)
    def cached(function: F, /, *arguments: *Arguments) -> T:
        return function.cache.get(compute, function, *arguments)

    return cached
