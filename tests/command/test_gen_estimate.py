"""`gen` without branch records, judged by callgrind's exact counts and by what compilers apply."""
import random
import re
from collections import Counter
from pathlib import Path

import pytest

from bench.accuracy.callgrind import Counts, block_overlap, disassemble
from bench.accuracy.callgrind import read_callgrind, read_recording, run_callgrind
from tests.gen_support import PROBES, PROGRAMS, attempt, ours, refusal, totals
from tests.support import PROFKIT, profkit, run, write

SOURCE = PROGRAMS / "machine.c"
LINES = dict(enumerate(SOURCE.read_text().splitlines(), 1))
BUILDS = {
    "clang": ["clang-22", "-fdebug-info-for-profiling"],
    "clang, fixed address": ["clang-22", "-fno-pic", "-no-pie"],
    "gcc": ["gcc-12"],
}


def line_with(text):
    return next(number for number, line in LINES.items() if text in line)


class Run:
    """A program, and how often each of its instructions runs."""

    def __init__(self, directory, *command, source=SOURCE):
        self.path = directory / "app"
        run(*command, "-w", "-O2", *["-g"] * (source == SOURCE), source, "-o", self.path)
        run_callgrind(self.path, [], directory / "exact")
        self.code, self.exact = disassemble(self.path), read_callgrind(directory / "exact")

    def sample(self, seed=1, stalls=0.0):
        """Samples by time, where each instruction is slow by a random factor of its own."""
        choose = random.Random(seed)
        addresses = sorted(self.exact.executed)
        times = [self.exact.executed[at] * choose.lognormvariate(0, stalls) for at in addresses]
        samples = choose.choices(addresses, times, k=20000)
        write("samples", "".join(f"{at:16x}\n" for at in samples))
        return Counter(samples)

    def overlap(self):
        estimate = read_recording(PROFKIT, self.path, self.code, Path("samples"))
        return block_overlap(self.code, self.exact, estimate)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return {name: Run(tmp_path_factory.mktemp("run"), *words) for name, words in BUILDS.items()}


def by_blocks_alone(code, samples):
    blocks = []
    for at in code.instructions:
        blocks += [[]] * (at in code.blocks)
        blocks[-1].append(at)
    return Counts(
        Counter({each[0]: sum(map(samples.__getitem__, each)) / len(each) for each in blocks})
    )


@pytest.mark.parametrize("build", ["clang", "gcc"])
def test_flow_cancels_stalls(runs, build):
    program, gains = runs[build], []
    program.sample()
    assert program.overlap() > 0.85
    for seed in range(8):
        alone = by_blocks_alone(program.code, program.sample(seed, stalls=1.5))
        gains.append(program.overlap() - block_overlap(program.code, program.exact, alone))
    assert sum(gains) / len(gains) > 0.05, gains


@pytest.mark.parametrize("build", BUILDS)
def test_lines_that_never_ran_count_nothing(runs, build):
    runs[build].sample(stalls=1)
    profile, counts = ours(runs[build].path, "samples"), Counter()
    for name, body in re.findall(r"(?m)^(\w+):.*\n((?: .*\n)+)", profile):
        for offset, count in re.findall(r"(?m)^ (\d+)[.\d]*: (\d+)", body):
            counts[line_with(f" {name}(") + int(offset)] += int(count)
    never = [number for number, line in LINES.items() if "/* never */" in line]
    assert [counts[number] for number in never] == [0] * 6 and "never" not in profile
    assert all(counts[line_with(text)] for text in ("x * 3", "x * 5", "x * 13", "x * 19", "x * 23"))
    assert profile == ours(runs[build].path, "samples", "-j", "3")


def test_clang_applies_the_true_ratios(runs):
    runs["clang"].sample()
    profkit("gen", "-b", runs["clang"].path, "-o", "profile", "samples")
    flags = ["-O2", "-g", "-fprofile-sample-use=profile", "-Rpass-analysis=sample-profile", "-c"]
    applied = Counter()
    remarks = run(*BUILDS["clang"], *flags, SOURCE).stderr
    for line, count in re.findall(r"machine.c:(\d+):\d+: remark: Applied (\d+) samples", remarks):
        applied[int(line)] = max(applied[int(line)], int(count))
    often, seldom, always = (
        applied[line_with(f"/* {x} */")] for x in ("often", "seldom", "always")
    )
    assert (often / always, seldom / always) == pytest.approx((0.75, 0.25), abs=0.08)
    assert not applied[line_with("never(x); ")]


