"""Unknown ops whose names are one slip of the finger away from a known one."""

from __future__ import annotations

from functools import cache, lru_cache

from ..tree.semantics import declared_names
from .registry import CUSTOM, GENERIC

#: The dialects whose ops are known well enough to call another name a mistake.
_DIALECTS = ("affine", "arith", "cf", "func", "gpu", "linalg", "memref", "scf", "tensor", "vector")
#: A shorter name of a dialect is one letter away from too many real ones: `gpu`, `tpu`, `npu`.
_SHORTEST_MISSPELT_DIALECT = 5


@lru_cache(maxsize=4096)
def near_miss(name: str) -> str | None:
    """The known op that `name` most likely stands for: `affine.store` for `affine.stor`."""
    if name in _known():
        return None
    dialect = name.partition(".")[0]
    for known in _known():
        if _may_stand_for(dialect, known.partition(".")[0]) and _is_slip(name.lower(), known):
            return known
    return None


def _may_stand_for(dialect: str, known: str) -> bool:
    """A dialect that extends another is often named after it: `linalgx`."""
    if dialect.startswith(known):
        return dialect == known
    return len(known) >= _SHORTEST_MISSPELT_DIALECT


@cache
def _known() -> dict[str, None]:
    names = sorted({*CUSTOM, *GENERIC, *declared_names()})
    return dict.fromkeys(name for name in names if name.partition(".")[0] in _DIALECTS)


def _is_slip(written: str, known: str) -> bool:
    """Whether they differ by at most one character: added, dropped, changed or swapped with the next."""
    if abs(len(written) - len(known)) > 1:
        return False
    same = 0
    while written[same : same + 1] == known[same : same + 1] != "":
        same += 1
    written, known = written[same:], known[same:]
    is_swap = written[:2] == known[:2][::-1] and written[2:] == known[2:]
    return is_swap or written[1:] in (known, known[1:]) or written == known[1:]
