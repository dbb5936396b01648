import hashlib

import pytest

from tests.profiles import instr_text, sample_text
from tests.support import llvm_profdata, profkit, write

UNIQUE = f".__uniq.{int(hashlib.md5(b'a.c').hexdigest(), 16)}"
FUNCTIONS = {
    "hot": [10**7, 10**6],
    "missed": [0] * 10,
    "patchy": [1, 1, 1] + [0] * 7,
    "faint": ([2, 1] * 5, {"hot": 2}),
    "small": [0] * 9,
    "warm": [0] * 10,
    "a.c;local": [0] * 10,
    "a.c;twice": [0] * 10,
    "b.c;twice": [0] * 10,
    "unsampled": [0] * 10,
}
HOT = ["missed", "patchy", "faint", "small", "twice"]


def supplement(tool, samples, *options):
    instr = write("p.proftext", instr_text(FUNCTIONS))
    result = tool(
        "merge", f"--supplement-instr-with-sample={samples}", instr, "-o", "out", *options
    )
    return (
        llvm_profdata("show", "--all-functions", "--counts", "--ic-targets", "out").stdout,
        result.stderr,
    )


@pytest.mark.parametrize("local", ["local", "local" + UNIQUE])
@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--sparse"],
        ["--zero-counter-threshold=0.5"],
        ["--suppl-min-size-threshold=0"],
        ["--instr-prof-cold-threshold=1"],
    ],
)
def test_the_result_is_llvms(local, options):
    samples = write("s", sample_text(dict.fromkeys([*HOT, local], 50000) | {"warm": 100}))
    ours, warnings = supplement(profkit, samples, *options)
    assert ours == supplement(llvm_profdata, samples, *options)[0]
    assert "<PseudoHot>" in ours and "<PseudoWarm>" in ours
    assert ("Static function twice has multiple promoted names" in warnings) == (local == "local")


def test_md5_names_supplement_like_plain_ones():
    plain = write("s", sample_text(dict.fromkeys([*HOT, "local"], 50000)))
    profkit("merge", "--sample", "--use-md5", plain, "-o", "md5")
    assert supplement(profkit, "md5")[0] == supplement(profkit, plain)[0]
