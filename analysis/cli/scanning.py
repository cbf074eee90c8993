"""Analyses many files, over several processes where that pays, and gives a report for each in order."""

from __future__ import annotations

import gc
import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple, TypeAlias

from polyregion.affine import Function, Module, ParseError
from polyregion.affine.reading import Reading, is_python, read
from polyregion.affine.text.checked_tree import CheckedTree
from polyregion.affine.text.source import Source

from ..lint.report import TOP, FileReport, Remark
from ..lint.rules import COMMENT_RULES
from . import shards
from .files import display_name, load
from .progress import Progress

Analyse: TypeAlias = Callable[[Module, Sequence[Function]], FileReport]
Task: TypeAlias = Callable[[], FileReport | None]
Fetch: TypeAlias = Callable[[], Source]
#: Less input than this is checked sooner than a process is started for it.
_MIN_PARALLEL_BYTES = 30_000
_OBJECTS_BETWEEN_COLLECTIONS = 200_000
_CHARACTERS_BETWEEN_COLLECTIONS = 4_000_000


class _Loader:
    """Reads a file, after freeing the earlier ones. Their trees are cycles, and the collector is off."""

    def __init__(self, checked: CheckedTree | None) -> None:
        self._checked = checked
        self._characters = 0

    def __call__(self, path: str) -> Source:
        has_many_objects = gc.get_count()[0] > _OBJECTS_BETWEEN_COLLECTIONS
        if self._checked and is_python(path) and self._checked.turn_to(path):
            gc.collect()
        elif has_many_objects or self._characters > _CHARACTERS_BETWEEN_COLLECTIONS:
            # A project that has outlived a collection is large and still in use, so it is not searched again.
            gc.collect(0 if self._checked and self._checked.project else 2)
            self._characters = 0
        source = load(path)
        self._characters += len(source.text)
        return source


def _guarded(path: str, work: Task) -> FileReport | None:
    """Whatever goes wrong with one file becomes an error of that file."""
    try:
        return work()
    except ParseError as error:
        problem = Remark.of_error(error)
    except OSError as error:
        problem = Remark(TOP, f"cannot read this: {error.strerror or error}")
    except MemoryError:
        problem = Remark(TOP, "ran out of memory")
    except Exception as error:
        problem = Remark(TOP, f"internal error, please report it: {type(error).__name__}: {error}")
    return FileReport(display_name(path), [problem])


def _whole(fetch: Fetch, analyse: Analyse, how: Reading) -> FileReport:
    module = read(fetch(), how)
    return analyse(module, module.functions)


def _shard(
    fetch: Fetch, analyse: Analyse, how: Reading, shard: shards.Shard | shards.PythonShard
) -> FileReport | None:
    source = fetch()
    share = shard.read(source, how)
    report = share and analyse(*share)
    # After a bad assumption, no comment of the file is judged. The other shards cannot know that.
    if not report or report.errors:
        return None
    return None if isinstance(shard, shards.PythonShard) and shard.needs_callers(source, report) else report


def _size(path: str) -> int:
    try:
        return os.path.getsize(path)
    except OSError:
        return 0


class _Plan(NamedTuple):
    """How a file is checked: in `shards`, or `whole` if it has none or one of them gives up."""

    path: str
    whole: Task
    shards: Sequence[Task] = ()

    @property
    def tasks(self) -> Sequence[Task]:
        return self.shards or [self.whole]

    def merge(self, results: Sequence[FileReport | None]) -> FileReport:
        if not all(results) or _share_a_baseline_entry(results):
            results = [self.whole()]
        first, *others = filter(None, results)
        for other in others:
            first.absorb(other)
        return first


def _share_a_baseline_entry(shares: Sequence[FileReport | None]) -> bool:
    """Several shards may use up one entry, for functions of one name. And each judges every comment."""
    used = [key for share in shares if share for key in share.baselined]
    return len(set(used)) < len(used) or any(rule in COMMENT_RULES for _, _, rule, _ in used)


def _plan(path: str, fetch: Fetch, analyse: Analyse, how: Reading, jobs: int) -> _Plan:
    """It keeps no text, since all files are planned before the first is checked. That is before forking."""
    whole = partial(_guarded, path, partial(_whole, fetch, analyse, how))
    if path != "-" and (jobs == 1 or _size(path) < shards.MIN_BYTES):
        return _Plan(path, whole)
    parts: list[shards.Shard | shards.PythonShard] = []
    if failure := _guarded(path, lambda: parts.extend(shards.split(fetch(), jobs))):
        return _Plan(path, lambda: failure)
    tasks = [partial(_guarded, path, partial(_shard, fetch, analyse, how, shard)) for shard in parts]
    return _Plan(path, whole, tasks)


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):  # macOS has none.
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _is_worth_forking(plans: Sequence[_Plan]) -> bool:
    if any(plan.shards for plan in plans):
        return True
    return len(plans) > 1 and sum(_size(plan.path) for plan in plans) >= _MIN_PARALLEL_BYTES


def _results(plans: Sequence[_Plan], jobs: int) -> Iterator[FileReport | None]:
    """The result of each task of each plan, in order."""
    tasks = [task for plan in plans for task in plan.tasks]
    if jobs == 1 or not _is_worth_forking(plans):
        return (task() for task in tasks)
    from .workers import run_all  # multiprocessing takes a while to import.

    paths = [plan.path for plan in plans for _ in plan.tasks]

    def died(position: int, cause: str) -> FileReport:
        problem = Remark(TOP, f"the worker that checked this died, with {cause}")
        return FileReport(display_name(paths[position]), [problem])

    return run_all(tasks, jobs, died)


def scan(paths: Sequence[str], analyse: Analyse, how: Reading, jobs: int) -> Iterator[FileReport]:
    """`analyse` reports on some functions of a module. A `jobs` of 0 is one for each core."""
    jobs = jobs or _cores()
    loader = _Loader(how.checked)
    plans = []
    for path in paths:
        fetch: Fetch = partial(loader, path)
        # Standard input can be read only once, and a lone file need not make room for another.
        if path == "-" or len(paths) == 1:
            fetch = cache(fetch)
        plans.append(_plan(path, fetch, analyse, how, jobs))
    results = _results(plans, jobs)
    progress = Progress(sum(len(plan.tasks) for plan in plans))
    for plan in plans:
        with progress:
            report = plan.merge([progress.step(results) for _ in plan.tasks])
        yield report
