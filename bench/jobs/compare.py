"""overlap, order and supplement; check, diff, report and remap beside the nearest LLVM job."""
import re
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


def same_renames(ours: Path, theirs: Path) -> bool:
    """llvm-cxxmap matches fewer kinds of name, and also lists some that the rule does not touch."""
    pairs = (line.split() for line in theirs.read_text().splitlines())
    return set(ours.read_text().split()[::2]) >= {old for old, new in pairs if "5fresh" in new}


def remap_job(bench: Bench) -> Job:
    def make(folder: Path) -> None:
        folder.mkdir()
        text = run(PROFDATA, "merge", "--text", half("cov-runs", 0)).decode()
        names = sorted(set(re.findall(r"(_Z\w+)\n# Func Hash", text)))
        (folder / "rules").write_text("name 7testing 5fresh\n")
        (folder / "old").write_text("\n".join(names))
        (folder / "new").write_text("\n".join(names).replace("7testing", "5fresh"))
        (folder / "text").write_text("".join(f"{name}\n1\n1\n1\n\n" for name in names))
        run(PROFDATA, "merge", folder / "text", "-o", folder / "profile")

    data = cached("remap-names", make)
    rules: Command = ["-r", data / "rules", "-o", "OUT"]
    ours: Command = [bench.profkit, "remap", "--list", *rules, "-s", data / "new", data / "profile"]
    theirs: Command = ["llvm-cxxmap-22", *rules, data / "old", data / "new"]
    return Job("remap --list, against llvm-cxxmap", ours, theirs, 3, agree=same_renames)


def jobs_that_llvm_lacks(bench: Bench, old: Path, new: Path, samples: Path) -> Iterator[Job]:
    # Each side does different work, so the outputs are not compared and these stay out of the mean.
    # LLVM's show verifies no name against its key, nor the counters against the summary.
    pairs: dict[str, tuple[Command, Command, float]] = {
        "diff cov-runs x10, against overlap": (["diff", old, new], ["overlap", old, new], 3),
        "check cov-runs x10, against show": (["check", old], ["show", old], 1),
        "report all-tests, against show": (["report", samples], ["show", "--sample", samples], 3),
    }
    for name, (ours, theirs, speedup) in pairs.items():
        yield Job(name, [bench.profkit, *ours], [PROFDATA, *theirs], speedup, agree=None)
    yield remap_job(bench)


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
    yield from jobs_that_llvm_lacks(bench, large[0], large[1], everything)
