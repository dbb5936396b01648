"""MemProf merges and listings, byte for byte beside llvm-profdata."""
import random
import re
from pathlib import Path

import pytest

from tests.memprof_samples import YAML, build_heap, raw_profile
from tests.support import llvm_profdata, profkit, write


def assert_same_merge(*arguments):
    llvm_profdata("merge", *arguments, "-o", "theirs")
    profkit("merge", "--target-llvm=22", *arguments, "-o", "ours")
    assert Path("ours").read_bytes() == Path("theirs").read_bytes()
    assert_same_listing("theirs")


def assert_same_listing(*arguments):
    # LLVM prints where a histogram lies in its own memory.
    ours, theirs = (
        re.sub(r"AccessHistogram: \d+", "", tool("show", "--memory", *arguments).stdout)
        for tool in (profkit, llvm_profdata)
    )
    assert ours == theirs


def random_yaml(seed):
    """Stacks that share callers, recur, extend each other and outgrow a BLAKE3 chunk."""
    number = random.Random(seed).randrange

    def stack():
        frame = "{ Function: f%d.part.1, LineOffset: %d, Column: 1, IsInlineFrame: %s }"
        depth = 1 + number(400 if number(40) == 0 else 5)
        frames = (frame % (number(3), number(2), number(9) == 0) for _ in range(depth))
        return f"[{', '.join(frames)}]"

    text = "---\nHeapProfileRecords:\n"
    for function in range(1 + number(120)):
        stats = f"AllocCount: {number(3)}, TotalSize: {number(99)}, TotalLifetime: {number(10**6)}"
        sites = (f"{{Callstack: {stack()}, MemInfoBlock: {{{stats}}}}}" for _ in range(number(4)))
        callees = ", ".join(hex(number(2**64)) for _ in range(number(9)))
        calls = (f"{{Frames: {stack()}, CalleeGuids: [{callees}]}}" for _ in range(number(3)))
        text += f"  - GUID: f{function}\n    AllocSites: [{', '.join(sites)}]\n"
        text += f"    CallSites: [{', '.join(calls)}]\n"
    return text


@pytest.mark.parametrize("version", [2, 3, 4])
@pytest.mark.parametrize("seed", range(4))
def test_yaml(version, seed):
    options = ["--memprof-full-schema"] * (seed % 2)
    options += ["--memprof-random-hotness", "--memprof-random-hotness-seed=7"] * (seed // 2)
    assert_same_merge(f"--memprof-version={version}", *options, write("a", random_yaml(seed)))


def test_data_accesses():
    assert_same_merge("--memprof-version=4", write("a", "---\n" + YAML))
    unnamed = "---\n" + YAML.replace("'src/it''s.c'", "''")
    assert_same_merge("--memprof-version=4", write("a", unnamed))


@pytest.mark.parametrize("flags", ["-no-pie", "-pie", "-mllvm -memprof-histogram"])
def test_fresh_program(flags):
    program = build_heap("heap", "-Wl,-z,noseparate-code", *flags.split())
    dumps = 1 if "histogram" in flags else 2  # LLVM crashes when it adds up histograms
    arguments = [f"--profiled-binary={program}", write("raw", dumps * raw_profile(program, 5))]
    assert_same_listing(*arguments)
    assert_same_merge(*arguments)
