"""`polyregion diff`: whether functions touch the same memory after a pass as before it."""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Sequence
from typing import Any

from polyregion.affine import Function, Module
from polyregion.affine.reading import Reading, read
from polyregion.affine.tree.spans import header_span

from ...comparison.difference import Difference
from ...comparison.versions import Comparison, is_dump
from ...lint.formats import text
from ...lint.formats.colour import wants_colour
from ...lint.report import FileReport, Place, Remark
from ...lint.rules import Severity, UsageError
from ...model.assumptions.syntax import Assumption
from ..config import find_config
from ..files import load
from .common import add_config_argument, add_reading_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("before", metavar="BEFORE", help="an MLIR or Python file, or - for MLIR on standard input")
    add("after", metavar="AFTER", nargs="?", help="another, which a dump of passes as BEFORE does without")
    add("--format", choices=("text", "json"), default="text")
    add("--strict", action="store_true", help="also give exit 1 for anything that is not decided")
    add("--function", metavar="NAME", help="only the function of this name")
    add_reading_arguments(parser)
    add_config_argument(parser)
    add("--color", choices=("auto", "always", "never"), default="auto")


def execute(arguments: argparse.Namespace) -> int:
    paths = [path for path in (arguments.before, arguments.after) if path is not None]
    if paths == ["-", "-"]:
        raise UsageError("only one version can come from standard input")
    config = find_config(paths, arguments.config)
    how = Reading(
        arguments.all_functions or config.values.get("all-functions", False),
        config.ops,
        kernel_decorators=config.kernel_decorators,
    )
    modules = [_read(path, how, arguments.function) for path in paths]
    reports = [FileReport.on(module) for module in modules]
    sys.stderr.write("".join(map(text.render_errors, reports)))
    has_errors = any(report.errors for report in reports)
    if has_errors and not all(module.functions for module in modules):
        return 2
    assumptions = _assumptions(arguments.assume, config.values.get("assume", ()), modules)
    comparison = Comparison(modules[0], modules[1] if modules[1:] else None, assumptions)
    if not (comparison.compared or comparison.differences):
        raise UsageError(f"{modules[-1].source.path} has no function to compare")
    is_strict = arguments.strict or config.values.get("strict", False)
    if arguments.format == "json":
        sys.stdout.write(_json(comparison, reports))
    else:
        sys.stdout.write(_text(comparison, modules, is_strict, wants_colour(arguments.color)))
    if has_errors:
        return 2
    return 1 if any(is_strict or each.is_decided for each in comparison.differences) else 0


def _read(path: str, how: Reading, wanted: str | None) -> Module:
    source = load(path)
    # Of dumps from before each pass, the last that repeats a text names the pass that changes it.
    module = read(source, how._replace(repeats="IR Dump Before " in source.text))
    if wanted:
        module.functions = [each for each in module.functions if each.name == wanted.removeprefix("@")]
        if not (module.functions or module.errors):
            raise UsageError(f"{source.path} has no function {wanted}")
    return module


def _assumptions(
    flags: Sequence[str], configured: Sequence[str], modules: Sequence[Module]
) -> list[Assumption]:
    given = [Assumption(each) for each in flags]
    for assumption in given:
        if not any(assumption.fits(function) for module in modules for function in module):
            raise UsageError(f"no function has all the arguments that --assume '{assumption.text}' names")
    return [*map(Assumption, configured), *given]


def _remark(difference: Difference) -> Remark:
    node = difference.node
    span = header_span(node) if isinstance(node, Function) else (node.start, node.end)
    return Remark(Place.of(node.source, *span), difference.message, node.source.excerpt(*span))


def _text(comparison: Comparison, modules: Sequence[Module], is_strict: bool, colour: bool) -> str:
    decided = [each for each in comparison.differences if each.is_decided]
    undecided = [each for each in comparison.differences if not each.is_decided]
    blocks = [
        text.render_remark(each.location.path, severity, _remark(each), label, colour)
        for group, severity, label in ((decided, Severity.ERROR, ""), (undecided, Severity.NOTE, "undecided"))
        for each in group
    ]
    summary = f"{text.counted(len(comparison.compared), 'function')} compared"
    if is_dump(dump := modules[-1]):
        dumps = sum(1 for part in dump.parts if part.dump) + dump.num_repeats
        summary += f" over {text.counted(dumps, 'dump')}"
    summary += f": {text.counted(len(decided), 'difference')}"
    lines = [f"{summary}, {len(undecided)} undecided" if undecided else summary]
    if _misses_first_pass(modules):
        lines.append("the first pass is not judged: give its input too, as in `polyregion diff INPUT DUMP`")
    if is_strict and undecided:
        lines.append("--strict fails the run for what is undecided")
    return "".join([*blocks, "\n" if blocks else "", *(f"{line}\n" for line in lines)])


def _misses_first_pass(modules: Sequence[Module]) -> bool:
    first = modules[0].functions[0].part.dump
    return first is not None and first.startswith("After ")


def _json(comparison: Comparison, reports: Sequence[FileReport]) -> str:
    result = {
        "version": 1,
        "functions": [function.name for function in comparison.compared],
        "differences": [_entry(each) for each in comparison.differences if each.is_decided],
        "undecided": [_entry(each) for each in comparison.differences if not each.is_decided],
        "errors": [{"path": report.path} | error.to_json() for report in reports for error in report.errors],
    }
    return json.dumps(result) + "\n"


def _entry(difference: Difference) -> dict[str, Any]:
    fields = "function", "memref", "kind", "only_in", "element", "parameters", "reason"
    entry = {"path": difference.location.path} | _remark(difference).to_json()
    return entry | {name: getattr(difference, name) for name in fields} | {"pass": difference.dump}
