"""The examples in the README and the manual do what they show, and the links lead somewhere."""

import re

import pytest
from manual import BLOCK, run_examples
from support import ROOT

from polyregion.analysis.lint.rules import RULES

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_and_links(page, cli, monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("MPLBACKEND", "agg")
    run_examples(page, cli, ROOT)
    links = re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", BLOCK.sub("", page.read_text()))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_manual_has_every_rule_and_flag(cli):
    manual = "".join(page.read_text() for page in PAGES)
    flags = {
        flag
        for name in ("check", "regions", "deps", "diff", "run")
        for flag in re.findall(r"--[a-z-]+", cli(name, "--help").out)
    }
    assert [word for word in (*RULES, *flags - {"--help"}) if f"`{word}" not in manual] == []
