"""Running a function on NumPy arguments."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TextIO

import numpy as np

from ..targets import Target, as_function
from ..text.limits import deep_recursion
from ..tree import Function
from . import ops  # noqa: F401  (Importing it registers the ops.)
from .arguments import Arguments, to_python
from .machine import TROUBLE, Leave, Machine
from .outcomes import Event, Fault, RunError

MAX_STEPS = 10_000_000
MAX_BYTES = 2**30


@dataclass(frozen=True)
class Execution:
    """What a run gave: its `results`, the `trace` and `faults` if they were asked for, and its `steps`.

    A memref or vector among the results is an array, or None if it was freed.
    """

    results: tuple[Any, ...]
    trace: list[Event]
    faults: list[Fault]
    steps: int


def run(
    function: Target,
    *arguments: Any,
    output: TextIO | None = None,
    max_steps: int = MAX_STEPS,
    max_bytes: int = MAX_BYTES,
    trace: bool | Callable[[Event], object] = False,
    keep_going: bool | Callable[[Fault], object] = False,
) -> Execution:
    """Run `function`, checking every access. Arrays and `MemRef`s among `arguments` are changed in place.

    Integer arithmetic is exact and wraps; floats are rounded to their type after every op. What the
    program prints goes to `output`, by default standard output. With `trace`, every element that is read
    or written is recorded. The first fault is raised as a `Fault`, unless `keep_going`: then faults are
    recorded, an element that faults reads as 0 and is not written, and only a failed assertion ends
    the run. Either option may be a function, which is given each item instead.

    Raises RunError for an op that cannot be run, and LimitError past `max_steps` ops or `max_bytes` of
    live allocations. Raises TypeError or ValueError for an argument that does not fit its type.
    """
    function = as_function(function)
    events: list[Event] = []
    faults: list[Fault] = []

    def on_fault(fault: Fault) -> None:
        if not keep_going:
            raise fault
        if callable(keep_going):
            keep_going(fault)
        else:
            faults.append(fault)
        if fault.kind == "assertion":
            raise Leave(None)

    on_event: Callable[[Event], object] | None = None
    if callable(trace):
        on_event = trace
    elif trace:
        on_event = events.append
    machine = Machine(sys.stdout if output is None else output, max_steps, max_bytes, on_event, on_fault)
    with np.errstate(all="ignore"):
        given = Arguments(machine, function, arguments)
    try:
        returned = execute(machine, function, given.values)
    finally:
        given.write_back()
    types = [*function.result_types, *[None] * len(returned)]
    return Execution(tuple(map(to_python, returned, types)), events, faults, machine.steps)


def execute(machine: Machine, function: Function, values: Sequence[Any]) -> Sequence[Any]:
    if not function.regions:
        raise RunError(f"{function.label} has no body", function)
    with deep_recursion(), np.errstate(all="ignore"):
        try:
            return machine.call(function, values)
        except Leave:
            return ()
        except TROUBLE as error:
            machine.cannot_run(function, {}, error)
            return ()
