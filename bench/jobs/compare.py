"""overlap, order and merge --supplement-instr-with-sample."""
from pathlib import Path
from typing import Iterator

from bench.corpus import cached, unpacked
from bench.harness import PROFDATA, Bench, Job, run
from bench.traces import page_fault_area, traces

SPEEDUP, MEMORY = 5, 0.5


def merged(name: str, *arguments: str | Path) -> Path:
    return cached(name, lambda path: run(PROFDATA, "merge", *arguments, "-o", path))


def half(workload: str, index: int) -> Path:
    return merged(
        f"{workload}-half-{index}.profdata", *sorted(unpacked(workload).iterdir())[index::2][:16]
    )


def uncompressed(name: str) -> Path:
    return merged(f"{name}-plain.afdo", "--sample", unpacked("sample") / f"{name}.afdo")


def scores_no_worse(ours: Path, theirs: Path) -> bool:
    return page_fault_area(ours.read_text()) <= page_fault_area(theirs.read_text())


def jobs(bench: Bench) -> Iterator[Job]:
    everything, host = uncompressed("all-tests"), uncompressed("host-0")
    yield bench.both(
        "overlap cov-runs, each function",
        ["overlap", "--value-cutoff=1", half("cov-runs", 0), half("cov-runs", 1)],
        SPEEDUP,
        MEMORY,
    )
    yield bench.both(
        "overlap all-tests with host-0", ["overlap", "--sample", everything, host], SPEEDUP, MEMORY
    )
    yield bench.both(
        "order 100 traces",
        ["order", "--num-test-traces=10", traces()],
        SPEEDUP,
        MEMORY,
        scores_no_worse,
    )
    supplement = [
        "merge",
        f"--supplement-instr-with-sample={everything}",
        half("pgo-ir", 0),
        "-o",
        "OUT",
    ]
    yield Job(
        "supplement pgo-ir with all-tests",
        [bench.profkit, *supplement, "--target-llvm=22"],
        [PROFDATA, *supplement],
        SPEEDUP,
        MEMORY,
    )
