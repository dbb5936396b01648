"""The walk-throughs: ```console blocks, in which "$ " starts a command and the rest is its output.

A page's blocks run in order in one shell, in a copy of examples/demo. A command goes on after a
backslash, and must succeed. In its output, which includes standard error, "..." is any text.
"""
import re

from tests.support import ROOT

GUIDES = [ROOT / "README.md", *(ROOT / f"docs/{job}.md" for job in ("coverage", "pgo", "autofdo"))]


def steps_of(page):
    """Pairs of a command and what it should print."""
    blocks = re.findall(r"^```console\n(.*?)^```", page.read_text(), re.M | re.S)
    return re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks), re.M)


def matches(expected, printed):
    pattern = ".*".join(re.escape(part.strip("\n")) for part in expected.split("..."))
    return re.fullmatch(pattern, printed.strip("\n"), re.S) is not None
