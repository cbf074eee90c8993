"""How a source language spells things, so that analyses can word an answer without knowing the language."""

from __future__ import annotations

import re

from .source import Language, Source

_SUBSCRIPT = re.compile(r"[^,\s](?:[^,]*[^,\s])?")
_QUOTE_WIDTH = 48
#: What Python's syntax calls the ops that it is translated into. Any other is an expression.
_PYTHON_NOUNS = {
    mnemonic: noun
    for noun, mnemonics in {
        "arithmetic": "arithmetic binary unary matmul elementwise",
        "assertion": "assert",
        "assignment": "setattr setentry setfield setglobal setitem unpack update",
        "attribute": "getattr",
        "branch": "if",
        "call": "call builtin_call container_call library_call device_call"
        " argument barrier grid_barrier sync",
        "comparison": "compare cmpi cmpf",
        "comprehension": "collect",
        "conversion": "int float",
        "del": "delitem",
        "dict": "dict",
        "generator": "generator",
        "global": "global",
        "inner function": "closure function",
        "iteration": "next",
        "list": "list",
        "loop": "while",
        "match": "match subject",
        "racing assignment": "race",
        "subscript": "getitem element view subview load store",
        "try": "try trystar",
        "tuple": "tuple",
        "variable": "variable",
        "with": "with asyncwith enter",
        "yield": "yield yieldfrom",
    }.items()
    for mnemonic in mnemonics.split()
}


class Notation:
    """MLIR's spellings."""

    #: What a buffer is called, with its article.
    a_buffer = "a memref"
    #: Whether `%` starts the name of a value. If not, it is the remainder.
    marks_values = True
    #: What a loop or a condition holds.
    region = "region"

    def value(self, name: str) -> str:
        return f"%{name}"

    def symbol(self, name: str) -> str:
        return f"@{name}"

    def size(self, memref: str, dimension: int, rank: int | None) -> str:
        return f"dim({memref}, {dimension})"

    def expression(self, text: str) -> str:
        """An affine expression that is given in MLIR's syntax."""
        return text

    def ceildiv(self, dividend: str, divisor: str) -> str:
        """A quotient that is rounded up. The operands need no further parentheses."""
        return f"{dividend} ceildiv {divisor}"

    def truths(self, label: str) -> tuple[str, str] | None:
        """That a parameter is 0 and that it is 1, if it stands for a test."""
        return None

    def op(self, name: str, is_loop: bool = False) -> str:
        """An op, as a sentence names it."""
        return "the loop" if name == "cf.loop" else name

    def quoted_op(self, name: str, text: str) -> str:
        """An op that is written as `text`, as the subject of a finding."""
        return name

    def mnemonic(self, name: str) -> str:
        """An op's name without its dialect."""
        return name.rpartition(".")[2]

    def view(self, name: str) -> str:
        """The kind of view that an op makes."""
        return self.mnemonic(name)

    def access(self, name: str, action: str) -> str:
        """An action such as `load of`, as this op does it."""
        return f"vector {action}" if "vector" in name else action

    def subscript_spans(self, memref: str, text: str, start: int, end: int) -> list[tuple[int, int]]:
        """Where the subscripts after a memref's name stand, in the op at `text[start:end]`."""
        brackets = re.compile(rf"{re.escape(memref)}\s*\[([^\]]*)\]").search(text, start, end)
        if brackets is None:
            return []
        return [part.span() for part in _SUBSCRIPT.finditer(text, *brackets.span(1))]

    def unresolved(self, symbol: str) -> str:
        """Why a call has no callee."""
        return f"@{symbol} is not declared"

    def grid_id(self, level: int, axis: str, given: str | None = None) -> str:
        """The name of a block's id (level 0) or a thread's (1). The kernel may have `given` it one."""
        return given or f"{('block', 'thread')[level]}_{axis}"

    def grid_size(self, level: int, axis: str) -> str:
        """The name of a number of blocks (level 0) or of threads (1)."""
        return f"{('grid', 'block')[level]}_dim_{axis}"


class PythonNotation(Notation):
    a_buffer = "an array"
    marks_values = False
    region = "body"

    def value(self, name: str) -> str:
        return name

    def symbol(self, name: str) -> str:
        return name

    def size(self, memref: str, dimension: int, rank: int | None) -> str:
        return f"len({memref})" if rank == 1 else f"{memref}.shape[{dimension}]"

    def expression(self, text: str) -> str:
        return text.replace(" floordiv ", " // ").replace(" mod ", " % ")

    def ceildiv(self, dividend: str, divisor: str) -> str:
        return f"-(-{dividend} // {divisor})"

    def truths(self, label: str) -> tuple[str, str] | None:
        test = re.fullmatch(r"\((.*) is None\)", label)
        return (f"{test[1]} is not None", f"{test[1]} is None") if test else None

    def op(self, name: str, is_loop: bool = False) -> str:
        if is_loop:
            return "the loop"
        return f"the {_PYTHON_NOUNS.get(self.mnemonic(name), 'expression')}"

    def quoted_op(self, name: str, text: str) -> str:
        line, *rest = text.strip().split("\n")
        if rest or len(line) > _QUOTE_WIDTH:
            line = f"{line[:_QUOTE_WIDTH].rstrip()}..."
        return f"{self.op(name)} `{line}`"

    def view(self, name: str) -> str:
        return "view"

    def subscript_spans(self, memref: str, text: str, start: int, end: int) -> list[tuple[int, int]]:
        return []  # Brackets nest here, so only the front end can tell.

    def unresolved(self, symbol: str) -> str:
        return f"{symbol} cannot be followed"

    def grid_id(self, level: int, axis: str, given: str | None = None) -> str:
        return f"{('blockIdx', 'threadIdx')[level]}.{axis}"

    def grid_size(self, level: int, axis: str) -> str:
        return f"{('gridDim', 'blockDim')[level]}.{axis}"


_NOTATIONS: dict[Language, Notation] = {"mlir": Notation(), "python": PythonNotation()}


def notation_of(source: Source) -> Notation:
    return _NOTATIONS[source.language]
