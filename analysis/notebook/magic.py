"""The `%%mlir` cell magic."""

from __future__ import annotations

import keyword
from typing import Any

from polyregion.affine import Module, parse


class _RunningCell:
    """IPython drops blank lines above a magic before it runs it, so this notes each cell as it was typed."""

    def __init__(self) -> None:
        self._typed = ""

    def note(self, info: Any) -> None:
        self._typed = info.raw_cell or ""

    def lines_above(self) -> int:
        """How many lines of the running cell come before its MLIR. The magic's own is one of them."""
        above, magic, _ = self._typed.partition("%%mlir")
        if not magic or above.strip():
            return 1  # It was called from Python.
        return above.count("\n") + 1


_CELL = _RunningCell()


def load_ipython_extension(shell: Any) -> None:
    """Register `%%mlir`. IPython calls this for `%load_ext polyregion.analysis.notebook`."""

    def mlir(line: str, cell: str) -> None:
        """%%mlir [NAME]

        Read the cell as MLIR, bind the module to NAME (by default `module`), and show its findings.
        """
        _run_cell(shell.user_ns, line.strip() or "module", "\n" * _CELL.lines_above() + cell)

    shell.events.register("pre_run_cell", _CELL.note)
    shell.register_magic_function(mlir, "cell", "mlir")


def _run_cell(namespace: dict[str, Any], name: str, text: str) -> None:
    from IPython import display
    from IPython.core.error import UsageError

    from ..lint.findings import lint
    from ..lint.formats.text import render_errors, render_findings, summary
    from ..lint.options import Options
    from .annotated import report_html

    if not name.isidentifier() or keyword.iskeyword(name):
        raise UsageError(f"%%mlir takes one Python name to bind the module to, not {name!r}")
    # Later cells must not go on with an earlier version of this one, whatever stops it.
    if isinstance(namespace.get(name), Module):
        del namespace[name]
    module = parse(text, name, strict=False)
    report = lint(module, Options(verbose=True))
    if report.errors:
        state = "keeps its value, which is no module" if name in namespace else "is not bound"
        raise UsageError(f"{name} {state}, as the cell has errors\n{render_errors(report).rstrip()}")
    namespace[name] = module
    shown = render_findings(report.path, report.shown(shows_notes=True, strict=False))
    shown += summary(report.totals(), is_verbose=True)
    bundle = {"text/plain": shown, "text/html": report_html(shown, name)}
    display.publish_display_data(bundle)  # type: ignore[no-untyped-call,unused-ignore]
