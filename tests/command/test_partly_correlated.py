"""Programs whose counters are not all claimed by the records of their raw profile."""
import pytest

from tests.programs import build, entry_counts, record
from tests.support import profkit, run, write

MAIN = "int part(int); int main(int argc, char **argv) { return part(1) + part(2) - 3; }"


@pytest.mark.parametrize(
    "kind, option", [("debug-info", "--debug-info"), ("binary", "--binary-file")]
)
def test_the_correlated_part_is_never_lost(kind, option):
    write("part.c", "int part(int n) { return n; }")
    correlate = ["-mllvm", f"-profile-correlate={kind}", "-mllvm", "-disable-vp"]
    run("clang-22", "-g", "-fprofile-generate", *correlate, "-c", "part.c")
    program = build("mixed", MAIN, "-g", "-fprofile-generate", "part.o")
    record(program, "a.raw")
    assert f"{option}=PROGRAM" in profkit("merge", "a.raw", "-o", "out", status=1).stderr
    assert entry_counts(f"{option}={program}", "a.raw", "a.raw") == {"main": 2, "part": 4}


@pytest.mark.parametrize(
    "flags",
    [
        ["-fprofile-generate"],
        ["-fprofile-instr-generate"],
        ["-fprofile-generate", "-mllvm", "-pgo-block-coverage"],
    ],
)
def test_an_overridden_weak_function_needs_no_program(flags):
    write("weak.c", "__attribute__((weak)) int part(int n) { return n > 1 ? 0 : n; }")
    write("strong.c", "int part(int n) { return n; }")
    record(build("weak_main", MAIN, *flags, "strong.c", "weak.c"), "a.raw")
    assert entry_counts("a.raw")["main"] == 1
