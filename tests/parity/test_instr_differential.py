"""A matrix of commands over the corpus: output, exit code and wording beside llvm-profdata-22."""
import csv
from pathlib import Path

import pytest

from tests.support import CORPUS, assert_same_messages, drop_in, llvm_profdata, profkit, run

SHOWS = [
    "",
    "--all-functions --counts --ic-targets --memop-sizes --show-vtables --detailed-summary",
    "--function=a --text",
    "--topn=3 --value-cutoff=2 --binary-ids --profile-version --temporal-profile-traces",
    "--showcs --all-functions --detailed-summary-cutoffs=500000,999000",
    "--list-below-cutoff --value-cutoff=10",
    "--covered",
]
MERGES = [
    "",
    "--text --keep-vtable-symbols",
    "--sparse --weighted-input=3,{}",
    "--function=^[a-m] --no-function=^ba",
]
PARTS = 8
# Deliberate differences: a total that LLVM lets wrap, and sizes that it leaves listed twice.
DIFFERENT = {"overflow-instr.proftext", "consecutive-zeros.proftext"}


def manifest(workload):
    folder = workload("public-profiles")
    with open(folder / "MANIFEST.tsv") as table:
        rows = list(csv.reader(table, delimiter="\t"))
    return [
        (folder / row[0], row[1], row[3] == "yes", row[4])
        for row in rows
        if row[1].startswith("instr-") and Path(row[0]).name not in DIFFERENT
    ]


def corpus_files(workload):
    public = [
        path for path, kind, readable, _ in manifest(workload) if readable or kind == "instr-text"
    ]
    special = (CORPUS / "versions").glob("clang-22*/**/*.prof*")
    apart = ("correlate", "memprof", "shared-lib")
    return sorted(public + [path for path in special if not path.parent.name.startswith(apart)])


@pytest.mark.parametrize("part", range(PARTS))
def test_show(workload, part):
    for index, path in enumerate(corpus_files(workload)[part::PARTS]):
        for options in (SHOWS[1], SHOWS[index % len(SHOWS)], SHOWS[(index + 3) % len(SHOWS)]):
            if path.match("mcdc/*.proftext"):
                # LLVM gives a record without a bitmap the bitmap of the one before.
                options = options.replace("--text", "")
            command = ["show", *options.split(), path]
            ours = run(drop_in("llvm-profdata-22"), *command, status=None)
            theirs = llvm_profdata(*command, status=None)
            assert ours.returncode == theirs.returncode, command
            assert theirs.returncode or ours.stdout == theirs.stdout, command
            assert_same_messages(ours, theirs, command)


@pytest.mark.parametrize("part", range(PARTS))
def test_merge(workload, part):
    for index, path in enumerate(corpus_files(workload)[part::PARTS]):
        for options in (MERGES[0], MERGES[1 + index % 3]):
            command = ["merge", "-j", 1, *options.format(path).split(), path, "-o"]
            ours = run(drop_in("llvm-profdata-22"), *command, "ours", status=None)
            theirs = llvm_profdata(*command, "theirs", status=None)
            assert ours.returncode == theirs.returncode, command
            assert_same_messages(ours, theirs, command)
            if theirs.returncode:
                continue
            mine, reference = Path("ours").read_bytes(), Path("theirs").read_bytes()
            if "--text" in options:
                # profkit keeps the names of call targets that have no record.
                for line, expected in zip(mine.splitlines(), reference.splitlines(), strict=True):
                    assert line == expected or expected.startswith(b"** External"), command
            elif mine[8] == reference[8]:
                assert mine == reference, command
            else:
                assert (
                    llvm_profdata("merge", "--text", "ours").stdout
                    == llvm_profdata("merge", "--text", "theirs").stdout
                ), command


def test_raw_files_that_only_older_tools_read(workload):
    for path, kind, readable, older in manifest(workload):
        # That file is labelled 7 but laid out as 8, and no release reads it.
        if kind == "instr-raw" and not readable and not path.match("llvm-13/compressed.profraw"):
            ours = profkit("merge", "--text", path).stdout
            assert "# Counter Values" in ours
            if older == "16":
                assert (
                    ours == run("llvm-profdata-16", "merge", "--text", path, "-o", "-").stdout
                ), path
