"""`polyregion deps`: the kind of each loop, and every dependence."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import Any

from polyregion.affine import Function, Loop
from polyregion.affine.text.source import printable

from ...dependences.analysis import Analysis, analysis_under
from ...dependences.dataflow import select
from ...dependences.dependence import Dependence, distance_text
from ...dependences.kinds import LoopKind, loop_kinds
from ...lint.messages import subject
from ...lint.report import positioned
from ...model.assumptions import Assumption
from .common import add_analysis_arguments, add_file_arguments, for_each_function

_COLOURS = {"flow": "#0072B2", "anti": "#D55E00", "output": "#009E73", "input": "#999999"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file_arguments(parser, "dot")
    parser.add_argument("--value-based", action="store_true", help="keep only the last writer of each read")
    parser.add_argument("--include-input", action="store_true", help="also list reads after reads")
    add_analysis_arguments(parser, with_aliasing=True)


def execute(arguments: argparse.Namespace) -> int:
    def describe(function: Function, assumptions: Sequence[Assumption]) -> dict[str, Any] | str:
        analysis = analysis_under(function, arguments.may_alias, assumptions)
        dependences, flow = select(analysis, arguments.value_based, arguments.include_input)
        if arguments.format == "dot":
            return _dot(analysis, dependences)
        live_in = (
            {node: found for node, found in flow.live_in.items() if not found.is_empty()} if flow else {}
        )
        kinds = loop_kinds(analysis)
        if arguments.format == "text":
            reads = "".join(
                f"  live in at line {node.location.line}: {found}\n" for node, found in live_in.items()
            )
            return _text(analysis, kinds, dependences) + reads
        loops = [
            positioned(k.op, {"line": k.location.line, "iv": k.iv.name, "kind": v.kind})
            for k, v in kinds.items()
        ]
        ends = {
            n: positioned(n, {"line": n.location.line, "column": n.location.column}) for n in analysis.names
        }
        fields = {"loops": loops, "dependences": [_entry(found, ends) for found in dependences]}
        return fields | (
            {"live_in": [ends[n] | {"elements": str(m)} for n, m in live_in.items()]} if flow else {}
        )

    if arguments.format != "dot":
        return for_each_function(arguments, describe)
    print("digraph dependences {\n  node [shape=box];")
    status = for_each_function(arguments, describe)
    print("}")
    return status


def _entry(found: Dependence, ends: dict[Any, dict[str, Any]]) -> dict[str, Any]:
    return {
        "source": ends[found.source],
        "sink": ends[found.sink],
        "memref": found.memref,
        "kind": found.kind,
        "depth": found.depth,
        "distance": found.distance,
        "exact": found.exact,
    }


def _text(analysis: Analysis, kinds: dict[Loop, LoopKind], dependences: list[Dependence]) -> str:
    function = analysis.model.function
    lines = [f"{function.location}: {function.label}"]
    lines += [f"  loop {loop.iv} at line {loop.location.line} is {kind}" for loop, kind in kinds.items()]
    ends = {node: f"{node.location.line}:{node.location.column}" for node in analysis.names}
    for found in dependences:
        depth = f"depth {found.depth}" if found._conflict.is_carried else "in one iteration"
        within = f", {depth}, distance {distance_text(found.distance)}" if found.distance else ""
        doubt = "" if found.exact else ", inexact"
        lines.append(
            f"  {found.kind:6} {ends[found.source]} -> {ends[found.sink]} on {found.memref}{within}{doubt}"
        )
    return "".join(f"{printable(line)}\n" for line in lines + ["  no dependences"] * (not dependences))


def _quoted(*lines: str) -> str:
    """A DOT string. Graphviz reads `&...;` as an entity even in these."""
    escaped = (
        printable(line).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines
    )
    return '"' + "\\n".join(escaped) + '"'


def _dot(analysis: Analysis, dependences: list[Dependence]) -> str:
    function = analysis.model.function
    prefix = f"f{function.start}{'_top' * (function.name is None)}"
    ids = {node: f"{prefix}_{name}" for node, name in analysis.names.items()}
    lines = [f"label={_quoted(function.label)};"]
    lines += [
        f"{id} [label={_quoted(subject(node), f'line {node.location.line}')}];" for node, id in ids.items()
    ]
    for found in dependences:
        label = _quoted(f"{found.kind} {distance_text(found.distance) if found.distance else ''}".strip())
        style = f'color="{_COLOURS[found.kind]}"' + ", style=dashed" * (not found.exact)
        lines.append(f"{ids[found.source]} -> {ids[found.sink]} [label={label}, {style}];")
    return f"  subgraph cluster_{prefix} {{\n" + "".join(f"    {line}\n" for line in lines) + "  }\n"
