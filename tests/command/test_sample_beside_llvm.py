"""Sample profiles beside llvm-profdata and clang."""
from pathlib import Path

import pytest

from tests import samples
from tests.samples import as_text, random_text, sections
from tests.support import llvm_profdata, profkit, run, write

LAYOUT = "--convert-sample-profile-layout"
COLD = ["--profile-summary-cutoff-cold=900000", "--sample-merge-cold-context"]
SOURCE = """volatile int sink;
static void add(int i) { sink += i; }
void rare(void) { sink = 0; }
void work(int n, void (*call)(void))
{
    for (int i = 0; i < n; i++)
        if (i % 9) add(i); else call();
}
"""
WORK = "work:91000:10\n 2: 9000\n 3: 9000\n 3.2: 1000 rare:990\n 3.1: add:8000\n  0: 8000\n"
WORK += "rare:9:9\n 0: 9\n"


def both(*arguments):
    for tool, output in ((profkit, "ours"), (llvm_profdata, "theirs")):
        tool(*arguments, "--sample", "-o", output)
    return Path("ours").read_bytes(), Path("theirs").read_bytes()


def assert_same(*arguments):
    """LLVM writes the metadata section in the order of a hash table."""
    ours, theirs = both(*arguments)
    if ours != theirs:
        assert ours.startswith(samples.EXT_MAGIC), arguments
        shapes = [
            [
                (kind, flags, len(data) if kind == samples.METADATA else data)
                for kind, flags, data in sections(name)
            ]
            for name in ("ours", "theirs")
        ]
        assert shapes[0] == shapes[1], arguments
        texts = [
            llvm_profdata("merge", "--sample", "--text", name).stdout for name in ("ours", "theirs")
        ]
        assert texts[0] == texts[1], arguments


@pytest.mark.parametrize(
    "kind, variants",
    [
        ({}, [["--binary"], ["--use-md5"], ["--split-layout"], ["--gen-partial-profile"]]),
        (
            {},
            [
                [f"{LAYOUT}=flat"],
                ["--output-size-limit=1500"],
                ["--function=1", "--no-function=10"],
            ],
        ),
        (
            {},
            [
                ["--profile-isfs", "--fs-discriminator-pass=Base"],
                ["--prof-sym-list=list"],
                ["-r", "map"],
            ],
        ),
        ({}, [["--sample-trim-cold-context", COLD[0]], ["--text", "--split-layout"]]),
        ({"probes": True}, [["--use-md5"], [f"{LAYOUT}=flat"]]),
        ({"vtables": True}, [["--extbinary-write-vtable-type-prof"]]),
        (
            {"contexts": True},
            [[f"{LAYOUT}=flat"], [f"{LAYOUT}=nest"], ["--profile-summary-contextless=0"]],
        ),
        ({"contexts": True}, [COLD, [*COLD, "--sample-frame-depth-for-cold-context=2"]]),
        ({"contexts": True, "probes": True}, [[], [*COLD, "--sample-trim-cold-context"]]),
        ({"contexts": True}, [[f"{LAYOUT}=nest", "--generate-merged-base-profiles", "--text"]]),
    ],
)
def test_merges_give_the_same_bytes(kind, variants):
    a, b = (write(name, random_text(name, functions=25, **kind)) for name in "ab")
    write("list", "zed\nabc\nzed\n")
    write("map", "_Z1f _Z2f\n_Z3f fresh\n")
    for options in variants:
        assert_same("merge", a, f"--weighted-input=3,{b}", *options)
        if not kind.get("vtables"):
            assert_same("merge", a, b, *options, "--text")


@pytest.mark.parametrize(
    "kind", [{}, {"probes": True}, {"contexts": True}, {"vtables": True}], ids=str
)
def test_listings_are_the_same(kind):
    write("list", "zed\nabc\n")
    samples.convert(random_text(7, **kind), "in", "--prof-sym-list=list")
    hottest = as_text("in").split(":")[0]
    for options in (
        ["--detailed-summary", "--show-prof-sym-list"],
        ["--function=absent", "--topn=3"],
        ["--function=absent" if "contexts" in kind else f"--function={hottest}"],
        ["--hot-func-list"],
        ["--json"],
        ["--show-sec-info-only"],
    ):
        assert_same("show", "in", *options)


@pytest.mark.parametrize(
    "kind", [{}, {"probes": True}, {"contexts": True}, {"vtables": True}], ids=str
)
@pytest.mark.parametrize(
    "options", [[], ["--text"], ["--split-layout"], ["--compress-all-sections"]]
)
def test_llvm_14_reads_what_is_written_for_it(kind, options):
    samples.convert(random_text(9, **kind), "out", "--target-llvm=14", *options)
    assert run("llvm-profdata-14", "merge", "--sample", "--text", "out").stdout == as_text("out")


@pytest.mark.parametrize("reader", ["llvm-profdata-14", "llvm-profdata-22"])
def test_llvm_reads_the_attributes_that_it_would_not_write(reader):
    text = "f:1:1\n 1: g:1\n  !Attributes: 4\n !Attributes: 1\n"
    assert run(reader, "merge", "--sample", "--text", samples.convert(text, "out")).stdout == text


def test_clang_makes_the_same_object():
    def compiled(*flags):
        run("clang-22", "-O2", "-g", "-fdebug-info-for-profiling", "-c", "app.c", *flags)
        return Path("app.o").read_bytes()

    write("app.c", SOURCE)
    write("in", WORK)
    plain = compiled()
    for options in ([], ["--use-md5", "--compress-all-sections"], ["--binary"]):
        both("merge", "in", "in", *options)
        assert (
            compiled("-fprofile-sample-use=ours")
            == compiled("-fprofile-sample-use=theirs")
            != plain
        )
    profkit("merge", "in", "in", "--gcc", "--gcov-version=*704", "-o", "ours")
    assert llvm_profdata("merge", "--sample", "--text", "ours").stdout == as_text("ours")
