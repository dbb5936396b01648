"""1,000 runs of a program whose raw profile is 3 MB. Each job's name has its peak disk use."""
import contextlib
import os
import shlex
import subprocess
import time
from pathlib import Path
from typing import Iterator

from bench.harness import PROFDATA, Bench, Command, Job, run
from bench.programs import build, many_functions

RUNS = 1000


def disk_use(folder: Path) -> int:
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                size += os.stat(os.path.join(parent, name)).st_size
    return size


def peak_disk_use(command: Command, folder: Path) -> int:
    peak = 0
    with subprocess.Popen([folder / "out" if word == "OUT" else word for word in command]) as child:
        while child.poll() is None:
            peak = max(peak, disk_use(folder))
            time.sleep(0.002)
    (folder / "out").unlink()
    return peak


def jobs(bench: Bench) -> Iterator[Job]:
    program = build("collect-program", many_functions(40000), ["-fprofile-instr-generate"])
    runs = f"for i in $(seq {RUNS}); do {shlex.quote(str(program))} $i; done"
    folder = bench.scratch / "collect"
    run("env", f"LLVM_PROFILE_FILE={folder}/one", program, "0")
    kept = RUNS * disk_use(folder)
    (folder / "one").unlink()

    def with_llvm(pattern: str) -> Command:
        script = f'export LLVM_PROFILE_FILE="$1/{pattern}.profraw"; {runs}'
        script += f'; {PROFDATA} merge "$1" -o "$2" && rm -r "$1"'
        return ["sh", "-c", script, "sh", folder / "raw", "OUT"]

    def same_counts(ours: Path, theirs: Path) -> bool:
        first, second = (run(PROFDATA, "merge", "--text", path) for path in (ours, theirs))
        return first == second

    ours: Command = [bench.profkit, "collect", "-o", "OUT", "--", "sh", "-c", runs]
    pooled = with_llvm("%4m")
    share, pooled_share = (peak_disk_use(command, folder) / kept for command in (ours, pooled))
    name = f"collect {RUNS} runs ({share:.1%} of the disk), against"
    yield Job(f"{name} keeping them", ours, with_llvm("%p"), 1, agree=same_counts)
    yield Job(f"{name} %4m pools ({pooled_share:.1%})", ours, pooled, 0, agree=same_counts)

    runs = f"seq {RUNS} | xargs -n1 -P4 {shlex.quote(str(program))}"
    ours = [*ours[:-1], runs]
    name = f"collect {RUNS} runs on 4 processes ({peak_disk_use(ours, folder) / kept:.1%})"
    yield Job(f"{name}, against %4m pools", ours, with_llvm("%4m"), 0, agree=same_counts)
