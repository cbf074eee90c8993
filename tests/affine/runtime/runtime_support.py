"""What the runtime's tests share: short ways to run a body, and the real runner."""

import io
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from polyregion.affine import parse
from polyregion.affine.runtime import run

LOWERING = (
    *("--convert-linalg-to-loops", "--scf-forall-to-for", "--convert-vector-to-scf"),
    *("--expand-realloc", "--expand-strided-metadata", "--affine-expand-index-ops", "--lower-affine"),
    *("--convert-arith-to-llvm", "--convert-scf-to-cf", "--convert-func-to-llvm", "--convert-vector-to-llvm"),
    *("--convert-math-to-llvm", "--convert-math-to-libm", "--finalize-memref-to-llvm"),
    *("--convert-to-llvm", "--reconcile-unrealized-casts"),
)


def function(body, arguments="", results="", before=""):
    """`@main` with this body, which starts on line 2 and can use `%c0` to `%c9` and `%minus1`."""
    return parse(program(body, arguments, results, before))["main"]


def program(body, arguments="", results="", before=""):
    constants = {**{f"c{k}": k for k in range(10)}, "minus1": -1}
    start = " ".join(f"%{name} = arith.constant {value} : index" for name, value in constants.items())
    end = "" if results else "return"
    return f"func.func @main({arguments}) -> ({results}) {{ {start}\n{body.strip()}\n{end}\n}}\n{before}"


def faults(body, *given, **parts):
    """The line within `body`, the kind, the index and the shape of every fault."""
    found = run(function(body, **parts), *given, keep_going=True).faults
    return [(fault.location.line - 1, fault.kind, fault.index, fault.shape) for fault in found]


def without_addresses(text):
    return re.sub(r"base@ = 0x[0-9a-f]+", "base@ =", text)


def printed(text, entry="main"):
    output = io.StringIO()
    run(parse(text)[entry], output=output)
    return without_addresses(output.getvalue())


def runner_libraries():
    program = shutil.which("mlir-runner-22")
    folder = Path(program).resolve().parent.parent / "lib" if program else None
    names = ("libmlir_runner_utils.so.22*", "libmlir_c_runner_utils.so.22*")
    found = [next(folder.glob(name), None) for name in names] if folder else [None]
    if None in found:
        pytest.skip("mlir-runner-22 or its libraries are not installed")
    return [str(path) for path in found]


def printed_by_mlir(mlir_opt, text, entry="main"):
    libraries = ",".join(runner_libraries())
    command = ["mlir-runner-22", "-e", entry, "--entry-point-result=void", f"--shared-libs={libraries}"]
    done = subprocess.run(
        command, input=mlir_opt(text, *LOWERING), capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return without_addresses(done.stdout)
