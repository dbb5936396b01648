"""Sample and MemProf merges at ten times each dimension of their input, under a cap on memory."""
import random
import re
import resource

import pytest

from tests.samples import as_text, random_text
from tests.support import PROFKIT, is_sanitized, llvm_profdata, profkit, run, write
from tests.tree import EMULATOR

CAP = 1 << 30
needs_cap = pytest.mark.skipif(is_sanitized() or bool(EMULATOR), reason="it needs a cap on memory")


def cost(files, threads=2):
    """User CPU seconds and peak bytes of merging the texts into `out`."""

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))

    paths = {text: write(f"in/{i}", text) for i, text in enumerate(set(files))}
    write("list", "".join(f"{paths[text]}\n" for text in files))
    command = [PROFKIT, "merge", f"-j{threads}", "-f", "list", "-o", "out"]
    user, peak = run("/usr/bin/time", "-f%U %M", *command, preexec_fn=limit).stderr.split()[-2:]
    return float(user), int(peak) << 10


def assert_linear(small, large):
    """Quadratic growth would take a hundred times as much. The clock ticks in hundredths."""
    assert large[0] < 30 * max(small[0], 0.02)
    assert large[1] < small[1] + (96 << 20)


def spread(count, per_file, item):
    """Files that each bring new items, which sort before all earlier ones."""
    items = [item(i) for i in reversed(range(count))]
    return ["".join(items[i : i + per_file]) for i in range(0, count, per_file)]


def function(name, body):
    return f"{name}:1:0\n{body}\n"


# Every count is 1, and stands at the end of a line such as " 1: 1".
SAMPLES = {
    "files": lambda n: ["".join(function(f"f{i}", " 1: 1") for i in range(50))] * 400 * n,
    "functions": lambda n: spread(10000 * n, 200, lambda i: function(f"f{i}", " 1: 1")),
    "contexts": lambda n: spread(10000 * n, 200, lambda i: function(f"[m:1.{i} @ f]", " 1: 1")),
    "lines": lambda n: spread(10000 * n, 100, lambda i: function("f", f" 1.{i}: 1")),
    "targets": lambda n: spread(10000 * n, 100, lambda i: function("f", f" 1: 1 t{i}:1")),
    "inlinees": lambda n: spread(8000 * n, 100, lambda i: function("f", f" 1: g{i}:1\n  1: 1")),
    "lines of an inlinee": lambda n: spread(
        10000 * n, 100, lambda i: function("f", f" 1: g:1\n  1: h:1\n   1.{i}: 1")
    ),
    "repeats in one file": lambda n: [
        function("f", " 1: 1"),
        *spread(10000 * n, 10000 * n, lambda i: function("f", f" 1.{i}: 1")),
    ],
    "a wide function, then small files": lambda n: [
        function("f", "\n".join(f" 2.{i}: 1" for i in range(20000 * n))),
        *[function("f", " 3: 1")] * 2000 * n,
    ],
}


@needs_cap
@pytest.mark.parametrize("dimension", SAMPLES)
def test_ten_times_the_samples(dimension):
    costs = []
    for factor in (1, 10):
        files = SAMPLES[dimension](factor)
        costs.append(cost(files))
        summary = profkit("show", "--detailed-summary", "--function=none", "out").stdout
        assert f"Total count: {sum(len(re.findall(r': 1', text)) for text in files)}\n" in summary
    assert_linear(*costs)


def heap_record(guid, line, depth=2):
    frame = f"{{ Function: {guid + 1:#x}, LineOffset: {line}, Column: 1, IsInlineFrame: false }}"
    stack = f"[ {', '.join([frame] * depth)} ]"
    allocation = f"{{ Callstack: {stack}, MemInfoBlock: {{ AllocCount: 1 }} }}"
    sites = f"    AllocSites: [ {allocation} ]\n    CallSites: [ {{ Frames: [ {frame} ] }} ]\n"
    return f"  - GUID: {guid + 1:#x}\n{sites}"


HEAPS = {
    "files": lambda n: ["".join(heap_record(i, 1) for i in range(5))] * 200 * n,
    "functions": lambda n: spread(1000 * n, 20, lambda i: heap_record(i, 1)),
    "sites of a function": lambda n: spread(1000 * n, 20, lambda i: heap_record(0, i)),
    "frames of a stack": lambda n: spread(10, 1, lambda i: heap_record(0, i, 400 * n)),
}


def heap_files(dimension, factor):
    return ["HeapProfileRecords:\n" + text for text in HEAPS[dimension](factor)]


@needs_cap
@pytest.mark.parametrize("dimension", HEAPS)
def test_ten_times_the_heap_profile(dimension):
    costs = []
    for factor in (1, 10):
        files = heap_files(dimension, factor)
        costs.append(cost(files))
        listing = profkit("show", "--memory", "out").stdout
        assert listing.count("AllocCount:") == sum(text.count("AllocCount:") for text in files)
    assert_linear(*costs)


@needs_cap
@pytest.mark.parametrize(
    "files", [SAMPLES["files"](5), heap_files("files", 3)], ids=["sample", "heap"]
)
def test_ten_times_the_threads(files):
    assert_linear(cost(files, threads=3), cost(files, threads=30))


@pytest.mark.parametrize("kind", [{}, {"probes": True}], ids=str)
def test_a_function_far_wider_than_its_addends_sums_as_in_llvm(kind):
    texts = [random_text(seed, functions=2, **kind) for seed in range(150)]
    body = "".join(f" 7.{i}: 1\n" for i in range(3000))
    wide = f"_Z0f:3000:0\n{body}" + re.search(r"_Z0f:.*?(\n !.*?\n|$)", "".join(texts), re.S)[1][1:]
    weights = random.Random(1).choices([1, 3], k=len(texts))
    inputs = [
        f"--weighted-input={w},{write(str(i), t)}" for i, (w, t) in enumerate(zip(weights, texts))
    ]
    inputs.insert(0, f"--weighted-input=1,{write('wide', wide)}")
    assert as_text(*inputs) == llvm_profdata("merge", "--sample", "--text", *inputs).stdout


def test_losses_in_a_wide_function_name_their_inputs():
    def probes(body, checksum=1):
        return f"f:1:0\n{body} !CFGChecksum: {checksum}\n"

    def inlinee(checksum):
        return f" 1: g:1\n  1: 1\n  !CFGChecksum: {checksum}\n"

    texts = [probes("".join(f" 2.{i}: 1\n" for i in range(500))), *[probes(" 3: 1\n")] * 20]
    texts += [
        probes(inlinee(5)),
        probes(inlinee(6)),
        probes(" 4: 1\n", 2),
        probes(f" 3: {2**64 - 2}\n"),
    ]
    result = profkit("merge", "--text", *(write(f"{i}.in", text) for i, text in enumerate(texts)))
    assert re.findall(r"(\d+)\.in: f: (\w+)", result.stderr) == [
        ("22", "Function"),
        ("23", "Function"),
        ("24", "Counter"),
    ]
    assert result.stdout.endswith(f" 3: {2**64 - 1}\n{inlinee(5)} !CFGChecksum: 1\n")
