"""Raw profiles without names, from a program of 120,000 functions."""
import os
from pathlib import Path
from typing import Iterator

from bench.corpus import cached
from bench.harness import Bench, Job, run
from bench.programs import build, many_functions

FUNCTIONS = 120000
RUNS = 8
MANY_RUNS = 80


def runs_of(program: Path) -> Path:
    def make(folder: Path) -> None:
        for index in range(RUNS):
            run("env", f"LLVM_PROFILE_FILE={folder}/{index}.proflite", program, str(index))

    return cached(f"{program.parent.name}-runs", make)


def many_runs_of(program: Path) -> Path:
    def make(folder: Path) -> None:
        folder.mkdir()
        for index in range(MANY_RUNS):
            os.link(runs_of(program) / f"{index % RUNS}.proflite", folder / f"{index}.proflite")

    return cached(f"{program.parent.name}-many-runs", make)


def jobs(bench: Bench) -> Iterator[Job]:
    def merge(name: str, option: str, runs: Path) -> Job:
        job = bench.both(name, ["merge", option, runs, "-o", "OUT"], 5, 0.5)
        job.ours = [*job.ours, "--target-llvm=22"]
        return job

    for kind, option in (("binary", "--binary-file"), ("debug-info", "--debug-info")):
        flags = ["-g", "-fprofile-generate", "-mllvm", f"-profile-correlate={kind}"]
        flags += ["-mllvm", "-disable-vp"]
        program = build(f"correlate-{kind}", many_functions(FUNCTIONS), flags)
        yield merge(f"merge {RUNS} runs with {option}", f"{option}={program}", runs_of(program))
    yield merge(
        f"merge {MANY_RUNS} runs with {option}", f"{option}={program}", many_runs_of(program)
    )
    show = ["show", f"--debug-info={program}", "--show-format=yaml", "-o", "OUT"]
    yield bench.both("show --debug-info as YAML", show, 5, 0.5)
