import gzip
import random
import re
import struct
from pathlib import Path

import pytest

from tests.memprof_samples import FLAGS, HEAP, HEAP_YAML, YAML, build_heap, raw_profile
from tests.programs import build_id
from tests.support import profkit, run, write


@pytest.fixture(scope="module")
def heap(tmp_path_factory):
    return build_heap(tmp_path_factory.mktemp("memprof") / "heap")


def shown(*merge_arguments):
    """The YAML of a merge, without its summary."""
    profkit("merge", "-o", "out", *merge_arguments)
    return profkit("show", "--memory", "out").stdout.split("---\n")[2]


def values(key, text):
    return sorted(int(value) for value in re.findall(rf" {key}: +(\d+)", text))


def test_yaml_comes_back_whole_by_default():
    assert shown(write("a.yaml", YAML)) == YAML
    summary = profkit("show", "--memory", "out").stdout
    assert "Total cold contexts: 1\n" in summary and "Num known cold symbols: 2\n" in summary


@pytest.mark.parametrize("version", [2, 3])
def test_older_versions_say_what_they_leave_out(version):
    result = profkit("merge", f"--memprof-version={version}", write("a.yaml", YAML), "-o", "old")
    assert "--memprof-version=4 keeps them" in result.stderr
    assert shown("old") == re.sub(r" +CalleeGuids.*\n", "", HEAP_YAML) + "...\n"


def test_strict_fails_where_accesses_are_left_out():
    profkit("merge", write("a.yaml", YAML), "--memprof-version=3", "--strict", "-o", "o", status=1)
    profkit("merge", "a.yaml", "--strict", "-o", "o")


def test_target_must_be_able_to_read_the_section():
    write("a.yaml", YAML)
    for options in (["--target-llvm=18"], ["--target-llvm=20", "--memprof-version=4"]):
        result = profkit("merge", *options, "a.yaml", "-o", "out", status=1)
        assert "MemProf" in result.stderr


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "  \n\n"),
        lambda text: "# note\n---\n" + text.replace("64\n", "0x40 # bytes\n"),
        lambda text: text.replace("true", "Yes").replace("GUID:            0x10", '"GUID": "0x10"'),
        lambda text: gzip.compress(text.encode()),
    ],
)
@pytest.mark.parametrize("text", [YAML, HEAP_YAML + "...\n"], ids=["quoted", "plain"])
def test_yaml_as_people_save_it(save, text):
    assert shown(write("a.yaml", save(text))) == text


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("Column: 2", "Colum: 2", "line 5: unknown key 'Colum'"),
        ("Column: 2, ", "", "line 5: missing required key 'Column'"),
        ("Column: 2", "Column: 2, Column: 3", "line 5: duplicated key"),
        ("AllocCount:      2", "AllocCount: 4294967296", "line 9: 4294967296 is over"),
        ("GUID:            0x10", "GUID: 16", "line 2: expected a hexadecimal GUID"),
        ("GUID:            0x10", "GUID: \xa00x10", "line 2: '<U+00A0>0x10' has an invisible"),
        ("    AllocSites", "\tAllocSites", "line 3: invalid YAML"),
        ("TotalSize:       64", "TotalSize: " + "[" * 100000, "line 10: expected a whole number"),
    ],
    ids=range(8),
)
def test_bad_yaml_names_line_and_cause(old, new, message):
    write("a.yaml", YAML.replace(old, new))
    assert f"a.yaml: {message}" in profkit("merge", "a.yaml", "-o", "out", status=1).stderr


def test_stack_depth_is_limited():
    frame = "          - { Function: 0x10, LineOffset: 1, Column: 2, IsInlineFrame: true }\n"
    deep = YAML.replace(frame, frame * 16383)
    assert shown(write("a.yaml", deep)) == deep
    write("a.yaml", YAML.replace(frame, frame * 16384))
    assert "more than 16384 frames" in profkit("merge", "a.yaml", "-o", "out", status=1).stderr


