"""`polyregion explain`: what a rule means, and what to do about it."""

from __future__ import annotations

import argparse
import textwrap

from ...lint.rules import TOPICS, rule_names

#: These are about comments, and no comment hides them.
_NEVER_HIDDEN = ("unused-ignore", "invalid-comment")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rule", nargs="?", metavar="RULE", help="leave it out to list the rules")


def execute(arguments: argparse.Namespace) -> int:
    if arguments.rule is None:
        for rule in TOPICS.values():
            print(f"{rule.name:16} {rule.severity:8} {rule.summary}")
        return 0
    for name in sorted(rule_names([arguments.rule], TOPICS)):
        rule = TOPICS[name]
        paragraphs = [f"{rule.name} ({rule.severity})", rule.summary, rule.meaning, rule.remedy]
        if name not in _NEVER_HIDDEN:
            paragraphs.append(f"To hide one finding, put a `polyregion: ignore[{name}]` comment on its line.")
        print("\n\n".join(textwrap.fill(paragraph, 88, break_on_hyphens=False) for paragraph in paragraphs))
    return 0
