"""How a file is to be read."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .text.checked_tree import CheckedTree
from .user_ops import Declarations


class Reading(NamedTuple):
    all_functions: bool = False
    ops: Declarations | None = None
    #: Whether to keep the dumps of passes that only repeat an earlier one.
    repeats: bool = True
    #: The user's own decorators that compile a function, by name.
    kernel_decorators: tuple[str, ...] = ()
    #: What else is checked in the same run.
    checked: CheckedTree | None = None


KERNELS = Reading()


def validated_decorators(names: Sequence[str]) -> tuple[str, ...]:
    """One string is one name. Raises ValueError for anything but dotted names."""
    found = (names,) if isinstance(names, str) else tuple(names)
    for name in found:
        if not (isinstance(name, str) and all(part.isidentifier() for part in name.split("."))):
            raise ValueError(f"{name!r} is not the name of a decorator, as 'mypackage.compiled' is")
    return found
