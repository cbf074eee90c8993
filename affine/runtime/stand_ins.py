"""A run for which only sizes and integers are given. Zeros stand in for all data."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ..tree import Function, Node, Value, parameters
from ..tree.types import ScalarType, ShapedType
from .codegen import Env
from .geometry import Point
from .interpreter import execute
from .machine import Machine
from .numbers import narrowing
from .ops.threads import launch_kernel
from .outcomes import Event, Fault, RunError
from .storage import Allocation

#: Larger allocations are sparse.
_DENSE_BYTES = 2**24


class _Silence(io.StringIO):
    def write(self, text: str) -> int:
        return len(text)


class OnZeros(Machine):
    """What cannot be computed is 0, and `skipped` tells of the first such op."""

    def __init__(
        self, max_steps: int, on_event: Callable[[Event], object] | None, on_fault: Callable[[Fault], object]
    ) -> None:
        super().__init__(_Silence(), max_steps, 0, on_event, on_fault)
        self.skipped: RunError | None = None
        self._sizes_to_launch: Point = ()

    def run(self, function: Function, given: Mapping[str, int], sizes: Point) -> None:
        """`given` has its parameters by name. With `sizes`, it is a kernel."""
        self._sizes_to_launch = sizes
        execute(self, function, self._arguments(function, given))

    def call(self, function: Function, arguments: Sequence[Any]) -> Sequence[Any]:
        sizes, self._sizes_to_launch = self._sizes_to_launch, ()
        if not sizes:
            return super().call(function, arguments)
        launch_kernel(self, function, function, arguments, sizes)
        return ()

    def failure(self, node: Node, assumptions: Iterable[str]) -> RunError:
        """That a witness did not fail at `node`, with what may be the reason."""
        reasons = [f"it assumes {assumption}" for assumption in assumptions]
        if self.skipped is not None:
            reasons.append(f"at line {self.skipped.location.line}, {self.skipped.message}")
        return RunError(
            "; ".join(["the witness does not fail here on arguments filled with zeros", *reasons]), node
        )

    def cannot_run(self, op: Node, env: Env, error: Exception) -> None:
        try:
            super().cannot_run(op, env, error)
        except RunError as skipped:
            self.skipped = self.skipped or skipped

    def reserve(self, op: Node, size: int) -> Allocation:
        self.max_bytes = self.live_bytes + size
        return super().reserve(op, size) if size <= _DENSE_BYTES else Allocation(op, size, None)

    def _arguments(self, function: Function, given: Mapping[str, int]) -> list[Any]:
        known = {(p.argument, p.dimension): given.get(p.name, 0) for p in parameters(function)}

        def argument(value: Value) -> Any:
            type = value.type
            if isinstance(type, ShapedType) and type.shape is not None:
                sizes = (known[value, k] if size is None else size for k, size in enumerate(type.shape))
                return self.allocate(function, value.memref_type, tuple(sizes))
            if isinstance(type, ScalarType) and type.is_integer:
                return narrowing(type)(known[value, None])
            return self.zero(function, type)

        return [argument(value) for value in function.arguments]
