"""Lets a result show itself in a notebook, without importing what draws it."""

from collections.abc import Callable

#: The package `polyregion.analysis` supplies it.
to_html: Callable[[object], str | None]


class Displayed:
    """A result for which `notebook.display` has HTML."""

    __slots__ = ()

    def _repr_html_(self) -> str | None:
        return to_html(self)  # noqa: F821
