"""The table of library functions that are modelled. A rule gives None where it does not apply."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from ..source.scopes import Definition
from .context import Context
from .values import Array, Item, Kind, Opaque

_STATELESS = re.compile(
    r"numpy\.(?!random|save|load|set[_be]|from(file|regex|function|iter)|genfrom"
    r"|memmap|apply_|ctypeslib|lib\.).*"
    r"|c?math\..*|numba\.(u?int|float|complex|bool)\w*"
    r"|builtins\.(abs|all|any|bool|chr|complex|dict|divmod|enumerate|float|hash|int|isinstance|len|list|max"
    r"|min|ord|pow|range|reversed|round|set|slice|sorted|str|sum|tuple|type|zip|\w*Error|Exception)"
)


class Arguments(NamedTuple):
    """A call of `name`. The receiver of a method is its first positional argument."""

    name: str
    positional: Sequence[Item]
    named: Mapping[str, Item]

    def get(self, position: int, name: str) -> Item | None:
        return self.positional[position] if position < len(self.positional) else self.named.get(name)

    @property
    def only(self) -> Item | None:
        return self.positional[0] if len(self.positional) == 1 and not self.named else None

    @property
    def op_name(self) -> str:
        """The name of the op for a call that only reads its arguments."""
        short = self.name.removeprefix("builtins.").removeprefix(".")
        return short if short.startswith("math.") else f"python.{short}"

    @property
    def is_stateless(self) -> bool:
        """Whether it is known to touch nothing but the arrays that it is given."""
        if any(isinstance(item, Definition) for item in self.every):
            return False
        if self.name.startswith("."):
            receiver = self.positional[0]
            has_fixed_shape = isinstance(receiver, Array) and not (
                receiver.is_list or receiver.unverified_shape
            )
            return has_fixed_shape and self.name not in (".tofile", ".dump")
        return _STATELESS.fullmatch(self.name) is not None

    @property
    def is_on_container(self) -> bool:
        """Whether it is a method of a list, a dict or a set, or acts like one."""
        if not self.name.startswith("."):
            return self.name.startswith("heapq.")
        if self.name == ".getitem_unchecked":  # Of Numba's typed lists, and it does not raise.
            return False
        receiver = self.positional[0]
        if isinstance(receiver, Opaque):
            return receiver.kind is Kind.MAPPING
        return isinstance(receiver, Array) and receiver.is_list

    @property
    def every(self) -> list[Item]:
        return [*self.positional, *self.named.values()]


LibraryRule: TypeAlias = Callable[[Context, Arguments], Item | None]
#: By full name, or by `.name` for a method.
LIBRARY: dict[str, LibraryRule] = {}


@dataclass(slots=True, eq=False, kw_only=True)
class Partial(Opaque):
    """A function that has had some of its arguments, such as `kernel[grid, block]`. `rule` takes the rest."""

    rule: LibraryRule


def models(**families: str) -> Callable[[LibraryRule], LibraryRule]:
    def register(rule: LibraryRule) -> LibraryRule:
        for module, names in families.items():
            LIBRARY.update(
                (f"{'' if module == 'methods' else module}.{name}", rule) for name in names.split()
            )
        return rule

    return register
