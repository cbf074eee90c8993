"""The values of the public functions' keywords. A wrong one is an error that names the keyword."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping
from typing import Any, SupportsIndex

from polyregion.affine.tree import Parameter


def integer(keyword: str, value: object) -> int:
    """NumPy's integers will do."""
    is_array = getattr(value, "ndim", 0) > 0
    if is_array or not isinstance(value, SupportsIndex):
        raise TypeError(f"{keyword} must be an integer, not {value!r}")
    return operator.index(value)


def listed(value: object) -> list[object]:
    """The items of a collection. Anything else, a string too, is one item, and None is none."""
    if value is None:
        return []
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return list(value)
    return [value]


def mapping(keyword: str, value: object) -> Mapping[Any, Any]:
    """None is an empty one."""
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise TypeError(f"{keyword} must be a dict, not {value!r}")
    return value


def strings(keyword: str, value: object) -> list[str]:
    """One string, or several."""
    items = listed(value)
    texts = [item for item in items if isinstance(item, str)]
    if len(texts) < len(items):
        raise TypeError(f"{keyword} must be a string or a list of strings, not {value!r}")
    return texts


def values_for(parameters: Iterable[Parameter], values: Mapping[str, object]) -> dict[str, int]:
    """Integers, by isl name. Those that are the sizes among `parameters` cannot be negative."""
    numbers = {name: integer(name, value) for name, value in values.items()}
    for parameter in parameters:
        number = numbers.get(parameter.name, 0)
        if parameter.dimension is not None and number < 0:
            raise ValueError(f"{parameter.name} is the size {parameter}, which cannot be negative: {number}")
    return numbers
