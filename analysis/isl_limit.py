"""isl has one limit on operations for the whole process, and the caller may have set it for other work.

That limit is set aside for the length of each public call. So answers do not depend on it, and only our own
budgets bound the work. On return the limit is back, with its count at 0.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

#: The limit that `sets.limit` has put in force, if it has.
own_limits: list[int] = []


def without_callers_limit(function: Callable[P, T]) -> Callable[P, T]:
    @wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> T:
        isl = sys.modules.get("islpy")
        if isl is None or own_limits or not (limit := isl.DEFAULT_CONTEXT.get_max_operations()):
            return function(*arguments, **keywords)
        isl.DEFAULT_CONTEXT.set_max_operations(0)
        try:
            return function(*arguments, **keywords)
        finally:
            isl.DEFAULT_CONTEXT.reset_operations()
            isl.DEFAULT_CONTEXT.set_max_operations(limit)

    return call


def exported(thing: object, package: str) -> object:
    """A class as it is, or a function without the caller's limit, which pickles as a name of `package`."""
    if isinstance(thing, type) or not callable(thing):
        return thing
    function = without_callers_limit(thing)
    function.__module__ = package
    setattr(sys.modules[package], function.__name__, function)
    return function
