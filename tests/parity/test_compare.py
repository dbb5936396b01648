"""overlap, order, supplement, check, report and sharding on the corpus."""
import json
from pathlib import Path

import pytest

from bench.traces import page_fault_area, traces
from tests.support import CORPUS, llvm_profdata, profkit

VERSIONS = CORPUS / "versions"
SPECIAL = VERSIONS / "clang-22-special"


def assert_same_listing(*arguments):
    """LLVM lists sample functions of equal weight in the order of a hash table."""
    ours, theirs = (
        profkit(*arguments).stdout.splitlines(),
        llvm_profdata(*arguments).stdout.splitlines(),
    )
    if "--sample" in arguments:
        assert [line[:15] for line in ours] == [line[:15] for line in theirs]
        ours, theirs = sorted(ours), sorted(theirs)
    assert ours == theirs


@pytest.mark.parametrize(
    "base, test",
    [
        (VERSIONS / f"clang-22/{kind}-1.profraw", VERSIONS / f"clang-22/{kind}-2.profraw")
        for kind in ("fe", "ir")
    ]
    + [(VERSIONS / "clang-14/ir.profdata", VERSIONS / "clang-22/ir.proftext")]
    + [
        (SPECIAL / kind / "1.profraw", SPECIAL / kind / "2.profraw")
        for kind in ("vtable", "mcdc", "byte-block", "entry-first")
    ],
)
def test_overlap_of_small_profiles(base, test):
    assert_same_listing("overlap", base, test, "--value-cutoff=1")


def test_overlap_of_context_sensitive_counts():
    assert_same_listing(
        "overlap", "--cs", "--function=o", SPECIAL / "cs-ir/1.profraw", SPECIAL / "cs-ir/2.profraw"
    )


@pytest.mark.parametrize("name", ["pgo-ir", "cov-many"])
def test_overlap_of_workloads(workload, name):
    paths = sorted(workload(name).iterdir())
    profkit("merge", *paths[:8], "-o", "base")
    profkit("merge", *paths[-8:], "-o", "test")
    assert_same_listing("overlap", "base", "test", "--value-cutoff=100")
    assert_same_listing("overlap", "base", paths[5], "--function=Matcher")


@pytest.mark.parametrize(
    "base, test, option",
    [
        ("host-0", "host-1", "--similarity-cutoff=900000"),
        ("contexts", "contexts", "--value-cutoff=50"),
    ],
)
def test_overlap_of_sample_workloads(workload, base, test, option):
    folder = workload("sample")
    assert_same_listing(
        "overlap", "--sample", option, folder / f"{base}.afdo", folder / f"{test}.afdo"
    )


@pytest.mark.parametrize("kept_aside", [10, 190])
def test_order_scores_no_worse_on_real_traces(kept_aside):
    arguments = "order", traces(), f"--num-test-traces={kept_aside}"
    ours, theirs = profkit(*arguments).stdout, llvm_profdata(*arguments).stdout
    assert page_fault_area(ours) <= page_fault_area(theirs)
    assert sorted(ours.splitlines()[2:]) == sorted(theirs.splitlines()[2:])


def test_supplement_of_a_workload(workload):
    llvm_profdata("merge", min(workload("pgo-ir").iterdir()), "-o", "plain")
    arguments = "merge", "plain", f"--supplement-instr-with-sample={workload('sample')}/host-0.afdo"
    profkit(*arguments, "--target-llvm=22", "-o", "ours")
    llvm_profdata(*arguments, "-o", "theirs")
    assert Path("ours").read_bytes() == Path("theirs").read_bytes() != Path("plain").read_bytes()


def test_a_profile_applies_to_the_binary_that_it_came_from(workload):
    arguments = workload("sample") / "all-tests.afdo", "--binary", workload("gen") / "gmock-tests"
    profkit("check", *arguments, "--min-applied=99")


def test_the_report_of_a_large_profile_is_small(workload):
    folder = workload("sample")
    arguments = "report", folder / "all-tests.afdo", "--baseline", folder / "host-0.afdo"
    assert len(profkit(*arguments, text=False).stdout) < 5_000_000
    report = json.loads(profkit(*arguments, "--json").stdout)
    assert 0 < report["omitted"]["functions_weight"] < report["total"] / 20


@pytest.mark.parametrize(
    "name, pattern", [("cov-many", "*"), ("cov-runs", "shard-00*"), ("sample", "host-*")]
)
def test_shards_of_workloads_give_the_bytes_of_one_merge(workload, name, pattern):
    paths = sorted(workload(name).glob(pattern))
    for shard in range(3):
        profkit(
            "merge",
            *paths[len(paths) * shard // 3 : len(paths) * (shard + 1) // 3],
            "-o",
            f"shard{shard}",
        )
    profkit("merge", "shard0", "shard1", "shard2", "-o", "tree")
    profkit("merge", *paths, "-o", "whole")
    assert Path("tree").read_bytes() == Path("whole").read_bytes()
