"""What a merge makes of text and indexed inputs, and the version that it writes."""
import gzip
import itertools
import json
import lzma
import random
from pathlib import Path

import pytest

from tests.merged import counters, functions, indexed_version, merged_counters, shown, targets
from tests.profiles import instr_text, traces_text
from tests.raw_profiles import IR, TEMPORAL, Function, raw
from tests.support import drop_in, llvm_profdata, profkit, run, write

BASE = instr_text({"load": [7, 3], "store": [5]})
SHORT, V3 = [24], [0xF123456789ABCDEF]
V4 = [0x0FEDCBA98765433F + (i << 8) for i in range(8)]


def with_hashes(hashes, version, flags=0, bitmap=b""):
    return raw([Function(f"f{h}", [1], h, bitmap) for h in hashes], version, flags)


@pytest.mark.parametrize(
    "data, target, version",
    [
        (with_hashes(V3, 4), 0, 5),
        (with_hashes(V3, 4), 22, 5),
        (with_hashes(V3, 4, IR), 22, 13),
        (with_hashes(V3, 5), 11, 6),
        (with_hashes(V3, 8), 0, 7),
        (with_hashes(V3, 8), 16, 9),
        (raw([Function("f", [1, 1])], 8, IR | TEMPORAL), 0, 10),
        (with_hashes(V3, 9), 0, 11),
        (with_hashes(SHORT, 9, bitmap=b"1"), 22, 11),
        (with_hashes(SHORT, 10), 0, 12),
        (with_hashes(SHORT, 10), 22, 13),
        (with_hashes(V3 + V4, 10), 0, 12),
        (with_hashes(V3 + V4, 10), 22, 12),
        (with_hashes(V4[:3], 10), 0, 13),
        (with_hashes(V4[:1], 10), 19, 12),
        (with_hashes(V4, 10), 0, 13),
        (with_hashes(V4, 10, IR), 0, 12),
        (with_hashes(V4, 11), 23, 14),
    ],
    ids=lambda value: value if isinstance(value, int) else "raw",
)
def test_the_version_suits_the_compiler_and_survives_another_merge(data, target, version):
    write("in", data)
    assert profkit("merge", f"--target-llvm={target}", "-o", "out", "in").stderr == ""
    profkit("merge", "-o", "again", "out")
    assert indexed_version("out") == version
    assert Path("again").read_bytes() == Path("out").read_bytes()


def test_thin_evidence_for_clang_22_is_admitted_and_adds_up():
    paths = [write(f"{i}", with_hashes(V4[i : i + 1], 10)) for i in range(3)]
    assert "--target-llvm=19" in profkit("merge", "--strict", "-o", "out", *paths[:2]).stderr
    assert profkit("merge", "-o", "out", *paths).stderr == "" and indexed_version("out") == 13
    assert (
        profkit("merge", "-o", "out", paths[0], write("v3", with_hashes(SHORT + V3, 10))).stderr
        == ""
    )
    assert indexed_version("out") == 12


def test_an_old_producer_that_cannot_load_the_output_is_named():
    paths = [write("old", with_hashes(SHORT, 8)), write("mcdc", with_hashes([25], 10, bitmap=b"1"))]
    assert "an LLVM before 18" in profkit("merge", "-o", "out", *paths).stderr
    assert indexed_version("out") == 12


def test_the_target_also_comes_from_the_variable_and_the_name():
    write("in", BASE)
    profkit("merge", "-o", "out", "in", env={"PROFKIT_TARGET_LLVM": "17"})
    assert indexed_version("out") == 10
    run(drop_in("llvm-profdata-14"), "merge", "-o", "out", "in")
    assert indexed_version("out") == 7


def test_hashes_are_never_relabelled_and_data_never_dropped():
    write("new", with_hashes(V4, 10))
    write("old", with_hashes(V3, 10))
    assert (
        "LLVM 19 will not load" in profkit("merge", "--target-llvm=19", "-o", "out", "new").stderr
    )
    assert indexed_version("out") == 13
    assert "different front-end hashes" in profkit("merge", "-o", "out", "new", "old").stderr
    write("mcdc", with_hashes(SHORT, 10, bitmap=b"1"))
    assert "LLVM 18 or later" in profkit("merge", "--target-llvm=17", "mcdc", status=1).stderr


