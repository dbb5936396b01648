import random

from tests.profiles import instr_text, traces_text
from tests.support import profkit, write


def order(traces, *options, weights=None):
    listing = profkit("order", write("t.proftext", traces_text(traces, weights)), *options).stdout
    return [line for line in listing.splitlines() if not line.startswith("#")], listing


def random_traces(seed):
    rng = random.Random(seed)
    modules = [[f"m{m}_{i}" for i in range(rng.randint(1, 50))] for m in range(60)]
    return [sum(rng.sample(modules, rng.randint(1, 30)), []) for _ in range(20)]


def test_one_trace_keeps_its_order():
    trace = [f"f{i * 37 % 500}" for i in range(500)]
    assert order([trace])[0] == trace


def test_functions_that_run_together_share_pages():
    traces = [[f"{group}{i}" for i in range(32)] for group in "abcd"]
    names, _ = order(traces)
    assert all(len({name[0] for name in names[at : at + 32]}) == 1 for at in range(0, 128, 32))


def test_each_function_is_listed_once_whatever_the_threads():
    traces = random_traces(1)
    traces[0] += traces[0]
    names, listing = order(traces, "-j1")
    assert sorted(names) == sorted(set(sum(traces, [])))
    assert order(traces, "-j5")[1] == listing


def test_the_score_is_the_area_under_the_page_fault_curve():
    traces = random_traces(2)
    names, listing = order(traces, "--num-test-traces=4")
    assert set(names) == set(sum(traces[:-4], []))
    page_of = {name: index // 32 for index, name in enumerate(names)}
    area = 0
    for trace in traces[-4:]:
        touched = set()
        for name in filter(page_of.__contains__, trace):
            touched.add(page_of[name])
            area += len(touched)
    assert f"page fault curve: {area:e}\n" in listing


def test_a_heavier_trace_has_its_way():
    assert order([["a", "b"], ["b", "a"]], weights=[1, 5])[0] == ["b", "a"]
    assert order([["a", "b"], ["b", "a"]], weights=[5, 1])[0] == ["a", "b"]


def test_a_static_function_has_its_file_in_a_comment():
    assert order([["main", "a.c;helper"]])[1].endswith("main\n# a.c\nhelper\n")


def test_all_traces_cannot_be_kept_aside():
    path = write("t.proftext", traces_text([["a"], ["b"]]))
    assert "must be smaller" in profkit("order", path, "--num-test-traces=2", status=1).stderr


def test_a_profile_without_traces_says_how_to_get_them():
    result = profkit("order", write("p.proftext", instr_text({"f": [1]})))
    assert "# Ordered 0 functions" in result.stdout and "-ftemporal-profile" in result.stderr


def test_long_traces_give_one_order_on_any_number_of_threads():
    rng = random.Random(1)
    names = [f"f{i}" for i in range(1500)]
    traces = [rng.sample(names, 1000) for _ in range(250)]
    assert order(traces, "-j1") == order(traces, "-j5")
