"""The examples in the README and the manual do what they show, and the links lead somewhere."""

import doctest
import re
import shlex

import pytest
from support import ROOT

from polyregion.analysis.lint.rules import RULES

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.M | re.S)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_and_links(page, cli, monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("MPLBACKEND", "agg")
    text, names = page.read_text(), {"__name__": "__main__"}
    for language, code in BLOCK.findall(text):
        if language == "python":
            exec(code, names)
        elif language == "pycon":
            example = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), 0)
            assert (
                not doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example, clear_globs=False).failed
            )
            names = example.globs
        elif language == "console":
            for command, shown in re.findall(r"^\$ polyregion (.*)\n((?:[^$].*\n|\n)*)", code, re.M):
                result = cli(*shlex.split(command), cwd=ROOT)
                assert all(line in result.out + result.err for line in shown.splitlines() if line != "..."), (
                    command
                )
    links = re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", BLOCK.sub("", text))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_manual_has_every_rule_and_flag(cli):
    manual = "".join(page.read_text() for page in PAGES)
    flags = {
        flag
        for name in ("check", "regions", "deps", "run")
        for flag in re.findall(r"--[a-z-]+", cli(name, "--help").out)
    }
    assert [word for word in (*RULES, *flags - {"--help"}) if f"`{word}" not in manual] == []
