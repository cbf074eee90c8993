"""What the lint has to say about a file, as plain data that can cross from one process to another."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeAlias, runtime_checkable

from polyregion.affine import Function, Location, Module, Node, ParseError
from polyregion.affine.reading import is_notebook
from polyregion.affine.text.source import Source

from ..model.assumptions.syntax import Assumption
from .rules import BARRIER_RULES, COMMENT_RULES, OVERFLOW_RULES, RACE_RULES, TOPICS, UNDECIDED_RULES, Severity

#: The path of a report on standard input.
STDIN = "<stdin>"


@runtime_checkable
class Notebook(Protocol):
    """A source that was joined from cells. Its class is not named here, since MLIR never needs it."""

    def cell(self, line: int) -> tuple[int, int]: ...

    def file_line(self, line: int) -> int: ...


def _notebook(source: Source) -> Notebook | None:
    if is_notebook(source.path) and isinstance(source, Notebook):
        return source
    return None


class Place(NamedTuple):
    """A span in a file. In a notebook, lines count within `cell`, and `file_line` is the line of its JSON."""

    line: int
    column: int
    end_line: int
    end_column: int
    cell: int | None = None
    file_line: int | None = None

    @classmethod
    def of(cls, source: Source, start: int, end: int) -> Place:
        _, line, column = source.location(start)
        _, end_line, end_column = source.location(max(end, start))
        notebook = _notebook(source)
        if notebook is None:
            return cls(line, column, end_line, end_column)
        cell, cell_line = notebook.cell(line)
        return cls(cell_line, column, cell_line + end_line - line, end_column, cell, notebook.file_line(line))

    @property
    def order(self) -> tuple[int, int, int]:
        return self.cell or 0, self.line, self.column

    def to_json(self) -> dict[str, Any]:
        position = {"line": self.line, "column": self.column}
        if self.cell:
            position["cell"] = self.cell
        return position

    def __str__(self) -> str:
        if self.cell:
            return f"cell {self.cell}:{self.line}:{self.column}"
        return f"{self.line}:{self.column}"


class Execution(NamedTuple):
    """One execution of an access. `values` are of parameters and loops, by isl name or as in the source."""

    values: dict[str, int]
    #: For a thread: the sizes of its grid and then of its block, and the subscripts that it uses.
    launch_sizes: tuple[int, ...] = ()
    element: tuple[int, ...] | None = None


@dataclass
class Remark:
    """A message at a place, with the source line and further lines to show under it."""

    place: Place
    message: str
    excerpt: str = ""
    lines: list[str] = field(default_factory=list)
    #: The file of the op that it is about. A note on a callee may be in another file than its finding.
    path: str | None = None
    #: For a picture of a race or a wrap: what `lines` tell of.
    execution: Execution | None = None

    @classmethod
    def of_error(cls, error: ParseError, source: Source | None = None) -> Remark:
        _, line, column = error.location
        place = Place(line, column, line, column + 1)
        if source is not None and _notebook(source) is not None:
            place = Place.of(source, source.offset(line, column), 0)
        return cls(place, error.message, error.excerpt)

    def to_json(self) -> dict[str, Any]:
        return self.place.to_json() | {"message": self.message}


#: For what is wrong with a file as a whole.
TOP = Place(1, 1, 1, 2)


#: What a baseline may know a finding by, given which ops it has as `unknown`. Empty if it has them all.
#: The second argument says whether it was written before linalg, tensors and launches were checked.
EarlierIdentities: TypeAlias = Callable[[Callable[[str], bool], bool], list[str]]


@dataclass(eq=False)
class Finding:
    """What a rule reports. `identity` stays the same when lines move; `details` are for `--verbose`."""

    rule: str
    remark: Remark
    function: str | None = None
    identity: str = ""
    notes: list[Remark] = field(default_factory=list)
    details: list[Remark] = field(default_factory=list)
    origin: Location | None = None
    dump: str | None = None
    #: Only until the report has been sifted.
    earlier_identities: EarlierIdentities | None = None
    #: Whether no earlier dump shows its function.
    may_be_in_input: bool = False
    #: Whether it is a race among the threads of a GPU, and not the iterations of a loop.
    is_gpu_race: bool = False
    #: A PNG of the overflow, if one was asked for and could be drawn.
    picture: bytes | None = None

    @property
    def severity(self) -> Severity:
        return TOPICS[self.rule].severity

    @property
    def message(self) -> str:
        return self.remark.message

    def other_file(self, note: Remark) -> str | None:
        """The path of a note that is not in the finding's own file."""
        return None if note.path == self.remark.path else note.path

    def where(self, note: Remark) -> str:
        if path := self.other_file(note):
            return f"{path}:{note.place.line}"
        return f"line {note.place.line}"

    def _note_to_json(self, note: Remark) -> dict[str, Any]:
        if path := self.other_file(note):
            return note.to_json() | {"path": path}
        return note.to_json()

    def full_text(self) -> str:
        """The message with its lines and notes, for formats that show no source."""
        notes = (f"note: {self.where(note)}: {note.message}" for note in self.notes)
        return "\n".join([self.message, *self.remark.lines, *notes])

    def to_json(self) -> dict[str, Any]:
        entry = {
            **self.remark.place.to_json(),
            "rule": self.rule,
            "severity": self.severity,
            "message": self.message,
            "details": self.remark.lines,
            "notes": [self._note_to_json(note) for note in self.notes],
        }
        if self.origin:
            entry["origin"] = self.origin._asdict()
        if self.dump:
            entry["pass"] = self.dump
            entry["may_be_in_input"] = self.may_be_in_input
        return entry


