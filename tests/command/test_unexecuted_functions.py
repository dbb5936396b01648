"""An indexed profile is read without the functions that never ran, and a text profile whole."""
import json
import random
from pathlib import Path

import pytest

from tests.profiles import instr_text
from tests.support import profkit, write

CONTEXT_BIT = 1 << 60


def random_profile(seed, header):
    choose = random.Random(seed)
    functions = {}
    for index in choose.sample(range(6000), 5000):
        for function_hash in choose.sample([1, 2, CONTEXT_BIT], choose.choice([1, 1, 2])):
            counters = [choose.randrange(10**9) if choose.random() < 0.2 else 0, 0]
            functions[f"f{index}", function_hash] = counters
    # Only IR counters can stay zero in a function that was called.
    functions["caller"] = ([7], {"callee": 7})
    functions["callee"] = [0 if header else 7]
    return instr_text(functions, header)


def without_origin(result):
    return {k: v for k, v in result.items() if k not in ("description", "checks")}


@pytest.mark.parametrize("header", ["", ":ir", ":csir"])
def test_results_are_those_of_the_text_form(header):
    def results(*options):
        overlaps = [profkit("overlap", *options, *cs, "a", "b").stdout for cs in ([], ["--cs"])]
        diff = json.loads(profkit("diff", "--json", *options, "a", "b").stdout)
        report = json.loads(profkit("report", "--json", *options, "a").stdout)
        check = json.loads(profkit("check", "--json", *options, "a").stdout)
        return overlaps, diff["changes"], without_origin(report), without_origin(check)

    for seed, name in enumerate("ab"):
        write(name, random_profile(seed, header))
    expected = results("-j1")
    assert {change["status"] for change in expected[1]} == {
        "changed",
        "hotter",
        "colder",
        "new",
        "gone",
    }
    for name in "ab":
        profkit("merge", name, "-o", name)
    assert results("-j1") == expected == results("-j5")


def test_a_damaged_name_is_found_even_if_its_function_never_ran():
    profkit("merge", write("p", instr_text({"busy": [1], "idle": [0]})), "-o", "p")
    write("p", Path("p").read_bytes().replace(b"idle", b"idol"))
    assert "'idol' does not match its key" in profkit("check", "p", status=1).stdout
