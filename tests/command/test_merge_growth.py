"""A merge's work and memory at ten times each dimension of its input, under a cap on memory."""
import gzip
import re
import resource
from pathlib import Path

import pytest

from tests.profiles import instr_text
from tests.raw_profiles import IR, Function, raw
from tests.support import PROFKIT, is_sanitized, profkit, run, write

pytestmark = pytest.mark.skipif(is_sanitized(), reason="sanitizers cannot run under a memory cap")
CAP = 1 << 30


def cost(*arguments):
    """User CPU seconds and peak bytes of a merge, and the total of its counts."""

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))

    command = ["/usr/bin/time", "-f%U %M", PROFKIT, "merge", "-o", "out", *arguments]
    user, peak = run(*command, preexec_fn=limit).stderr.split()[-2:]
    total = re.search(r"Total count: (\d+)", profkit("show", "out").stdout)[1]
    return float(user), int(peak) << 10, int(total)


def targets_of(file, count):
    return {f"target_{file}_{i}": 1 for i in range(count)}


# Each gives files in which every counter is 1, and the number of counters in all.
DIMENSIONS = {
    "files": lambda n: ([raw([Function(f"f{i}", [1]) for i in range(100)])] * 200 * n, 20000 * n),
    "binaries": lambda n: (
        [raw([Function("all", [1]), Function(f"f{i}", [1])]) for i in range(300 * n)],
        600 * n,
    ),
    "functions": lambda n: ([raw([Function(f"f{i}", [1]) for i in range(5000 * n)])], 5000 * n),
    "counters of a function": lambda n: ([raw([Function("f", [1] * 50000 * n)])] * 2, 100000 * n),
    "hashes of a name": lambda n: (
        [instr_text({("f", 10 * file + i): [1] for i in range(10)}) for file in range(300 * n)],
        3000 * n,
    ),
    "targets of a site": lambda n: (
        [instr_text({"f": ([1], targets_of(file, 50))}) for file in range(200 * n)],
        200 * n,
    ),
    "sites of a function": lambda n: (
        [raw([Function("f", [1], calls=[{0: 1, None: 1}] * 3000 * n)], flags=IR)] * 2,
        2,
    ),
    "images of a file": lambda n: (
        [
            b"".join(
                raw([Function("f", [1], calls=[{None: 1}])], slide=i << 8) for i in range(500 * n)
            )
        ],
        500 * n,
    ),
}


@pytest.mark.parametrize("dimension", DIMENSIONS)
def test_ten_times_the_input(dimension):
    costs = []
    for factor in (1, 10):
        files, count = DIMENSIONS[dimension](factor)
        paths = {data: write(f"{factor}/{i}", data) for i, data in enumerate(set(files))}
        write("list", "".join(f"{paths[data]}\n" for data in files))
        costs.append(cost("-j2", "-f", "list"))
        assert costs[-1][2] == count
    (small_time, small_peak, _), (time, peak, _) = costs
    # Quadratic growth would take a hundred times as much. The clock ticks in hundredths.
    assert time < 30 * max(small_time, 0.02)
    assert peak < small_peak + (48 << 20)


@pytest.mark.parametrize("form", ["raw", "gzip", "indexed"])
def test_memory_does_not_follow_the_threads(form):
    write("in", raw([Function(f"f{i}", [1] * 10000) for i in range(100)]))
    if form == "gzip":
        write("in", gzip.compress(Path("in").read_bytes(), 1))
    if form == "indexed":
        profkit("merge", "-o", "in", "in")
    # Without a budget, 64 threads would each take twice the 8 MB of counters.
    _, peak, total = cost("-j64", *["in"] * 64)
    assert total == 64 * 10**6 and peak < 400 << 20
