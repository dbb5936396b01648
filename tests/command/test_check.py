import json
import os
from pathlib import Path

import pytest

from tests.profiles import instr_text, sample_text
from tests.support import profkit, run, write

SOURCE = """static __attribute__((noinline)) int spin(int n) {
    volatile int sum = 0;
    for (int i = 0; i < n; i++)
        sum += i;
    return sum;
}
__attribute__((noinline)) int extra(int n) { return n + 1; }
int main(int argc, char **argv) { return !spin(1000 * argc) + !extra(argc); }
"""
EDITED = SOURCE.replace("    for (", "\n\n\n\n    if (n > 5) sum++;\n    for (").replace(
    "extra", "other"
)
SAMPLES = "spin:900:1\n 2: 450\n 3: 450\nextra:60:1\n 0: 60\nmain:40:1\n 0: 40\n"


def check(*arguments, sound):
    verdict = json.loads(profkit("check", "--json", *arguments, status=0 if sound else 1).stdout)
    assert verdict["sound"] == sound
    return verdict


def failures(*arguments):
    checks = check(*arguments, sound=False)["checks"]
    return {name: result["message"] for name, result in checks.items() if not result["passed"]}


def build(source, *flags):
    run("clang-22", "-O1", *flags, write("app.c", source), "-o", "app")
    return "--binary=app"


def stale(verdict):
    return [(f["name"], f["status"]) for f in verdict["stale_functions"]]


def test_a_sound_profile():
    profkit(
        "merge",
        write("p", instr_text({"f": [3, 4], "g": [0]})),
        "--target-llvm=19",
        "-o",
        "indexed",
    )
    listing = profkit("check", "indexed").stdout
    assert "indexed version 12" in listing and "7 counts in 1 of 2 functions" in listing
    assert "clang 19 and newer load it" in listing and listing.endswith("indexed is sound\n")
    check("indexed", "--target-llvm=19", sound=True)
    assert failures("indexed", "--target-llvm=18") == {
        "compilers": "clang 18 cannot load it; only clang 19 and newer load it"
    }


@pytest.mark.parametrize(
    "options, description, compilers",
    [
        (["--text"], "(line-based), text", "clang 4 and newer"),
        (["--use-md5"], "(line-based), ext-binary version 103", "clang 12 and newer"),
        (["--gcc"], "(line-based), GCC version 2", "GCC 12 to 15"),
    ],
)
def test_who_loads_a_sample_profile(options, description, compilers):
    profkit("merge", write("p", SAMPLES), *options, "-o", "out")
    checks = check("out", sound=True)["checks"]
    assert (
        description in checks["structure"]["message"]
        and compilers in checks["compilers"]["message"]
    )


@pytest.mark.parametrize(
    "content, name, words",
    [
        ("", "structure", "empty"),
        ("a note, not a profile\n", "structure", "p: "),
        (instr_text({"f": [1, 2]})[:-3], "structure", "p: "),
        ("f:10:1\n 1: 10\n 2", "structure", "p:3"),
        (":ir\n", "counts", "no functions"),
        (instr_text({"f": [0, 0]}), "counts", "is zero"),
        (sample_text({"f": 0}), "counts", "is zero"),
        (instr_text({"f": [1], "_Z1gv": [1, 2**60]}), "largest", "in g()"),
        (sample_text({"f": 2**64 - 1}), "largest", "in f"),
    ],
)
def test_unsound_alone(content, name, words):
    found = failures(write("p", content))
    assert list(found) == [name] and words in found[name]


def test_a_damaged_counter_in_an_indexed_file():
    profkit("merge", write("p", instr_text({"f": [900, 0x55, 1000]})), "-o", "indexed")
    data = Path("indexed").read_bytes()
    at = data.rindex((0x55).to_bytes(8, "little"))
    write("indexed", data[:at] + b"\x54" + data[at + 1 :])
    assert "add up to 1984, but its summary says 1985" in failures("indexed")["structure"]


def test_the_limit_on_counts_can_be_changed():
    path = write("p", instr_text({"f": [100], "marked_hot": [2**64 - 1, 0]}))
    check(path, "--max-count=100", sound=True)
    assert list(failures(path, "--max-count=99")) == ["largest"]


def test_a_collapse_since_the_baseline():
    old = "--baseline=" + str(write("old", sample_text({name: 100 for name in "abcd"})))
    fewer_runs = write("runs", sample_text({name: 16 for name in "abcd"}))
    fewer_functions = write("functions", sample_text({"a": 200, "b": 200}))
    assert list(failures(fewer_runs, old)) == ["total"]
    assert list(failures(fewer_functions, old)) == ["covered"]
    assert check(fewer_runs, old, "--min-total=16", sound=True)["checks"]["total"]["percent"] == 16
    check(fewer_functions, old, "--min-covered=0", sound=True)
    assert "percentage" in profkit("check", fewer_runs, old, "--min-total=-1", status=1).stderr


@pytest.mark.parametrize("flag", ["-fprofile-instr-generate", "-fprofile-generate"])
def test_hashes_find_changed_and_gone_functions(flag):
    binary = build(SOURCE, flag)
    run("./app", env=os.environ | {"LLVM_PROFILE_FILE": "p.profraw"})
    assert (
        "100.00% of the weight applies to app, by function hashes"
        in profkit("check", "p.profraw", binary).stdout
    )
    verdict = check("p.profraw", build(EDITED, flag), sound=False)
    assert [(name[-5:].lstrip(":;"), status) for name, status in stale(verdict)] == [
        ("spin", "changed"),
        ("extra", "gone"),
    ]
    check("p.profraw", binary, "--min-applied=0", sound=True)


