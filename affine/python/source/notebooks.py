"""Jupyter notebooks: their code cells as one Python source."""

from __future__ import annotations

import json
import re
from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

from ...text.source import Source
from .text import too_deep


class NotebookSource(Source):
    """The code cells of a notebook, joined by line ends, under the notebook's path."""

    def __init__(self, path: str, cells: Sequence[tuple[int, str, Sequence[int]]]) -> None:
        """Each cell is its number, its text, and for each of its lines the line of the file."""
        super().__init__("\n".join(text for _, text, _ in cells), path, "python")
        self._numbers = [number for number, _, _ in cells]
        self._file_lines = [line for _, _, lines in cells for line in lines]
        #: For each code cell, the number of lines before it, and its text.
        self.cells: list[tuple[int, str]] = []
        before = 0
        for _, text, lines in cells:
            self.cells.append((before, text))
            before += len(lines)

    def cell(self, line: int) -> tuple[int, int]:
        """The cell that holds a line, counting cells of every kind from 1, and the line within it."""
        position = bisect_right(self.cells, line - 1, key=lambda cell: cell[0]) - 1
        return (self._numbers[position], line - self.cells[position][0]) if position >= 0 else (1, line)

    def excerpt(self, start: int, end: int) -> str:
        """As for any source, but with the number that the line has in its cell."""
        line, (gutter, bar, rest) = self.location(start).line, super().excerpt(start, end).partition(" |")
        return f"{self.cell(line)[1]:{len(gutter)}}{bar}{rest}"

    def file_line(self, line: int) -> int:
        """The line of the `.ipynb` file that holds a line."""
        return self._file_lines[min(line, len(self._file_lines)) - 1] if self._file_lines else 1


class _Located(str):
    """A JSON string that knows its offset in the file."""

    offset = 0


def _load(source: Source) -> Any:
    def read_string(text: str, start: int, strict: bool) -> tuple[str, int]:
        value, end = json.decoder.scanstring(text, start, strict)  # type: ignore[attr-defined]
        located = _Located(value)
        located.offset = start
        return located, end

    decoder = json.JSONDecoder()
    vars(decoder)["parse_string"] = read_string
    vars(decoder)["scan_once"] = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
    try:
        return decoder.decode(source.text)
    except json.JSONDecodeError as error:
        raise source.error(error.pos, f"this is not a notebook: {error.msg}") from None
    except ValueError as error:
        raise source.error(0, f"this is not a notebook: {error}") from None
    except RecursionError:
        raise too_deep(source, 0) from None


def _language(notebook: dict[str, Any]) -> str:
    for section, key in (("kernelspec", "language"), ("language_info", "name")):
        metadata = notebook.get("metadata")
        entry = metadata.get(section) if isinstance(metadata, dict) else None
        if isinstance(entry, dict) and isinstance(entry.get(key), str):
            return str(entry[key]).lower()
    return "python"


def join_cells(source: Source) -> NotebookSource:
    """The code of the notebook whose JSON is `source`. Raises ParseError."""
    notebook = _load(source)
    cells = notebook.get("cells") if isinstance(notebook, dict) else None
    if not isinstance(cells, list):
        raise source.error(0, "this is not a notebook of format 4: it has no list of cells")
    found = []
    for number, cell in enumerate(cells if "python" in _language(notebook) else (), 1):
        if not isinstance(cell, dict) or cell.get("cell_type") != "code":
            continue
        pieces = cell.get("source", [])
        pieces = pieces if isinstance(pieces, list) else [pieces]
        if not all(isinstance(piece, _Located) for piece in pieces):
            raise source.error(cell["cell_type"].offset, f"the source of cell {number} is not text")
        found.append((number, *_cell_text(source, pieces, cell["cell_type"].offset)))
    return NotebookSource(source.path, found)


def _cell_text(source: Source, pieces: list[_Located], offset: int) -> tuple[str, list[int]]:
    """The text of the cell at `offset`, and for each of its lines the line of the file."""
    text, lines = "", list[int]()
    for piece in pieces:
        text += re.sub(r"\r\n?", "\n", piece).replace("\ufeff", " ")
        begun = text.removesuffix("\n").count("\n") + 1
        lines += [source.location(piece.offset).line] * (begun - len(lines))
    last = lines[-1] if lines else source.location(offset).line
    return text, lines + [last] * (text.count("\n") + 1 - len(lines))
