"""What no analysis looked at: ops that the model leaves out, and code that a front end passed over."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from polyregion.affine.text.source import Location, Source
from polyregion.affine.tree import Call, Function, Module, Node, Omission
from polyregion.affine.tree.contents import contents_of
from polyregion.affine.tree.coverage import (
    Gap,
    has_unchecked_threads,
    is_launch_of_unseen_kernel,
    is_stray_device_code,
    memory_gap,
)
from polyregion.affine.tree.spans import header_span

from . import model_of
from .assumptions.syntax import Assumption, AssumptionError
from .model import Model
from .wording import quoted

_WHAT_IT_DOES = {
    Gap.TENSOR: "takes a tensor and is not checked",
    Gap.POINTER: "takes what may be a pointer and is not checked",
    Gap.MEMORY: "may touch memory and is not checked",
    Gap.SPELLING: "is not a known op",
    Gap.PARALLEL: "runs in parallel and is not checked for races",
}


@dataclass(frozen=True)
class Unchecked:
    """Something that may go wrong unseen. `node` is its op, or None for code that was not read."""

    kind: Gap
    message: str
    source: Source
    start: int
    end: int
    #: The name of the function that it is, or is in.
    function: str | None
    node: Node | None = None

    @property
    def location(self) -> Location:
        """Where it starts."""
        return self.source.location(self.start)

    def __repr__(self) -> str:
        return f"<unchecked at {self.location}: {self.message}>"


def unchecked_in(functions: Iterable[Function], assumptions: Sequence[Assumption] = ()) -> list[Unchecked]:
    """What is unchecked in these functions, and in all that they call.

    What lies in another file is one entry for each callee, at its first call.
    """
    functions = list(functions)
    found = [_of_device_code(function) for function in functions if is_stray_device_code(function)]
    for model in _reached(functions, assumptions, crosses_files=False):
        found += _entries(model)
        firsts = {op.callee: op for op in reversed(list(_calls(model))) if _leaves_file(op)}
        for callee, op in reversed(firsts.items()):
            assert callee is not None
            inner = [entry for each in _reached([callee], assumptions, True) for entry in _entries(each)]
            # One that is only about races must not stand for one that is about bounds.
            if first := min(inner, key=lambda entry: entry.kind is Gap.PARALLEL, default=None):
                message = f"{callee.label} is not checked in full: at {first.location}, {first.message}"
                found.append(
                    Unchecked(first.kind, message, op.source, op.start, op.end, op.function.name, op)
                )
    return found


def _reached(
    functions: Iterable[Function], assumptions: Sequence[Assumption], crosses_files: bool
) -> Iterator[Model]:
    pending = list(functions)
    seen = set(pending)
    while pending:
        try:
            model = model_of(pending.pop(), assumptions)
        except AssumptionError:
            continue  # That is an error of its own, and makes every call of the function unknown.
        yield model
        callees = (op.callee for op in _calls(model) if crosses_files or not _leaves_file(op))
        fresh = dict.fromkeys(callee for callee in callees if callee and callee not in seen)
        seen.update(fresh)
        pending += fresh


def _leaves_file(op: Call) -> bool:
    return op.callee is not None and op.callee.source.path != op.source.path


def unchecked_outside_functions(module: Module) -> list[Unchecked]:
    """What is unchecked in a module, and is in none of its `functions`."""
    functions = set(module.functions)
    loose = (op for part in module.parts if part not in functions for op in part.walk())
    found = [_of_op(op, gap) for op in loose if (gap := memory_gap(op))]
    inside = {omission for function in functions for omission in function.omissions}
    return found + [_of_omission(module.source, each) for each in module.omissions if each not in inside]


def may_overflow_unseen(model: Model) -> bool:
    """Whether the function, or one that it calls, may leave its bounds where no check would tell."""
    entries = unchecked_in([model.function], [Assumption(text) for text in model.assumptions])
    return any(entry.kind is not Gap.PARALLEL for entry in entries)


def _entries(model: Model) -> Iterator[Unchecked]:
    for op in model.unchecked:
        yield _of_op(op, memory_gap(op) or Gap.MEMORY)
    for op in contents_of(model.function).holders:
        if op in model.scopes and has_unchecked_threads(op):
            yield _of_op(op, Gap.PARALLEL)
    yield from (_of_op(op, Gap.PARALLEL) for op in model.calls if is_launch_of_unseen_kernel(op))
    for omission in model.function.omissions:
        yield _of_omission(model.function.source, omission)


def _calls(model: Model) -> Iterator[Call]:
    """Those of a function with a body, unless the user has said what they do."""
    for op in model.calls:
        if op.callee and op.callee.regions and op.declared is None:
            yield op


def _of_op(op: Node, gap: Gap) -> Unchecked:
    if gap is Gap.MEMREF:
        message = f"{quoted(op)} takes {op.notation.a_buffer} and is not checked"
    else:
        message = f"{quoted(op)} {_WHAT_IT_DOES[gap]}"
    if op.near_miss:
        message += f"; did you mean {op.near_miss}?"
    return Unchecked(gap, message, op.source, op.start, op.end, op.function.name, op)


def _of_device_code(function: Function) -> Unchecked:
    message = f"{function.label} is not checked for races, as no kernel in view calls it"
    return Unchecked(Gap.PARALLEL, message, function.source, *header_span(function), function.name, function)


def _of_omission(source: Source, omission: Omission) -> Unchecked:
    return Unchecked(Gap.UNREAD, omission.message, source, omission.start, omission.end, omission.function)
