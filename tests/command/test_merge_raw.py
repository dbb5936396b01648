"""Raw inputs: every layout, the fast path for repeated binaries, and damage."""
import collections
import json
import random
import resource
from pathlib import Path

import pytest

from tests.merged import counters, functions, merged_counters, shown, targets
from tests.profiles import instr_text
from tests.raw_profiles import BYTE_COVERAGE, ENTRY_FIRST, IR, TEMPORAL, Function, raw
from tests.support import PROFKIT, is_sanitized, llvm_profdata, profkit, run, write

LARGEST = 2**64 - 3


def program(n=1, name="helper", function_hash=24):
    return [
        Function("main", [n, 2 * n], calls=[{1: 3 * n}, {}], sizes=[{8: n}]),
        Function(name, [3 * n], function_hash),
    ]


@pytest.mark.parametrize("version", range(4, 12))
def test_every_version_in_every_width_and_byte_order(version):
    paths = [
        write(f"{bits}-{ord(order)}-{n}", raw(program(n), version, IR, bits, order, slide=4096 * n))
        for bits in (32, 64)
        for order in "<>"
        for n in (1, 10)
    ]
    assert merged_counters("-j1", *paths) == {"main": [44, 88], "helper": [132]}
    main = functions("merged")["main"]
    assert targets(main) == {"helper": 132}
    assert main["memop_sizes"] == [[{"size": 8, "count": 44}]]


@pytest.mark.parametrize("bits, order", [(64, "<"), (32, ">")])
def test_llvm_agrees_with_these_fixtures(bits, order):
    rich = [*program(), Function("logic", [5], bitmap=b"\x01\x80")]
    write("a", raw(rich, 10, IR, bits, order, build_id=b"12345", gap=64))
    llvm_profdata("merge", "-j", 1, "-o", "theirs", "a", "a")
    profkit("merge", "--target-llvm=22", "-o", "ours", "a", "a")
    assert Path("ours").read_bytes() == Path("theirs").read_bytes()


def test_several_padded_profiles_in_one_file():
    library = raw([Function("lib", [7])], gap=4096, build_id=b"b")
    write("a", raw(program(), build_id=b"a") + bytes(5000) + library + raw(program(2)) + bytes(9))
    assert merged_counters("a") == {"main": [3, 6], "helper": [9], "lib": [7]}
    assert shown("merged")["binary_ids"] == ["61", "62"]


def test_a_rebuild_with_the_same_id_and_sizes_is_told_apart():
    builds = [program(), program(name="helpes"), program(function_hash=25)]
    files = [raw(build, build_id=b"same") for build in builds]
    assert len(set(map(len, files))) == 1
    profkit("merge", "-j1", "-o", "out", *(write(f"{i}", files[i % 3]) for i in range(6)))
    found = {(f["name"], int(f["hash"], 16)): f["counters"] for f in shown("out")["functions"]}
    assert found == {
        ("main", 24): [6, 12],
        ("helper", 24): [6],
        ("helper", 25): [6],
        ("helpes", 24): [6],
    }


def test_bitmaps_bytes_and_timestamps():
    for name, bitmap in (("a", b"\x01\x00"), ("b", b"\x10\x02")):
        write(name, raw([Function("f", [1], bitmap=bitmap)]))
    profkit("merge", "-o", "out", "a", "b")
    assert functions("out")["f"]["bitmap"] == "1102"

    write("bytes", raw([Function("f", [0, 255, 0])], flags=IR | BYTE_COVERAGE))
    assert merged_counters("bytes", "bytes") == {"f": [2, 0, 2]}

    timed = [Function("late", [9, 4]), Function("never", [0, 0]), Function("early", [2, 5])]
    write("timed", raw(timed, flags=IR | TEMPORAL))
    assert merged_counters("--weighted-input=3,timed") == {
        "late": [12],
        "never": [0],
        "early": [15],
    }
    assert shown("merged")["traces"] == [{"weight": 3, "functions": ["early", "late"]}]


@pytest.mark.parametrize("weight", [2**8 - 1, 2**8, 2**63])
def test_sums_saturate_and_never_become_pseudo_counts(weight):
    write("a", raw([Function("f", [2**56, 1])]))
    result = profkit("merge", "-o", "out", "a", f"--weighted-input={weight},a")
    assert counters("out") == {"f": [LARGEST, weight + 1]}
    assert "a: f: counter overflow" in result.stderr


def test_kinds_that_do_not_mix_are_refused_in_every_mode():
    write("plain", raw(program(), flags=IR))
    write("other", raw(program(), flags=IR | ENTRY_FIRST))
    for mode in ("any", "all", "warn"):
        error = profkit(
            "merge", "-o", "out", f"--failure-mode={mode}", "plain", "other", status=1
        ).stderr
        assert "other" in error and "plain" in error and "entry first" in error
    assert not Path("out").exists()


def damaged_copies(data):
    """Every cut, and a flipped bit in each byte but those of the version word."""
    yield from (data[:size] for size in range(1, len(data)))
    for at in [*range(8), *range(16, len(data))]:
        yield data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :]


