"""`polyregion check`: the lint."""

from __future__ import annotations

import argparse
import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import StrEnum
from functools import partial
from importlib.util import find_spec
from itertools import count
from pathlib import Path

from polyregion.affine import Function, Module
from polyregion.affine.reading import Reading, is_python
from polyregion.affine.text.checked_tree import CheckedTree

from ...bounds.checks import Check
from ...lint import baseline
from ...lint.findings import Sift, lint
from ...lint.formats import text
from ...lint.formats.colour import wants_colour
from ...lint.formats.frame import render_json
from ...lint.formats.github import render_annotations
from ...lint.options import Options
from ...lint.report import TOP, FileReport, Finding, Remark
from ...lint.rules import RULES, SEVERITIES, UNCHECKED, Severity, rule_names
from ...model.assumptions.syntax import Assumption
from ..config import Config, find_config
from ..files import SUFFIXES, discover
from ..scanning import scan
from ..version import version
from .common import add_analysis_arguments, add_config_argument, require_used

_MAX_CONTRACTS = 10
#: What each exit status means, as a page says it.
_OUTCOMES = ("passed", "failed", "some input could not be read")


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    SARIF = "sarif"
    GITHUB = "github"
    HTML = "html"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="files or folders, or - for MLIR on standard input")
    add("--format", choices=[kind.value for kind in Format], default="text")
    add("--fail-on", choices=SEVERITIES[::-1], help="the least severity that gives exit 1 (default: error)")
    add("--strict", action="store_true", help="also give exit 1 for anything that is unknown or unchecked")
    add("--select", action="append", metavar="RULES", help="report only these rules, with commas between")
    add("--ignore", action="append", default=[], metavar="RULES", help="do not report these rules")
    add_analysis_arguments(parser, with_aliasing=True)
    add("--baseline", type=Path, metavar="FILE", help="do not report the findings that this file lists")
    add("--write-baseline", type=Path, metavar="FILE", help="record the present findings in this file")
    add_config_argument(parser)
    add("--force-exclude", action="store_true", help="apply excludes to paths on the command line too")
    add("--color", choices=("auto", "always", "never"), default="auto")
    add("-v", "--verbose", action="store_true", help="also list what is unknown or unchecked, and why")


def _options(arguments: argparse.Namespace, config: Config) -> Options:
    """Flags replace `select` from the configuration, and add to its `ignore` and `assume`."""
    values = config.values
    rules = rule_names(arguments.select or values.get("select", RULES))
    if arguments.strict:
        rules |= {"unknown"}
    rules -= rule_names(arguments.ignore)
    if not arguments.select:
        rules -= rule_names(values.get("ignore", ()))
    return Options(
        rules,
        tuple(Assumption(given).text for given in (*values.get("assume", ()), *arguments.assume)),
        arguments.may_alias or values.get("may-alias", False),
        arguments.all_functions or values.get("all-functions", False),
        listing=arguments.format == Format.JSON,
        verbose=arguments.verbose and (_prints_text(arguments) or arguments.format == Format.HTML),
        draw=_draw if arguments.format == Format.HTML and _can_draw() else None,
    )


def _can_draw() -> bool:
    return find_spec("matplotlib") is not None


def _draw(check: Check) -> bytes | None:
    os.environ["MPLBACKEND"] = "agg"  # matplotlib cannot be imported if this names a backend that it lacks.
    from ...notebook.snapshots import snapshot  # Only a page with an overflow pays for matplotlib.

    return snapshot(check)


def _prints_text(arguments: argparse.Namespace) -> bool:
    return arguments.format == Format.TEXT and not arguments.write_baseline


def _printed_severities(arguments: argparse.Namespace, shows_notes: bool) -> frozenset[Severity]:
    if arguments.format == Format.TEXT and arguments.write_baseline:
        return frozenset()
    if shows_notes or arguments.strict or arguments.format in (Format.JSON, Format.HTML):
        return frozenset(Severity)
    return frozenset(Severity) - {Severity.NOTE}


def _reports(
    arguments: argparse.Namespace, config: Config, options: Options, sift: Sift | None
) -> Iterator[FileReport]:
    """One for each file, and one more for each folder that has nothing to check."""
    found = discover(arguments.paths, config, arguments.force_exclude)
    files = list(dict.fromkeys(file for group in found.values() for file in group))

    def analyse(module: Module, functions: Sequence[Function]) -> FileReport:
        report = lint(module, options, functions, sift)
        if arguments.format == Format.HTML:
            from ...lint.formats.listing import listing

            report.listing = listing(module.source, report)
        return report

    idle = set()
    tree = CheckedTree(files, [path for path in found if os.path.isdir(path)])
    how = Reading(
        options.all_functions,
        config.ops,
        repeats=False,
        kernel_decorators=config.kernel_decorators,
        checked=tree,
    )
    for report in scan(files, analyse, how, arguments.jobs):
        if is_python(report.path) and not (report.counts["functions"] or report.errors):
            idle.add(report.path)
        yield report
    for path, group in found.items():
        if os.path.isdir(path) and idle.issuperset(group):
            advice = "no kernel, and --all-functions is off" if group else f"no {', '.join(SUFFIXES)} file"
            yield FileReport(path, [Remark(TOP, f"nothing to check in this folder: it has {advice}")])


def _baseline_path(arguments: argparse.Namespace, config: Config) -> Path | None:
    """The baseline to apply. A run that records one reports every finding to it."""
    if arguments.write_baseline:
        return None
    if arguments.baseline:
        return Path(arguments.baseline)
    if name := config.values.get("baseline"):
        return config.root / str(name)
    return None


