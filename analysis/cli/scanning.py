"""Analyses many files, over several processes where that pays, and gives a report for each in order."""

from __future__ import annotations

import gc
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeAlias

from polyregion.affine import Function, Module, ParseError
from polyregion.affine.reading import read
from polyregion.affine.text.source import Source

from ..lint.report import TOP, FileReport, Remark
from ..lint.terminal import Progress
from . import shards
from .files import STDIN, load

Analyse: TypeAlias = Callable[[Module, Sequence[Function]], FileReport]
#: Less input than this is checked sooner than a process is started for it.
_MIN_PARALLEL_BYTES = 30_000
_OBJECTS_BETWEEN_COLLECTIONS = 400_000


def _guarded(path: str, work: Callable[[], FileReport | None]) -> FileReport | None:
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
    return FileReport(STDIN if path == "-" else path, [problem])


def _whole(source: Source, analyse: Analyse, all_functions: bool) -> FileReport:
    module = read(source, all_functions)
    return analyse(module, module.functions)


def _shard(
    source: Source, analyse: Analyse, all_functions: bool, shard: shards.Shard | shards.PythonShard
) -> FileReport | None:
    share = shard.read(source, all_functions)
    return analyse(*share) if share else None


def _size(path: str) -> int:
    try:
        return os.path.getsize(path)
    except OSError:
        return 0


def _plan(
    path: str, analyse: Analyse, all_functions: bool, jobs: int
) -> list[Callable[[], FileReport | None]]:
    """The task that checks a file whole, and then any tasks that check it in shards instead."""
    is_large = jobs > 1 and _size(path) >= shards.MIN_BYTES
    if path != "-" and not is_large:
        return [partial(_guarded, path, lambda: _whole(load(path), analyse, all_functions))]
    sources: list[Source] = []
    failure = _guarded(path, lambda: sources.append(load(path)))
    if failure:
        return [lambda: failure]
    parts = [
        partial(_shard, sources[0], analyse, all_functions, shard) for shard in shards.split(sources[0], jobs)
    ]
    whole = partial(_guarded, path, partial(_whole, sources[0], analyse, all_functions))
    return [whole, *(partial(_guarded, path, part) for part in parts)]


def scan(paths: Sequence[str], analyse: Analyse, all_functions: bool, jobs: int) -> Iterator[FileReport]:
    """`analyse` reports on some functions of a module. A `jobs` of 0 is one for each core."""
    jobs = jobs or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
    plans = [_plan(path, analyse, all_functions, jobs) for path in paths]
    tasks = [(path, task) for path, plan in zip(paths, plans, strict=True) for task in plan[1:] or plan]
    results: Iterator[FileReport | None] = (task() for _, task in tasks)
    if (
        jobs > 1
        and len(tasks) > 1
        and (len(tasks) > len(paths) or sum(map(_size, paths)) >= _MIN_PARALLEL_BYTES)
    ):
        from .workers import run_all  # multiprocessing takes a while to import.

        def died(position: int, how: str) -> FileReport:
            path = tasks[position][0]
            return FileReport(
                STDIN if path == "-" else path,
                [Remark(TOP, f"the worker that checked this died, with {how}")],
            )

        results = run_all([task for _, task in tasks], jobs, died)
    progress = Progress(len(tasks))
    for plan in plans:
        with progress:
            parts = [progress.step(results) for _ in plan[1:] or plan]
            first, *others = filter(None, parts if all(parts) else [plan[0]()])
        for other in others:
            first.absorb(other)
        yield first