@pytest.mark.parametrize("form", ["raw", "indexed", "indexed without values"])
def test_damage_is_judged_alike_on_the_fast_path_and_adds_nothing(form):
    write("good", raw(program(), flags=IR, build_id=b"id") + raw([Function("lib", [7])], flags=IR))
    if form == "indexed without values":
        write("good", raw([Function("main", [1, 2]), Function("lib", [7])], build_id=b"id"))
    if form != "raw":
        profkit("merge", "-o", "good", "good")
    paths = [
        write(f"in/{i}", copy) for i, copy in enumerate(damaged_copies(Path("good").read_bytes()))
    ]

    def verdicts(*inputs):
        profkit("merge", "--failure-mode=warn", "--report=report", "-o", "out", *inputs)
        return {i["path"]: i["status"] for i in json.loads(Path("report").read_text())["inputs"]}

    after_good = verdicts("good", "good", *paths)
    everything = Path("out").read_bytes()
    accepted = [path for path, status in after_good.items() if status == "merged"]
    assert 1 < len(accepted) < len(paths) / 2
    verdicts("good", *accepted)
    assert Path("out").read_bytes() == everything
    for path in paths[::41]:
        alone = profkit("merge", "-o", "out", path, status=None)
        assert (alone.returncode == 0) == (after_good[str(path)] == "merged")


def random_run(generator):
    binary = generator.randrange(12)
    names = [f"f{i}" for i in range(binary, binary + 30)]

    def site():
        return {generator.choice([None, *range(30)]): generator.randrange(9) for _ in range(4)}

    return [
        Function(name, [generator.randrange(99)] * (1 + (binary > 9)), binary % 3, calls=[site()])
        for name in names
    ]


def test_bytes_and_warnings_never_depend_on_threads():
    generator = random.Random(1)
    paths = [write(f"{i}", raw(random_run(generator), flags=IR, slide=16 * i)) for i in range(90)]
    results = [profkit("merge", f"-j{n}", *paths, text=False) for n in (1, 2, 3, 16)]
    assert b"counter mismatch" in results[0].stderr
    assert len({(result.stdout, result.stderr) for result in results}) == 1


def test_more_binaries_than_the_layout_cache_holds():
    paths = [
        write(f"{i}", raw([Function("all", [1]), Function(f"f{i}", [i])], build_id=b"%d" % i))
        for i in range(1100)
    ]
    assert merged_counters(*paths, *paths) == {
        "all": [2200],
        **{f"f{i}": [2 * i] for i in range(1100)},
    }


@pytest.mark.skipif(is_sanitized(), reason="a sanitizer's own memory hides the merge's")
def test_ten_thousand_files_need_few_descriptors_and_no_more_memory():
    data = raw([Function(f"f{i}", [1] * 10) for i in range(40)])
    for i in range(10000):
        write(f"{'few' if i < 100 else 'more'}/{i}", data)

    def peak_kilobytes(*inputs):
        def limit():
            resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

        command = ["/usr/bin/time", "-f%M", PROFKIT, "merge", "-j2", "-o", "out", *inputs]
        return int(run(*command, preexec_fn=limit).stderr)

    few, many = peak_kilobytes("few"), peak_kilobytes("few", "more")
    assert counters("out")["f0"] == [10000] * 10
    # The files hold 60 MB. Only their paths are kept.
    assert many - few < 6000


@pytest.mark.parametrize("threads", [1, 3])
def test_indexed_shards_of_one_program_add_up_as_in_llvm(threads):
    generator = random.Random(2)

    def shard(changed=None):
        # Names of odd lengths put some counters across the borders of the chunks that are read.
        text = {
            (f"f{i}" + "x" * (i % 7), 1): [generator.randrange(9)] * (1 + i % 40)
            for i in range(2000)
        }
        text["f0", 1] = [2**64 - 1 if changed == "pseudo" else 0]
        text["g" if changed == "name" else "h", 2 if changed == "hash" else 1] = [1]
        if changed != "pseudo":
            text["e0", 1] = text.pop(("f0", 1))
        return instr_text(text)

    paths = []
    for i, changed in enumerate([None, None, None, "name", None, "hash", "pseudo", None]):
        profkit("merge", "-o", f"{i}", "-", input=shard(changed))
        paths.append(f"--weighted-input={1 if changed == 'pseudo' else i + 1},{i}")
    assert len({Path(f"{i}").stat().st_size for i in range(8)}) < 4
    llvm_profdata("merge", "-j", 1, "-o", "theirs", *paths)
    profkit("merge", f"-j{threads}", "--target-llvm=22", "-o", "ours", *paths)
    assert Path("ours").read_bytes() == Path("theirs").read_bytes()


def test_programs_that_share_chunks_of_names_keep_their_own_functions():
    generator = random.Random(3)
    libraries = [
        [f"library_{n}_{'x' * 30}_{i}" for i in range(size)]
        for n, size in enumerate([1, 2, 3, 90, 90, 400])
    ]
    expected = collections.Counter()
    for index in range(40):
        objects = [*generator.sample(libraries, 4), [f"main{index}"]]
        names = [name for library in objects for name in library]
        expected.update(names)
        write(f"runs/{index}", raw([Function(name, [1]) for name in names], chunks=objects))
    assert merged_counters("-j4", "runs") == {name: [count] for name, count in expected.items()}


def test_windows_starts_the_section_before_the_first_counter():
    write("a", raw(program(), skew=7))
    assert merged_counters("a", "a") == {"main": [2, 4], "helper": [6]}
