"""The other files of a project, as imports lead to them. They are parsed, and never imported or run."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from ...text.checked_tree import CheckedTree, text_of
from ...text.source import ParseError, Source
from .recovery import parse_around_errors
from .scopes import Reference, Scope
from .text import Text, as_python, parse_syntax

Parsed = tuple[ast.Module, list[ParseError]]

_PROJECT_MARKS = ("pyproject.toml", "setup.py", "setup.cfg", ".git")
_IMPORTS_NUMBA = re.compile(r"\b(?:import|from)\s[^\n#]*\bnumba\b")


class Project:
    """The files that have been opened, each once. `checked` has the paths of the whole run."""

    def __init__(self, kernel_decorators: Sequence[str], checked: CheckedTree) -> None:
        self.kernel_decorators = kernel_decorators
        self.checked = checked
        self._scopes: dict[str, Scope | None] = {}
        self._use_numba: dict[Path, bool] = {}

    @classmethod
    def of(cls, kernel_decorators: Sequence[str], checked: CheckedTree | None) -> Project:
        """The files of one run share a project, until the run drops it."""
        checked = checked or CheckedTree()
        if not isinstance(checked.project, Project):
            checked.project = cls(kernel_decorators, checked)
        return checked.project

    def enter(self, source: Source, parsed: Parsed | None = None) -> Scope:
        """The scope of a source. Only a real file has others beside it."""
        key = os.path.realpath(source.path)
        known = self._scopes.get(key)
        if known and (known.text.source.path, known.text.source.text) == (source.path, source.text):
            return known
        tree, errors = parsed or _parse(source)
        path = Path(os.path.abspath(source.path)) if os.path.isfile(source.path) else None
        scope = self._scopes[key] = Scope(tree, Text(source), home=File(self, path, errors))
        self.checked.kept_characters += len(source.text)
        return scope

    def open(self, path: Path) -> Scope | None:
        """None if it cannot be read. An `__init__.py` that is missing counts as empty."""
        key = os.path.realpath(path)
        if key in self._scopes:
            return self._scopes[key]
        if not os.path.isfile(path):
            empty = Text(Source("", str(path), "python"))
            return self._scopes.setdefault(key, Scope(ast.Module([], []), empty, home=File(self, path, [])))
        try:
            return self.enter(as_python(Source.read(self.checked.spelling(str(path)))))
        except (OSError, ParseError):
            return self._scopes.setdefault(key, None)

    def uses_numba(self, package: Path) -> bool:
        if package not in self._use_numba:
            texts = (text_of(str(path)) for path in package.rglob("*.py"))
            self._use_numba[package] = any(map(_IMPORTS_NUMBA.search, texts))
        return self._use_numba[package]

    def is_checked(self, scope: Scope) -> bool:
        return self.checked.holds(scope.text.source.path)

    def passing(self, names: Sequence[str], module: Scope) -> Iterator[Scope]:
        """The checked files in which one of a module's `names` may be the first argument of a call."""
        paths = self.checked.passing(names, module.text.source.path)
        return filter(None, (self.open(Path(os.path.abspath(path))) for path in paths))

    def launching(self, name: str, module: Scope) -> Iterator[Scope]:
        """The other checked files that may launch a module's kernel."""
        paths = self.checked.launching(name, module.text.source.path)
        return filter(None, (self.open(Path(os.path.abspath(path))) for path in paths))


class File:
    """Where a module lies, which decides what its imports mean."""

    def __init__(self, project: Project, path: Path | None, errors: list[ParseError]) -> None:
        self.project = project
        #: Its syntax errors, which are reported when it is checked itself.
        self.errors = errors
        self.path = path
        #: For what later stages work out once for each file.
        self.cache: dict[object, Any] = {}
        self._modules: dict[str, Scope | None] = {}

    def module(self, name: str) -> Scope | None:
        """The module that an import in this file names, such as `a.b` or `..b`, if it is in the project."""
        if name not in self._modules:
            path = self._find(name)
            self._modules[name] = self.project.open(path) if path else None
        return self._modules[name]

    def submodule(self, name: str) -> Scope | None:
        is_package = self.path is not None and self.path.name == "__init__.py"
        return self.module(f".{name}") if is_package else None

    def _find(self, name: str) -> Path | None:
        parts = [part for part in name.split(".") if part]
        level = len(name) - len(name.lstrip("."))
        if self.path is None or level > len(self.path.parents):
            return None
        if level:
            return _module_in(self.path.parents[level - 1], parts)
        if not parts or Reference(name).is_library or parts[0] == "polyregion":
            return None
        # As in Python, a folder without `__init__.py` is the last choice.
        holders = [root for root in self._roots if _module_in(root, parts[:1])]
        holders.sort(key=lambda root: not os.path.isfile(_module_in(root, parts[:1]) or ""))
        return _module_in(holders[0], parts) if holders else None

    @cached_property
    def _packages(self) -> list[Path]:
        """The folders with an `__init__.py` that hold it, innermost first."""
        found: list[Path] = []
        for folder in self.path.parents if self.path else ():
            if not os.path.isfile(folder / "__init__.py"):
                break
            found.append(folder)
        return found

    @cached_property
    def _roots(self) -> list[Path]:
        """Where absolute imports start: beside its package, and on up to the top of the project."""
        assert self.path is not None
        above = list(self.path.parents[len(self._packages) :])
        given = {Path(os.path.abspath(path)) for path in self.project.checked.folders}
        tops = [k for k, folder in enumerate(above) if folder in given]
        tops += [k for k, folder in enumerate(above) if _is_project(folder)][:1]
        folders = above[: max(tops, default=0) + 1]
        return [*folders, *(folder / "src" for folder in folders), *sorted(given)]

    def is_near_numba(self, text: Text) -> bool:
        """Whether it, or any file of its package, imports Numba."""
        if _IMPORTS_NUMBA.search(text.source.text):
            return True
        if not self._packages:
            return False
        return self.project.uses_numba(self._packages[-1])


def _is_project(folder: Path) -> bool:
    return any(os.path.exists(folder / mark) for mark in _PROJECT_MARKS)


def _module_in(folder: Path, parts: Sequence[str]) -> Path | None:
    path = folder.joinpath(*parts)
    package = path / "__init__.py"
    if parts and not os.path.isfile(package) and os.path.isfile(f"{path}.py"):
        return Path(f"{path}.py")
    return package if os.path.isdir(path) else None


def _parse(source: Source) -> Parsed:
    return parse_around_errors(
        lambda lines: parse_syntax(source, 0, "\n".join(lines)), source.text.split("\n")
    )
