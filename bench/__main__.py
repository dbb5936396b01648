"""Runs the jobs and prints a Markdown table. Exits 1 if outputs disagree; speed never fails it."""
import argparse
import importlib
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Optional

from bench.corpus import CACHE
from bench.harness import Bench, Job, measure

HEADER = """\
| Job | LLVM, ms | profkit, ms | Faster | LLVM, MB | profkit, MB | Notes |
|---|--:|--:|--:|--:|--:|---|"""


def run_job(job: Job, scratch: Path) -> tuple[Optional[float], bool]:
    """The ratio, if it counts towards the mean, and whether all is well with the outputs."""
    theirs = measure(job.theirs, scratch / "theirs", job)
    ours = measure(job.ours, scratch / "ours", job)
    agree = not job.agree or job.agree(scratch / "ours", scratch / "theirs")
    ratio = theirs.seconds / ours.seconds
    notes = [] if agree else ["OUTPUTS DIFFER"]
    if not job.agree:
        notes.append("not compared")
    if ratio < job.speedup:
        notes.append(f"misses its speed target of {job.speedup:g}x")
    if job.memory and ours.megabytes / theirs.megabytes > job.memory:
        notes.append(f"misses its memory target of {job.memory:.0%}")
    if job.floor:
        notes.append(
            f"{ours.seconds / measure(job.floor, scratch / 'floor', job).seconds:.2f}x the floor"
        )
    print(
        f"| {job.name} | {theirs.seconds * 1e3:.1f} | {ours.seconds * 1e3:.1f} | {ratio:.1f}x"
        f" | {theirs.megabytes:.0f} | {ours.megabytes:.0f} | {'; '.join(notes)} |",
        flush=True,
    )
    return ratio if job.agree else None, agree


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
    ratios = [ratio for ratio, _ in results if ratio]
    if ratios:
        mean = statistics.geometric_mean(ratios)
        print(f"\nGeometric mean of the {len(ratios)} jobs that were compared: {mean:.1f}x")
    return 0 if all(agree for _, agree in results) else 1


if __name__ == "__main__":
    sys.exit(main())
