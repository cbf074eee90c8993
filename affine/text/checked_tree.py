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
_MAX_TARGET = 256
_FIRST_ARGUMENT = re.compile(r"\(\s*((?:\w+\.)*)(\w+)\s*[,)]")
_IMPORTED = re.compile(r"import(?<!\wimport)\s*(\([^)]*\)|(?:\\\r?\n|[^\n])*)")
_IMPORTED_FROM = re.compile(r"from([\w. \t]*)(?:import|\\)")
_ASSIGNED_MEMBER = re.compile(r"= *(?:\w+\.)+(\w+)")
_RENAMED = re.compile(r"\b(\w+)\s+as\s+(\w+)")
_LAUNCH = re.compile(r"\b(\w+)\[(?=.{0,256}\]\()")
_WORD = re.compile(r"\w+")


class CheckedTree:
    def __init__(self, files: Sequence[str] = (), folders: Sequence[str] = ()) -> None:
        self._files = [path for path in files if path.endswith(".py")]
        self.folders = folders
        #: What the Python front end keeps from one file to the next.
        self.project: object = None
        self.kept_characters = 0
        self._package = ""
        #: How much the first file opened after room was last made.
        self._needed = 0

    def turn_to(self, path: str) -> bool:
        """Make room for the next file, which mostly imports what its package does. True if any was made."""
        left, self._package = self._package, _package_of(path)
        self._needed = self._needed or self.kept_characters
        # To drop what the next file would open again would take quadratic time.
        limit = (
            max(_KEPT_WITHIN_A_PACKAGE, 2 * self._needed) if left == self._package else _KEPT_BETWEEN_PACKAGES
        )
        if self.kept_characters <= limit:
            return False
        self.project, self.kept_characters, self._needed = None, 0, 0
        return True

    def holds(self, path: str) -> bool:
        return os.path.realpath(path) in self._real_paths

    def spelling(self, path: str) -> str:
        """A path as the run has it, or else from the current folder if it lies below that."""
        relative = os.path.relpath(path)
        return self._real_paths.get(
            os.path.realpath(path), path if relative.startswith(os.pardir) else relative
        )

    def passing(self, names: Iterable[str], path: str) -> list[str]:
        """The files in which one of the `names` of a file seems to be the first argument of a call."""
        if len(self._files) < 2:
            return []
        found = {other for name in names for other in self._index.first_arguments.get(name, ())}
        importers = self._index.importers_of(path) if found else set()
        return sorted(other for other in found if self._index.packages[other] in importers)

    def launching(self, name: str, path: str) -> list[str]:
        """The other files that seem to have a launch such as `name[blocks, threads](x)`."""
        others = self._launches.get(name, ()) if len(self._files) > 1 else ()
        return [other for other in others if os.path.realpath(other) != os.path.realpath(path)]

    @cached_property
    def _launches(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self._files:
            text = text_of(path)
            for name in set(_LAUNCH.findall(text)) if "](" in text else ():
                found.setdefault(name, []).append(path)
        return found

    @cached_property
    def _real_paths(self) -> dict[str, str]:
        return {os.path.realpath(path): path for path in self._files}

    @cached_property
    def _index(self) -> _Index:
        return _Index(self._files)


class _Index:
    """What the text of each file shows, without its syntax."""

    def __init__(self, files: Sequence[str]) -> None:
        #: For each name, the files that seem to pass it first to some call.
        self.first_arguments: dict[str, list[str]] = {}
        self.packages = {path: _package_of(path) for path in files}
        #: For each word, the packages that have it in an import.
        self._importing: dict[str, set[str]] = {}
        self._names: dict[str, set[str]] = {}
        for path, package in self.packages.items():
            text = text_of(path)
            self._names.setdefault(package, set()).update(_import_names(path, package))
            for word in _imported_words(text):
                self._importing.setdefault(word, set()).add(package)
            for name in _passed_from_elsewhere(text):
                self.first_arguments.setdefault(name, []).append(path)

    def importers_of(self, path: str) -> set[str]:
        """The package of a file, and those that may import it directly or through others."""
        package = self.packages.get(path) or _package_of(path)
        found, names = {package}, [*_import_names(path, package), *self._names.get(package, ())]
        for name in names:
            for importer in self._importing.get(name, set()) - found:
                found.add(importer)
                names += self._names[importer]
        return found


def _import_names(path: str, package: str) -> list[str]:
    """An import of a file from outside its package has one of these words."""
    is_loose = not os.path.isfile(os.path.join(package, "__init__.py"))
    return [os.path.basename(package), Path(path).stem] if is_loose else [os.path.basename(package)]


def _imported_words(text: str) -> set[str]:
    return set(_WORD.findall(" ".join([*_IMPORTED_FROM.findall(text), *_IMPORTED.findall(text)])))


def _package_of(path: str) -> str:
    """The outermost folder around a file that has an `__init__.py`, or else its own folder."""
    folders = Path(os.path.abspath(path)).parents
    packages = [folder for folder in folders if os.path.isfile(folder / "__init__.py")]
    return str(packages[-1] if packages else folders[0])


def _passed_from_elsewhere(text: str) -> set[str]:
    """The first arguments of its calls, also by their names before an `as`, but for those plainly its own."""
    imports = " ".join(_IMPORTED.findall(text))
    foreign = set(_WORD.findall(imports))
    for found in _ASSIGNED_MEMBER.finditer(text):
        before = text[max(found.start() - _MAX_TARGET, 0) : found.start()]
        if before.rstrip().endswith(found[1]):  # As in `f = module.f`.
            foreign.add(found[1])
    passed = {
        name
        for owner, name in _FIRST_ARGUMENT.findall(text)
        if (owner != "self." if owner else name in foreign or "*" in imports)
    }
    return passed | {name for name, alias in _RENAMED.findall(imports) if alias in passed}


def text_of(path: str) -> str:
    """Empty for a file that cannot be read, which is reported when that file is checked."""
    try:
        return Source.read(path).text if os.path.isfile(path) else ""
    except (OSError, ParseError):
        return ""