def gcc_blocks(compiler, source, function):
    """The loop depth and count of each block, once GCC has read the profile."""
    flags = ["-O2", "-g", "-fauto-profile=profile", "-fdump-ipa-afdo-blocks-details=dump", "-c"]
    run(compiler, "-w", *flags, source)
    body = re.search(
        rf"(?ms)^\w[^\n]* {re.escape(function)} \([^\n]*\n{{.*?^}}", Path("dump").read_text()
    )[0]
    found = re.findall(r"basic block \d+, loop depth (\d+), count (\d+) \(auto FDO\)", body)
    return [(int(depth), int(count)) for depth, count in found]


def test_gcc_gives_a_loop_on_one_line_its_count(runs):
    runs["gcc"].sample()
    profkit("gen", "-b", runs["gcc"].path, "--format=gcc", "-o", "profile", "samples")
    blocks = gcc_blocks("gcc-12", SOURCE, "one_line_loop")
    entries, turns = blocks[0][1], max(count for depth, count in blocks if depth)
    assert 30 * entries < turns < 500 * entries  # truly 100 times


@pytest.mark.parametrize("hot", [0, 2, 7])
def test_gcc_gets_the_largest_count_of_a_line(hot):
    lines = "".join(f" 4.{i}: {5000 * (i == hot)}\n" for i in (0, 2, 7))
    text = write("text", f"one_line_loop:5100:50\n 2: 50\n{lines} 6: 50\n".replace(".0:", ":"))
    profkit("merge", "--gcc", text, "-o", "profile")
    assert max(gcc_blocks("gcc-12", SOURCE, "one_line_loop"))[1] >= 5000
    assert profkit("merge", "--text", "profile").stdout.count(" 4") == 3


NAMESAKES = """volatile int sink;
#define LOOP __attribute__((noinline)) void run(int n) { while (n--) sink += n * K; }
namespace {
struct Hot { enum { K = 3 }; LOOP };
struct Cold { enum { K = 5 }; LOOP };
}
enum { K = 7 };
static LOOP
int main(int count, char **) { Hot().run(90000 * count); Cold().run(900 * count); run(9000); }
"""


def test_internal_functions_of_one_name_stay_apart(tmp_path):
    program = Run(tmp_path, "g++-12", "-g", source=write("names.cc", NAMESAKES))
    program.sample()
    hot, cold = (f"_ZN12_GLOBAL__N_1{name}3runEi" for name in ("3Hot", "4Cold"))
    assert list(totals(ours(program.path, "samples")))[:3] == [hot, "_ZL3runi", cold]
    profkit("gen", "-b", program.path, "--format=gcc", "-o", "profile", "samples")
    names = ("{anonymous}::Hot::run", "{anonymous}::Cold::run")
    turns = [max(gcc_blocks("g++-12", "names.cc", name))[1] for name in names]
    assert 70 < turns[0] / turns[1] < 140  # truly 100


@pytest.mark.parametrize("flags", [[], [PROBES]])
def test_line_tables_alone_are_refused(tmp_path, flags):
    source = write("copy.c", SOURCE.read_text().replace("APART unsigned c", "static unsigned c"))
    program = Run(tmp_path, "clang-22", "-gline-tables-only", *flags, source=source)
    program.sample()
    assert "add -fdebug-info-for-profiling" in refusal(program.path, "samples")


def test_notes_on_an_estimate(runs):
    runs["gcc"].sample()
    notes = attempt(runs["gcc"].path, "samples").stderr
    assert (
        "profkit record" in notes and "samples are few" not in notes and "more samples" not in notes
    )
    few = write("few", "".join(Path("samples").read_text().splitlines(True)[:50]))
    assert "50 samples are few" in attempt(runs["gcc"].path, few).stderr
