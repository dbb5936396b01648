"""Merges of programs that differ in shape from the reference workloads, and a cold page cache."""
import os
from typing import Iterator

from bench import untuned_programs as programs
from bench.corpus import unpacked
from bench.harness import Bench, Job
from bench.instr import raw_files, same_content


def drop_from_page_cache() -> None:
    for path in raw_files("cov-runs"):
        with open(path) as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def jobs(bench: Bench) -> Iterator[Job]:
    for name, folder in (
        ("500 Rust coverage runs", programs.rust_runs("coverage", "-Cinstrument-coverage")),
        ("500 Rust PGO runs", programs.rust_runs("pgo", "-Cprofile-generate")),
        ("500 runs of six huge functions", programs.huge_function_runs()),
        ("10,000 tiny files", programs.tiny_runs()),
        ("600 runs of 300 binaries", programs.many_binaries_runs()),
    ):
        yield bench.both(f"merge {name}", ["merge", "-o", "OUT", folder], 3, 0.5, same_content)
    cold = ["merge", "-o", "OUT", str(unpacked("cov-runs"))]
    job = bench.both("merge cov-runs, cold page cache", cold, 3, 0.5, same_content)
    job.prepare = drop_from_page_cache
    yield job
