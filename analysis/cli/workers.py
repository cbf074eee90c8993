"""Runs tasks in forked processes, and gives their results in the order of the tasks.

`concurrent.futures` gives up on all tasks when one worker dies. Here only that worker's task fails.
"""

from __future__ import annotations

import multiprocessing
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

T = TypeVar("T")


def run_all(tasks: Sequence[Callable[[], T]], jobs: int, died: Callable[[int, str], T]) -> Iterator[T]:
    """`died(k, how)` stands in for the result of task k if its process ends before it does."""
    waiting, finished = list(reversed(range(len(tasks)))), dict[int, T]()
    busy: dict[Any, tuple[BaseProcess, int]] = {}
    try:
        for position in range(len(tasks)):
            while position not in finished:
                while waiting and len(busy) < jobs:
                    pipe, process = _start(tasks, list(busy))
                    busy[pipe] = process, waiting.pop()
                    _assign(pipe, busy[pipe][1])
                for ready in wait(list(busy)):
                    _collect(ready, busy, waiting, finished, died)
            yield finished.pop(position)
    finally:
        for process, _ in busy.values():
            process.kill()
            process.join()


def _collect(
    pipe: Any,
    busy: dict[Any, tuple[BaseProcess, int]],
    waiting: list[int],
    finished: dict[int, T],
    died: Callable[[int, str], T],
) -> None:
    process, task = busy[pipe]
    try:
        finished[task] = pipe.recv()
        if waiting:
            busy[pipe] = process, waiting.pop()
            _assign(pipe, busy[pipe][1])
            return
        process.kill()
    except (EOFError, OSError):
        process.join()
        code = process.exitcode or 0
        finished[task] = died(task, f"signal {-code}" if code < 0 else f"status {code}")
    del busy[pipe]
    pipe.close()


def _assign(pipe: Connection, task: int) -> None:
    """If the worker is gone, reading its answer will tell."""
    with suppress(OSError):
        pipe.send(task)


def _start(tasks: Sequence[Callable[[], object]], others: list[Connection]) -> tuple[Connection, BaseProcess]:
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    sys.stdout.flush()
    process = context.Process(target=_serve, args=(tasks, theirs, [ours, *others]), daemon=True)
    process.start()
    theirs.close()
    return ours, process


def _serve(tasks: Sequence[Callable[[], object]], pipe: Connection, inherited: list[Connection]) -> None:
    # Ctrl-C is the parent's to handle. With its ends closed here, a worker notices when the parent is gone.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for other in inherited:
        other.close()
    with suppress(EOFError, OSError):
        while True:
            pipe.send(tasks[pipe.recv()]())
