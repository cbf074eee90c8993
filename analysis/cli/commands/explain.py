"""`polyregion explain`: what a rule means, and what to do about it."""

from __future__ import annotations

import argparse
import textwrap

from ...lint.rules import RULES, rule_names


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rule", nargs="?", metavar="RULE", help="leave it out to list the rules")


def execute(arguments: argparse.Namespace) -> int:
    if arguments.rule is None:
        for rule in RULES.values():
            print(f"{rule.name:16} {rule.severity:8} {rule.summary}")
    for rule in (RULES[name] for name in sorted(rule_names([arguments.rule or ""]))):
        hiding = f"To hide one finding, put a `polyregion: ignore[{rule.name}]` comment on its line."
        paragraphs = [f"{rule.name} ({rule.severity})", rule.summary, rule.meaning, rule.remedy]
        paragraphs += [hiding] * (rule.name not in ("unused-ignore", "invalid-comment"))
        print("\n\n".join(textwrap.fill(paragraph, 88, break_on_hyphens=False) for paragraph in paragraphs))
    return 0
