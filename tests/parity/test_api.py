"""The same queries to libprofkit and to LLVM's classes, through the programs of bench/api."""
import csv
import random
import re
from pathlib import Path

import pytest

from bench.api import workloads
from bench.api.programs import query_llvm, query_profkit, write_script
from tests.samples import with_spaces
from tests.support import CORPUS, PROFKIT, llvm_profdata, profkit, run, write

SUFFIXES = ["", ".llvm.123", ".part.4", ".__uniq.56", ".__uniq.5.part.1.llvm.2", ".cold", ".llvm."]
SILENT = {"define", "rules", "skip-flat", "open-instr", "load-samples", "track", "use"}
FIRST_WITH_SUMMARY, NEWEST_IN_LLVM, CONTEXT_SENSITIVE = 4, 13, 2
RENAME = "name 7testing 6checks\n"


def renamed(name):
    return name.replace("7testing", "6checks")


@pytest.fixture(scope="module")
def answers():
    """Asserts that both libraries agree, and gives their answers."""
    programs = query_profkit(PROFKIT.parent), query_llvm()

    def ask(queries, may_differ=lambda query, ours, theirs: False):
        script = write_script(Path("queries"), queries)
        ours, theirs = (run(program, script).stdout.splitlines() for program in programs)
        asked = [query for query in queries if query[0] not in SILENT]
        for query, one, other in zip(asked, ours, theirs, strict=True):
            if one != other and not may_differ(query, one, other):
                only = set(one.split("\t")) ^ set(other.split("\t"))
                pytest.fail(f"{query}: {one[:300]} != {other[:300]}; {sorted(only)[:4]}")
        return ours

    return ask


def public_profiles(workload, *kinds):
    folder = workload("public-profiles")
    with open(folder / "MANIFEST.tsv") as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t"))
    return [folder / r["path"] for r in rows if r["kind"] in kinds and r["read_by_22"] == "yes"]


def record_queries(records):
    for index, (name, number) in enumerate(records):
        yield ["record", name, number]
        if index % 8 == 0:
            yield ["record", name, number ^ 1]
            yield ["record", name, number ^ 1 << 60]
            yield ["record", name + "x", number]


@pytest.mark.parametrize("name", ["cov-runs", "pgo-ir"])
def test_counters_and_thresholds_of_the_workloads(answers, name):
    profile = workloads.indexed(name)
    queries = record_queries(workloads.instr_records(profile))
    found = answers([["open-instr", profile], ["instr-summary"], *queries])
    assert {line.split()[0] for line in found[1:]} == {"found", "stale", "unknown"}


def test_counters_of_the_public_and_old_profiles(answers, workload):
    profiles = public_profiles(workload, "instr-indexed") + sorted(
        CORPUS.glob("versions/*/*.profdata")
    )
    for index, text in enumerate(public_profiles(workload, "instr-text")):
        profiles.append(Path(f"{index}.profdata"))
        profkit("merge", text, "-o", profiles[-1])
    queries = []
    for profile in profiles:
        version, *_, flags = profile.read_bytes()[8:16]
        if version <= NEWEST_IN_LLVM:
            records = workloads.instr_records(profile, PROFKIT)
            queries += [["open-instr", profile], *record_queries(records)]
            queries += [["instr-summary"]] * (version >= FIRST_WITH_SUMMARY)
            queries += [["instr-summary", "context-sensitive"]] * bool(flags & CONTEXT_SENSITIVE)
    assert len(answers(queries)) > 1000


def llvm_misses(query, ours, theirs):
    """Its remapper cannot match some manglings, and takes the first of some that differ."""
    ambiguous = any(re.search(r"^_ZT[hv]|Z.*_\d", str(word)) for word in query)
    return theirs == "none" or theirs.startswith("unknown") or ambiguous


