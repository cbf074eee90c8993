"""Which faults the lint finds when they are planted in real kernels: `python benchmarks/faults.py FOLDER`.

FOLDER is as for `packages.py`. The faults are off-by-ones and swapped axes, chosen from the syntax alone.
Nothing here knows what the lint can find, so some are harmless and some only change a contract.
"""

from __future__ import annotations

import argparse
import ast
import random
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from packages import ALARMS, reading_of, spelled_kernels, syntax_of

from polyregion.affine.reading import Reading, read
from polyregion.affine.text.source import Source
from polyregion.analysis.lint.findings import lint
from polyregion.analysis.lint.options import Options

_RANGE = re.compile(r"(\w+\.)?p?range")
_ALLOCATION = re.compile(r"(np|numpy)\.(zeros|ones|empty|full)")


class Fault(NamedTuple):
    """`node`, in the function that starts at line `kernel`, is to be written as `text`."""

    kind: str
    kernel: int
    node: ast.expr
    text: str

    def planted_in(self, source: str) -> str:
        """The lines keep their numbers."""
        node, lines = self.node, source.encode().split(b"\n")
        first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
        text = self.text if first == last else "(" + self.text + "\n" * (last - first) + ")"
        changed = lines[first][: node.col_offset] + text.encode() + lines[last][node.end_col_offset :]
        return b"\n".join([*lines[:first], changed, *lines[last + 1 :]]).decode()


def faults_in(kernel: ast.FunctionDef) -> list[Fault]:
    """Every fault that can be planted in a function."""
    found = [
        Fault(kind, kernel.lineno, node, text)
        for kind, plant in KINDS.items()
        for node, text in plant(kernel)
    ]
    return list({(fault.node, fault.text): fault for fault in found}.values())


Changes = Iterator[tuple[ast.expr, str]]


def _indices(subscript: ast.Subscript) -> list[ast.expr]:
    return subscript.slice.elts if isinstance(subscript.slice, ast.Tuple) else [subscript.slice]


def _subscripts(node: ast.AST) -> list[ast.Subscript]:
    """Those of arrays, as far as their spelling tells."""
    inner = (part for statement in getattr(node, "body", ()) for part in ast.walk(statement))
    return [
        part
        for part in inner
        if isinstance(part, ast.Subscript) and not ast.unparse(part.value).endswith("shape")
    ]


def _uses_as_index(node: ast.AST, name: ast.expr) -> list[ast.expr]:
    """The subscripts in the body of `node` that are just this variable."""
    indices = (index for subscript in _subscripts(node) for index in _indices(subscript))
    return [index for index in indices if isinstance(index, ast.Name) and index.id == ast.unparse(name)]


def _counting_loops(kernel: ast.FunctionDef) -> Iterator[tuple[ast.For, ast.expr]]:
    """Each loop over a range without a step, with its end."""
    for node in ast.walk(kernel):
        match node:
            case ast.For(iter=ast.Call(func, [stop] | [_, stop])) if _RANGE.fullmatch(ast.unparse(func)):
                yield node, stop


def _allocated_sizes(kernel: ast.FunctionDef) -> Iterator[ast.expr]:
    """The shape of each new array that is subscripted."""
    subscripted = {ast.unparse(subscript.value) for subscript in _subscripts(kernel)}
    for node in ast.walk(kernel):
        match node:
            case ast.Assign([ast.Name(name)], ast.Call(func, [shape, *_])) if name in subscripted:
                if _ALLOCATION.fullmatch(ast.unparse(func)) and not ast.unparse(shape).endswith("shape"):
                    yield shape


def _plus(node: ast.expr, operator: ast.operator) -> str:
    return ast.unparse(ast.BinOp(node, operator, ast.Constant(1)))


def _swapped(node: ast.expr) -> Changes:
    """The first two items of a tuple in the other order, if that makes a difference."""
    if isinstance(node, ast.Tuple) and len(node.elts) > 1:
        first, second, *rest = map(ast.unparse, node.elts)
        if first != second and not any(isinstance(item, ast.Slice) for item in node.elts):
            yield node, f"({', '.join([second, first, *rest])})"


