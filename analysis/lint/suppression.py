"""`polyregion: ignore[rule, ...]` comments.

One at the end of a line covers the op on that line, and one alone on a line covers the next line of
code. On a function's header it covers the whole function.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from polyregion.affine import Node
from polyregion.affine.text.directives import Directive, directives, next_code
from polyregion.affine.text.source import Source
from polyregion.affine.tree.spans import header_end

from .report import Finding, Place, Remark
from .rules import ACCEPTED_WITH, RULES, TOPICS

_LIST = re.compile(r"\s*\[([^\]]*)\]|\s*(?:$|--)")
#: Stands for the rule of a comment that names none.
_ANY_RULE = ""


class Suppressions:
    def __init__(self, source: Source) -> None:
        self.source = source
        self._by_line: dict[int, list[tuple[Directive, str]]] = {}
        self._unused: dict[tuple[Directive, str], None] = {}
        self._invalid: list[tuple[Directive, str]] = []
        self._of_other_files: dict[str, Suppressions] = {}
        for directive in directives(source):
            listed = _LIST.match(directive.text)
            if directive.word == "ignore" and listed:
                rules = (listed[1] or "").replace(",", " ").split()
                self._add(directive, rules or [_ANY_RULE])
            elif directive.word != "assume":
                self._invalid.append((directive, "expected `assume CONDITION` or `ignore[RULE, ...]` here"))

    def _add(self, directive: Directive, rules: list[str]) -> None:
        source = self.source
        _, line, column = source.location(directive.start)
        if not source.line(line)[: column - 1].strip():
            line = source.location(next_code(source, directive.start)).line
        for rule in rules:
            if rule != _ANY_RULE and rule not in TOPICS:
                self._invalid.append((directive, f"there is no rule '{rule}'"))
            else:
                self._by_line.setdefault(line, []).append((directive, rule))
                self._unused[directive, rule] = None

    def hides(self, rule: str, *ops: Node) -> bool:
        """Whether a comment on one of `ops` hides this rule. Asking marks the comment as used."""
        if not any(self._around(op)._by_line for op in ops):
            return False
        function = ops[0].function
        if function.name is not None:  # The ops outside all functions have no header.
            ops += (function,)
        is_hidden = False
        for op in dict.fromkeys(ops):
            header = op.source.text[op.start : header_end(op)].rstrip()
            lines = range(op.location.line, op.location.line + header.count("\n") + 1)
            if any(self._around(op).hides_line(rule, line) for line in lines):
                is_hidden = True
        return is_hidden

    def _around(self, op: Node) -> Suppressions:
        """Those of an op's own file, which may be another if it was inlined."""
        path = op.source.path
        if path == self.source.path:
            return self
        if path not in self._of_other_files:
            self._of_other_files[path] = Suppressions(op.source)
        return self._of_other_files[path]

    def hides_line(self, rule: str, line: int) -> bool:
        """A comment that names no rule hides all findings, but not that something is unchecked."""
        for directive, named in self._by_line.get(line, ()):
            if named in (rule, *ACCEPTED_WITH.get(rule, ())) or (named == _ANY_RULE and rule in RULES):
                self._unused.pop((directive, named), None)
                return True
        return False

    def findings(self, enabled: Collection[str], read: Collection[range]) -> Iterator[Finding]:
        """Comments that are invalid, or that hid nothing though their code was `read` and their rule on."""
        for directive, message in self._invalid:
            yield self._finding("invalid-comment", directive, message)
        for directive, rule in self._unused:
            if rule == _ANY_RULE:
                is_judged = set(enabled) == RULES.keys()
                message = "this comment hides no finding"
            else:
                is_judged = rule in enabled or rule not in RULES
                message = f"this comment hides no {rule} finding"
            if is_judged and any(directive.start in span for span in read):
                yield self._finding("unused-ignore", directive, message)

    def _finding(self, rule: str, directive: Directive, message: str) -> Finding:
        span = directive.start, directive.text_start + len(directive.text)
        remark = Remark(Place.of(self.source, *span), message, self.source.excerpt(*span))
        return Finding(rule, remark, identity=f"{message}: {directive.word}{directive.text}")
