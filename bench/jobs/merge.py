"""Merging and showing instrumentation profiles."""
from pathlib import Path
from typing import Iterator

from bench import rust_workspace
from bench.corpus import SHARED, cached
from bench.harness import PROFDATA, Bench, Job, run
from bench.instr import enlarged, raw_files, same_but_version, same_content


def indexed_shards(name: str, *options: str) -> Path:
    def make(directory: Path) -> None:
        directory.mkdir()
        runs = raw_files("cov-runs")
        for shard in range(32):
            run(
                PROFDATA, "merge", *options, "-o", directory / f"{shard}.profdata", *runs[shard::32]
            )

    return cached(name, make)


def merge_floor() -> Path:
    compile = ["cc", "-O3", "-march=native", "-pthread", str(SHARED / "tools/merge-floor.c")]
    return cached("merge-floor", lambda path: run(*compile, "-o", path))


def jobs(bench: Bench) -> Iterator[Job]:
    def merge(name: str, speedup: float, *arguments: object) -> Job:
        words = ["merge", "-o", "OUT", *map(str, arguments)]
        return bench.both(f"merge {name}", words, speedup, 0.5, same_but_version)

    threads = run("nproc").decode().strip()
    for workload, speedup in (("cov-runs", 50), ("pgo-ir", 20), ("cov-many", 8)):
        job = merge(workload, speedup, *raw_files(workload))
        if workload != "cov-many":
            job.floor = [merge_floor(), threads, *raw_files(workload)]
        if workload != "cov-runs":
            job.agree = same_content
        yield job
    yield merge("the coverage runs of ten Rust test programs", 15, rust_workspace.coverage_runs())
    job = merge("64 PGO runs of a Rust program", 25, rust_workspace.pgo_runs())
    job.agree = same_content
    yield job
    one = raw_files("cov-runs")[0]
    yield merge("one file of cov-runs", 5, one)
    yield merge("one file of cov-runs, -sparse", 5, "-sparse", one)
    yield merge("32 indexed files", 8, indexed_shards("indexed-shards"))
    yield merge("32 sparse indexed files", 4, indexed_shards("sparse-shards", "-sparse"))
    yield merge("one tiny file", 10, SHARED / "corpus/versions/clang-22/fe-1.profraw")

    large = enlarged(one, 24)
    yield merge("a million functions, indexed", 3, large)
    yield bench.both(
        "merge a million functions to text", ["merge", "--text", "-o", "OUT", large], 3
    )
    shows: list[list[str]] = [
        [],
        ["--all-functions", "--counts"],
        ["--topn=1000", "--detailed-summary"],
    ]
    for options in shows:
        name = " ".join(["show", *options]) + ", a million functions"
        # LLVM takes over 0.3 s only to list every function.
        yield bench.both(name, ["show", *options, large], 5 if "--counts" in options else 3, 0.5)
