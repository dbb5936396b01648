"""Runs the jobs and prints a Markdown table. Exits 1 if outputs disagree; speed never fails it."""
import argparse
import importlib
import math
import os
import sys
import tempfile
from pathlib import Path

from bench.corpus import CACHE
from bench.harness import Bench, Job, measure

HEADER = """\
| Job | LLVM, ms | profkit, ms | Faster | Target | LLVM, MB | profkit, MB | Memory | Cores | Notes |
|---|--:|--:|--:|--:|--:|--:|--:|--:|---|"""


def run_job(job: Job, scratch: Path) -> tuple[float, bool]:
    theirs = measure(job.theirs, scratch / "theirs", job)
    ours = measure(job.ours, scratch / "ours", job)
    alone = measure(
        ["taskset", "-c", str(min(os.sched_getaffinity(0))), *job.ours], scratch / "alone", job
    )
    agree = job.agree(scratch / "ours", scratch / "theirs")
    ratio = theirs.seconds / ours.seconds
    memory = ours.megabytes / theirs.megabytes
    notes = [] if agree else ["OUTPUTS DIFFER"]
    if ratio < job.speedup:
        notes.append("misses its speed target")
    if job.memory and memory > job.memory:
        notes.append(f"misses its memory target of {job.memory:.0%}")
    if job.floor:
        notes.append(
            f"{ours.seconds / measure(job.floor, scratch / 'floor', job).seconds:.2f}x the floor"
        )
    print(
        f"| {job.name} | {theirs.seconds * 1e3:.1f} | {ours.seconds * 1e3:.1f} | {ratio:.1f}x"
        f" | {job.speedup:g}x | {theirs.megabytes:.0f} | {ours.megabytes:.0f} | {memory:.0%}"
        f" | {alone.seconds / ours.seconds:.1f}x | {'; '.join(notes)} |",
        flush=True,
    )
    return ratio, agree


def main() -> int:
    areas = sorted(path.stem for path in (Path(__file__).parent / "jobs").glob("*.py"))
    parser = argparse.ArgumentParser(prog="python3 -m bench", description=__doc__)
    parser.add_argument("--profkit", type=Path, default=Path("build/profkit"))
    parser.add_argument("--only", default="", help="only the jobs whose name contains this")
    parser.add_argument("areas", nargs="*", help=f"default: {' '.join(areas)}")
    arguments = parser.parse_args()

    results = []
    print(HEADER)
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        bench = Bench(arguments.profkit.resolve(), Path(scratch))
        for area in arguments.areas or areas:
            for job in importlib.import_module(f"bench.jobs.{area}").jobs(bench):
                if arguments.only in job.name:
                    results.append(run_job(job, bench.scratch))
    if results:
        mean = math.exp(sum(math.log(ratio) for ratio, _ in results) / len(results))
        print(f"\nGeometric mean of {len(results)} jobs: {mean:.1f}x")
    return 0 if all(agree for _, agree in results) else 1


if __name__ == "__main__":
    sys.exit(main())
