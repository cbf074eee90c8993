"""A helper for pytest and other test runners."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence

from polyregion.affine import Module
from polyregion.affine.targets import Target, load

from ..model.assumptions.syntax import as_assumptions
from .findings import lint
from .formats.text import render_errors, render_findings
from .options import Options


class UncheckedWarning(UserWarning):
    """`assert_in_bounds` passed, but did not look at everything."""


def assert_in_bounds(
    target: Target,
    *,
    assume: str | Iterable[str] = (),
    allow_conditional: bool = False,
    allow_unknown: bool = False,
    strict: bool = False,
    ops: Mapping[str, str] | None = None,
    kernel_decorators: Sequence[str] = (),
) -> None:
    """Raise AssertionError, with the lint's report, unless every check is proved safe. That is exact.

    `target` is a module, a function, a path, text, or a Python kernel. As in the lint, `ignore`
    comments count, and a private function is judged by its calls. A target with no function fails.
    What is unchecked gives an `UncheckedWarning`, or with `strict` fails too.
    `ops` and `kernel_decorators` are those of `parse_file`, for a target that is yet to be read.
    """
    __tracebackhide__ = True
    loaded = load(target, ops, kernel_decorators)
    if isinstance(loaded, Module):
        module, functions = loaded, loaded.functions
    else:
        module, functions = Module(loaded.source, []), [loaded]
    rules = {"out-of-bounds"}
    if not allow_conditional:
        rules.add("conditional")
    if not allow_unknown:
        rules.add("unknown")
    texts = tuple(assumption.text for assumption in as_assumptions(assume, functions))
    report = lint(module, Options(frozenset(rules), texts, verbose=True), functions)
    if report.errors or report.findings or (strict and report.unchecked):
        shown = report.shown(shows_notes=True, strict=True) if strict else report.findings
        text = render_errors(report) + render_findings(report.path, shown)
        raise AssertionError(f"not proved to be in bounds:\n{text}")
    unchecked = render_findings(report.path, report.unchecked)
    if not report.counts["functions"]:
        raise AssertionError(f"{module.source.path} has no function to check\n{unchecked}".rstrip())
    if unchecked:
        message = f"not everything was checked, which strict=True makes a failure:\n{unchecked}"
        warnings.warn(message.rstrip(), UncheckedWarning, stacklevel=3)  # Past `isl_limit.exported`.
