"""Results that are worked out once for each piece of syntax, and live as long as its file."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import TypeVar

from .scopes import Assigned, Class, Definition

D = TypeVar("D", bound=Assigned | Class | Definition)
T = TypeVar("T")


def once_for_each_definition(compute: Callable[[D], T]) -> Callable[[D], T]:
    """For what depends on its syntax and scope alone. Nothing is kept of a function object."""

    @wraps(compute)
    def remembered(definition: D) -> T:
        home, key = definition.scope.home, (compute, definition.node)
        if home is None:
            return compute(definition)
        if key not in home.cache:
            home.cache[key] = compute(definition)
        result: T = home.cache[key]
        return result

    return remembered
