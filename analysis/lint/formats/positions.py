"""Paths and spans as a code host wants them: from the top of the repository, and in the file itself."""

from __future__ import annotations

import os
from pathlib import Path

from ..report import STDIN, Place


def repository_path(path: str) -> str:
    """The path from the top of the repository that holds the current folder, or else from that folder."""
    if path == STDIN:
        return "stdin"
    here = Path.cwd()
    root = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
    return Path(os.path.relpath(path, root)).as_posix()


def file_span(place: Place) -> tuple[int, int, int, int]:
    """The first line and column and the last, in the file itself. A notebook's are only known by line."""
    if place.file_line:
        return place.file_line, 1, place.file_line, 2
    is_empty = (place.end_line, place.end_column) <= (place.line, place.column)
    end_column = place.column + 1 if is_empty else place.end_column
    return place.line, place.column, place.end_line, end_column