def _longer_loop(kernel: ast.FunctionDef) -> Changes:
    for loop, stop in _counting_loops(kernel):
        if _uses_as_index(loop, loop.target):
            yield stop, _plus(stop, ast.Add())
    for node in ast.walk(kernel):
        if isinstance(node, ast.While):
            for test in node.test.values if isinstance(node.test, ast.BoolOp) else [node.test]:
                match test:
                    case ast.Compare(left, [ast.Lt()], right) if _uses_as_index(node, left):
                        yield test, ast.unparse(ast.Compare(left, [ast.LtE()], right))


def _next_element(kernel: ast.FunctionDef) -> Changes:
    for loop, _ in _counting_loops(kernel):
        yield from ((index, _plus(index, ast.Add())) for index in _uses_as_index(loop, loop.target))


def _shorter_array(kernel: ast.FunctionDef) -> Changes:
    for shape in _allocated_sizes(kernel):
        for size in shape.elts if isinstance(shape, ast.Tuple) else [shape]:
            yield size, _plus(size, ast.Sub())


def _swapped_subscripts(kernel: ast.FunctionDef) -> Changes:
    for subscript in _subscripts(kernel):
        yield from _swapped(subscript.slice)


def _swapped_sizes(kernel: ast.FunctionDef) -> Changes:
    for shape in _allocated_sizes(kernel):
        yield from _swapped(shape)
    matrices = {ast.unparse(each.value) for each in _subscripts(kernel) if len(_indices(each)) > 1}
    for node in ast.walk(kernel):
        match node:
            case ast.Assign([target], ast.Attribute(attr="shape")):
                yield from _swapped(target)
            case ast.Subscript(ast.Attribute(array, "shape"), ast.Constant(0 | 1 as axis)):
                if ast.unparse(array) in matrices:
                    yield node.slice, str(1 - int(axis))


KINDS = {
    "a loop runs once more": _longer_loop,
    "a subscript is one more": _next_element,
    "a new array is one shorter": _shorter_array,
    "two subscripts are swapped": _swapped_subscripts,
    "two sizes are swapped": _swapped_sizes,
}


def _candidates(folder: Path, how: Reading) -> Iterator[tuple[Source, list[Fault]]]:
    """Each kernel in which something can be planted."""
    for source in map(Source.read, sorted(folder.rglob("*.py"))):
        lines = set(spelled_kernels(source.text, how.kernel_decorators))
        for node in syntax_of(source.text) if lines else ():
            if isinstance(node, ast.FunctionDef) and node.lineno in lines and (faults := faults_in(node)):
                yield source, faults


def _alarms(source: Source, how: Reading, line: int) -> Counter[tuple[str, int]]:
    """The rules and lines of those in one kernel."""
    module = read(source, how)
    module.hosts = []
    kernel = [function for function in module.functions if function.location.line == line]
    options = Options(rules=frozenset(ALARMS), explained=frozenset(), identifies=False)
    return Counter((found.rule, found.remark.place.line) for found in lint(module, options, kernel).findings)


def _trials(folder: Path, count: int, seed: int) -> Iterator[tuple[str, bool]]:
    """One fault in each of so many kernels. Its kind is drawn first, as some kinds have far more places."""
    rng, how = random.Random(f"{folder.name} {seed}"), reading_of(folder)
    kernels = list(_candidates(folder, how))
    for source, faults in rng.sample(kernels, min(count, len(kernels))):
        kind = rng.choice(sorted({fault.kind for fault in faults}))
        fault = rng.choice([fault for fault in faults if fault.kind == kind])
        faulty = Source(fault.planted_in(source.text), source.path, source.language)
        new = _alarms(faulty, how, fault.kernel)
        if new:
            new -= _alarms(source, how, fault.kernel)
        rules = ", ".join(sorted({rule for rule, _ in new})) or "missed"
        change = f"`{ast.unparse(fault.node)}` to `{fault.text}`"
        print(f"{source.path}:{fault.node.lineno}: {kind}, {change}: {rules}", flush=True)
        yield kind, bool(new)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=15, help="faults for each package")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    folders = sorted(path for path in arguments.folder.iterdir() if path.is_dir())
    trials = [trial for folder in folders for trial in _trials(folder, arguments.count, arguments.seed)]
    print("\n| Fault | Planted | With a new alarm |\n|---|---|---|")
    for name in (*KINDS, "all"):
        found = [is_found for kind, is_found in trials if name in (kind, "all")]
        print(f"| {name} | {len(found)} | {sum(found)} |")


if __name__ == "__main__":
    main()
