"""Judges profkit record by callgrind's counts, and by the speed of builds that use its profiles."""
import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from bench.accuracy import callgrind
from bench.accuracy.callgrind import output_of
from bench.accuracy.programs import PROGRAMS, Program

TRAINING_SEED, TEST_SEED = 1, 2
TRAINING_SECONDS, COUNTED_SECONDS, TEST_SECONDS = 3, 0.15, 0.4
LEAST_OVERLAP, MOST_REVERSED, LEAST_SHARE_OF_GAIN = 0.85, 0.02, 0.9

LINES = ["-g", "-fdebug-info-for-profiling"]
PROBES = ["-g", "-fpseudo-probe-for-profiling"]
FRAMES = ["-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer"]
# The flags of the recorded build, and those of the final one.
METHODS = {
    "lines": (LINES, LINES),
    "probes": (PROBES, PROBES),
    "contexts": (PROBES + FRAMES, PROBES),
    "perf": (LINES, LINES),
}


@dataclass
class Trial:
    """One program, with an item for each recording in the lists."""

    program: Program
    directory: Path
    delays: list[float] = field(default_factory=list)
    overlaps: list[float] = field(default_factory=list)
    reversals: list[float] = field(default_factory=list)
    misses: list[float] = field(default_factory=list)
    gains: list[float] = field(default_factory=list)
    instrumented_gain: float = 0
    noise: float = 0


def seconds_of(*command: str | Path) -> float:
    start = time.monotonic()
    output_of(*command)
    return time.monotonic() - start


def build_recorded(trial: Trial, options: argparse.Namespace) -> None:
    binary = trial.program.build(trial.directory / "recorded", *METHODS[options.method][0])
    workload = trial.program.workload(TRAINING_SEED, COUNTED_SECONDS)
    callgrind.run_callgrind(binary, workload, trial.directory / "callgrind.out")


def build_references(trial: Trial, options: argparse.Namespace) -> None:
    program, here = trial.program, trial.directory
    binary = program.build(here / "instrumented", f"-fprofile-generate={here}/raw")
    output_of(binary, *program.workload(TRAINING_SEED, TRAINING_SECONDS))
    output_of(options.profkit, "merge", "-o", here / "exact.profdata", here / "raw")
    program.build(here / "pgo", f"-fprofile-use={here}/exact.profdata")
    if options.method in ("lines", "perf"):
        (here / "plain").symlink_to("recorded")
    else:
        program.build(here / "plain")


def record(trial: Trial, options: argparse.Namespace) -> None:
    binary, data = trial.directory / "recorded", trial.directory / "perf.data"
    command = [str(binary), *trial.program.workload(TRAINING_SEED, TRAINING_SECONDS)]
    code = callgrind.disassemble(binary)
    exact = callgrind.read_callgrind(trial.directory / "callgrind.out")
    alone = seconds_of(*command)
    recorder = [options.profkit, "record", f"--save={data}"]
    if options.method == "contexts":
        recorder.append("--contexts")
    if options.method == "perf":
        recorder = ["perf", "record", "-N", "-e", "cpu-clock:u", "-o", data]
    for i in range(options.recordings):
        profile = trial.directory / f"{i}.afdo"
        delay = seconds_of(*recorder, "--", *command) - alone
        delay += seconds_of(options.profkit, "gen", "--binary", binary, "-o", profile, data)
        sampled = callgrind.read_recording(options.profkit, binary, code, data)
        wrong, missed = callgrind.judge_branches(code, exact, sampled)
        trial.delays.append(delay)
        trial.overlaps.append(callgrind.block_overlap(code, exact, sampled))
        trial.reversals.append(wrong)
        trial.misses.append(missed)


def cpu_seconds(binary: Path, workload: list[str]) -> tuple[float, bytes]:
    """On one core, so that the threads of a program do not slow each other. Also its output."""
    core = str(max(os.sched_getaffinity(0)))
    with subprocess.Popen(
        ["taskset", "-c", core, binary, *workload], stdout=subprocess.PIPE
    ) as process:
        assert process.stdout
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, output


def time_builds(trial: Trial, options: argparse.Namespace) -> None:
    """The builds take turns, and each is judged by the mean of its fastest third of runs.

    The plain build takes part twice, and the difference between the two is the noise.
    """
    names = ["plain", "pgo", *(f"afdo{i}" for i in range(options.recordings)), "plain"]
    workload = trial.program.workload(TEST_SEED, TEST_SECONDS)
    rounds = [
        [cpu_seconds(trial.directory / name, workload) for name in names]
        for _ in range(options.runs)
    ]
    if len({output for results in rounds for _, output in results}) != 1:
        sys.exit(f"the builds of {trial.program.name} print different results")
    times = [
        statistics.mean(sorted(seconds for seconds, _ in runs)[: max(1, options.runs // 3)])
        for runs in zip(*rounds)
    ]
    plain = (times[0] + times[-1]) / 2
    trial.instrumented_gain, *trial.gains = [1 - seconds / plain for seconds in times[1:-1]]
    trial.noise = abs(times[0] - times[-1]) / plain


def percentages(shares: list[float]) -> str:
    return ", ".join(f"{100 * share:.1f}" for share in shares)


def report(trials: list[Trial]) -> None:
    print(
        "| Program | Delay, s | Block overlap, % | Reversed, % | Not seen, % | CPU time saved, % "
        "| Instrumented, % | Noise, % | Misses |\n|---|--:|--:|--:|--:|--:|--:|--:|---|"
    )
    for trial in trials:
        faults = {
            "overlap": min(trial.overlaps) < LEAST_OVERLAP,
            "reversed": max(trial.reversals) > MOST_REVERSED,
            "slower than -O2": min(trial.gains) < 0,
        }
        shares = [trial.overlaps, trial.reversals, trial.misses, trial.gains]
        cells = [
            trial.program.name,
            f"{statistics.median(trial.delays):.1f}",
            *map(percentages, [*shares, [trial.instrumented_gain], [trial.noise]]),
            ", ".join(name for name, is_so in faults.items() if is_so),
        ]
        print(f"| {' | '.join(cells)} |")
    ours = statistics.mean(gain for trial in trials for gain in trial.gains)
    theirs = statistics.mean(trial.instrumented_gain for trial in trials)
    print(
        f"\nMean gain: {ours:.1%}, which is {ours / theirs:.0%} of instrumented PGO's {theirs:.1%};"
        f" the target is {LEAST_SHARE_OF_GAIN:.0%}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.accuracy", description=__doc__)
    parser.add_argument("--profkit", type=Path, default=Path("build/profkit"))
    parser.add_argument("--method", choices=METHODS, default="lines")
    parser.add_argument("--recordings", type=int, default=3)
    parser.add_argument("--runs", type=int, default=15, help="of each build, for its time")
    parser.add_argument("--only", default="", help="only the programs whose name contains this")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        trials = [Trial(p, Path(scratch, p.name)) for p in PROGRAMS if options.only in p.name]
        for trial in trials:
            trial.directory.mkdir()
        steps = (build_references, build_recorded)
        for build in [pool.submit(step, trial, options) for trial in trials for step in steps]:
            build.result()
        for trial in trials:
            record(trial, options)
        flags = METHODS[options.method][1]
        builds = [
            pool.submit(
                trial.program.build,
                trial.directory / f"afdo{i}",
                *[*flags, f"-fprofile-sample-use={trial.directory}/{i}.afdo"],
            )
            for trial in trials
            for i in range(options.recordings)
        ]
        for built in builds:
            built.result()
        for trial in trials:
            time_builds(trial, options)
    report(trials)


if __name__ == "__main__":
    main()
