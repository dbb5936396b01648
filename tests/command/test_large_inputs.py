"""Inputs large enough to be cut into chunks, and to keep several threads on the same totals."""
import random
from pathlib import Path

import pytest

from tests.merged import counters, shown, targets
from tests.profiles import instr_text, sample_text, traces_text
from tests.raw_profiles import IR, Function, raw
from tests.support import llvm_profdata, profkit, run, write

COUNT = 20000


def many_functions(seed):
    """Some of their names look like values."""
    choose = random.Random(seed)
    names = [f"_ZN{i * 7919 % 1000}space{i}" + ":12" * (i % 5 == 0) for i in range(COUNT)]
    choose.shuffle(names)
    return {
        (name, 1 + (i % 97 == seed)): (
            [choose.randrange(9), 1],
            {"_ZN0space0:12": 1} if len(name) % 2 else {},
        )
        for i, name in enumerate(names)
    }


@pytest.mark.parametrize("ending", ["\n", " \r\n"])
def test_text_in_chunks_reads_as_llvm_reads_it(ending):
    text = instr_text(many_functions(0))
    write("clean", text)
    write("saved", text.replace("\n", ending).encode())
    llvm_profdata("merge", "clean", "-o", "theirs")
    profkit("merge", "--target-llvm=22", "-j=3", "saved", "-o", "ours")
    assert Path("ours").read_bytes() == Path("theirs").read_bytes()
    listing = ["show", "--all-functions", "--counts"]
    assert profkit(*listing, "-j=3", "saved").stdout == llvm_profdata(*listing, "clean").stdout


def test_a_fault_in_any_chunk_gets_its_line():
    lines = instr_text({f"function{i}": [i, 1] for i in range(COUNT)}).splitlines()
    for function in range(3, COUNT, COUNT // 7):
        name_line = 1 + 6 * function
        write("short", "\n".join(lines[: name_line - 2] + lines[name_line - 1 :]))
        error = profkit("show", "-j=3", "short", status=1).stderr
        assert f"line {name_line}: expected a count, found 'function{function}'" in error


def test_traces_are_not_taken_for_functions():
    names = [f"function{i}" for i in range(100)]
    write("traces", traces_text([names] * 300))
    listing = profkit("show", "--temporal-profile-traces", "traces").stdout
    assert listing.count("    function99\n") == 300 and "Total functions: 100\n" in listing


def test_threads_share_the_totals():
    inputs = [many_functions(seed) for seed in range(4)]
    paths = [write(f"{n}.txt", instr_text(profile)) for n, profile in enumerate(inputs)]
    for threads in (1, 3, 8):
        profkit("merge", f"-j={threads}", *paths, "-o", threads)
    assert Path("1").read_bytes() == Path("3").read_bytes() == Path("8").read_bytes()
    calls = sum(sum(body[1].values()) for profile in inputs for body in profile.values())
    assert calls == sum(
        targets(f)["_ZN0space0:12"] for f in shown("8")["functions"] if "call_targets" in f
    )
    total = sum(sum(body[0]) for profile in inputs for body in profile.values())
    assert f"Total count: {total}\n" in profkit("show", "8").stdout


def test_a_raw_file_of_several_large_programs_is_listed_and_merged():
    def program(name):
        return raw([Function(f"{name}{i}", [i]) for i in range(COUNT)], flags=IR)

    write("runs", program("a") + program("b") + program("a"))
    listing = ["show", "--all-functions", "--counts", "runs"]
    assert profkit(*listing, "-j=3").stdout == llvm_profdata(*listing).stdout
    profkit("merge", "-j=3", "runs", "-o", "out")
    merged = counters("out")
    assert (merged["a777"], merged[f"b{COUNT - 1}"]) == ([2 * 777], [COUNT - 1])


@pytest.mark.parametrize("pack", ["gzip", "pzstd", "xz"])
def test_the_kind_of_a_compressed_file_is_told_from_its_start(pack):
    weights = {f"function_with_a_long_name_{i}": i + 1 for i in range(2 * COUNT)}
    write("plain", sample_text(weights))
    assert Path("plain").stat().st_size > 1 << 20
    write("compressed", run(pack, "-1", "-c", "plain", text=False).stdout)
    as_text = ["merge", "--text", "-o", "-"]
    assert profkit(*as_text, "compressed").stdout == profkit(*as_text, "plain").stdout
