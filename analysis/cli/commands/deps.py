"""`polyregion deps`: the kind of each loop, and every dependence."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from functools import partial
from typing import Any

import islpy as isl

from polyregion.affine import Function, Node
from polyregion.affine.passes.lowering import with_recovered_loops
from polyregion.affine.text.source import printable

from ...dependences.analysis import Analysis, analysis_under
from ...dependences.dataflow import Dataflow, select
from ...dependences.dependence import Dependence, DependenceKind, distance_text
from ...dependences.kinds import loop_kinds
from ...lint.messages import subject
from ...lint.report import positioned
from ...model.assumptions.syntax import Assumption
from .common import add_analysis_arguments, add_file_arguments, for_each_function

_COLOURS = {
    DependenceKind.FLOW: "#0072B2",
    DependenceKind.ANTI: "#D55E00",
    DependenceKind.OUTPUT: "#009E73",
    DependenceKind.INPUT: "#999999",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file_arguments(parser, "dot")
    parser.add_argument("--value-based", action="store_true", help="keep only the last writer of each read")
    parser.add_argument("--include-input", action="store_true", help="also list reads after reads")
    parser.add_argument(
        "--recover-loops",
        action="store_true",
        help="take each scf.while and cycle of branches that counts for a loop",
    )
    add_analysis_arguments(parser, with_aliasing=True)


def execute(arguments: argparse.Namespace) -> int:
    describe = partial(_describe, arguments)
    if arguments.format != "dot":
        return for_each_function(arguments, describe)
    print("digraph dependences {\n  node [shape=box];")
    status = for_each_function(arguments, describe)
    print("}")
    return status


def _describe(
    arguments: argparse.Namespace, function: Function, assumptions: Sequence[Assumption]
) -> dict[str, Any] | str:
    if arguments.recover_loops:
        function = with_recovered_loops(function)
    analysis = analysis_under(function, arguments.may_alias, assumptions)
    dependences, flow = select(analysis, arguments.value_based, arguments.include_input)
    if arguments.format == "dot":
        return _dot(analysis, dependences)
    if arguments.format == "text":
        return _text(analysis, dependences, flow)
    return _fields(analysis, dependences, flow)


def _live_in(flow: Dataflow) -> dict[Node, isl.Map]:
    return {node: elements for node, elements in flow.live_in.items() if not elements.is_empty()}


def _fields(analysis: Analysis, dependences: list[Dependence], flow: Dataflow | None) -> dict[str, Any]:
    loops = [
        positioned(loop.op, {"line": loop.location.line, "iv": loop.iv.name, "kind": found.kind})
        for loop, found in loop_kinds(analysis).items()
    ]
    ends = {
        node: positioned(node, {"line": node.location.line, "column": node.location.column})
        for node in analysis.names
    }
    fields = {"loops": loops, "dependences": [_entry(found, ends) for found in dependences]}
    if flow:
        fields["live_in"] = [ends[node] | {"elements": str(live)} for node, live in _live_in(flow).items()]
    return fields


def _entry(found: Dependence, ends: dict[Node, dict[str, Any]]) -> dict[str, Any]:
    return {
        "source": ends[found.source],
        "sink": ends[found.sink],
        "memref": found.memref,
        "kind": found.kind,
        "depth": found.depth,
        "distance": found.distance,
        "exact": found.exact,
    }


def _text(analysis: Analysis, dependences: list[Dependence], flow: Dataflow | None) -> str:
    function = analysis.model.function
    lines = [f"{function.location}: {function.label}"]
    for loop, kind in loop_kinds(analysis).items():
        lines.append(f"  loop {loop.iv} at line {loop.location.line} is {kind}")
    ends = {node: f"{node.location.line}:{node.location.column}" for node in analysis.names}
    lines += [_line(found, ends) for found in dependences]
    if not dependences:
        lines.append("  no dependences")
    if flow:
        lines += [f"  live in at line {node.location.line}: {live}" for node, live in _live_in(flow).items()]
    return "".join(f"{printable(line)}\n" for line in lines)


def _line(found: Dependence, ends: dict[Node, str]) -> str:
    line = f"  {found.kind:6} {ends[found.source]} -> {ends[found.sink]} on {found.memref}"
    if found.distance:
        depth = f"depth {found.depth}" if found._conflict.is_carried else "in one iteration"
        line += f", {depth}, distance {distance_text(found.distance)}"
    if not found.exact:
        line += ", inexact"
    return line


def _quoted(*lines: str) -> str:
    """A DOT string. Graphviz reads `&...;` as an entity even in these."""
    escaped = (
        printable(line).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines
    )
    return '"' + "\\n".join(escaped) + '"'


def _dot(analysis: Analysis, dependences: list[Dependence]) -> str:
    function = analysis.model.function
    prefix = f"f{function.start}"
    if function.name is None:
        prefix += "_top"
    ids = {node: f"{prefix}_{name}" for node, name in analysis.names.items()}
    lines = [f"label={_quoted(function.label)};"]
    for node, id in ids.items():
        label = _quoted(subject(node), f"line {node.location.line}")
        lines.append(f"{id} [label={label}];")
    for found in dependences:
        lines.append(f"{ids[found.source]} -> {ids[found.sink]} [{_edge_attributes(found)}];")
    body = "".join(f"    {line}\n" for line in lines)
    return f"  subgraph cluster_{prefix} {{\n{body}  }}\n"


def _edge_attributes(found: Dependence) -> str:
    label = f"{found.kind} {distance_text(found.distance)}" if found.distance else found.kind
    attributes = f'label={_quoted(label)}, color="{_COLOURS[found.kind]}"'
    return attributes if found.exact else f"{attributes}, style=dashed"