def test_remapped_counters(answers):
    profile = workloads.indexed("pgo-ir")
    records = workloads.instr_records(profile)
    original = answers([["open-instr", profile], *(["record", *record] for record in records)])
    setup = [["rules", write("rules", RENAME)], ["open-instr", profile]]
    queries = [["record", renamed(name), number] for name, number in records]
    assert answers(setup + queries, llvm_misses) == original


def inline_stacks(text):
    """Each function or context, each inline stack in it, and with "line" each location."""
    stack = []
    for line in text.splitlines():
        depth, content = len(line) - len(line.lstrip(" ")), line.strip()
        if not depth:
            stack = [content.rsplit(":", 2)[0]]
            yield ["samples", *stack]
        elif match := re.fullmatch(r"([\d.]+): (\d+)( .*)?", content):
            yield ["line", *stack[: 2 * depth - 1], match[1]]
        elif match := re.fullmatch(r"([\d.]+): (?!vtables )(.*):\d+", content):
            stack[2 * depth - 1 :] = match.groups()
            yield ["samples", *stack]


def sample_queries(text, rng, share=1.0):
    for query in inline_stacks(text):
        if rng.random() >= share:
            continue
        yield query
        if query[0] == "line":
            yield [*query[:-1], rng.randrange(8)]
        else:
            yield [*query[:-1], query[-1] + rng.choice(SUFFIXES)]
            yield [*query[:-1], "*"] if len(query) > 2 else ["listed", query[1]]


@pytest.mark.parametrize("options", [[], ["--use-md5"], ["--compress-all-sections"], ["--text"]])
def test_inline_stacks_and_suffix_rules(answers, options):
    queries = sample_queries(
        workloads.sample("host-0", "--text").read_text(), random.Random(1), 0.2
    )
    profile = workloads.sample("host-0", *options)
    found = answers([["load-samples", profile], ["sample-summary"], ["loaded"], *queries])
    assert 0 < found.count("none") < len(found) / 2


def known_difference(query, ours, theirs):
    """LLVM's total wraps around, and it does not take an MD5 in decimal for a name."""
    if query == ["sample-summary"]:
        return ours.split() == [str(2**64 - 1), *theirs.split()[1:]]
    return theirs == "none" and re.match(r"\d{10}", query[1])


def test_public_sample_profiles(answers, workload):
    queries = []
    kinds = "sample-text", "sample-binary", "sample-extbinary", "sample-gcov"
    for profile in map(with_spaces, public_profiles(workload, *kinds)):
        sections = profkit("show", "--show-sec-info-only", profile, status=None).stdout
        if "Section" in sections and "ProfileSummarySection" not in sections:
            continue  # LLVM's classes then have no summary to derive hotness from
        text = profkit("merge", "--sample", "--text", profile).stdout
        asked = [["load-samples", profile], ["sample-summary"], ["loaded"]]
        if text.startswith("["):
            asked += [["track"], ["contexts"], *promotions(text, random.Random(1)), ["contexts"]]
        else:
            asked += sample_queries(text, random.Random(1))
        queries += answers(asked, known_difference)
    assert len(queries) > 1000


@pytest.mark.parametrize(
    "options, setup",
    [
        ([], []),
        (["--use-md5"], []),
        (["--split-layout"], []),
        (["--split-layout"], [["skip-flat"]]),
    ],
)
def test_loading_one_module(answers, options, setup):
    rng = random.Random(2)
    names = [
        n + rng.choice(SUFFIXES) for n in rng.sample(workloads.sample_functions("host-3"), 300)
    ]
    load = ["load-samples", workloads.sample("host-3", *options)]
    queries = [*(["define", n] for n in names), *setup, load, ["count"], ["loaded"]]
    assert 20 < int(answers(queries + [["samples", name] for name in names])[0]) < 300


def test_remapped_samples(answers):
    text = renamed(workloads.sample("host-0", "--text").read_text())
    names = random.Random(3).sample(re.findall(r"^(\S.*):\d+:\d+$", text, re.M), 200)
    queries = [query for query in inline_stacks(text) if query[1] in set(names)]
    setup = [["rules", write("rules", RENAME)], *(["define", name] for name in names)]
    load = ["load-samples", workloads.sample("host-0")]
    assert "none" not in answers([*setup, load, *queries], llvm_misses)


