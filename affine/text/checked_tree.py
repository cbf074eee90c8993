"""The files and folders of one run, which the reading of each Python file may consult."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from .source import ParseError, Source

#: How much Python is kept on the way to another package, and within one. Its syntax takes 60 times as much.
_KEPT_BETWEEN_PACKAGES = 200_000
_KEPT_WITHIN_A_PACKAGE = 3_000_000
_FIRST_ARGUMENT = re.compile(r"\(\s*((?:\w+\.)*)(\w+)\s*[,)]")
_IMPORTED = re.compile(r"\bimport\s*(\([^)]*\)|(?:\\\r?\n|[^\n])*)")
_RENAMED_AS_IT_IS = re.compile(r"\b(\w+) *= *(?:\w+\.)+\1\b")


class CheckedTree:
    def __init__(self, files: Sequence[str] = (), folders: Sequence[str] = ()) -> None:
        self._files = [path for path in files if path.endswith(".py")]
        self.folders = folders
        #: What the Python front end keeps from one file to the next.
        self.project: object = None
        self.kept_characters = 0
        self._package = ""

    def turn_to(self, path: str) -> bool:
        """Make room for the next file, which mostly imports what its package does. True if any was made."""
        left, self._package = self._package, _package_of(path)
        limit = _KEPT_WITHIN_A_PACKAGE if left == self._package else _KEPT_BETWEEN_PACKAGES
        if self.kept_characters <= limit:
            return False
        self.project, self.kept_characters = None, 0
        return True

    def holds(self, path: str) -> bool:
        return os.path.realpath(path) in self._real_paths

    def spelling(self, path: str) -> str:
        """A path as the run has it, or else from the current folder if it lies below that."""
        relative = os.path.relpath(path)
        return self._real_paths.get(
            os.path.realpath(path), path if relative.startswith(os.pardir) else relative
        )

    def passing(self, names: Iterable[str]) -> list[str]:
        """The files in which one of `names` seems to be the first argument of a call."""
        if len(self._files) < 2:
            return []
        return sorted({path for name in names for path in self._first_arguments.get(name, ())})

    @cached_property
    def _real_paths(self) -> dict[str, str]:
        return {os.path.realpath(path): path for path in self._files}

    @cached_property
    def _first_arguments(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for path in self._files:
            for name in _passed_from_elsewhere(text_of(path)):
                index.setdefault(name, []).append(path)
        return index


def _package_of(path: str) -> str:
    """The outermost folder around a file that has an `__init__.py`, or else its own folder."""
    folders = Path(os.path.abspath(path)).parents
    packages = [folder for folder in folders if os.path.isfile(folder / "__init__.py")]
    return str(packages[-1] if packages else folders[0])


def _passed_from_elsewhere(text: str) -> set[str]:
    """The first arguments of its calls, but for those that are plainly its own."""
    imports = " ".join(_IMPORTED.findall(text))
    foreign = {*re.findall(r"\w+", imports), *_RENAMED_AS_IT_IS.findall(text)}
    return {
        name
        for owner, name in _FIRST_ARGUMENT.findall(text)
        if (owner != "self." if owner else name in foreign or "*" in imports)
    }


def text_of(path: str) -> str:
    """Empty for a file that cannot be read, which is reported when that file is checked."""
    try:
        return Source.read(path).text if os.path.isfile(path) else ""
    except (OSError, ParseError):
        return ""
