"""Raw profiles without names, from a program of 120,000 functions."""
from pathlib import Path
from typing import Iterator

from bench.corpus import cached
from bench.harness import Bench, Command, Job, run
from bench.programs import build, many_functions

FUNCTIONS = 120000
RUNS = 8


def runs_of(program: Path) -> Path:
    def make(folder: Path) -> None:
        for index in range(RUNS):
            run("env", f"LLVM_PROFILE_FILE={folder}/{index}.proflite", program, str(index))

    return cached(f"{program.parent.name}-runs", make)


def jobs(bench: Bench) -> Iterator[Job]:
    for kind, option in (("binary", "--binary-file"), ("debug-info", "--debug-info")):
        flags = ["-g", "-fprofile-generate", "-mllvm", f"-profile-correlate={kind}"]
        flags += ["-mllvm", "-disable-vp"]
        program = build(f"correlate-{kind}", many_functions(FUNCTIONS), flags)
        merge: Command = ["merge", f"{option}={program}", runs_of(program), "-o", "OUT"]
        job = bench.both(f"merge {RUNS} runs with {option}", merge, 5, 0.5)
        job.ours = [*job.ours, "--target-llvm=22"]
        yield job
    show = ["show", f"--debug-info={program}", "--show-format=yaml", "-o", "OUT"]
    yield bench.both("show --debug-info as YAML", show, 5, 0.5)
