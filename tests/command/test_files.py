"""Paths, directories and streams. These tests need no other tool, so they run on every system."""
import gzip
import os
import sys
from pathlib import Path

import pytest

from tests.merged import counters, merged_counters
from tests.profiles import instr_text
from tests.raw_profiles import Function, raw
from tests.support import PORT, PROFKIT, profkit, run, write
from tests.tree import EMULATOR

# The counters hold the bytes that a text stream would change: LF, CR LF and Ctrl-Z.
COUNTS = [0x0A, 0x0A0D, 0x1A]
RUN = raw([Function("f", COUNTS)])
on_linux = pytest.mark.skipif(sys.platform != "linux" or PORT == "windows", reason="needs Linux")


def times(factor):
    return {"f": [factor * count for count in COUNTS]}


@pytest.mark.parametrize("name", ["größe 日本語 🙂", "/".join(["a long name " + "x" * 60] * 5)])
def test_non_ascii_and_long_paths(name):
    write(f"{name}/in {name[:9]}.profraw", RUN)
    output = f"{name}/out {name[:9]}.profdata"
    for _ in ("created", "replaced"):
        profkit("merge", "-o", output, name)
    assert len(os.listdir(name)) == 2 and counters(output) == times(2)
    assert f"{name}/missing: No such file" in profkit("show", f"{name}/missing", status=1).stderr


def test_every_file_of_nested_directories_counts_once():
    for path in ("a/1", "a/b/2", "a/b/c/3", "a/d/4", "a/d/.hidden"):
        write(path, RUN)
    write("a/.profkit-12-0.tmp", RUN)  # what a killed merge may leave
    Path("a/empty").mkdir()
    assert merged_counters("a") == merged_counters("a/") == times(5)


def test_standard_streams_are_binary():
    profkit("merge", "-o", "out", write("in", RUN))
    assert profkit("merge", "-", input=RUN, text=False).stdout == Path("out").read_bytes()
    for arguments in (["show", "out"], ["--help"]):
        assert b"\r" not in profkit(*arguments, text=False).stdout


def test_an_output_is_replaced_whole_or_not_at_all():
    write("in", RUN)
    write("out", "old")
    profkit("merge", "-o", "out", "in", write("bad", RUN[:-9]), status=1)
    assert Path("out").read_text() == "old"
    inode = os.stat("out").st_ino
    profkit("merge", "-o", "out", "in")
    assert counters("out") == times(1) and os.stat("out").st_ino != inode
    profkit("merge", "-o", "out", "in", "out")
    assert counters("out") == times(2) and sorted(os.listdir()) == ["bad", "in", "out"]
    assert "Is a directory" in profkit("merge", "-o", ".", "in", status=1).stderr


def test_both_names_of_a_hard_link_get_the_result():
    os.link(write("out", "old" * 1000), "other")
    profkit("merge", "-o", "out", write("in", RUN))
    assert counters("other") == times(1) and os.path.samefile("out", "other")


def test_filters_are_posix_regular_expressions():
    write("in", instr_text({name: [1] for name in ("a1", "b22", "a\\d", "é")}))
    assert set(merged_counters("in", "--function=^(a|b)[[:digit:]]{2}$|[\\]|é")) == {
        "b22",
        "a\\d",
        "é",
    }
    assert "not a regular expression" in profkit("merge", "in", "--function=(", status=1).stderr


@pytest.mark.parametrize("padding", [1, 512, 300_000])
def test_zeros_after_a_compressed_file_are_padding(padding):
    assert merged_counters(write("in", gzip.compress(RUN) + bytes(padding))) == times(1)
    damaged = write("in", gzip.compress(RUN) + bytes(padding) + b"junk")
    assert "gzip data is damaged" in profkit("show", damaged, status=1).stderr


@on_linux
def test_a_pseudo_file_is_read_whatever_size_it_claims():
    # The name of a process is that of its program, and /proc gives it with a size of 0.
    if EMULATOR:
        pytest.skip("an emulator would give its own name")
    program = Path("f\n1\n1\n42").absolute()
    program.symlink_to(PROFKIT)
    run(program, "merge", "-o", "out", "/proc/self/comm")
    assert counters("out") == {"f": [42]}


@on_linux
def test_few_descriptors_lose_no_input():
    write("runs/0", raw([Function("f", COUNTS)] + [Function(f"g{i}", [1]) for i in range(5000)]))
    for i in range(1, 200):
        os.link("runs/0", f"runs/{i}")
    script = 'ulimit -n 20; exec "$0" merge -j 64 --failure-mode=all --function="^f$" -o out runs'
    run("sh", "-c", script, PROFKIT)
    assert counters("out") == times(200)
