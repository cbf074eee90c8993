"""`[tool.polyregion]` in pyproject.toml."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from polyregion.affine import user_ops
from polyregion.affine.options import validated_decorators
from polyregion.affine.text.source import Source

from ..lint.rules import SEVERITIES, UsageError, rule_names

_KEYS: dict[str, type] = {
    "select": list,
    "ignore": list,
    "exclude": list,
    "assume": list,
    "fail-on": str,
    "baseline": str,
    "all-functions": bool,
    "may-alias": bool,
    "strict": bool,
    "ops": dict,
    "kernel-decorators": list,
}
_KINDS = {list: "a list of strings", str: "a string", bool: "true or false", dict: "a table"}


@dataclass
class Config:
    """The table's `values`. Its paths and patterns are relative to `root`."""

    root: Path = field(default_factory=Path.cwd)
    values: dict[str, Any] = field(default_factory=dict)

    @property
    def ops(self) -> dict[str, str]:
        """What the user's own ops and functions do."""
        return dict(self.values.get("ops", {}))

    @property
    def kernel_decorators(self) -> tuple[str, ...]:
        return tuple(self.values.get("kernel-decorators", ()))

    def excludes(self, path: str) -> bool:
        relative = Path(os.path.relpath(path, self.root)).as_posix()
        return any(_matches(relative, pattern) for pattern in self.values.get("exclude", ()))


def _matches(relative: str, pattern: str) -> bool:
    """A pattern with a slash matches the whole path from the root, and any other just the last name."""
    pattern = pattern.rstrip("/").removesuffix("/**")
    if "/" not in pattern:
        return fnmatchcase(relative.rpartition("/")[2], pattern)
    spellings = relative, f"/{relative}", f"./{relative}"
    patterns = pattern, pattern.replace("/**/", "/")  # `**` may stand for no folder at all.
    return any(fnmatchcase(spelling, each) for spelling in spellings for each in patterns)


def find_config(paths: Sequence[str], explicit: str | None) -> Config:
    """From the nearest pyproject.toml with the table: above all `paths`, or else the current folder."""
    if explicit is not None:
        found = _read(Path(explicit))
        if found is None:
            raise UsageError(f"{explicit} has no [tool.polyregion] table")
        return found
    real = [os.path.abspath(path) for path in paths if path != "-"]
    common = Path(os.path.commonpath(real)) if real else Path.cwd()
    for start in (common, Path.cwd()):
        for folder in (start, *start.parents):
            if os.path.isfile(folder / "pyproject.toml") and (found := _read(folder / "pyproject.toml")):
                return found
    return Config()


def _read(path: Path) -> Config | None:
    text = Source.read(path).text
    if "polyregion" not in text:
        return None
    import tomllib

    try:
        tools = tomllib.loads(text).get("tool")
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path}: {error}") from None
    values = tools.get("polyregion") if isinstance(tools, dict) else None
    if values is None:
        return None
    if not isinstance(values, dict):
        raise UsageError(f"{path}: tool.polyregion must be a table")
    for key, value in values.items():
        try:
            _validate(key, value)
        except UsageError as error:
            raise UsageError(f"{path}:{_line_of(key, text)}: {error}") from None
    if "ops" in values:
        values["ops"] = dict(_flattened(values["ops"]))
    for name, kind in values.get("ops", {}).items():
        try:
            user_ops.validate(name, kind)
        except ValueError as error:
            raise UsageError(f"{path}:{_line_of(name, text)}: {error}") from None
    return Config(path.absolute().parent, values)


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Without quotes, TOML takes `my.load = "load"` for a table in a table."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _line_of(key: str, text: str) -> int:
    """The line of a key, or else of its table. tomllib keeps no positions."""
    table = max(text.find("tool.polyregion"), 0)
    written = re.compile(rf"^\s*[\"']?{re.escape(key)}\b", re.M).search(text, table)
    offset = written.end() if written else table
    return text.count("\n", 0, offset) + 1


def _has_type(value: object, wanted: type) -> bool:
    if wanted is list:
        return isinstance(value, list) and all(isinstance(item, str) for item in value)
    return isinstance(value, wanted)


def _validate(key: str, value: object) -> None:
    if key not in _KEYS:
        import difflib  # Only a mistake needs it.

        close = difflib.get_close_matches(key, _KEYS, 1)
        advice = f"did you mean '{close[0]}'?" if close else f"the keys are {', '.join(_KEYS)}"
        raise UsageError(f"unknown key '{key}' in [tool.polyregion]; {advice}")
    if not _has_type(value, _KEYS[key]):
        raise UsageError(f"'{key}' must be {_KINDS[_KEYS[key]]}")
    if key in ("select", "ignore") and isinstance(value, list):
        rule_names(value)
    if key == "kernel-decorators" and isinstance(value, list):
        try:
            validated_decorators(value)
        except ValueError as error:
            raise UsageError(str(error)) from None
    if key == "fail-on" and value not in SEVERITIES:
        raise UsageError(f"'fail-on' must be one of {', '.join(SEVERITIES)}")