def test_symbol_list(answers):
    names = workloads.sample_functions("host-0")
    listed = write("symbols", "\n".join(names[::2]))
    source = workloads.sample("host-0")
    llvm_profdata("merge", "--sample", f"--prof-sym-list={listed}", source, "-o", "listed.afdo")
    found = answers([["load-samples", "listed.afdo"], ["loaded"], *(["listed", n] for n in names)])
    assert found[1:5] == ["1", "0", "1", "0"]


def context_paths(text):
    contexts = re.findall(r"^\[(.*)\]:\d+:\d+$", text, re.M)
    return [re.split(r":([\d.]+) @ ", context) for context in contexts]


def promotions(text, rng):
    """A top-down inliner: takes each function's base profile, and inlines some of its calls."""
    paths = sorted(context_paths(text), key=len)
    # LLVM drops samples when it promotes a function into a context of the same function.
    recursive = {name for path in paths for name in path[::2] if path[::2].count(name) > 1}
    calls = {path[-1]: set() for path in paths if path[-1] not in recursive}
    for path in paths:
        yield ["context", *path]
        if len(path) > 1 and path[-3] in calls:
            calls[path[-3]].add(tuple(path[-2:]))
    for name in calls:
        yield ["base", name]
        for call in sorted(calls[name]):
            yield ["inline" if rng.random() < 0.3 else "context", name, *call]


@pytest.mark.parametrize("options", [[], ["--use-md5"]])
def test_context_promotion(answers, options):
    text = workloads.sample("contexts", "--text").read_text()
    load = ["load-samples", workloads.sample("contexts", *options)]
    found = answers([load, ["track"], *promotions(text, random.Random(4)), ["contexts"]])
    totals = [int(total) for total in re.findall(r" total (\d+)", found[-1])]
    before = [int(total) for total in re.findall(r"^\[.*\]:(\d+):\d+$", text, re.M)]
    assert len(totals) < len(before) and sum(totals) == sum(before)


@pytest.mark.parametrize("options", [[], ["--use-md5"]])
def test_loading_the_contexts_of_one_module(answers, options):
    paths = context_paths(workloads.sample("contexts", "--text").read_text())
    names = random.Random(5).sample(sorted({path[-1] for path in paths}), 20)
    load = ["load-samples", workloads.sample("contexts", *options)]
    found = answers([*(["define", n] for n in names), load, ["count"], ["track"], ["contexts"]])
    assert 20 < int(found[0]) < len(paths)


PROGRAM = """volatile int sink;
static void hot(void) {
  sink = 1;
  sink = 2;
}
void rare(void);
void work(void) {
  sink = 3;
  hot();
  rare();
}
"""
# Lines 7 and 9 have no code any more, and the call to rare() is too cold to count.
STALE = """work:2810003:1
 1: 900000
 9: 300000
 2: hot:1610000
  1: 700000
  2: 800000
  7: 110000
 3: rare:3
  1: 3
"""


def test_usage_agrees_with_the_coverage_warnings_of_clang(answers):
    checks = [f"-mllvm=-sample-profile-check-{what}-coverage=100" for what in ("record", "sample")]
    use = f"-fprofile-sample-use={write('stale.prof', STALE)}"
    warnings = run("clang-22", "-O2", "-g", "-c", use, *checks, write("work.c", PROGRAM)).stderr
    by_clang = re.findall(r"(\d+ of \d+) available profile (?:records|samples)", warnings)
    code = [["work", line] for line in (1, 2, 3, 4)] + [["work", 2, "hot", n] for n in (1, 2, 3)]
    marks = [["use", *place] for place in code]
    [ours] = answers([["load-samples", "stale.prof"], *marks, ["usage", "work"]])
    assert ours == ", ".join(by_clang) == "3 of 5, 2400000 of 2810000"
