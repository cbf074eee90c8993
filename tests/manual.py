"""Reading a manual: the names that it documents, and running its examples."""

import doctest
import re
import shlex

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.M | re.S)
COMMAND = re.compile(r"^\$ polyregion (.*)\n((?:[^$].*\n|\n)*)", re.M)


def documented_names(pages):
    """The whole identifiers in code spans and in Python examples."""
    code = []
    for page in pages:
        text = page.read_text()
        code += [block for language, block in BLOCK.findall(text) if language in ("python", "pycon")]
        code += re.findall(r"(?<!`)`([^`]+)`(?!`)", BLOCK.sub("", text))
    return set(re.findall(r"\w+", " ".join(code)))


def run_examples(page, cli, folder):
    """Run a page's `python`, `pycon` and `console` blocks in order. `folder` is the current one."""
    names = {"__name__": "__main__"}
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(code, names)
        elif language == "pycon":
            example = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), 0)
            assert (
                not doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example, clear_globs=False).failed
            )
            names = example.globs
        elif language == "console":
            for command, shown in COMMAND.findall(code):
                result = cli(*shlex.split(command), cwd=folder)
                output = result.out + result.err
                assert [line for line in shown.splitlines() if line != "..." and line not in output] == [], (
                    command
                )
