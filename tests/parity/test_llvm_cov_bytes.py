"""
llvm-cov 22's bytes on real programs. Each difference is a row of the list of its pitfalls,
and is undone here before the outputs are compared.
"""
import json
import os
import re
from collections import defaultdict

import pytest

from bench import coverage_programs as programs
from tests.llvm_cov import parse_lcov
from tests.support import SHARED, drop_in, run

WORKLOADS = [programs.one_program, programs.thirteen_programs]
# Row 37: a `case '?':` that never ran takes the count of the gap before it.
FILE, LINE = f"{programs.GOOGLETEST}/googletest/src/gtest.cc", 696
SKIPPED = 2
ALL_BUT_THAT = r"-ignore-filename-regex=/src/gtest\.cc$"


def both(*arguments):
    return [run(tool, *arguments).stdout for tool in (drop_in("llvm-cov"), "llvm-cov-22")]


def assert_same(ours, theirs):
    """Without pytest's listing of the difference, which takes minutes on this much text."""
    at = len(os.path.commonprefix([ours, theirs])) if ours != theirs else None
    assert at is None, (ours[max(at - 200, 0) : at + 200], theirs[max(at - 200, 0) : at + 200])


@pytest.mark.parametrize(
    "command",
    [
        "report -show-mcdc-summary -show-instantiation-summary",
        "export -summary-only",
        "export -skip-functions",
        "export -format=lcov -unify-instantiations=false",
        "show -use-color -show-line-counts-or-regions -show-branches=count -show-mcdc",
        "show -show-expansions -line-coverage-gt=0 -show-branches=percent",
    ],
)
def test_all_other_files_are_the_same(command):
    assert_same(*both(*command.split(), ALL_BUT_THAT, *programs.one_program()))


@pytest.mark.parametrize("workload", WORKLOADS)
def test_rows_4_and_37_are_the_only_differences_in_json(workload):
    ours, theirs = (
        json.loads(text)["data"][0] for text in both("export", "-skip-expansions", *workload())
    )
    [file] = [file for file in theirs["files"] if file["filename"] == FILE]
    [gap] = [segment for segment in file["segments"] if segment[0] == LINE - 1 and segment[5]]
    assert file["segments"][file["segments"].index(gap) + 1][:3] == [LINE, 9, 0] and gap[2]
    gap[2] = 0
    for lines in (file["summary"]["lines"], theirs["totals"]["lines"]):
        lines["covered"] -= 1
        lines["percent"] = lines["covered"] / lines["count"] * 100
    if workload is programs.thirteen_programs:
        for export in (ours, theirs):
            export["functions"].sort(key=lambda function: function["name"])
            # Row 4: programs differ in whether an unused function has its comments skipped, and
            # llvm-cov takes the first.
            for function in export["functions"]:
                if not any(region[4] for region in function["regions"]):
                    function["regions"] = [r for r in function["regions"] if r[7] != SKIPPED]
            for file in export["files"]:
                file["branches"].sort(), file["mcdc_records"].sort(key=str)
    assert_same(json.dumps(ours), json.dumps(theirs))


def test_row_37_is_the_only_difference_in_text():
    ours, theirs = both("show", *programs.one_program(), FILE)
    assert_same(ours, re.sub(rf"(?m)^( *{LINE}\|) *\S+\|", r"\1      0|", theirs))


@pytest.mark.parametrize("workload", WORKLOADS)
def test_rows_20_and_37_are_the_only_differences_in_lcov(workload):
    """Row 20: llvm-cov adds up the branches that start at one place, such as all of one macro's."""

    def sums(branches):
        by_line = defaultdict(lambda: [0, 0])
        for index, (line, count) in enumerate(branches):
            by_line[line][index % 2] += count or 0
        return by_line

    ours, theirs = (parse_lcov(text, str) for text in both("export", "-format=lcov", *workload()))
    assert list(ours) == list(theirs)
    for path, file in theirs.items():
        records = [record for record in file.records if not record.startswith("BRDA")]
        if path == FILE:
            records[records.index(f"DA:{LINE},{file.lines[LINE]}")] = f"DA:{LINE},0"
            records[-1] = f"LH:{file.tally('L')[0] - 1}"
        assert sorted(records) == sorted(r for r in ours[path].records if not r.startswith("BRDA"))
        assert sums(ours[path].branches) == sums(file.branches)
        assert len(ours[path].branches) >= len(file.branches)


@pytest.mark.parametrize("command", ["report", "export", "export -format=lcov", "show"])
def test_a_rust_program_is_the_same(command):
    assert_same(*both(*command.split(), *programs.rust_programs()[:2]))


@pytest.mark.parametrize("workload", [programs.thirteen_programs, programs.rust_programs])
def test_no_figure_depends_on_the_order_of_the_programs(workload):
    profile, *objects = workload()
    objects[0] = f"-object={objects[0]}"
    forward, backward = (
        sorted(
            run(drop_in("llvm-cov"), "export", "-format=lcov", profile, *order).stdout.splitlines()
        )
        for order in (objects, objects[::-1])
    )
    assert_same("\n".join(forward), "\n".join(backward))


@pytest.mark.skipif("LLVM_MIRROR" not in os.environ, reason="needs a clone of llvm-project")
def test_it_passes_llvms_suite():
    """The three fail because `show` exits with 1 when it can read no source at all (row 12)."""
    ours, theirs = (
        set(run(SHARED / "tools/llvm-suite", "cov", tool, status=1).stdout.splitlines()[:-1])
        for tool in (drop_in("llvm-cov"), "llvm-cov-22")
    )
    assert ours - theirs == {"double_dots.c", "warnings.h", "zeroFunctionFile.c"}
