"""The compilers judge the default output: each loads its own counts from any mix of producers."""
import functools
import itertools
import json
import re
import subprocess
from pathlib import Path

import pytest

from tests.merged import counters, indexed_version
from tests.programs import record
from tests.support import llvm_profdata, profkit, run, write

CLANGS = [14, 16, 19, 22]
PRODUCERS = [*CLANGS, "rustc"]
MIXES = [mix for size in (1, 2, 5) for mix in itertools.combinations(PRODUCERS, size)]
FRONT_END = ["-fprofile-instr-generate", "-fcoverage-mapping"]


def c_functions(prefix, count):
    """Function i is called i + 1 times. All but the first are long enough to get an MD5 hash."""
    text = ""
    for i in range(count):
        branches = "".join(f"if (x > {n}) sink++; " for n in range(i and i + 10))
        text += f"__attribute__((noinline)) void {prefix}_{i}(int x) {{ {branches} sink++; }}\n"
    calls = "".join(f"for (int n = 0; n <= {i}; n++) {prefix}_{i}(n); " for i in range(count))
    return f"static volatile int sink;\n{text}void {prefix}(void) {{ {calls} }}\n"


RUST = """
#[inline(never)] fn rustc_0(x: u32) { std::hint::black_box(x); }
#[inline(never)] fn rustc_1(x: u32) { if x > 0 { std::hint::black_box(x); } }
fn main() { rustc_0(0); for n in 0..2 { rustc_1(std::hint::black_box(n)); } }
"""


def true_counts(producer):
    return (
        {f"{producer}_{i}": i + 1 for i in range(2)}
        if producer == "rustc"
        else {f"clang{producer}_{i}": i + 1 for i in range(6)}
    )


def compiler(producer, directory):
    if producer == "rustc":
        return ["rustc", "-O", directory / "rustc.rs"]
    return [f"clang-{producer}", "-O1", directory / f"{producer}.c"]


@pytest.fixture(scope="module")
def program_of(tmp_path_factory):
    """program_of(producer, kind) is an instrumented program, with a .profraw beside it."""
    directory = tmp_path_factory.mktemp("compilers")
    write(directory / "rustc.rs", RUST)
    for clang in CLANGS:
        main = f"int main(void) {{ clang{clang}(); return 0; }}"
        write(directory / f"{clang}.c", c_functions(f"clang{clang}", 6) + main)

    @functools.cache
    def build(producer, kind):
        program = directory / f"{producer}-{kind}"
        if producer == "rustc":
            flags = ["-Cprofile-generate" if kind == "IR" else "-Cinstrument-coverage"]
        else:
            flags = ["-fprofile-generate"] if kind == "IR" else FRONT_END
        run(*compiler(producer, directory), *flags, "-o", program)
        record(program, program.with_suffix(".profraw"))
        return program

    return build


def by_short_name(pairs):
    found = ((re.search(r"(clang\d+|rustc)_\d", name), count) for name, count in pairs)
    return {name[0]: int(count) for name, count in found if name}


def applied_counts(command, profile):
    """The entry counts that a compiler gives its functions."""
    if command[0] == "rustc":
        result = run(*command, f"-Cprofile-use={Path(profile).resolve()}", "--emit=llvm-ir=-")
    else:
        result = run(*command, f"-fprofile-use={profile}", "-S", "-emit-llvm", "-o-")
    counts = dict(
        re.findall(r'^(!\d+) = !{!"function_entry_count", i64 (\d+)', result.stdout, re.M)
    )
    defined = re.findall(r"^define .*?@(\S+)\(.* !prof (!\d+)", result.stdout, re.M)
    return by_short_name((name, counts[node]) for name, node in defined)


def covered_counts(producer, program, profile):
    tool = f"llvm-cov-{22 if producer == 'rustc' else producer}"
    result = run(tool, "export", program, f"-instr-profile={profile}")
    functions = json.loads(result.stdout)["data"][0]["functions"]
    return by_short_name((function["name"], function["count"]) for function in functions)


def merge(program_of, mix, kind):
    raws = [program_of(producer, kind).with_suffix(".profraw") for producer in mix]
    return profkit("merge", "-o", "out", *raws).stderr


@pytest.mark.parametrize("mix", MIXES, ids=str)
def test_ir_profiles(program_of, mix):
    assert merge(program_of, mix, "IR") == ""
    for producer in mix:
        command = compiler(producer, program_of(producer, "IR").parent)
        assert applied_counts(command, "out") == true_counts(producer)


