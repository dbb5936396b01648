"""The ways that real projects call llvm-profdata, run under its name."""
import re
import shlex
from pathlib import Path

import pytest

from tests.merged import counters
from tests.profiles import instr_text, sample_text
from tests.raw_profiles import IR, TEMPORAL, Function, raw
from tests.support import drop_in, llvm_profdata, run, write

ALL = {"main": [3], "work": [6], "idle": [0]}
SPARSE = {"main": [3], "work": [6]}
RAWS = "runs/1.profraw runs/2.profraw"


def tool(command, **options):
    return run(drop_in("llvm-profdata"), *shlex.split(command), **options)


@pytest.fixture(autouse=True)
def runs():
    for n in (1, 2):
        program = [Function("main", [n]), Function("work", [2 * n]), Function("idle", [0])]
        write(f"runs/{n}.profraw", raw(program, build_id=b"\xab\xcd"))
        write(f"{n}.profclangr", raw(program))
    write("list", RAWS.replace(" ", "\n") + "\n")
    write("unended", RAWS.replace(" ", "\n"))


@pytest.mark.parametrize(
    "project, command, expected",
    [
        ("cargo-llvm-cov", "merge -sparse -f list -o out -failure-mode=any", SPARSE),
        ("grcov", "merge -f - -sparse -o out --num-threads 2", SPARSE),
        ("rust opt-dist", "merge -o out runs", ALL),
        ("cargo-fuzz", "merge -sparse runs -o out", SPARSE),
        ("bazel", f"merge -output out {RAWS}", ALL),
        ("cpython", "merge -output=out 1.profclangr 2.profclangr", ALL),
        ("firefox", f"merge -o out {RAWS}", ALL),
        ("swiftpm", f"merge -sparse {RAWS} -o out", SPARSE),
        ("fuchsia covargs", "merge -o out @list", ALL),
        ("fuchsia ffx", f"merge --sparse --output out {RAWS}", SPARSE),
        ("llvm coverage", "merge -sparse -f unended -o out", SPARSE),
    ],
)
def test_one_step_merges(project, command, expected):
    assert tool(command, input=Path("list").read_text()).stderr == ""
    assert counters("out") == expected
    llvm_profdata("show", "out")


@pytest.mark.parametrize(
    "project, first, second",
    [
        (
            "chromium",
            "merge -o {0}.profdata --sparse runs/{0}.profraw",
            "merge -o out -sparse=true -f parts",
        ),
        (
            "oss-fuzz",
            "merge -j=1 -sparse runs/{0}.profraw -o {0}.profdata",
            "merge -sparse 1.profdata 2.profdata -o out",
        ),
    ],
)
def test_two_step_merges(project, first, second):
    write("parts", "1.profdata\n2.profdata\n")
    for command in (first.format(1), first.format(2), second):
        tool(command)
    assert counters("out") == SPARSE


def test_chromium_spots_bad_files_and_overflows():
    write("bad", Path("runs/1.profraw").read_bytes()[:-8])
    lines = tool("merge -o out bad", status=1).stderr.splitlines()
    assert lines[0].startswith("warning: bad: ") and lines[1].startswith(
        "error: no profile can be merged"
    )
    write("big", instr_text({"f": [2**63]}))
    assert tool("merge -o out big big").stderr.startswith("big: f: counter overflow")
    write("big", sample_text({"f": 2**63}))
    assert "Counter overflow" in tool("merge --sample -o out big big").stderr


def test_chromium_pgo():
    write("timed", raw([Function("b", [2, 1, 9]), Function("a", [1, 1])], flags=IR | TEMPORAL))
    with open("out", "w"):
        assert tool("merge -o out --temporal-profile-max-trace-length 5 timed").stderr == ""
    assert "\nMaximum internal block count: 9\n" in tool("show -topn 1000 out").stdout
    tool("order out -o orderfile.txt")
    assert re.findall(r"^\w+$", Path("orderfile.txt").read_text(), re.M) == ["a", "b"]


def test_cargo_pgo_writes_into_its_input_directory():
    tool("merge -o runs/merged.profdata runs")
    assert counters("runs/merged.profdata") == ALL


def test_android_skips_bad_inputs():
    write("runs/3.profraw", "junk")
    tool(f"merge --failure-mode=all --output=out {RAWS} runs/3.profraw")
    assert counters("out") == ALL


def test_fuchsia_validates_and_reads_ids_with_show():
    assert tool("show --binary-ids runs/1.profraw").stdout.split("Binary IDs:")[1:] == [" \nabcd\n"]
    tool("show list", status=1)


def test_sorbet_accumulates_into_an_empty_file():
    tool("merge -o old runs/1.profraw")
    write("tmp", "")
    tool("merge -o=tmp old runs/2.profraw")
    assert counters("tmp") == ALL


def test_chromeos_and_android_edit_the_text_form():
    write("a", sample_text({"f": 10}))
    tool("merge -sample -output=out -weighted-input=2,a -weighted-input=3,a --extbinary")
    tool("merge -sample -text out -output edited")
    assert Path("edited").read_text() == "f:50:0\n 1: 50\n"


@pytest.mark.parametrize("project, option", [("clang perf-training", "--sample"), ("linux", "")])
def test_sample_profiles_under_any_name(project, option):
    write("a.profraw", sample_text({"f": 10}))
    tool(f"merge -o out {option} a.profraw a.profraw")
    assert llvm_profdata("merge", "--sample", "--text", "out").stdout == "f:20:0\n 1: 20\n"


def test_our_own_warnings_follow_llvms_last_line():
    write("empty", "")
    lines = tool("merge -o out empty list", status=1).stderr.splitlines()
    assert [line.split(": ")[1] for line in lines] == ["list", "no profile can be merged", "empty"]