def random_yaml(sizes):
    """A function for each size, with so many allocations on stacks that share their callers."""
    choose = random.Random(1).randrange
    frame = "          - { Function: 0x%x, LineOffset: 1, Column: 2, IsInlineFrame: false }\n"
    stats = HEAP_YAML[HEAP_YAML.index("        MemInfo") : HEAP_YAML.index("    CallSites")]
    call = "      - Frames:\n" + frame % 1
    lines = ["HeapProfileRecords:\n"]
    for function, size in enumerate(sizes):
        lines.append(f"  - GUID:            0x{function:x}\n    AllocSites:\n")
        for _ in range(size):
            frames = "".join(frame % choose(3) for _ in range(1 + choose(12)))
            lines += ["      - Callstack:\n", frames, stats]
        lines += ["    CallSites:\n", call, call]
    return "".join(lines) + "...\n"


@pytest.mark.parametrize("version", [2, 3])
def test_long_lists_come_back_whole_on_any_number_of_threads(version):
    text = random_yaml([2, 7000, *30 * [100]])
    write("a.yaml", text.replace("      - Callstack", "# note\n\r\n      - Callstack"))
    outputs = set()
    for threads in (1, 2, 5):
        assert shown("a.yaml", "-j", threads, f"--memprof-version={version}") == text
        outputs.add(Path("out").read_bytes())
    assert len(outputs) == 1
    head, tail = text.rsplit("Column", 1)
    result = profkit("merge", "-j2", write("a.yaml", f"{head}Col{tail}"), "-o", "out", status=1)
    assert f"line {head.count(chr(10)) + 1}: unknown key 'Col'" in result.stderr


def test_frames_that_a_small_file_stands_for_are_limited():
    """Each call's stack is a jump into the one long stack."""
    depth, calls = 16000, 2000
    tree = [word for i in range(calls) for word in (depth - i, -(2 * (calls - i) - 1 + i))]
    words = struct.pack(f"<{len(tree)}i", *tree) + bytes(4 * depth)
    record = struct.pack(f"<QQ{calls}I", 0, calls, *range(0, 2 * calls, 2))
    items = struct.pack("<HQQQQ", 1, 0, 8, len(record), 0) + record
    profkit("merge", write("a.yaml", HEAP_YAML), "-o", "out")
    start = struct.unpack_from("<Q", Path("out").read_bytes(), 40)[0]
    tree_at = start + 40 + 17
    offsets = [tree_at, tree_at + len(words), tree_at + len(words) + len(items)]
    section = struct.pack("<5Q17x", 3, *offsets, 0) + words + items + struct.pack("<3Q", 1, 1, 0)
    write("out", Path("out").read_bytes()[:start] + section)
    assert "1024 frames for each site" in profkit("show", "--memory", "out", status=1).stderr


def test_merging_adds_allocations_and_accesses():
    write("a.yaml", YAML)
    write("b.yaml", YAML.replace("Column: 4", "Column: 5").replace("table", "unused.llvm.7"))
    profkit("merge", "a.yaml", "-o", "a.profdata")
    text = shown("a.profdata", "a.yaml", "b.yaml")
    assert values("AllocCount", text) == [2, 2, 2]
    assert text.count("- Frames:") == 2
    assert values("AccessCount", text) == [9, 9, 18]
    assert "KnownColdSymbols:\n    - '12'\n  KnownColdStrHashes" in text


def test_every_raw_profile_counts_on_any_number_of_threads(heap):
    raws = [write(f"{n}.raw", raw_profile(heap, n)) for n in (10, 20, 30)]
    outputs = set()
    for threads in (1, 2, 5):
        text = shown(f"--profiled-binary={heap}", "-j", threads, *raws)
        outputs.add(Path("out").read_bytes())
    # Both the inlined wrapper and its caller list each context.
    assert values("AllocCount", text) == sorted(2 * [1, 1, 1, 10, 20, 30])
    assert len(outputs) == 1


def test_raw_listing_has_names_and_adds_up_dumps(heap):
    write("twice.raw", 2 * raw_profile(heap, 10))
    text = profkit("show", "--memory", f"--profiled-binary={heap}", "twice.raw").stdout
    assert set(re.findall(r"SymbolName: (\w+)", text)) == {"_ZL4wrapi", "grab", "busy", "main"}
    assert values("AllocCount", text) == [2, 2, 20, 20]


