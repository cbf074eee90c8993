"""Runs the members of a team in turn, each until it waits at a barrier or ends.

The interpreter's steps are closures, so a member that waits keeps its place on the stack of a thread of the
operating system. Only one of those ever runs, and the order is always the same.
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextvars import copy_context
from typing import NamedTuple

import numpy as np

from ..tree import Node
from .outcomes import LimitError
from .teams import Member, Team

MAX_WAITING = 4096


class Wait(NamedTuple):
    """`member` waits at the barrier `op` for the rest of `team`, or for the rest of one `warp` of it."""

    op: Node
    member: Member
    team: Team
    warp: int | None
    #: How many teams are around its own. Inner barriers open first.
    depth: int


class _Cancelled(BaseException):
    """Unwinds a fiber, after another has ended the run."""


class _Fiber:
    def __init__(self, job: Callable[[], None], parent: _Fiber | None) -> None:
        self.job = job
        self.parent = parent
        self.children = 0
        self.thread: threading.Thread | None = None
        self.turn = threading.Lock()
        self.turn.acquire()
        #: The others that wait in its team, once its barrier opens.
        self.company: Sequence[Wait] = ()


class Scheduler:
    """`interrupt` makes the fiber that runs raise an error soon."""

    def __init__(self, interrupt: Callable[[], None]) -> None:
        self._interrupt = interrupt
        self._current: _Fiber | None = None
        self._ready: deque[_Fiber] = deque()
        self._waiting: dict[_Fiber, Wait] = {}
        self._alive: dict[_Fiber, None] = {}
        self._error: BaseException | None = None
        self._turn = threading.Lock()
        self._turn.acquire()

    def run_together(self, op: Node, jobs: Iterable[Callable[[], None]]) -> None:
        """Return when all have ended. A job may call this too."""
        parent, fibers = self._current, []
        for job in jobs:
            fibers.append(_Fiber(job, parent))
            if len(fibers) + len(self._ready) + len(self._alive) > MAX_WAITING:
                message = f"over the limit of {MAX_WAITING:,} threads wait for each other"
                raise LimitError(message, op, "memory")
        self._ready.extendleft(reversed(fibers))
        if parent is None:
            self._drive(op)
        elif fibers:
            parent.children = len(fibers)
            self._pause(parent)

    def wait(self, wait: Wait) -> Sequence[Wait]:
        """Return when no other thread can come. Gives all that wait in the team, at this barrier or not."""
        fiber = self._current
        if fiber is None:
            return [wait]
        self._waiting[fiber] = wait
        self._pause(fiber)
        return fiber.company

    def _pause(self, fiber: _Fiber) -> None:
        self._turn.release()
        fiber.turn.acquire()
        if self._error:
            raise _Cancelled

    def _drive(self, op: Node) -> None:
        while (self._ready or self._waiting) and not self._error:
            if not self._ready:
                self._open_a_barrier()
            self._resume(self._ready.popleft(), op)
        while self._alive:
            self._resume(next(reversed(self._alive)), op)
        self._ready.clear()
        self._waiting.clear()
        error, self._error = self._error, None
        if error:
            raise error

    def _open_a_barrier(self) -> None:
        first = max(self._waiting.values(), key=lambda wait: (wait.depth, wait.warp is not None))
        fibers = [
            f for f, wait in self._waiting.items() if (wait.team, wait.warp) == (first.team, first.warp)
        ]
        fibers.sort(key=lambda fiber: self._waiting[fiber].member.ids)
        company = [self._waiting.pop(fiber) for fiber in fibers]
        for fiber in fibers:
            fiber.company = company
        first.team.passed[first.warp] += 1
        self._ready += fibers

    def _resume(self, fiber: _Fiber, op: Node) -> None:
        self._current = fiber
        try:
            if fiber.thread:
                fiber.turn.release()
            else:
                self._start(fiber, op)
            self._turn.acquire()
        except KeyboardInterrupt as error:
            self._error = error
            self._interrupt()
            self._turn.acquire(timeout=1)
        except LimitError as error:
            self._error = error
        if fiber.thread and fiber.thread.ident and fiber not in self._alive:
            fiber.thread.join()
        self._current = None

    def _start(self, fiber: _Fiber, op: Node) -> None:
        fiber.thread = threading.Thread(target=copy_context().run, args=(self._live, fiber), daemon=True)
        self._alive[fiber] = None
        try:
            fiber.thread.start()
        except RuntimeError:
            del self._alive[fiber]
            raise LimitError("there is no room for so many threads that wait", op, "memory") from None

    def _live(self, fiber: _Fiber) -> None:
        try:
            with np.errstate(all="ignore"):
                fiber.job()
        except BaseException as error:
            self._error = self._error or error
        del self._alive[fiber]
        if parent := fiber.parent:
            parent.children -= 1
            if not parent.children:
                self._ready.appendleft(parent)
        self._turn.release()
