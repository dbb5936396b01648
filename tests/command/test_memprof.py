import gzip
import re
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
