"""The `%%mlir` cell magic."""

from __future__ import annotations

import keyword
from typing import Any

from polyregion.affine import parse


def load_ipython_extension(shell: Any) -> None:
    """Register `%%mlir`. IPython calls this for `%load_ext polyregion.analysis.notebook`."""

    def mlir(line: str, cell: str) -> None:
        """%%mlir [NAME]

        Read the cell as MLIR, bind the module to NAME (by default `module`), and show its findings.
        """
        _run_cell(shell.user_ns, line.strip() or "module", cell)

    shell.register_magic_function(mlir, "cell", "mlir")


def _run_cell(namespace: dict[str, Any], name: str, cell: str) -> None:
    from IPython import display
    from IPython.core.error import UsageError

    from ..lint.findings import Options, lint
    from ..lint.formats.text import render_errors, render_findings, summary
    from .display import report_html

    if not name.isidentifier() or keyword.iskeyword(name):
        raise UsageError(f"%%mlir takes one Python name to bind the module to, not {name!r}")
    # The magic's own line is the cell's first, so line numbers are the editor's.
    module = parse("\n" + cell, name, strict=False)
    report = lint(module, Options(verbose=True))
    if report.errors:
        raise UsageError(f"{name} is not bound, as the cell has errors\n{render_errors(report).rstrip()}")
    namespace[name] = module
    text = render_errors(report) + render_findings(report.path, report.shown(shows_notes=True, strict=False))
    text += summary(report.totals(), is_verbose=True)
    bundle = {"text/plain": text, "text/html": report_html(text, name)}
    display.publish_display_data(bundle)  # type: ignore[no-untyped-call,unused-ignore]
