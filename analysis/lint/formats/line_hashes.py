"""The fingerprint of a line as GitHub's upload computes it. The upload warns of any other.

It is a polynomial hash, modulo 2**64, of the 100 UTF-16 code units from the start of the line on, with spaces
and tabs left out. After a colon follows how many lines up to this one have that hash.
"""

from __future__ import annotations

import re
import struct
from collections import Counter
from collections.abc import Collection

_UNITS = 100
_BASE = 37
#: What follows the last character.
_PADDING = "\uffff" + "\0" * _UNITS


def line_hashes(data: bytes, wanted: Collection[int]) -> dict[int, str]:
    """The fingerprints of the `wanted` lines of a file, which is taken for UTF-8 whatever it is."""
    text = re.sub(r"\r\n?", "\n", data.decode("utf-8", "replace"))
    text = text.replace(" ", "").replace("\t", "") + _PADDING
    hashes, seen, start = {}, Counter[bytes](), 0
    for line in range(1, max(wanted, default=0) + 1):
        window = text[start : start + _UNITS].encode("utf-16-le")[: 2 * _UNITS]
        seen[window] += 1
        if line in wanted:
            hashes[line] = f"{_hash(window):x}:{seen[window]}"
        start = text.find("\n", start) + 1
        if not start:
            break
    return hashes


def _hash(window: bytes) -> int:
    value = 0
    for unit in struct.unpack(f"<{_UNITS}H", window):
        value = (value * _BASE + unit) % 2**64
    return value
