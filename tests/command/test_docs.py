"""Runs the commands in the reference pages, on files with the names that they use."""
import os
import re
import shutil
from pathlib import Path

import pytest

from tests.guides import GUIDES
from tests.profiles import sample_text, traces_text
from tests.programs import record
from tests.support import PROFKIT, ROOT, profkit, run, skip_without_perf, write

APP = """void *malloc(unsigned long);
volatile unsigned long sink;
__attribute__((noinline)) void work(void) { for (int i = 0; i < 999999; i++) sink += sink % 7; }
int main(void) { for (int i = 0; i < 12; i++) { sink = (long)malloc(8); work(); } }
"""
# Few machines have branch records, so this perf samples the clock whatever it is asked for.
TOOLS = {
    "clang": 'exec clang-22 "$@"',
    "ctest": "exec ./app",
    "perf": f'exec {shutil.which("perf")} record -qN -o perf.data -F 9999 -e cpu-clock:u ./app',
}


def examples():
    for page in sorted(set(ROOT.glob("docs/*.md")) - set(GUIDES)):
        blocks = re.findall(r"^```(sh|console)\n(.*?)^```", page.read_text(), re.M | re.S)
        scripts = [
            "\n".join(re.findall(r"^\$ (.*)", text, re.M)) if kind == "console" else text
            for kind, text in blocks
        ]
        scripts = [text for text in scripts if re.search(r"(^|\| )profkit ", text, re.M)]
        if scripts:
            yield pytest.param(scripts, id=page.stem)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    for name, script in TOOLS.items():
        write(folder / "bin" / name, f"#!/bin/sh\n{script}\n").chmod(0o755)
    write(folder / "app.c", APP)
    run("clang-22", "-O2", "-fprofile-generate", "app.c", "-o", "app", cwd=folder)
    shutil.copy(folder / "app", folder / "new-app")
    record(folder / "app", folder / "runs/1.profraw")
    run("zstd", "-q", "runs/1.profraw", "-o", "run.profraw.zst", cwd=folder)
    for name in ("app", "monday", "friday", "training", "old"):
        profkit("merge", "-o", f"{name}.profdata", "runs", cwd=folder)
    for name in ("frontend", "batch", "contexts", "production"):
        write(folder / f"{name}.afdo", sample_text({"main": 5, "work": 90}))
    write(folder / "traces.profdata", traces_text([["main", "work"]] * 12))
    write(folder / "rules", "name 3old 5fresh\n")
    return folder


@pytest.mark.parametrize("scripts", examples())
def test_the_commands_succeed(scripts, files):
    shutil.copytree(files, ".", dirs_exist_ok=True)
    path = f"{Path('bin').resolve()}:{PROFKIT.parent}:{os.environ['PATH']}"
    for script in scripts:
        if "perf record" in script:
            skip_without_perf()
        if "--resume" in script:
            run(
                PROFKIT,
                "collect",
                "-o",
                "tests.profdata",
                "--",
                "sh",
                "-c",
                "./app; kill -9 $PPID",
                status=-9,
            )
        script = script.replace("memprof.profraw.1234", "memprof.profraw.*")
        run("bash", "-e", "-o", "pipefail", "-c", script, env={**os.environ, "PATH": path})
