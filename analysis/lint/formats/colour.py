"""Colour in the text format."""

from __future__ import annotations

import os
import sys
from enum import Enum


class Style(Enum):
    """The parameters of a terminal's escape sequence."""

    ERROR = "1;31"
    WARNING = "1;35"
    NOTE = "1;36"
    POSITION = "1"
    CARET = "1;32"


def wants_colour(choice: str) -> bool:
    if choice != "auto":
        return choice == "always"
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def paint(text: str, style: Style, colour: bool) -> str:
    if not colour:
        return text
    return f"\x1b[{style.value}m{text}\x1b[0m"
