import json

import pytest

from tests.profiles import instr_text, sample_text
from tests.programs import COUNTING, build, record
from tests.support import profkit, write

OLD = {"_ZN3app5parseEPKc": 10, "emit": 60, "steady": 20, "legacy": 10}
NEW = {"_ZN3app5parseEPKc": 100, "emit": 40, "steady": 40, "fresh": 20}


def counters(weights):
    return instr_text({name: [weight - 1, 1] for name, weight in weights.items()})


def changes(old, new, *options):
    return json.loads(profkit("diff", "--json", old, new, *options).stdout)["changes"]


@pytest.mark.parametrize("text", [sample_text, counters])
def test_changes_are_ranked_by_share(text):
    found = changes(write("old", text(OLD)), write("new", text(NEW)))
    assert {c["name"]: (c["status"], c["old_share"], c["new_share"]) for c in found} == {
        "app::parse(char const*)": ("hotter", 0.1, 0.5),
        "emit": ("colder", 0.6, 0.2),
        "fresh": ("new", 0, 0.1),
        "legacy": ("gone", 0.1, 0),
    }
    assert {c["status"] for c in found[:2]} == {"hotter", "colder"}


def test_text_listing():
    listing = profkit("diff", write("old", sample_text(OLD)), write("new", sample_text(NEW))).stdout
    assert "50.00% of the weight moved" in listing
    assert "   +40.00   10.00%   50.00%  app::parse(char const*)\n" in listing


def test_a_profile_that_only_grew_has_no_changes():
    old = write("old", sample_text(OLD))
    profkit("merge", "--sample", "--use-md5", "--weighted-input=7,old", "-o", "new")
    assert changes(old, "new") == []


def test_inlining_a_function_is_no_change():
    inlined = write("inlined", "main:100:1\n 1: 30\n 2: work:70\n  1: 70\n")
    assert changes(write("called", sample_text({"main": 30, "work": 70})), inlined) == []


def test_top_limits_each_kind():
    old = write("old", sample_text({f"old{i}": i + 1 for i in range(30)}))
    new = write("new", sample_text({f"new{i}": i + 1 for i in range(30)}))
    assert [c["name"] for c in changes(old, new, "--top=2")] == ["new29", "old29", "new28", "old28"]
    assert "gone: 30, of which the first 20" in profkit("diff", old, new).stdout


def test_kinds_do_not_mix():
    message = profkit(
        "diff", write("a", sample_text(OLD)), write("b", counters(OLD)), status=1
    ).stderr
    assert "the sample profile a with the instrumentation profile b" in message


def test_odd_names_stay_text():
    old = write("old", counters({"main": 1}))
    new = write("new", counters({"main": 1, 'q"\\größe\tx': 9}))
    assert {c["name"] for c in changes(old, new)} == {"main", 'q"\\größe\tx'}
    assert "\t" not in profkit("diff", old, new).stdout


def test_a_function_whose_code_changed_has_a_group_of_its_own():
    def profile(name, condition):
        source = COUNTING.replace("return n + 1", f"return {condition} n + 1")
        return record(build(name, source, "-fprofile-generate"), f"{name}.raw", 1000)

    old, new = profile("old", ""), profile("new", "n < 0 ? atoi(0) :")
    assert [(c["name"], c["status"]) for c in changes(old, new)][0] == ("tick", "changed")
    listing = profkit("diff", old, new).stdout
    assert "\nchanged: 1\n" in listing and "49.98% of the old weight is in changed" in listing
    assert changes(old, old) == []


@pytest.mark.parametrize(
    "old, new, header, changed",
    [
        ({("f", 1): [5]}, {("f", 2): [5]}, ":ir", True),
        ({("f", 1): [5]}, {("f", 1): [5, 0]}, ":ir", True),
        ({("f", 1): [2], ("f", 2): [3]}, {("f", 1): [5]}, ":ir", False),  # one of two copies ran
        ({("f", 1): [5]}, {("f", 1): [2], ("f", 2**60): [3]}, ":csir", False),
        ({("f", 2**63 + 9): [5]}, {("f", 9): [5]}, ":fe", False),  # clang 22 cuts hashes
        ({("a.c:f", 1): [5]}, {("a.c;f", 1): [5]}, ":ir", False),  # clang 18 respelled names
    ],
)
def test_what_counts_as_changed_code(old, new, header, changed):
    paths = write("old", instr_text(old, header)), write("new", instr_text(new, header))
    for order in (paths, paths[::-1]):
        assert [change["status"] for change in changes(*order)] == ["changed"] * changed


def test_probe_checksums_tell_changed_code():
    old, new = (write(f"p{n}", f"f:9:1\n 1: 9\n !CFGChecksum: {n}\n") for n in (1, 2))
    assert [change["status"] for change in changes(old, new)] == ["changed"]


def test_changes_that_would_read_as_zero_are_only_counted():
    small = {f"f{i}": 1 for i in range(300)}
    old = write("old", sample_text({"a": 10**6, "b": 10**6, **small}))
    new = write("new", sample_text({"a": 10**6, "b": 2 * 10**6, **small}))
    listing = profkit("diff", "--top=0", old, new).stdout
    assert "0.00 " not in listing and listing.endswith("300 changes of under 0.005 points.\n")
    assert len(changes(old, new)) == 302


def test_front_end_and_ir_profiles_of_one_source_have_no_changed_code():
    front_end = write("fe", instr_text({("a.c:f", 5): [6], ("g", 6): [4]}, header=":fe"))
    ir = write("ir", instr_text({("a.c;f", 7): [1, 1], ("g", 8): [8]}))
    for pair in ((front_end, ir), (ir, front_end)):
        assert sorted(change["status"] for change in changes(*pair)) == ["colder", "hotter"]
        assert "different places" in profkit("diff", *pair).stderr
