"""Public MLIR files from other projects, where POLYREGION_CORPUS names a folder of them."""

import json
import re
from collections import Counter, defaultdict
from operator import sub

import islpy as isl
import pytest
from support import elements

from polyregion.affine import parse, parse_file
from polyregion.analysis import MemRefRegion, check_bounds, dependence_graph

LLVM = "felixtensor+tree-sitter-mlir"
ACCESS = re.compile(r'(?:^\s*|= )"?(?:(?:affine|memref|vector)\.)?(?:load|store)\b')


def test_every_load_and_store_has_a_verdict(cli, corpus):
    report = json.loads(cli("check", "--format", "json", corpus).out)
    affine = Counter()
    for file in report["files"]:
        assert file["errors"] == []
        checks = [check for function in file["functions"] for check in function["checks"]]
        with open(file["path"], encoding="utf-8") as lines:
            written = {number for number, line in enumerate(lines, 1) if ACCESS.search(line.split("//")[0])}
        assert written <= {check["line"] for check in checks}, file["path"]
        affine.update(check["verdict"] for check in checks if check["op"] in ("affine.load", "affine.store"))
    assert (
        len(report["files"]) == len(list(corpus.rglob("*.mlir"))) and affine["unknown"] * 10 <= affine.total()
    )


@pytest.mark.parametrize("share", range(4))
def test_every_file_gives_its_regions_and_dependences_and_prints(cli, corpus, share):
    for path in sorted(corpus.rglob("*.mlir"))[share::4]:
        assert cli("deps", "--jobs", 1, path).status == 0, path
        module = parse_file(path)
        assert str(parse(str(module))) == str(module), path
        for access in (access for function in module for access in function.accesses[:20]):
            assert len(MemRefRegion.compute(access, len(access.loops)).symbols) == len(access.loops)


def test_llvms_expected_bound_errors(corpus):
    module = parse_file(corpus / LLVM / "affine-memref-bound-check.mlir")
    lines, expected = module.source.text.splitlines(), set()
    for number, line in enumerate(lines, 1):
        if found := re.search(r"expected-error(?:@([-+]\d+|above))? .*out of", line):
            above = next(k for k in range(number, 0, -1) if "affine." in lines[k - 1].split("//")[0])
            expected.add(above if found[1] == "above" else number + int(found[1] or 0))
    checks = check_bounds(module)
    # LLVM gives up on the one function with a product of variables.
    products = [check for check in checks if check.node.function.name == "test_semi_affine_bailout"]
    assert {check.line for check in checks if check.witness and check not in products} == expected
    assert [check.verdict for check in products] == ["conditional"]
    assert "unknown" not in {check.verdict for check in checks}


def test_kernel_calls_with_constant_arguments_are_decided(corpus):
    checks = (
        check
        for path in (corpus / "kumasento+polymer").glob("*.mlir")
        for check in check_bounds(parse_file(path))
    )
    calls = [check for check in checks if check.op == "func.call" and check.node.symbol.startswith("kernel_")]
    assert len(calls) == 30 and all(check.verdict == "safe" for check in calls)


def pairs_by_enumeration(source, sink, depth, common):
    """The distances at one depth, from every pair of iterations. None if there are too many to list."""

    def touches(access):
        region = MemRefRegion.compute(access, count := len(access.loops))
        if region.parameters:
            return None
        points = region.set.move_dims(isl.dim_type.set, 0, isl.dim_type.param, 0, count)
        cells = defaultdict(list)
        for point in elements(points):
            cells[point[count:]].append(point[:common])
        return cells

    first, second = touches(source), touches(sink)
    if first is None or second is None:
        return None
    deltas = {tuple(map(sub, b, a)) for cell in first for a in first[cell] for b in second.get(cell, ())}
    is_ordered = source.start < sink.start
    return [
        d for d in deltas if not any(d[: depth - 1]) and (d[depth - 1] > 0 if depth <= common else is_ordered)
    ]


def test_llvms_expected_dependences(corpus):
    """Where an answer differs from the remark, enumeration must side with ours."""
    module = parse_file(corpus / LLVM / "affine-memref-dependence-check.mlir")
    outcomes = Counter()
    for f in module:
        edges = {
            (a, b, e["depth"]): e for a, b, e in dependence_graph(f, include_input=False).edges(data=True)
        }
        accesses = [access for access in f.accesses if access.name.startswith("affine.")]
        remarks = re.findall(
            r"dependence from (\d+) to (\d+) at depth (\d+) = ([^}]*)", f.source.text[f.start : f.end]
        )
        for a, b, depth, answer in remarks:
            source, sink, depth = accesses[int(a)], accesses[int(b)], int(depth)
            edge, common = edges.get((source, sink, depth)), len(set(source.loops) & set(sink.loops))
            ends = [None if "inf" in end else int(end) for end in re.findall(r"[-+]inf|-?\d+", answer)]
            theirs = None if answer == "false" else tuple(zip(ends[::2], ends[1::2], strict=True))
            if (edge is None) == (theirs is None) and (not theirs or edge["distance"] == theirs):
                outcomes["agree"] += 1
                continue
            deltas = pairs_by_enumeration(source, sink, depth, common)
            assert deltas is not None, (f.name, a, b, depth, answer, edge)
            assert (edge and edge["distance"]) == (
                tuple((min(c), max(c)) for c in zip(*deltas, strict=True)) if deltas else None
            )
            outcomes[f.name, answer, str(edge and edge["distance"])] += 1

    assert outcomes["agree"] > 0.9 * outcomes.total()
