"""Correlation and `check` on Mach-O and PE programs. Runs are made up from LLVM's symbol lists."""
import json
import os
import re
import struct

import pytest

from tests.encoding import padded
from tests.objects import INTEL_MAC, MACOS, WINDOWS, WINDOWS_32, cross_build
from tests.programs import entry_counts
from tests.support import llvm_profdata, profkit, run, write

SOURCE = """int __llvm_profile_runtime;
static int tick(int n) { return n > 3 ? n + 1 : n; }
int tock(int n) { return tick(n); }
int main(void) { return tock(2); }
#ifdef _WIN32 /* as the runtime marks the ends of its sections */
__attribute__((section(".lprfc$A"))) char counters_start;
__attribute__((section(".lprfc$Z"))) char counters_end;
#endif
"""
COUNTS = {"app.c:tick": 7, "tock": 5, "main": 1}
BY_DEBUG_INFO = 1 << 59


def build(triple, *flags, output="app", source=SOURCE, link=()):
    keep_symbols = ["/debug:symtab"] if "windows" in triple else []
    flags = ["-fprofile-instr-generate", *flags]
    return cross_build(triple, write("app.c", source), output, *flags, link=[*keep_symbols, *link])


def correlate(kind):
    return "-mllvm", f"-profile-correlate={kind}"


def made_up_run(triple, program="app", flags=0, build_id=b""):
    """The raw profile of COUNTS: clang lays the counters out in the order of its assembly."""
    assembly = run(
        "clang-22", f"--target={triple}", "-fprofile-instr-generate", "-S", "app.c", "-o", "-"
    ).stdout
    counters = bytes(7 if "windows" in triple else 0)
    for name, size in re.findall(r"__profc_(\S+?)\"?:\s+\.(?:zero|space)\s+(\d+)", assembly):
        count = next(n for function, n in COUNTS.items() if function[-4:] == name[-4:])
        counters += struct.pack("<Q", count).ljust(int(size), b"\0")
    ids = struct.pack("<Q", len(build_id)) + build_id if build_id else b""
    magic = 0xFF6C70726F665281 if triple == WINDOWS_32 else 0xFF6C70726F667281
    words = [magic, flags | 10, len(ids), 0, 0, len(padded(counters)) // 8] + [0] * 9 + [2]
    return write(f"{program}.raw", struct.pack("<16Q", *words) + ids + padded(counters))


@pytest.mark.parametrize("triple", [WINDOWS, WINDOWS_32])
def test_binary_correlation_of_a_windows_program(triple):
    build(triple, *correlate("binary"))
    guid = re.search(b"RSDS(.{16})", open("app", "rb").read(), re.DOTALL)[1]
    raw = made_up_run(triple, build_id=guid)
    assert entry_counts("--binary-file=app", raw) == COUNTS
    arguments = ["merge", "--text", "--binary-file=app", raw, "-o", "-"]
    assert profkit(*arguments).stdout == llvm_profdata(*arguments).stdout
    made_up_run(triple, build_id=bytes(range(16)))
    assert guid.hex() in profkit(*arguments, status=1).stderr


@pytest.mark.parametrize("link", ["-no_fixup_chains", "-fixup_chains", "-dylib -fixup_chains"])
def test_binary_correlation_of_a_mac_program(link):
    build(MACOS, *correlate("binary"), link=link.split())
    assert entry_counts("--binary-file=app", made_up_run(MACOS)) == COUNTS


def test_a_universal_program_is_refused_if_its_slices_differ():
    def merge_with(source):
        build(INTEL_MAC, *correlate("binary"), output="intel", source=source)
        run("llvm-lipo-22", "-create", "app", "intel", "-output", "both")
        return "--binary-file=both", raw

    build(MACOS, *correlate("binary"))
    raw = made_up_run(MACOS)
    assert entry_counts(*merge_with(SOURCE)) == COUNTS
    assert entry_counts(*merge_with(SOURCE + "void more(void) {}")) == COUNTS
    refusal = profkit("merge", *merge_with(SOURCE.replace("tock", "tack")), "-o", "out", status=1)
    assert "fits several architectures" in refusal.stderr


def test_debug_info_in_a_dsym_bundle():
    build(MACOS, "-g", *correlate("debug-info"))
    run("dsymutil-22", "app")
    raw = made_up_run(MACOS, flags=BY_DEBUG_INFO)
    for program in ("app.dSYM", "app"):
        assert entry_counts(f"--debug-info={program}", raw) == COUNTS
    arguments = ["merge", "--text", "--debug-info=app.dSYM", raw, "-o", "-"]
    assert profkit(*arguments).stdout == llvm_profdata(*arguments).stdout


@pytest.mark.parametrize("triple", [MACOS, WINDOWS, WINDOWS_32])
def test_check_by_hashes_and_by_symbols(triple):
    def stale(program):
        options = ["--json", "--min-applied=0", f"--binary={program}"]
        found = json.loads(profkit("check", *options, "app.profdata").stdout)["stale_functions"]
        return {function["name"]: function["status"] for function in found}

    build(triple, *correlate("binary"))
    profkit("merge", "--binary-file=app", made_up_run(triple), "-o", "app.profdata")
    assert stale("app") == stale(build(triple)) == {}
    edited = SOURCE.replace("n > 3 ?", "n > 3 && n < 9 ?").replace("tock", "tack")
    assert stale(build(triple, source=edited)) == {"app.c:tick": "changed", "tock": "gone"}
    assert stale(build(triple, "-fno-profile-instr-generate", source=edited)) == {"tock": "gone"}


def test_objects_and_static_libraries_are_refused():
    build(MACOS, *correlate("binary"))
    run("llvm-ar-22", "rc", "app.a", "app.o")
    for program in ("app.o", "app.a"):
        arguments = [f"--binary-file={program}", made_up_run(MACOS), "-o", "out"]
        assert "give the linked program" in profkit("merge", *arguments, status=1).stderr
    assert not os.path.exists("out")