@pytest.mark.parametrize("mix", MIXES, ids=str)
def test_front_end_profiles(program_of, mix):
    warnings = merge(program_of, mix, "front-end")
    # No version gives both clang 22 and an older clang their own hash function.
    has_no_version = 22 in mix and mix[0] != 22
    assert "different front-end hashes" in warnings if has_no_version else warnings == ""
    for producer in mix:
        program = program_of(producer, "front-end")
        assert covered_counts(producer, program, "out") == true_counts(producer)
        if producer != "rustc" and not (producer == 22 and has_no_version):
            assert applied_counts(compiler(producer, program.parent), "out") == true_counts(
                producer
            )


@pytest.mark.parametrize("kind", ["IR", "front-end"])
@pytest.mark.parametrize("clang", CLANGS)
def test_the_counts_are_those_of_the_compilers_own_tool(program_of, clang, kind):
    merge(program_of, [clang, clang], kind)
    raw = program_of(clang, kind).with_suffix(".profraw")
    run(f"llvm-profdata-{clang}", "merge", "-o", "theirs", raw, raw)
    ours, theirs = (llvm_profdata("merge", "--text", name).stdout for name in ("out", "theirs"))
    assert ours == theirs and f"clang{clang}_5" in ours


@pytest.mark.parametrize("clang", CLANGS)
def test_every_compiler_loads_the_merge_of_empty_files(program_of, clang):
    profkit("merge", "-o", "out", write("empty.profraw", ""))
    program = program_of(clang, "front-end")
    assert applied_counts(compiler(clang, program.parent), "out") == {}
    assert set(covered_counts(clang, program, "out").values()) == {0}


RUST_LIBRARIES = {
    "mangled": '#[no_mangle] pub extern "C" fn entry() { inner(); }\nfn inner() {}',
    "plain names alone": '#[no_mangle] pub extern "C" fn entry() {}',
}


@pytest.mark.parametrize("clang", [19, 22])
@pytest.mark.parametrize("library", RUST_LIBRARIES)
def test_the_hashes_of_rust_in_the_same_program_say_nothing_about_clang(library, clang):
    write("lib.rs", "#![no_std]\n" + RUST_LIBRARIES[library])
    run(
        "rustc",
        "-Cinstrument-coverage",
        "-Cpanic=abort",
        "--crate-type=lib",
        "--emit=obj",
        "lib.rs",
    )
    main = f"void entry(void); int main(void) {{ entry(); clang{clang}(); return 0; }}"
    command = [f"clang-{clang}", "-O1", write("main.c", c_functions(f"clang{clang}", 6) + main)]
    run(*command, *FRONT_END, "lib.o", "-o", "program")
    assert profkit("merge", "-o", "out", record("./program", "a.profraw")).stderr == ""
    assert counters("out")["entry"] == [1]
    assert applied_counts(command, "out") == true_counts(clang)
    profkit("merge", "-o", "again", "out")
    assert indexed_version("again") == indexed_version("out")


def test_objects_of_two_releases_in_one_program():
    write("lib.c", "int lib(int x) { return x > 1 ? x : 0; }")
    write("main.c", "int lib(int); int main(void) { return lib(0); }")
    for inner, outer, age in ((14, 22, "an older"), (22, 16, "a newer")):
        run(f"clang-{inner}", "-fprofile-instr-generate", "-c", "lib.c")
        run(f"clang-{outer}", "-fprofile-instr-generate", "lib.o", "main.c", "-o", "program")
        # The runtime misreads the records too, and may crash once it has written them.
        subprocess.run("./program", env={"LLVM_PROFILE_FILE": "a.profraw"})
        error = profkit("merge", "-o", "out", "a.profraw", status=1).stderr
        assert "different releases of LLVM" in error and age in error


@pytest.mark.parametrize("clang", [19, 22])
def test_collect_asks_the_program_where_its_hashes_leave_a_doubt(clang):
    """With this many branches, the one long hash has no top bits under either compiler."""
    branches = "".join(f"if (x > {n}) sink++; " for n in range(16))
    source = (
        f"volatile int sink; __attribute__((noinline)) void clang{clang}_0(int x) {{ {branches} }}"
    )
    source += f"int main(void) {{ clang{clang}_0(1); }}"
    command = [f"clang-{clang}", "-O1", write("main.c", source)]
    run(*command, *FRONT_END, "-o", "program")
    assert "too small" in profkit("merge", "-o", "merged", record("./program", "raw")).stderr
    assert profkit("collect", "-o", "out", "./program").stderr == ""
    assert applied_counts(command, "out") == {f"clang{clang}_0": 1}
