"""The `polyregion` command. It imports a subcommand only when that is chosen, inside its error handling."""

from __future__ import annotations

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from ..lint.rules import UsageError
from .version import version

_COMMANDS = {
    "check": "find accesses that leave their buffers, and races",
    "regions": "show the elements that each access touches",
    "deps": "show dependences, and which loops are parallel",
    "diff": "compare what functions touch before and after a pass",
    "run": "interpret a function, checking every access",
    "explain": "describe a rule",
}
#: Put before a path to hide its dash from argparse. No argument of a process can hold it.
_SHIELD = "\0"


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0 with no finding at or above `--fail-on`, 1 with one, and 2 for bad usage or input."""
    words = list(sys.argv[1:] if argv is None else argv)
    if sys.stderr is None:
        sys.stderr = io.StringIO()
    if sys.stdout is None:
        print("polyregion: error: standard output is closed", file=sys.stderr)
        return 2
    # A file's tree and model live until it is done, so garbage is only looked for between files.
    was_collecting = gc.isenabled()
    if words[:1] != ["run"]:
        gc.disable()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = _dispatch(words)
        sys.stdout.flush()
        return status
    except SystemExit as stop:
        return 2 if stop.code else 0
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        return 141
    except (UsageError, OSError, ValueError) as error:
        _complain(error)
        return 2
    finally:
        _settle_output()
        if argv is None:
            gc.freeze()  # The process is about to end: do not search its objects for garbage first.
        if was_collecting:
            gc.enable()


def _settle_output() -> None:
    """Python flushes standard output once more on its way out, so what is left must have somewhere to go."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _dispatch(argv: list[str]) -> int:
    description = "Exact regions, bound checks and dependences for loop nests in MLIR and Python."
    parser = argparse.ArgumentParser(prog="polyregion", description=description, allow_abbrev=False)
    release = version() if "--version" in argv else ""
    parser.add_argument("--version", action="version", version=f"polyregion {release}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in _COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if argv[:1] == [name]:
            command = import_module(f".commands.{name}", __package__)
            command.add_arguments(subparser)
            return int(command.execute(_parse(subparser, argv[1:])))
    if argv:
        parser.parse_args(argv)
    parser.print_help(sys.stderr)
    return 2


def _parse(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """Flags and paths in any order. On its own, `parse_intermixed_args` takes `-- -x.mlir` for a flag."""
    end = words.index("--") if "--" in words else len(words)
    shielded = [_SHIELD + word if _is_dashed_file(word) else word for word in words[:end]]
    shielded += [_SHIELD + word for word in words[end + 1 :]]
    arguments, others = parser.parse_known_intermixed_args(shielded)
    if others:
        parser.error(f"unrecognized arguments: {' '.join(others).replace(_SHIELD, '')}")
    for name, value in vars(arguments).items():
        setattr(arguments, name, _unshielded(value))
    return arguments


def _is_dashed_file(word: str) -> bool:
    """pre-commit puts no `--` between the flags of its user and the files."""
    return word.startswith("-") and word.lower().endswith((".mlir", ".py", ".ipynb")) and os.path.isfile(word)


def _unshielded(value: object) -> object:
    if isinstance(value, list):
        return list(map(_unshielded, value))
    if isinstance(value, Path):
        return Path(str(value).removeprefix(_SHIELD))
    return value.removeprefix(_SHIELD) if isinstance(value, str) else value


def _complain(error: Exception) -> None:
    # Importing `affine` loads sympy, which `--help` and `explain` do without.
    from polyregion.affine.text.source import ParseError, printable

    if isinstance(error, ParseError):
        print(error, file=sys.stderr)
        return
    message = str(error)
    if isinstance(error, OSError) and error.filename:
        message = f"{error.filename}: {error.strerror}"
    print(f"polyregion: error: {printable(message)}", file=sys.stderr)