def test_a_binary_of_the_other_instrumentation_is_not_called_changed():
    flags = ["-fprofile-instr-generate", "-fprofile-generate"]
    for trained, given in (flags, reversed(flags)):
        build(SOURCE, trained)
        run("./app", env=os.environ | {"LLVM_PROFILE_FILE": "p.profraw"})
        refusal = profkit("check", "p.profraw", build(SOURCE, given), status=1).stderr
        assert "app: " in refusal and "flags of the training build" in refusal


def test_lines_find_changed_and_gone_functions():
    path = write("p", SAMPLES)
    assert (
        "100.00% of the weight applies to app, by DWARF lines"
        in profkit("check", path, build(SOURCE, "-g")).stdout
    )
    check(path, build("\n\n\n" + SOURCE, "-g"), sound=True)
    verdict = check(path, build(EDITED, "-g"), sound=False)
    assert stale(verdict) == [("spin", "changed"), ("extra", "gone")]
    assert verdict["checks"]["binary"]["percent"] == 4


def test_probe_checksums_find_a_changed_function():
    flags = ["-g", "-fpseudo-probe-for-profiling", "-fno-unique-internal-linkage-names"]
    module = run(
        "clang-22", "-O1", *flags, "-S", "-emit-llvm", write("app.c", SOURCE), "-o", "-"
    ).stdout
    checksum = next(line for line in module.splitlines() if line.endswith(', !"spin"}')).split()[
        -2
    ][:-1]
    path = write("p", f"spin:900:1\n 1: 900\n !CFGChecksum: {checksum}\n")
    assert (
        "100.00% of the weight applies to app, by probe checksums"
        in profkit("check", path, build(SOURCE, *flags)).stdout
    )
    assert stale(check(path, build(EDITED, *flags), sound=False)) == [("spin", "changed")]


def test_symbols_find_gone_functions():
    binary = build(EDITED)
    for text in [SAMPLES, instr_text({"app.c;spin": [900], "extra": [60], "main": [40]})]:
        verdict = check(write("p", text), binary, sound=False)
        assert (
            stale(verdict) == [("extra", "gone")]
            and "94.00%" in verdict["checks"]["binary"]["message"]
        )
        assert verdict["by_name_share"] == 0.94 and "cannot show an edit" in verdict["notes"][0]
    assert "stripped" in profkit("check", "p", build(EDITED, "-s"), status=1).stderr


def test_debug_info_knows_inlined_functions():
    binary = build(SOURCE.replace("static __attribute__((noinline))", "static"), "-g")
    assert (
        stale(check(write("p", instr_text({"app.c:spin": [900]}, ":fe")), binary, sound=True)) == []
    )


@pytest.mark.parametrize(
    "text, clang",
    [
        ("[main:1 @ f]:5:0\n 1: 5\n", 13),
        ("f:5:0\n 1: g:5\n  1: 5\n  !Attributes: 1\n", 14),
        ("f:5:0\n 1: 5\n 1: vtables _ZTV1A:5\n", 22),
    ],
)
def test_the_content_of_sample_text_sets_the_oldest_clang(text, clang):
    verdict = check(write("p", text), sound=True)
    assert f"clang {clang} and newer" in verdict["checks"]["compilers"]["message"]


@pytest.mark.parametrize(
    "option, needs",
    [
        ("--min-applied=90", "--binary"),
        ("--top=3", "--binary"),
        ("--min-total=90", "--baseline"),
        ("--min-covered=0", "--baseline"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(option, needs):
    result = profkit("check", write("p", SAMPLES), option, status=1)
    assert f"{option.split('=')[0]} has no effect without {needs}" in result.stderr
    assert not result.stdout


def test_a_program_with_its_library():
    library, _, main = SOURCE.rpartition("int main")
    flags = ["clang-22", "-fprofile-instr-generate"]
    run(*flags, "-shared", "-fPIC", write("lib.c", library.replace("static", "")), "-o", "lib.so")
    run(
        *flags,
        write("app.c", f"int spin(int), extra(int); int main{main}"),
        "./lib.so",
        "-o",
        "app",
    )
    run("./app", env=os.environ | {"LLVM_PROFILE_FILE": "p.profraw"})
    assert "shared libraries" in check("p.profraw", "--binary=app", sound=False)["notes"][0]
    for binaries in (["app", "lib.so"], ["lib.so", "app"]):
        verdict = check("p.profraw", *(f"--binary={path}" for path in binaries), sound=True)
        assert verdict["checks"]["binary"]["percent"] == 100
    assert (
        "missing"
        in profkit("check", "p.profraw", "--binary=missing", "--binary=app", status=1).stderr
    )


def test_the_default_does_not_let_one_hot_function_go():
    binary = build(SOURCE, "-g")
    check(write("p", SAMPLES + "lost:50:1\n 1: 50\n"), binary, sound=True)
    check(write("p", SAMPLES + "lost:60:1\n 1: 60\n"), binary, sound=False)


def test_figures_are_true_and_plain():
    profile = write("p", SAMPLES.replace("900", "90000000") + "lost:1:1\n 1: 1\n")
    listing = profkit("check", profile, build(SOURCE, "-g")).stdout
    assert "99.99% of the weight applies" in listing and "0.00%" not in listing
    assert "90000101 units of weight" in listing and "the largest count is 450\n" in listing
