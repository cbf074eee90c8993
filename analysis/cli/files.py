"""From the paths on the command line to sources."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from polyregion.affine.reading import PYTHON_SUFFIXES
from polyregion.affine.text.source import Source

from ..lint.report import STDIN
from .config import Config

SUFFIXES = (".mlir", *PYTHON_SUFFIXES)
_SKIPPED_FOLDERS = ("__pycache__", "node_modules", "site-packages")


def display_name(path: str) -> str:
    return STDIN if path == "-" else path


def load(path: str) -> Source:
    """Raises ParseError or OSError."""
    if path != "-":
        return Source.read(path)
    source = Source.from_stream(sys.stdin.buffer, STDIN) if sys.stdin else Source("", STDIN)
    if not source.text.strip():
        # Most likely the command before the pipe failed, and that must not pass for a clean result.
        raise Source("", STDIN).error(0, "there is nothing on standard input")
    return source


def discover(paths: Sequence[str], config: Config, force_exclude: bool) -> dict[str, list[str]]:
    """The files under each path, in a fixed order. One with two names goes by the first."""
    seen: dict[str, str] = {}
    found: dict[str, list[str]] = {}
    for path in paths:
        if force_exclude and _is_in_excluded(Path(path).absolute(), config):
            continue
        files = _walk(path, config, set()) if os.path.isdir(path) else [path]
        found[path] = [seen.setdefault(os.path.realpath(file), file) for file in files]
    return found


def _is_in_excluded(path: Path, config: Config) -> bool:
    """Whether the path is excluded, or any folder between it and the configuration's root."""
    return any(config.excludes(str(part)) for part in (path, *path.parents) if config.root in part.parents)


def _is_foreign(folder: str) -> bool:
    """Whether it holds caches or other people's packages."""
    return os.path.basename(folder) in _SKIPPED_FOLDERS or os.path.exists(os.path.join(folder, "pyvenv.cfg"))


def _walk(folder: str, config: Config, visited: set[str]) -> Iterator[str]:
    """Files, then folders, each by name, with links last. An unreadable folder is given as a file."""
    visited.add(os.path.realpath(folder))
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: (entry.is_symlink(), entry.name))
    except OSError:
        yield folder
        return
    paths = [entry.path.removeprefix("./") for entry in entries if not entry.name.startswith(".")]
    paths = [path for path in paths if not config.excludes(path)]
    yield from (path for path in paths if path.lower().endswith(SUFFIXES) and os.path.isfile(path))
    for path in filter(os.path.isdir, paths):
        leads_up = Path(os.path.realpath(folder)).is_relative_to(os.path.realpath(path))
        if not (_is_foreign(path) or leads_up or os.path.realpath(path) in visited):
            yield from _walk(path, config, visited)
