"""The table of library functions that are modelled. A rule gives None where it does not apply."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from .context import Context
from .values import Item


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
    def every(self) -> list[Item]:
        return [*self.positional, *self.named.values()]


LibraryRule: TypeAlias = Callable[[Context, Arguments], Item | None]
#: By full name, or by `.name` for a method.
LIBRARY: dict[str, LibraryRule] = {}


def models(**families: str) -> Callable[[LibraryRule], LibraryRule]:
    def register(rule: LibraryRule) -> LibraryRule:
        for module, names in families.items():
            LIBRARY.update(
                (f"{'' if module == 'methods' else module}.{name}", rule) for name in names.split()
            )
        return rule

    return register
