"""Follows the README and the guides as a reader would, and compares what they print."""
import os
import shutil
from pathlib import Path

import pytest

from tests.guides import GUIDES, matches, steps_of
from tests.support import PROFKIT, ROOT, run, write


def test_dots_stand_for_any_text_and_nothing_else_does():
    assert matches("a ...% b\n...\nz\n", "a 12% b\nc\nd\nz\n")
    assert not matches("a ...% b\n", "a 12% b\nwarning\n") and not matches("", "x\n")


@pytest.mark.parametrize("page", [page for page in GUIDES if page.exists()], ids=lambda p: p.stem)
def test_a_guide_prints_what_it_shows(page):
    steps = steps_of(page)
    shutil.copytree(ROOT / "examples/demo", "demo")
    for name in ("clang", "clang++"):
        write(f"bin/{name}", f'#!/bin/sh\nexec {name}-22 "$@"\n').chmod(0o755)
    path = f"{Path('bin').resolve()}:{PROFKIT.parent}:{os.environ['PATH']}"
    script = "exec 2>&1\n" + "".join(f"{command}\nprintf '\\0'\n" for command, _ in steps)
    environment = {**os.environ, "PATH": path, "COLUMNS": "100"}
    result = run(
        "bash", "-e", "-o", "pipefail", "-c", script, cwd="demo", env=environment, status=None
    )
    printed = result.stdout.split("\0")
    assert result.returncode == 0, f"{steps[len(printed) - 1][0]}\n{printed[-1]}"
    for (command, expected), text in zip(steps, printed):
        assert matches(expected, text), f"$ {command}\n{text}"
