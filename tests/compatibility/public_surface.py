"""What programs can rely on, as plain data. Run it against a release to record that release:

    python public_surface.py CHECKOUT > release/surface.json

It goes only through public names, so that it can describe any release.
"""

import argparse
import contextlib
import importlib
import inspect
import io
import json
import re
import runpy
import sys
from pathlib import Path
from unittest import mock

RELEASE = Path(__file__).parent / "release"
PACKAGES = "affine", "affine.runtime", "analysis", "analysis.notebook"
COMMANDS = "check", "regions", "deps", "run", "explain"

BROKEN = "func.func @broken( {"
GUARDED = """func.func @guarded(%A: memref<4xf32>, %flags: memref<i1>) {
  %flag = affine.load %flags[] : memref<i1>
  scf.if %flag {
    affine.load %A[4] : memref<4xf32>
  }
  return
}"""
CALLED = """func.func @callee(%A: memref<4xf32>, %k: index) {
  memref.load %A[%k] : memref<4xf32>
  return
}
func.func @caller(%A: memref<4xf32>) {
  %k = arith.constant 4 : index
  func.call @callee(%A, %k) : (memref<4xf32>, index) -> ()
  return
}"""
DUMP = "// -----// IR Dump After CSE (cse) //----- //\n" + (RELEASE / "examples/bugs/blur.mlir").read_text()
NOTEBOOK = json.dumps(
    {"cells": [{"cell_type": "code", "source": (RELEASE / "project/kernels.py").read_text()}]}
)
#: Between them, these runs give every field of the JSON.
JSON_RUNS = {
    "check": [
        "check",
        "broken.mlir",
        "notes.mlir",
        "dump.mlir",
        "cells.ipynb",
        RELEASE / "project/kernels.mlir",
    ],
    "regions": ["regions", RELEASE / "examples/blur.mlir", "--depth=1", "--count"],
    "deps": ["deps", RELEASE / "examples/seidel.mlir", "--value-based"],
}
#: Members whose names the manual uses, but for something else.
HOMONYMS = {
    "Access": "end mask op regions source start wraps",
    "CeilDiv": "compute",
    "FloorDiv": "compute",
    "Function": "end regions source start",
    "Loop": "lower",
    "Mod": "compute",
    "Module": "source",
    "Node": "end regions source start",
}
#: Their keys are the user's names.
USER_KEYED = "parameters", "iteration"


def command(*arguments):
    """The exit status and the output of the command line."""
    with (
        mock.patch.object(sys, "argv", ["polyregion", *map(str, arguments)]),
        mock.patch("gc.freeze"),  # The command takes it that the process ends with it.
        contextlib.redirect_stdout(io.StringIO()) as output,
        contextlib.redirect_stderr(io.StringIO()),
    ):
        try:
            runpy.run_module("polyregion.analysis.lint", run_name="__main__")
        except SystemExit as stop:
            return stop.code, output.getvalue()


def flags(name):
    """For each spelling of a flag and each positional argument, what it takes."""
    with mock.patch.object(
        argparse.ArgumentParser, "parse_known_intermixed_args", autospec=True, side_effect=SystemExit
    ) as parse:
        command(name)
    found = {}
    for action in parse.call_args.args[0]._actions:
        for spelling in action.option_strings or [action.metavar]:
            found[spelling] = {
                "values": action.nargs,
                "default": action.default,
                "choices": list(action.choices or ()),
            }
    return found


def rules():
    return dict(line.split()[:2] for line in command("explain")[1].splitlines())


def json_fields(name, folder):
    """Each path into the command's JSON, with the type of what is there."""
    inputs = {
        "broken.mlir": BROKEN,
        "notes.mlir": f"{GUARDED}\n{CALLED}",
        "dump.mlir": DUMP,
        "cells.ipynb": NOTEBOOK,
    }
    for file, text in inputs.items():
        Path(folder, file).write_text(text)
    with contextlib.chdir(folder):
        return sorted(set(_paths("", json.loads(command(*JSON_RUNS[name], "--format=json")[1]))))


def _paths(path, value):
    if value is not None:
        yield f"{path}: {type(value).__name__}"
    if isinstance(value, list):
        for item in value:
            yield from _paths(f"{path}[]", item)
    elif isinstance(value, dict) and not path.endswith(USER_KEYED):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from _paths(f"{path}.{key}", item)


