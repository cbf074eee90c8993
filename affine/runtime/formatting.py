"""Numbers, vectors and memrefs as MLIR's runner libraries print them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .buffers import Buffer
from .geometry import Point, count


def number(value: Any) -> str:
    """C's `%g` for a float."""
    if isinstance(value, complex):
        return f"({number(value.real)},{number(value.imag)})"
    if not isinstance(value, float):
        return str(int(value))
    return "-nan" if value != value and math.copysign(1, value) < 0 else f"{value:g}"


def vector(value: Any, lane: Callable[[Any], str] = number) -> str:
    """What `vector.print` prints."""
    if not isinstance(value, np.ndarray):
        return lane(value)
    return f"( {', '.join(vector(item, lane) for item in np.atleast_1d(value))} )"


def _vector_element(value: Any) -> str:
    if not isinstance(value, np.ndarray):
        return number(value)
    first, *rest = map(_vector_element, np.atleast_1d(value))
    indent = " " * max(value.ndim - 1, 0)
    parts = [first, *(2 * indent + part for part in rest[:-1]), *(indent + part for part in rest[-1:])]
    return f"({', '.join(parts)})"


def header(buffer: Buffer, is_ranked: bool) -> str:
    kind, address = "Memref" if is_ranked else "Unranked Memref", id(buffer.allocation) + buffer.base
    layout = f"offset = {buffer.offset} sizes = {list(buffer.sizes)} strides = {list(buffer.strides)}"
    return f"{kind} base@ = {address:#x} rank = {len(buffer.sizes)} {layout}"


def elements(sizes: Point, load: Callable[[Point], Any], as_characters: bool) -> str:
    """The data of a memref. The runner reads one element even of an empty one; here that is `[]`."""

    def pieces(index: Point) -> Iterator[str]:
        depth = len(index)
        if depth == len(sizes):
            yield chr(load(index) % 256) if as_characters else _vector_element(load(index))
            return
        yield "["
        for i in range(sizes[depth]):
            if i:
                yield (", \n" if depth + 1 < len(sizes) else ", ") + " " * (depth + 1)
            yield from pieces((*index, i))
        yield "]"

    text = "".join(pieces(())) if count(sizes) else "[]"
    return text if sizes else f"[{text}]"
