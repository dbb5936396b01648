"""A build for another system prints and writes what the native one, $PROFKIT_REFERENCE, does."""
import gzip
import lzma
import os
import random
import subprocess
from pathlib import Path

import pytest

from tests.profiles import instr_text, traces_text
from tests.raw_profiles import Function, raw
from tests.samples import random_text
from tests.support import PROFKIT, run, write

REFERENCE = os.environ["PROFKIT_REFERENCE"]
NAMES = [f"_ZN4name{len(f'f{i}')}f{i}Ev" for i in range(6000)] + ["_RNvCs1_5crate4main", "größe"]

SOURCE = """#include <stdio.h>
#define TWICE(x) ((x) + (x))
template <class T> T größer(T a, T b) { return a > b && a > 1 ? a : b; }
static void unused() {}
int main() { for (int i = 0; i < 2500; i++) printf("%d %g", größer(i, TWICE(3)), größer(1., 2.)); }
"""
COVERAGE = "app -instr-profile=app.profdata"

# "out" is compared, as are the status and both streams. Many counts are equal, to expose a sort
# that leaves ties to the C library.
JOBS = f"""
merge -o out runs
merge -o out --sparse -j3 old new.gz new.xz new.zst --weighted-input=7,old
merge --text old new --function=f1[0-9]+E
show --all-functions --counts --ic-targets --detailed-summary new
show --topn=50 old
show --json new
overlap old new
diff old new
diff --json old new
check --json old
report -o out old
order traces
merge --sample --text lines lines2
merge --sample -o out --extbinary --compress-all-sections lines lines2
merge --sample -o out --extbinary --use-md5 contexts
merge --sample -o out --extbinary --convert-sample-profile-layout=nest contexts
merge --sample -o out --gcc lines
show --sample --hot-func-list --detailed-summary lines
overlap --sample lines lines2
report -o out lines
show missing
merge -o out runs truncated
llvm-cov show {COVERAGE} -show-expansions -show-branches=percent -show-mcdc
llvm-cov report {COVERAGE} -show-mcdc-summary
llvm-cov export {COVERAGE}
llvm-cov export {COVERAGE} -format=lcov
cov app app.profdata --lcov=-
cov app app.profdata --text=out
"""


def functions(seed):
    rng = random.Random(seed)
    return {
        name: (
            [rng.choice([0, 5, 1 << 40]) for _ in range(3)],
            dict.fromkeys(rng.sample(NAMES, 3), 2),
        )
        for name in NAMES
    }


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    top = tmp_path_factory.mktemp("inputs")
    for n in range(3):
        data = raw([Function(name, [n, 1 << 33]) for name in NAMES])
        write(top / f"runs/{n}", data)
    write(top / "truncated", data[:-100])
    write(top / "old", instr_text(functions(1)))
    new = write(top / "new", instr_text(functions(2)))
    write(top / "new.gz", gzip.compress(new.read_bytes(), 1))
    write(top / "new.xz", lzma.compress(new.read_bytes(), preset=0))
    run("zstd", new)
    traces = [random.Random(seed).sample(NAMES[:300], 100) for seed in range(20)]
    write(top / "traces", traces_text(traces))
    write(top / "lines", random_text(1, functions=300))
    write(top / "lines2", random_text(2, functions=300))
    write(top / "contexts", random_text(3, functions=300, contexts=True))
    write(top / "app.cpp", SOURCE)
    flags = ["-fprofile-instr-generate", "-fcoverage-mapping", "-fcoverage-mcdc"]
    run("clang++-22", *flags, "app.cpp", "-o", "app", cwd=top)
    run("./app", cwd=top)
    run(REFERENCE, "merge", "-o", "app.profdata", "default.profraw", cwd=top)
    return top


@pytest.mark.parametrize("job", JOBS.strip().splitlines())
def test_same_bytes(inputs, job):
    def outcome(program):
        out = inputs / "out"
        out.unlink(missing_ok=True)
        command = [program, *job.split()]
        if job.startswith("llvm-cov"):
            Path("llvm-cov").unlink(missing_ok=True)
            Path("llvm-cov").symlink_to(program)
            command[:2] = [Path("llvm-cov").absolute()]
        result = subprocess.run(command, cwd=inputs, capture_output=True)
        return result.returncode, result.stderr, result.stdout, out.exists() and out.read_bytes()

    expected = outcome(REFERENCE)
    assert expected[0] == ("missing" in job or "truncated" in job), expected[1]
    assert outcome(PROFKIT) == expected


@pytest.mark.parametrize(
    "job",
    ["collect -o out -- true", "record -o out -- true", "gen --binary=app -o out app.cpp"],
)
def test_what_is_left_out_says_so(inputs, job):
    result = subprocess.run([PROFKIT, *job.split()], cwd=inputs, capture_output=True, text=True)
    assert result.returncode and "is not built in" in result.stderr


def test_the_musl_build_needs_no_library():
    if PROFKIT.parent.name != "musl":
        pytest.skip("only for musl")
    assert "INTERP" not in run("readelf", "--program-headers", Path(PROFKIT)).stdout