def parameters(function):
    """Each as `KIND name` or `KIND name=default`."""
    described = []
    for parameter in inspect.signature(function).parameters.values():
        text = f"{parameter.kind.name} {parameter.name}"
        if parameter.default is not parameter.empty:
            text += f"={parameter.default!r}"
        described.append(text)
    return described


def _raised(kind, function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except kind as error:
        return error
    raise AssertionError(f"{function.__name__} raised no {kind.__name__}")


def instances():
    """An object of each public class that has members. A class alone does not show those set in `__init__`."""
    import numpy as np

    from polyregion import affine, analysis
    from polyregion.affine import runtime

    module = affine.parse_file(RELEASE / "project/kernels.mlir")
    faulty, triangle, racy = module["past_the_end"], module["triangle"], module["racy"]
    data = np.zeros(4, np.float32)
    [check] = analysis.check_bounds(triangle)
    execution = runtime.run(faulty, data, trace=True, keep_going=True)
    return {
        "Access": faulty.accesses[0],
        "AffineMap": affine.AffineMap.identity(1),
        "AssumptionError": _raised(analysis.AssumptionError, analysis.check_bounds, triangle, assume="%n <"),
        "Builder": affine.Builder(),
        "Check": check,
        "Event": execution.trace[0],
        "Execution": execution,
        "Fault": execution.faults[0],
        "Function": faulty,
        "IntegerSet": affine.IntegerSet.parse("(i) : (i >= 0)"),
        "Legality": analysis.can_reverse(racy.loops[0]),
        "LimitError": _raised(runtime.LimitError, runtime.run, faulty, data, max_steps=1),
        "Location": faulty.location,
        "Loop": faulty.loops[0],
        "LoopKind": analysis.loop_kind(racy.loops[0]),
        "MemRef": runtime.MemRef.from_array(data),
        "MemRefRegion": analysis.MemRefRegion.compute(faulty.accesses[0]),
        "MemRefType": affine.MemRefType.parse("memref<4xf32>"),
        "Module": module,
        "Node": next(op for op in module["comments"].walk() if op.name == "other.op"),
        "ParseError": _raised(affine.ParseError, affine.parse, BROKEN),
        "Precondition": analysis.precondition(triangle),
        "RunError": _raised(runtime.RunError, runtime.run, module["comments"], data, keep_going=True),
        "StridedLayout": affine.StridedLayout((1,), 0),
        "Value": faulty.arguments[0],
        "Witness": check.witness,
    }


def public_objects():
    packages = {package: importlib.import_module(f"polyregion.{package}") for package in PACKAGES}
    return {
        f"{package}.{name}": getattr(module, name)
        for package, module in packages.items()
        for name in module.__all__
    }


def _own_members(cls, instance):
    """Leaves out what a class merely inherits from tuple, str or sympy."""
    foreign = [base for base in cls.__mro__ if not base.__module__.startswith("polyregion")]
    own = {
        name
        for base in cls.__mro__
        if base not in foreign
        for name in (*vars(base), *inspect.get_annotations(base))
    }
    own |= set(getattr(instance, "__dict__", ()))
    own -= set(HOMONYMS.get(cls.__name__, "").split())
    return sorted(name for name in own if not name.startswith("_"))


def record(checkout, folder):
    from manual import documented_names

    pages = [checkout / "README.md", *checkout.glob("docs/*.md")]
    documented = documented_names(pages)
    called = set(re.findall(r"(\w+)\(", "".join(page.read_text() for page in pages)))
    objects, samples = public_objects(), instances()
    members, signatures = {}, {}
    for name, value in objects.items():
        if not inspect.isclass(value):
            signatures[name] = parameters(value)
            continue
        if value.__name__ in called and not hasattr(value, "free_symbols"):
            signatures[name] = parameters(value)
        for member in _own_members(value, samples.get(value.__name__)):
            if member in documented:
                members.setdefault(name, []).append(member)
                if callable(getattr(value, member, None)):
                    signatures[f"{name}.{member}"] = parameters(getattr(value, member))
    return {
        "names": list(objects),
        "members": members,
        "signatures": signatures,
        "flags": {name: flags(name) for name in COMMANDS},
        "rules": rules(),
        "json": {name: json_fields(name, folder) for name in JSON_RUNS},
    }


if __name__ == "__main__":
    import tempfile

    sys.path.append(str(Path(__file__).parent.parent))
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(record(Path(sys.argv[1]), scratch), indent=1))
