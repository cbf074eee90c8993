"""Loop nests in Jupyter: plots, the `%%mlir` cell magic and the explorer.

Importing this needs neither matplotlib nor ipywidgets. Calling something that does says what to install.
"""

from __future__ import annotations

import sys
from importlib import import_module
from typing import TYPE_CHECKING, NoReturn

from .. import isl_limit
from .magic import load_ipython_extension

if TYPE_CHECKING:
    from .domain_plot import plot_domain
    from .explorer import explore
    from .footprint_plot import plot_footprint
    from .graph_plot import plot_dependences
    from .region_plot import plot_region, plot_view
    from .thread_plot import plot_threads

__all__ = [
    "explore",
    "load_ipython_extension",
    "plot_dependences",
    "plot_domain",
    "plot_footprint",
    "plot_region",
    "plot_threads",
    "plot_view",
]

_HOMES = {
    "explore": ".explorer",
    "plot_dependences": ".graph_plot",
    "plot_domain": ".domain_plot",
    "plot_footprint": ".footprint_plot",
    "plot_region": ".region_plot",
    "plot_threads": ".thread_plot",
    "plot_view": ".region_plot",
}


@isl_limit.without_callers_limit
def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return isl_limit.exported(getattr(import_module(_HOMES[name], __name__), name), __name__)
    except ModuleNotFoundError as error:
        missing = (error.name or "").partition(".")[0]
        if missing not in ("matplotlib", "ipywidgets"):
            raise

    def needs_extra(*arguments: object, **keywords: object) -> NoReturn:
        advice = 'run pip install ".[notebook]" in the polyregion checkout, and restart Python'
        raise ModuleNotFoundError(f"{name} needs {missing}: {advice}", name=missing)

    return needs_extra


def __dir__() -> list[str]:
    return __all__


def _register_in_running_shell() -> None:
    """Importing this package is enough to get `%%mlir`. Outside IPython, that imports nothing."""
    ipython = sys.modules.get("IPython")
    if ipython is not None and (shell := ipython.get_ipython()):
        load_ipython_extension(shell)


_register_in_running_shell()
