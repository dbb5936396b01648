"""overlap, order and merge --supplement-instr-with-sample."""
from pathlib import Path
from typing import Iterator

from bench.corpus import cached, unpacked
from bench.harness import PROFDATA, Bench, Command, Job, run
from bench.instr import enlarged, raw_files
from bench.traces import page_fault_area, traces

SPEEDUP, MEMORY = 5, 0.5


def half(workload: str, index: int) -> Path:
    def make(folder: Path) -> None:
        folder.mkdir()
        run(PROFDATA, "merge", *raw_files(workload)[index:32:2], "-o", folder / "merged.profdata")

    return cached(f"{workload}-half-{index}", make) / "merged.profdata"


def uncompressed(name: str) -> Path:
    source = unpacked("sample") / f"{name}.afdo"
    return cached(
        f"{name}-plain.afdo", lambda path: run(PROFDATA, "merge", "--sample", source, "-o", path)
    )


def scores_no_worse(ours: Path, theirs: Path) -> bool:
    return page_fault_area(ours.read_text()) <= page_fault_area(theirs.read_text())


def jobs(bench: Bench) -> Iterator[Job]:
    everything, host = uncompressed("all-tests"), uncompressed("host-0")
    large = [enlarged(half("cov-runs", index), 10) for index in range(2)]
    yield bench.both(
        "overlap cov-runs x10",
        ["overlap", "--value-cutoff=1000", *large],
        SPEEDUP,
        MEMORY,
    )
    yield bench.both(
        "overlap all-tests with host-0", ["overlap", "--sample", everything, host], SPEEDUP, MEMORY
    )
    yield bench.both(
        "order 200 traces",
        ["order", "--num-test-traces=10", traces()],
        SPEEDUP,
        MEMORY,
        scores_no_worse,
    )
    supplement: Command = [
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