def random_functions(generator):
    def body():
        callees = {f"f{generator.randrange(60)}": generator.randrange(5) for _ in range(3)}
        return [generator.randrange(3), generator.randrange(1 << 40)], callees

    return {(f"f{i}", h): body() for i in range(60) for h in range(generator.randrange(1, 5))}


@pytest.mark.parametrize("seed", range(3))
def test_random_profiles_merge_to_the_bytes_that_llvm_writes(seed):
    generator = random.Random(seed)
    paths = [write(f"{i}", instr_text(random_functions(generator))) for i in range(1 + seed)]
    for options in ([], ["--text"]):
        llvm_profdata("merge", "-j", 1, *options, "-o", "theirs", *paths)
        profkit("merge", "--target-llvm=22", *options, "-o", "ours", *paths)
        assert Path("ours").read_bytes() == Path("theirs").read_bytes()


@pytest.mark.parametrize("target", [4, 9, 11, 14, 15, 16, 17, 18, 19, 22, 23])
def test_every_indexed_version_reads_back(target):
    write("in", instr_text(random_functions(random.Random(target))))
    profkit("merge", f"--target-llvm={target}", "-o", "out", "in")
    assert profkit("merge", "--text", "out").stdout == profkit("merge", "--text", "in").stdout


def test_sparse_and_filters():
    write(
        "in",
        instr_text({"ran": [0, 1], "idle": [0], ("half", 1): [0], ("half", 2): [1], "?x@@": [1]}),
    )
    profkit("merge", "-sparse", "-o", "out", "in")
    assert sorted(f["name"] for f in shown("out")["functions"]) == ["?x@@", "half", "half", "ran"]
    assert list(merged_counters("-function=a", "-no-function=^h", "in")) == ["ran"]
    assert list(merged_counters("-function=?x@@", "in")) == ["?x@@"]
    assert "not a regular expression" in profkit("merge", "-function=(", "in", status=1).stderr


def test_renaming_joins_functions_and_follows_them_into_targets_and_traces():
    header = ":ir\n:temporal_prof_traces\n1\n1\n1\nmain,old"
    write("in", instr_text({"main": ([1], {"old": 2, "new": 3}), "old": [2], "new": [3]}, header))
    write("map", "\ufeff# moved\r\nold \tnew \r\n")
    assert merged_counters("-r", "map", "in") == {"main": [1], "new": [5]}
    assert targets(functions("merged")["main"]) == {"new": 5}
    assert shown("merged")["traces"][0]["functions"] == ["main", "new"]


def test_a_full_site_is_cut_once():
    write("a", instr_text({"f": ([1], {f"a{i}": 10 for i in range(200)})}))
    write("b", instr_text({"f": ([1], {f"b{i}": 20 for i in range(200)})}))
    for order in set(itertools.permutations("aaab")):
        profkit("merge", "-o", "out", *order)
        assert [v["count"] for v in functions("out")["f"]["call_targets"][0]] == [30] * 200 + [
            20
        ] * 55


def test_the_reservoir_is_a_fair_sample_in_any_order():
    paths = [write(f"{i}", traces_text([["rare" if i % 4 == 0 else "usual"]])) for i in range(400)]

    def kept(inputs):
        profkit("merge", "-o", "out", *inputs)
        assert shown("out")["traces_seen"] == 400
        return sorted(trace["functions"][0] for trace in shown("out")["traces"])

    assert kept(paths) == kept(reversed(paths))
    assert len(kept(paths)) == 100 and 12 < kept(paths).count("rare") < 38


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbf" + BASE.encode(),
        BASE.encode("utf-16"),
        BASE.replace("\n", " \r\n").encode(),
        BASE.replace("\n", "\n\t").rstrip().encode(),
        gzip.compress(BASE[:9].encode()) + gzip.compress(BASE[9:].encode()),
        lzma.compress(BASE.encode()),
    ],
    ids="bom utf-16 crlf indented gzip xz".split(),
)
def test_text_as_people_save_it(data):
    assert merged_counters(write("in", data)) == {"load": [7, 3], "store": [5]}


