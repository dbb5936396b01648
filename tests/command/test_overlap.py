import pytest

from tests.profiles import instr_text, sample_text
from tests.support import llvm_profdata, profkit, write

CONTEXT_BIT = 1 << 60
BASE = {
    "same": ([60, 40], {"a": 9, "b": 1}),
    "rehashed": [5],
    "reshaped": [5],
    "idle": [3],
    "a": [1],
    "b": [1],
}
TEST = {
    "same": ([10, 30], {"b": 4, "a": 4}),
    ("rehashed", 2): [7],
    "reshaped": [1, 2],
    "idle": [0],
    "fresh": [50],
    "a": [1],
    "b": [2],
}
SAMPLES = """main:900:1
 1: 100
 2.1: 50 f:50
 3: inlined:700
  1: 700
 3: other:50
  1: 50
f:{0}:5
 {1}: {0}
only{1}:7:7
 1: 7
"""


@pytest.mark.parametrize("options", [[], ["--function=am"], ["--value-cutoff=2"]])
def test_instrumentation_listing_is_llvms(options):
    paths = write("a", instr_text(BASE)), write("b", instr_text(TEST))
    assert (
        profkit("overlap", *paths, *options).stdout
        == llvm_profdata("overlap", *paths, *options).stdout
    )


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--function=ai"],
        ["--value-cutoff=7"],
        ["--similarity-cutoff=500000"],
        ["--profile-summary-hot-count=60"],
    ],
)
def test_sample_listing_is_llvms(options):
    paths = write("a", SAMPLES.format(40, 1)), write(
        "b", SAMPLES.format(400, 2).replace("other", "another")
    )
    assert (
        profkit("overlap", *paths, *options).stdout
        == llvm_profdata("overlap", "--sample", *paths, *options).stdout
    )


@pytest.mark.parametrize("options, total", [([], 10), (["--cs"], 300)])
def test_each_pass_of_a_combined_profile_overlaps_itself_wholly(options, total):
    path = write("p", instr_text({"f": [4, 6], ("f", CONTEXT_BIT): [100, 200]}, ":csir"))
    listing = profkit("overlap", path, path, *options).stdout
    assert "functions overlap: 1\n  Edge profile overlap: 100.000%" in listing
    assert f"test count sum: {total}\n" in listing


def test_repeated_records_add_up():
    twice = write("twice", instr_text({"f": [9, 1]}) + instr_text({"f": [9, 1]}, header=""))
    assert (
        "overlap: 60.000%"
        in profkit("overlap", write("even", instr_text({"f": [5, 5]})), twice).stdout
    )


def test_md5_names_match_their_plain_twins():
    plain = write("plain", SAMPLES.format(40, 1))
    profkit("merge", "--sample", "--use-md5", plain, "-o", "md5")
    for paths in [(plain, "md5"), ("md5", plain)]:
        assert (
            "profile similarity: 100.000%\n  Whole program sample overlap: 100.000%"
            in profkit("overlap", *paths).stdout
        )


def test_profiles_without_counts():
    path = write("ir", instr_text(BASE))
    assert (
        profkit("overlap", "--cs", path, path).stdout == "Sum of edge counts for profile ir is 0.\n"
    )
    zero = write("zero", sample_text({"f": 0}))
    assert (
        profkit("overlap", write("a", sample_text({"f": 1})), zero).stdout
        == "Sum of sample counts for profile zero is 0.\n"
    )


def test_unlike_profiles_are_refused_and_the_output_is_kept():
    write("out", "old")
    flat, contexts = write("flat", sample_text({"f": 1})), write(
        "contexts", sample_text({"[m:1 @ f]": 1})
    )
    message = profkit("overlap", flat, contexts, "-o", "out", status=1).stderr
    assert (
        "cannot compare CS profile with non-CS profile: contexts is CS and flat is not" in message
    )
    assert open("out").read() == "old"
