"""Affine maps, and the fast path of a load or store, as straight-line Python.

The generated text is made of positions and integers alone. Nothing in it comes from the program's text.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeAlias

from ..algebra.expressions import Division, fold
from ..algebra.maps import AffineMap
from ..tree import Access, ValueMap
from .geometry import Point

#: The values of one call, by their `Value`. An op may keep state of its own under itself.
Env: TypeAlias = dict[Any, Any]
Step: TypeAlias = Callable[[Env], None]

_DIVISIONS = {"floordiv": "{} // {}", "ceildiv": "-(-{} // {})", "mod": "{} % {}"}
_LOAD = """\
if cells is not None and buffer.allocation.is_live{inside}:
    env[value] = cells[{position}]
else:
    general(env)"""
_STORE = """\
if cells is not None and buffer.allocation.is_writable{inside}:
    try:
        cells[{position}] = env[value]
        return
    except (TypeError, ValueError):
        pass
general(env)"""


class _Variable:
    """A new local variable. Arithmetic on it adds a line that sets another."""

    def __init__(self, lines: list[str], text: str) -> None:
        self.lines, self.name = lines, f"t{len(lines)}"
        lines.append(f"{self.name} = {text}")

    def __add__(self, other: _Variable) -> _Variable:
        return _Variable(self.lines, f"{self.name} + {other.name}")

    def __mul__(self, other: _Variable) -> _Variable:
        return _Variable(self.lines, f"{self.name} * {other.name}")


def _results(map: AffineMap, lines: list[str]) -> list[str]:
    """Add the lines that compute a map's results, and return the variables that hold them."""

    def divide(division: Division, a: _Variable, b: _Variable) -> _Variable:
        return _Variable(lines, _DIVISIONS[division.keyword].format(a.name, b.name))

    leaves = {variable: _Variable(lines, f"env[operands[{k}]]") for k, variable in enumerate(map.variables)}
    return [fold(expr, leaves, lambda n: _Variable(lines, hex(n)), divide).name for expr in map.results]


def _factory(parameters: str, lines: list[str]) -> Any:
    body = "".join(f"        {line}\n" for line in lines)
    scope: dict[str, Any] = {}
    exec(f"def make({parameters}):\n    def step(env):\n{body}    return step", scope)
    return scope["make"]


@lru_cache(maxsize=4096)
def _evaluator(map: AffineMap) -> Any:
    lines: list[str] = []
    results = "".join(f"{name}, " for name in _results(map, lines))
    return _factory("operands", [*lines, f"return ({results})"])


def evaluator(applied: ValueMap) -> Callable[[Env], Point]:
    """The function that gives the exact results of a map."""
    function: Callable[[Env], Point] = _evaluator(applied.map)(applied.operands)
    return function


@lru_cache(maxsize=4096)
def _direct(map: AffineMap, is_write: bool) -> Any:
    lines = ["buffer = env[memref]"]
    index = list(enumerate(_results(map, lines)))
    fields = ["cells", "offset", *(f"size{k}" for k, _ in index), *(f"stride{k}" for k, _ in index)]
    inside = "".join(f" and 0 <= {name} < size{k}" for k, name in index)
    position = "offset" + "".join(f" + {name} * stride{k}" for k, name in index)
    lines.append(f"{', '.join(fields)} = buffer.direct")
    lines += (_STORE if is_write else _LOAD).format(inside=inside, position=position).split("\n")
    return _factory("operands, memref, value, general", lines)


def direct_access(access: Access, general: Step) -> Step:
    """A load or store of one element that leaves whatever is not plainly in bounds to `general`."""
    assert access.indices is not None
    value = access.stored if access.is_write else access.results[0]
    make = _direct(access.indices.map, access.is_write)
    step: Step = make(access.indices.operands, access.memref, value, general)
    return step