def execute(arguments: argparse.Namespace) -> int:
    config = find_config(arguments.paths, arguments.config)
    arguments.strict = arguments.strict or config.values.get("strict", False)
    options = _options(arguments, config)
    if not options.rules:
        print("polyregion: warning: no rule is selected, so no finding is reported", file=sys.stderr)
    fail_on = Severity(arguments.fail_on or config.values.get("fail-on", Severity.ERROR))
    baseline_path = _baseline_path(arguments, config)
    sift = partial(baseline.apply, baseline_path, baseline.read(baseline_path)) if baseline_path else None
    selects_only_notes = all(RULES[name].severity is Severity.NOTE for name in options.rules)
    shows_notes = arguments.verbose or fail_on is Severity.NOTE or selects_only_notes
    options = replace(options, explained=_printed_severities(arguments, shows_notes))

    identifies = bool(baseline_path or arguments.write_baseline) or arguments.format == Format.SARIF
    options = replace(options, identifies=identifies)

    may_fold = _prints_text(arguments) and not arguments.verbose
    may_fold &= fail_on.rank > RULES["conditional"].severity.rank
    if may_fold:
        contracts = count(1)  # Each process counts its own, which are no more than all.
        options = replace(options, is_folded=lambda: next(contracts) > _MAX_CONTRACTS)
    reports, printer = [], _Printer(arguments, shows_notes, may_fold)
    for report in _reports(arguments, config, options, sift):
        reports.append(report)
        printer.add(report)
    printer.flush()
    if arguments.write_baseline:
        recorded = options.rules | {UNCHECKED.name} if arguments.strict else options.rules
        written = baseline.write(arguments.write_baseline, reports, recorded)
        print(f"recorded {text.counted(written, 'finding')} in the baseline", file=sys.stderr)
    status = _status(arguments, reports, fail_on)
    if arguments.format == Format.HTML:
        require_used(arguments.assume, reports)  # The page would say that the run has passed.
    sys.stdout.write(_ending(arguments, reports, shows_notes, printer, status))
    require_used(arguments.assume, reports)
    return status


def _status(arguments: argparse.Namespace, reports: Sequence[FileReport], fail_on: Severity) -> int:
    if any(report.errors for report in reports):
        return 2
    if arguments.write_baseline:
        return 0
    is_failing = any(found.severity.rank >= fail_on.rank for report in reports for found in report.findings)
    return 1 if is_failing or _strict_failures(arguments, reports) else 0


def _strict_failures(arguments: argparse.Namespace, reports: Sequence[FileReport]) -> int:
    if not arguments.strict or arguments.write_baseline:
        return 0
    return sum(len(report.undecided()) for report in reports)


class _Printer:
    """Shows each file's findings once it is known whether the contracts will be too many to list."""

    def __init__(self, arguments: argparse.Namespace, shows_notes: bool, may_fold: bool) -> None:
        self._arguments = arguments
        self._shows_notes = shows_notes
        self._may_fold = may_fold
        self._waiting: list[FileReport] = []
        self._contracts = 0
        self.has_printed = False

    @property
    def folded(self) -> int:
        """How many contracts the summary stands for."""
        return self._contracts if self._contracts > _MAX_CONTRACTS else 0

    def add(self, report: FileReport) -> None:
        self._waiting.append(report)
        if self._may_fold:
            self._contracts += sum(1 for finding in report.findings if finding.rule == "conditional")
        if self.folded or not self._contracts:
            self.flush()

    def flush(self) -> None:
        for report in self._waiting:
            shown = report.shown(self._shows_notes, self._arguments.strict)
            if self.folded:
                shown = [finding for finding in shown if finding.rule != "conditional"]
            self.has_printed |= _show(self._arguments, report, shown)
        self._waiting.clear()


def _show(arguments: argparse.Namespace, report: FileReport, shown: Sequence[Finding]) -> bool:
    """Print what the format can say as soon as a file is done. Returns whether there was anything."""
    output = ""
    if arguments.format == Format.GITHUB:
        output = render_annotations(report, shown)
    elif arguments.format == Format.TEXT:
        colour = wants_colour(arguments.color)
        output = text.render_errors(report, colour)
        if not arguments.write_baseline:
            output += text.render_findings(report.path, shown, colour)
    else:
        sys.stderr.write(text.render_errors(report))
    if output:
        print(output, end="", flush=True)
    return bool(output)


def _ending(
    arguments: argparse.Namespace,
    reports: list[FileReport],
    shows_notes: bool,
    printer: _Printer,
    status: int,
) -> str:
    if arguments.format == Format.JSON:
        return render_json(reports)
    if arguments.format == Format.SARIF:
        from ...lint.formats.sarif import render_sarif  # Its hashes take a while to import.

        return render_sarif(reports, shows_notes, arguments.strict, version())
    if arguments.format == Format.HTML:
        from ...lint.formats.page import render_page

        require_used(arguments.assume, reports)  # The page would say that a run passed which does not.
        return render_page(reports, _OUTCOMES[status], _can_draw(), version())
    totals = sum((report.totals() for report in reports), Counter[str]())
    totals["folded"] = printer.folded
    failures = _strict_failures(arguments, reports)
    summary = text.summary(totals, arguments.verbose or failures > 0)
    if failures:
        summary += f"{text.strict_failure(failures)}\n"
    return f"\n{summary}" if printer.has_printed else summary