@dataclass(eq=False, kw_only=True)
class UncheckedEntry(Finding):
    """What was not looked at. One that `is_slip` is most likely a misspelled op, and is always shown."""

    kind: str
    is_slip: bool = False

    def to_json(self) -> dict[str, Any]:
        return self.remark.to_json() | {"kind": self.kind, "function": self.function}


@dataclass
class FileReport:
    """`counts` has the number of functions, of each verdict, and of findings that were hidden and why."""

    path: str
    errors: list[Remark] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    #: Each function's entry in the JSON, if that is asked for.
    functions: list[dict[str, Any]] = field(default_factory=list)
    unchecked: list[UncheckedEntry] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    #: The assumptions from flags and configuration that were about some function.
    assumptions_used: set[str] = field(default_factory=set)
    #: The entries of the baseline that hid a finding, and how many each did.
    baselined: Counter[tuple[str, ...]] = field(default_factory=Counter)
    #: The offset and kind of what is unchecked, and hidden by a comment.
    ignored_entries: set[tuple[int, str]] = field(default_factory=set)
    #: The lines that the HTML shows, highlighted, by their cell and their number.
    listing: dict[tuple[int, int], str] = field(default_factory=dict)

    @classmethod
    def on(cls, module: Module) -> FileReport:
        """One that has the module's errors, and nothing else yet."""
        errors = [Remark.of_error(error, module.source) for error in module.errors]
        return cls(module.source.path, errors, counts=Counter(repeats=module.num_repeats))

    def note_function(self, function: Function, assumptions: Sequence[Assumption]) -> None:
        self.counts["functions"] += 1
        self.assumptions_used.update(given.text for given in assumptions if given.fits(function))

    def note_assumption_error(self, function: Function, error: ParseError) -> None:
        """One in an assumption from outside the file is shown at the function that it is about."""
        if error.location.path == self.path:
            self.errors.append(Remark.of_error(error, function.source))
        else:
            given = error.excerpt.split("| ", 1)[-1].partition("\n")[0]
            place = Place.of(function.source, function.start, function.start)
            self.errors.append(Remark(place, f"{error.message} (`{given}`, in {function.label})"))

    def shown_findings(self, shows_notes: bool) -> list[Finding]:
        return [found for found in self.findings if shows_notes or found.severity is not Severity.NOTE]

    def shown(self, shows_notes: bool, strict: bool) -> list[Finding]:
        """The findings and unchecked entries to print, in order. With `strict`, that is all that fail."""
        wanted = {*self.shown_findings(shows_notes), *(entry for entry in self.unchecked if entry.is_slip)}
        if shows_notes or strict:
            wanted.update(self.undecided())
        everything = (found for found in (*self.unchecked, *self.findings) if found in wanted)
        return sorted(everything, key=lambda found: found.remark.place.order)

    def overflows(self) -> list[Finding]:
        return [found for found in self.findings if found.rule in OVERFLOW_RULES]

    def undecided(self) -> list[Finding]:
        """What fails a strict run."""
        return [*self.unchecked, *(found for found in self.findings if found.rule in UNDECIDED_RULES)]

    def totals(self) -> Counter[str]:
        """`counts`, with the races, unchecked entries and errors that the summary also gives."""
        hazards = (found for found in self.findings if found.rule in (*RACE_RULES, *BARRIER_RULES))
        races = Counter(f"gpu {found.rule}" if found.is_gpu_race else found.rule for found in hazards)
        unchecked = Counter(f"unchecked {entry.kind}" for entry in self.unchecked)
        return self.counts + races + unchecked + Counter(errors=len(self.errors))

    def absorb(self, other: FileReport) -> None:
        """Take in the report on other functions of the same file."""
        self.errors = sorted(self.errors + other.errors, key=lambda error: error.place.order)
        # Both judge every comment, and one that either has used is used.
        in_both = {_about(found) for found in other.findings if found.rule in COMMENT_RULES}
        findings = [
            found for found in self.findings if found.rule not in COMMENT_RULES or _about(found) in in_both
        ]
        findings += [found for found in other.findings if found.rule not in COMMENT_RULES]
        self.findings = sorted(findings, key=lambda found: found.remark.place.order)
        self.functions = sorted(self.functions + other.functions, key=lambda entry: entry["line"])
        # Both have what is outside all functions, or in a callee that they share.
        distinct = {(entry.remark.place, entry.kind): entry for entry in self.unchecked + other.unchecked}
        self.unchecked = sorted(distinct.values(), key=lambda entry: entry.remark.place.order)
        self.counts += other.counts
        self.counts["ignored"] -= len(self.ignored_entries & other.ignored_entries)
        self.ignored_entries |= other.ignored_entries
        self.listing |= other.listing
        self.baselined += other.baselined
        self.assumptions_used |= other.assumptions_used


def _about(finding: Finding) -> tuple[Place, str]:
    return finding.remark.place, finding.identity


def positioned(op: Node, entry: dict[str, Any]) -> dict[str, Any]:
    """A JSON entry, with its line counted within its cell if it is in a notebook."""
    if (notebook := _notebook(op.source)) is not None:
        entry["cell"], entry["line"] = notebook.cell(op.location.line)
    return entry


def function_entry(function: Function, **fields: object) -> dict[str, Any]:
    return positioned(function, {"name": function.name, "line": function.location.line, **fields})
