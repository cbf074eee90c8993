"""How the lint does on real Numba packages: `python benchmarks/packages.py FOLDER`.

Each folder in FOLDER holds one unpacked package. Nothing of it is imported or run. Kernels are counted
here from their spelling alone, so that the count shares no code with the reader.
"""

from __future__ import annotations

import argparse
import ast
import re
import signal
import sys
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from polyregion.affine.reading import Reading, read
from polyregion.affine.text.checked_tree import CheckedTree
from polyregion.affine.text.source import Source
from polyregion.affine.tree import Function
from polyregion.affine.tree.functions import KernelCall
from polyregion.analysis.lint.findings import lint
from polyregion.analysis.lint.options import Options

ALARMS = ("out-of-bounds", "race", "suspect", "possible-overflow", "divergent-barrier")
#: Decorators of the packages in the manual whose work cannot be seen.
KERNEL_DECORATORS = {
    "numbagg": tuple(
        f"numbagg.decorators.{name}"
        for name in ("ndaggregate", "ndfill", "ndmatrix", "ndquantile", "ndreduce", "groupndreduce")
        + ("ndmove", "ndmoveexp", "ndmovematrix", "ndmoveexpmatrix")
    )
}
_COMPILES = re.compile(
    r"(?!np\.|numpy\.)([\w.]*\.)?(\w*jit(_parallel)?|(gu)?vectorize|stencil|cfunc|\w*jitable)"
)
_OF_THE_GPU = re.compile(r"cuda\.")


class OutOfTime(BaseException):
    """No handler in the lint may take it for an error of the file."""


def syntax_of(text: str) -> list[ast.AST]:
    """Nothing for a file that needs a newer Python. If it has kernels, the reader says so."""
    with warnings.catch_warnings(action="ignore"), suppress(SyntaxError):
        return list(ast.walk(ast.parse(text)))
    return []


def _head(node: ast.expr) -> str:
    while isinstance(node, ast.Call):
        node = node.func
    return ast.unparse(node)


def _compiles(node: ast.expr, imported: dict[str, str], own: tuple[str, ...]) -> bool:
    name = _head(node)
    if any(name.partition(".")[0] == each.rpartition(".")[2] for each in own):
        return True
    if name == "vectorize" and not imported.get(name, "").startswith("numba"):
        return False
    return bool(_COMPILES.fullmatch(name)) and not _OF_THE_GPU.search(name)


def spelled_kernels(text: str, own: tuple[str, ...]) -> Iterator[int]:
    """The lines of the functions that look as if Numba compiles them for the CPU."""
    nodes = syntax_of(text)
    imports = (node for node in nodes if isinstance(node, ast.ImportFrom))
    imported = {alias.asname or alias.name: node.module or "" for node in imports for alias in node.names}
    calls = (node for node in nodes if isinstance(node, ast.Call) and node.args)
    passed = {ast.unparse(call.args[0]) for call in calls if _compiles(call, imported, ())}
    for node in nodes:
        heads = [_head(each).rpartition(".")[2] for each in getattr(node, "decorator_list", ())]
        inner = getattr(node, "body", ())
        is_overload = any(head.startswith("overload") for head in heads) and "typing" not in imported.get(
            "overload", ""
        )
        if "jitclass" in heads or is_overload:
            parts = (part for statement in inner for part in ast.walk(statement))
            yield from (part.lineno for part in parts if isinstance(part, ast.FunctionDef))
        elif isinstance(node, ast.FunctionDef) and (
            node.name in passed or any(_compiles(each, imported, own) for each in node.decorator_list)
        ):
            yield node.lineno


def spelled_gpu_kernels(text: str) -> Iterator[int]:
    """The lines of the kernels and device functions under `cuda.jit`."""
    for node in syntax_of(text):
        if any(_head(each).endswith("cuda.jit") for each in getattr(node, "decorator_list", ())):
            yield node.lineno


def _launches(host: Function) -> bool:
    return any(isinstance(op, KernelCall) for op in host.walk())