def test_compressed_inputs_and_pipes():
    write("in", raw([Function("f", [2])]))
    run("zstd", "-q", "in")
    packed = Path("in.zst").read_bytes()
    profkit("merge", "-o", "out", "in.zst", "-", input=packed, text=False)
    assert counters("out") == {"f": [4]}
    assert "cut short" in profkit("merge", write("cut.zst", packed[:-3]), status=1).stderr


def test_the_report_accounts_for_every_input():
    write(
        "good", raw([Function("f", [2, 3]), Function("big", [2**56])], flags=IR, build_id=b"\xab")
    )
    write("other", instr_text({("f", 24): [1]}))
    write('b"ad', raw([Function("f", [2, 3])])[:-9])
    inputs = ["good", 'b"ad', "other", "--weighted-input=999,good"]
    result = profkit("merge", "--max-skipped=25%", "--report=report", "-o", "out", *inputs)
    assert "skipped 1 of 4 inputs" in result.stderr.splitlines()[-1]
    report = json.loads(Path("report").read_text())
    assert report["inputs"][0] == dict(
        path="good",
        weight=1,
        status="merged",
        format="raw",
        version=10,
        kind="IR",
        binary_ids=["ab"],
        total_count=2**56 + 5,
    )
    assert report["inputs"][1]["path"] == 'b"ad' and "cut short" in report["inputs"][1]["reason"]
    assert [(c["function"], c["path"]) for c in report["conflicts"]] == [("f", "other")]
    assert [overflow["function"] for overflow in report["overflows"]] == ["big"]

    for limit in ("0", "24.9%"):
        failed = profkit(
            "merge", f"--max-skipped={limit}", "--json", "-o", "none", *inputs, status=1
        )
        assert "1 of 4 inputs were skipped" in json.loads(failed.stdout)["error"]
    assert not Path("none").exists()
    assert (
        "would replace" in profkit("merge", "--report=good", "-o", "out", "good", status=1).stderr
    )


def test_show_json_and_folded_keep_names_as_text():
    name = 'a.c;f"\\ <b>'
    write("in", instr_text({name: ([2, 3], {"g": 1}), "idle": [0]}))
    assert shown("in")["summary"]["total_count"] == 5
    assert targets(functions("in")[name]) == {"g": 1}
    assert profkit("show", "--format=folded", "in").stdout == 'a.c:f"\\ <b> 5\n'
    assert shown("in", "--function=absent")["functions"] == []


@pytest.mark.parametrize("name", ["#f", ":ir", "$1", "7", "f\ng", "f "])
def test_a_name_that_text_would_misread_is_refused(name):
    write("in", raw([Function("a", [1]), Function(name, [2])]))
    assert merged_counters("in")[name] == [2]
    assert "cannot hold the function name" in profkit("merge", "--text", "in", status=1).stderr


def test_a_vtable_name_with_the_separator_is_refused():
    write("in", ":ir\nf\n1\n1\n5\n1\n2\n1\n1\n_ZTV\1A:5\n")
    assert "separates names" in profkit("merge", "--keep-vtable-symbols", "in", status=1).stderr


@pytest.mark.parametrize(
    "functions_of_run, flags, role",
    [
        ([Function("main", [1], calls=[{1: 5}]), Function("#f", [1])], IR, "target"),
        ([Function("a,b.c;f", [1, 1])], IR | TEMPORAL, "traced"),
    ],
)
def test_text_refuses_a_name_that_it_would_misread(functions_of_run, flags, role):
    write("run", raw(functions_of_run, flags=flags))
    error = profkit("merge", "--text", "--no-function=^#", "run", "-o", "out", status=1).stderr
    assert f"cannot hold the {role} name" in error
