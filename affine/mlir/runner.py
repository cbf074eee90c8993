"""The functions of MLIR's runner libraries that print, compare and tell the time."""

from __future__ import annotations

import re
from dataclasses import replace

from ..tree.declarations import NUMERIC
from ..tree.semantics import Effects, Semantics

#: It reads all of each memref that it is given, and no more. It is not pure, even if it is given none.
_READS = replace(NUMERIC, effects=Effects.READS, does_io=True)
#: Names are matched in lower case and without underscores, which covers those of older releases.
_NAMES = re.compile(
    r"print(?:newline|open|close|comma|flops|[iu](?:32|64)|b?f16|f32|f64)|rtclock|nanotime"
    r"|(?:print|verify)memref(?:shape|\dd)?(?:i8|i16|i32|i64|ind|b?f16|f32|f64|c32|c64|vector4x4xf32)"
)


def runner_semantics(symbol: str) -> Semantics | None:
    """What a call of a function without a body does, if the runner provides one of that name."""
    name = symbol.removeprefix("_mlir_ciface_").replace("_", "").lower()
    return _READS if _NAMES.fullmatch(name) else None