def test_full_schema_keeps_all_statistics(heap):
    arguments = [f"--profiled-binary={heap}", write("a.raw", raw_profile(heap, 3))]
    assert values("MaxSize", shown(*arguments)) == []
    assert values("MaxSize", shown("--memprof-full-schema", *arguments)) == [16, 16, 512, 512]


def test_an_indexed_profile_keeps_its_full_schema():
    write("a.yaml", HEAP_YAML.replace("TotalSize: ", "MaxSize: "))
    profkit("merge", "--memprof-full-schema", "a.yaml", "-o", "full")
    assert values("MaxSize", shown("full", "full")) == [64, 64]
    write("rules", "name 1a 1b")
    profkit("remap", "-r", "rules", "-s", write("symbols", "f"), "full", "-o", "renamed")
    assert values("MaxSize", shown("renamed")) == [64]
    for inputs in (["full", "a.yaml"], ["a.yaml", "full"]):
        assert "--memprof-full-schema" in profkit("merge", *inputs, "-o", "out").stderr
        text = shown(*inputs)
        assert values("MaxSize", text) == [] and values("TotalLifetime", text) == [400000, 400000]


@pytest.mark.parametrize("version, clang", [(3, 19), (4, 21)])
def test_check_knows_who_reads_the_section(version, clang):
    profkit("merge", write("a.yaml", YAML), f"--memprof-version={version}", "-o", "out")
    assert f"clang {clang} and newer" in profkit("check", "out").stdout
    profkit("check", "out", f"--target-llvm={clang - 1}", status=1)


def test_check_claims_no_match_without_counts(heap):
    profkit("merge", write("a.yaml", YAML), "-o", "out")
    assert "not compared" in profkit("check", "out", f"--binary={heap}").stdout


def test_binary_is_asked_for_and_checked(heap):
    write("a.raw", raw_profile(heap, 1))
    assert build_id(heap) in profkit("merge", "a.raw", "-o", "out", status=1).stderr
    other = build_heap("other", "-O2")
    error = profkit("merge", f"--profiled-binary={other}", "a.raw", "-o", "out", status=1).stderr
    assert build_id(heap) in error and build_id(other) in error
    run("strip", heap, "-o", "stripped")
    error = profkit("merge", "--profiled-binary=stripped", "a.raw", "-o", "out", status=1).stderr
    assert "unstripped" in error
    assert not Path("out").exists()


def test_cut_raw_profile_adds_nothing(heap):
    raw = raw_profile(heap, 7)
    write("good.raw", raw)
    write("cut.raw", raw + raw[:-8])
    text = shown("--failure-mode=all", f"--profiled-binary={heap}", "good.raw", "cut.raw")
    assert values("AllocCount", text) == [1, 1, 7, 7]


def test_damaged_raw_profiles_never_crash(heap):
    raw = raw_profile(heap, 2)
    for at in range(len(raw)):
        write(f"bad/cut{at}", raw[:at])
        write(f"bad/flipped{at}", raw[:at] + bytes([raw[at] ^ 1 << at % 8]) + raw[at + 1 :])
    result = profkit("merge", "--failure-mode=all", f"--profiled-binary={heap}", "bad", "-o", "out")
    assert result.stderr.count("bad/cut") == len(raw)


@pytest.mark.parametrize("version", [2, 3, 4])
def test_clang_applies_the_result(heap, version):
    write("a.raw", raw_profile(heap, 10))
    options = [f"--profiled-binary={heap}", f"--memprof-version={version}"]
    profkit("merge", *options, "a.raw", "-o", "out")
    use = ["-fmemory-profile-use=out", "-mllvm", "-memprof-ave-lifetime-cold-threshold=0"]
    code = run(
        "clang-22", *FLAGS, *use, "-S", "-emit-llvm", "-o", "-", write("heap.c", HEAP)
    ).stdout
    assert '!"cold"' in code and '!"notcold"' in code and "!callsite" in code


def test_showing_a_profile_without_memprof_data():
    profkit("merge", write("a.proftext", "f\n1\n1\n1\n"), "-o", "out")
    assert "no memprof data" in profkit("show", "--memory", "out", status=1).stderr
