"""libprofkit beside LLVM's readers. The programs time only the API calls, not their start-up."""
import random
from functools import partial
from typing import Iterator

from bench.api import workloads
from bench.api.programs import Query
from bench.api.timing import query_job
from bench.harness import Bench, Job
from bench.instr import raw_files


def jobs(bench: Bench) -> Iterator[Job]:
    job = partial(query_job, bench)
    names = random.Random(1).sample(workloads.sample_functions("all-tests"), 200)
    module: list[Query] = [["define", name] for name in names]
    plain, md5 = workloads.sample("all-tests"), workloads.sample("all-tests", "--use-md5")
    yield job("load 200 functions of all-tests", 10, module, ["load-samples", plain], ["count"])
    yield job("the same with MD5 names", 3, module, ["load-samples", md5], ["count"])
    yield job("load all of all-tests", 10, [], ["load-samples", plain], ["count"])

    for workload in ("cov-runs", "pgo-ir"):
        profile = workloads.indexed(workload)
        known: list[Query] = [["define", *record] for record in workloads.instr_records(profile)]
        for count, per_call, speedup in ((100_000, 1, 5), (100_000, 200, 5), (200, 200, 3)):
            name = f"open indexed {workload}, {count:,} look-ups, {per_call} a call"
            setup = [*known, ["pick", count]]
            yield job(name, speedup, setup, ["open-instr", profile], ["find-picks", per_call])
        # Where the table has just been loaded, reading the file is slower than mapping it.
        ways: dict[str, list[Query]] = {"read": [], "mapped by the caller": [["mapped"]]}
        for how, mapped in ways.items():
            name = f"open indexed {workload}, {how}, 1,000 look-ups, 1 a call"
            setup = [*known, *mapped, ["pick", 1000]]
            yield job(name, 1, setup, ["open-instr", profile], ["find-picks", 1])
        yield job(f"build and write the functions of {workload}", 4, known, ["build-defined"])
        yield job(f"read every record of indexed {workload}", 4, [], ["sum-instr", profile])
        yield job(
            f"read every record of raw {workload}", 4, [], ["sum-instr", raw_files(workload)[0]]
        )
