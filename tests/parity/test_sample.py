"""The reference corpus's sample profiles beside llvm-profdata, and clang 13."""
import csv

import pytest

from tests import samples
from tests.command.test_sample_beside_llvm import LAYOUT, SOURCE, assert_same, both
from tests.samples import as_text
from tests.support import llvm_profdata, profkit, run, write


def test_every_public_file_gives_the_same_text(workload):
    folder = workload("public-profiles")
    with open(folder / "MANIFEST.tsv") as manifest:
        rows = [row for row in csv.DictReader(manifest, delimiter="\t") if "sample-" in row["kind"]]
    assert len(rows) > 140
    for row in rows:
        merge = ["merge", "--sample", "--text", folder / row["path"]]
        if row["kind"] == "sample-compact":
            assert profkit(*merge).stdout == run("llvm-profdata-16", *merge).stdout, row["path"]
        elif row["read_by_22"] == "yes":
            theirs = llvm_profdata(*merge[:-1], samples.with_spaces(merge[-1]))
            assert profkit(*merge).stdout == theirs.stdout, row["path"]
        else:
            profkit(*merge, status=1)


@pytest.mark.parametrize(
    "names, options",
    [
        (["host-0", "host-1", "host-5"], []),
        (["host-2"], ["--text", f"{LAYOUT}=flat"]),
        (["contexts"], ["--text", f"{LAYOUT}=nest"]),
    ],
)
def test_workloads_give_the_same_bytes(workload, names, options):
    assert_same("merge", *(workload("sample") / f"{name}.afdo" for name in names), *options)


def test_compressed_output_is_about_as_small(workload):
    source = workload("sample") / "host-0.afdo"
    ours, theirs = both("merge", "--compress-all-sections", source)
    assert len(ours) <= 1.05 * len(theirs)
    assert llvm_profdata("merge", "--sample", "--text", "ours").stdout == as_text(source)


def test_clang_13_applies_contexts_in_text():
    text = "[work]:900:10\n 2: 900\n !Attributes: 1\n[work:3 @ rare]:9:9\n 0: 9\n"
    samples.convert(text, "out", "--text", "--target-llvm=13")
    flags = ["-O2", "-g", "-S", "-emit-llvm", "-fprofile-sample-use=out", "-o", "-"]
    assert '"function_entry_count", i64 10' in run("clang-13", *flags, write("a.c", SOURCE)).stdout
