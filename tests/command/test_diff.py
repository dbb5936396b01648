import json

import pytest

from tests.profiles import instr_text, sample_text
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