def measure(path: Path, how: Reading, counts: Counter[str], options: argparse.Namespace) -> None:
    source = Source.read(path)
    on_gpu = set(spelled_gpu_kernels(source.text))
    if options.gpu and not on_gpu:
        return
    spelled = on_gpu if options.gpu else set(spelled_kernels(source.text, how.kernel_decorators))
    counts.update(spelled=len(spelled), unread=len(spelled))
    module = read(source, how)
    for error in module.errors:
        print(error)
    missed = spelled - {function.location.line for function in module.functions}
    counts["unread"] -= len(spelled - missed)
    for line in sorted(missed):
        print(f"{path}:{line}: not read")
    if options.read_only:
        return
    functions = [each for each in module.functions if (each.location.line in on_gpu) == options.gpu]
    module.hosts = [host for host in module.hosts if _launches(host) == options.gpu]
    report = lint(module, Options(listing=True), functions)
    checks = [check for function in report.functions for check in function["checks"]]
    unknown = [check for check in checks if check["verdict"] == "unknown"]
    alarms = [finding for finding in report.findings if finding.rule in ALARMS]
    counts.update(checked=len(functions), checks=len(checks), unknown=len(unknown), alarms=len(alarms))
    counts["bare"] += sum(check["safe_if"] is None for check in unknown)
    for alarm in alarms:
        print(f"{path}:{alarm.remark.place}: {alarm.message} [{alarm.rule}]")


def _stop(*_: object) -> None:
    raise OutOfTime


def reading_of(folder: Path) -> Reading:
    """How `check` would read a file of this package."""
    paths = sorted(map(str, folder.rglob("*.py")))
    own = next((names for name, names in KERNEL_DECORATORS.items() if folder.name.startswith(name)), ())
    return Reading(kernel_decorators=own, checked=CheckedTree(paths, [str(folder)]))


def measure_package(folder: Path, options: argparse.Namespace) -> Counter[str]:
    paths, how = sorted(folder.rglob("*.py")), reading_of(folder)
    counts, start = Counter[str](), time.process_time()
    signal.signal(signal.SIGPROF, _stop)
    for path in paths:
        try:
            signal.setitimer(signal.ITIMER_PROF, options.timeout, 1)
            measure(path, how, counts, options)
            signal.setitimer(signal.ITIMER_PROF, 0)
        except (OutOfTime, Exception) as error:
            signal.setitimer(signal.ITIMER_PROF, 0)
            counts["unfinished"] += 1
            print(f"{path}: {'out of time' if isinstance(error, OutOfTime) else traceback.format_exc()}")
    counts["seconds"] = round(time.process_time() - start)
    print(row(folder.name, counts), file=sys.stderr)
    return counts


def _share(part: int, whole: int) -> str:
    return f"{part} ({part / whole:.1%})" if whole else "-"


def row(name: str, counts: Counter[str]) -> str:
    checks = counts["checks"]
    cells = [name, counts["spelled"], _share(counts["unread"], counts["spelled"]), counts["checked"], checks]
    cells += [_share(counts["unknown"], checks), _share(counts["bare"], checks)]
    cells += [_share(counts["alarms"], counts["checked"]), counts["unfinished"], counts["seconds"]]
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--timeout", type=float, default=600, help="CPU seconds for each file")
    parser.add_argument("--read-only", action="store_true", help="only count the kernels that are read")
    parser.add_argument("--gpu", action="store_true", help="take numba.cuda kernels, not those for the CPU")
    arguments = parser.parse_args()
    folders = sorted(path for path in arguments.folder.iterdir() if path.is_dir())
    packages = {path.name: measure_package(path, arguments) for path in folders}
    print("\n| Package | Kernels | Not read | Checked | Checks | `unknown` | With no `safe_if` ", end="")
    print("| Alarms (per kernel) | Unfinished files | CPU seconds |\n" + "|---" * 10 + "|")
    for name, counts in (*packages.items(), ("all", sum(packages.values(), Counter[str]()))):
        print(row(name, counts))


if __name__ == "__main__":
    main()
