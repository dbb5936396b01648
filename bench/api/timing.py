"""A benchmark job that puts one script of queries to both libraries."""
from typing import Sequence

from bench.api.programs import Query, query_llvm, query_profkit, write_script
from bench.harness import Bench, Job


def query_job(
    bench: Bench, name: str, speedup: float, setup: Sequence[Query], *timed: Query
) -> Job:
    script = write_script(bench.scratch / "queries", [*setup, ["clock"], *timed])
    ours, theirs = query_profkit(bench.profkit.parent), query_llvm()
    return Job(f"API: {name}", [ours, script], [theirs, script], speedup, times_itself=True)
