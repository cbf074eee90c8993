"""Analyses many files, over several processes where that pays, and gives a report for each in order."""

from __future__ import annotations

import gc
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

from polyregion.affine import Function, Module, ParseError
from polyregion.affine.reading import Reading, read
from polyregion.affine.text.source import Source

from ..lint.report import TOP, FileReport, Remark
from . import shards
from .files import display_name, load
from .progress import Progress

Analyse: TypeAlias = Callable[[Module, Sequence[Function]], FileReport]
Task: TypeAlias = Callable[[], FileReport | None]
#: Less input than this is checked sooner than a process is started for it.
_MIN_PARALLEL_BYTES = 30_000
_OBJECTS_BETWEEN_COLLECTIONS = 400_000


def _guarded(path: str, work: Task) -> FileReport | None:
    """Whatever goes wrong with one file becomes an error of that file."""
    if gc.get_count()[0] > _OBJECTS_BETWEEN_COLLECTIONS:
        gc.collect(0)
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


def _whole(source: Source, analyse: Analyse, how: Reading) -> FileReport:
    module = read(source, how)
    return analyse(module, module.functions)


def _shard(
    source: Source, analyse: Analyse, how: Reading, shard: shards.Shard | shards.PythonShard
) -> FileReport | None:
    share = shard.read(source, how)
    return analyse(*share) if share else None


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
    """Functions of one name may be in several shards, each of which then uses up the same entry."""
    used = [key for share in shares if share for key in share.baselined]
    return len(set(used)) < len(used)


def _plan(path: str, analyse: Analyse, how: Reading, jobs: int) -> _Plan:
    is_large = jobs > 1 and _size(path) >= shards.MIN_BYTES
    if path != "-" and not is_large:
        return _Plan(path, partial(_guarded, path, lambda: _whole(load(path), analyse, how)))
    # Standard input can be read only once, and a file must be read to be split: do it before forking.
    sources: list[Source] = []
    failure = _guarded(path, lambda: sources.append(load(path)))
    if failure:
        return _Plan(path, lambda: failure)
    (source,) = sources
    whole = partial(_whole, source, analyse, how)
    parts = [partial(_shard, source, analyse, how, shard) for shard in shards.split(source, jobs)]
    return _Plan(path, partial(_guarded, path, whole), [partial(_guarded, path, part) for part in parts])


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
    plans = [_plan(path, analyse, how, jobs) for path in paths]
    results = _results(plans, jobs)
    progress = Progress(sum(len(plan.tasks) for plan in plans))
    for plan in plans:
        with progress:
            report = plan.merge([progress.step(results) for _ in plan.tasks])
        yield report
