import re

import pytest

from tests.support import profkit, run, write

RULES = "name 3lib N3lib2v2E\n"
# The new scope renumbers the substitutions.
OLD, NEW = "_ZN3lib4areaEPNS_3BoxES1_", "_ZN3lib2v24areaEPNS0_3BoxES2_"
SAMPLES = "main:30:1\n 1: 10 {0}:10\n 2: {0}:20\n  1: 20\n{0}:5:5\n 1: 5\n"
SOURCE = """
namespace lib { struct Box { int side; };
static int square(int n) { return n * n; }
int area(Box *a, Box *b) { return a->side > 2 ? square(a->side) : b->side; } }
int main() { lib::Box box{3}; int sum = 0; for (int i = 0; i < 7; i++) sum += lib::area(&box, &box);
             return sum != 63; }
"""


def remap(profile, *arguments, symbols=NEW, **options):
    files = "-r", write("rules", RULES), "-s", write("symbols", symbols)
    return profkit("remap", *files, profile, *arguments, **options)


def as_text(profile):
    return profkit("merge", "--text", profile).stdout


@pytest.mark.parametrize("instrument", ["-fprofile-instr-generate", "-fprofile-generate"])
def test_clang_applies_a_rewritten_profile(instrument):
    run("clang++-22", instrument, write("app.cc", SOURCE), "-o", "old")
    run("./old", env={"LLVM_PROFILE_FILE": "old.profraw"})
    write("app.cc", SOURCE.replace("namespace lib", "namespace lib::inline v2"))
    run("clang++-22", "app.cc", "-o", "new")
    report = remap("old.profraw", "-o", "new.profdata", symbols=run("nm", "new").stdout).stderr
    assert report == "2 names renamed, 1 unchanged, 0 kept with no equivalent symbol\n"
    code = run(
        "clang++-22", "-fprofile-use=new.profdata", "-S", "-emit-llvm", "-o-", "app.cc"
    ).stdout
    assert len(re.findall(r"^define .* !prof ", code, re.M)) == 3
    assert '"function_entry_count", i64 7}' in code


@pytest.mark.parametrize(
    "format",
    [
        "--text",
        "--binary",
        "--gcc",
        "--extbinary",
        "--compress-all-sections",
        "--split-layout",
        "--text --split-layout",
    ],
)
def test_a_sample_profile_keeps_its_format(format):
    profkit("merge", *format.split(), write("old.txt", SAMPLES.format(OLD)), "-o", "old")
    profkit("merge", *format.split(), write("new.txt", SAMPLES.format(NEW)), "-o", "expected")
    remap("old", "-o", "old")
    assert open("old", "rb").read() == open("expected", "rb").read()


def test_the_symbol_list_of_a_profile_is_renamed_too():
    listed = write("listed", f"{OLD}\nidle\n")
    profkit("merge", f"--prof-sym-list={listed}", write("in", SAMPLES.format(OLD)), "-o", "old")
    remap("old", "-o", "new")
    assert profkit("show", "--show-prof-sym-list", "new").stdout.endswith(f"{NEW}\nidle\n")


def test_call_targets_follow_and_other_functions_stay():
    text = ":ir\n{0}\n1\n1\n5\n\ngone\n2\n1\n9\n1\n0\n1\n1\n{0}:5\n"
    report = remap(write("old", text.format(OLD)), "-o", "new").stderr
    assert report == "1 names renamed, 0 unchanged, 1 kept with no equivalent symbol\n"
    assert open("new").read() == as_text(write("expected", text.format(NEW)))


def test_old_and_new_records_of_one_function_add_up():
    remap(write("old", f"{OLD}\n1\n1\n5\n\n{NEW}\n1\n1\n6\n"), "-o", "new")
    assert as_text("new") == as_text(write("expected", f"{NEW}\n1\n1\n11\n"))


@pytest.mark.parametrize(
    "symbols",
    [
        f"\ufeff# new build\r\n\r\n {NEW} \r\n",
        f"\napp.o:\n0000000000001130 T {NEW}.llvm.42\n",
        f"                 U {NEW}@@LIB_2\n",
    ],
)
def test_symbol_lists_as_people_make_them(symbols):
    profile = write("old", SAMPLES.format(OLD))
    assert remap(profile, "--list", symbols=symbols).stdout == f"{OLD} {NEW}\n"


def test_refusals_name_their_cause_and_keep_the_output():
    profile, output = write("old", SAMPLES.format(OLD)), write("new", "precious")
    profkit("merge", "--use-md5", profile, "-o", "hashed")
    assert "using MD5 names" in remap("hashed", "-o", output, status=1).stderr
    assert "list is empty" in remap(profile, "-o", output, symbols="\n", status=1).stderr
    assert "output of nm" in remap(profile, "-o", output, symbols="\x7fELF\0", status=1).stderr
    assert "needs -o" in remap(profile, status=1).stderr
    assert "--rules and --symbols" in profkit("remap", profile, status=1).stderr
    assert output.read_text() == "precious"
