"""`gen` on each kind of binary and of debug information, beside llvm-profgen."""
import os
import re
from pathlib import Path

import pytest

from tests.gen_support import BIAS, CONTEXTS, PROBES, PROGRAMS, SOURCES
from tests.gen_support import agreed, attempt, build, llvm, ours, refusal, script, totals
from tests.recordings import PerfData, script_of
from tests.support import profkit, run, write

AARCH64 = "--target=aarch64-linux-gnu"
KINDS = {
    "DWARF 4": ["-gdwarf-4"],
    "DWARF 5": ["-gdwarf-5", "-ffunction-sections"],
    "64-bit DWARF": ["-gdwarf64"],
    "shared library": ["-shared", "-Wl,-Bsymbolic"],
    "AArch64": [AARCH64],
    "AArch64 with probes": [AARCH64, PROBES, "-mbranch-protection=pac-ret"],
    "zlib sections": ["-gz=zlib"],
    "zstd sections": ["-gz=zstd"],
    "split functions": ["-fbasic-block-sections=all"],
    "flow-sensitive discriminators": ["-mllvm", "-enable-fs-discriminator"],
    "link-time optimisation": ["-flto"],
}


@pytest.mark.parametrize("kind", KINDS)
def test_kinds_of_binary(kind):
    program = build("app", *KINDS[kind])
    assert "mix" in agreed("app", f"--perfscript={script(program)}")
    agreed("app", f"--perfscript={script(program, stacks=True)}", *CONTEXTS)


def test_sizes_of_calls_inlined_into_a_coroutine():
    program = build_virtual(PROBES, "-ffunction-sections")
    budget = "--sample-profile-inline-limit-min=30", "--sample-profile-inline-limit-max=30"
    agreed("app", f"--perfscript={script(program, stacks=True)}", *budget)


def test_fixed_address_needs_no_mapping():
    program = build("app", "-no-pie")
    write("bare", script_of(program.samples(300)))
    assert agreed("app", "--perfscript=bare") == ours("app", script(program, bias=0))
    assert "will use preferred address" in attempt("app", "bare").stderr


@pytest.mark.parametrize("flags", [[], ["-gsplit-dwarf"]])
def test_built_by_gcc(flags):
    agreed("app", f"--perfscript={script(build('app', *flags, compiler='gcc'))}")


@pytest.mark.parametrize("compiler, version", [("clang-22", 4), ("clang-22", 5), ("gcc", 4)])
def test_split_dwarf(compiler, version):
    recording = script(build("app", f"-gdwarf-{version}", "-gsplit-dwarf", compiler=compiler))
    profile = agreed("app", f"--perfscript={recording}")
    assert " step:" in profile
    run("llvm-dwp-22", "-e", "app", "-o", "elsewhere.dwp")
    next(Path().glob("*other_unit.dwo")).unlink()
    assert "other_unit.dwo would be lost" in refusal("app", recording)
    partial = attempt("app", recording, "--skip-missing-dwo")
    assert "not loaded for 1 modules" in partial.stderr and " step:" not in partial.stdout
    next(Path().glob("*.dwo")).unlink()
    assert agreed("app", f"--perfscript={recording}", "--dwp=elsewhere.dwp") == profile
    os.rename("elsewhere.dwp", "app.dwp")
    assert ours("app", recording) == profile


def test_separate_debug_file():
    recording = script(build("app"))
    profile = ours("app", recording)
    run("llvm-objcopy-22", "--only-keep-debug", "app", "app.debug")
    run("llvm-objcopy-22", "--strip-all", "app")
    assert "no debug information" in refusal("app", recording)
    assert ours("app", recording, "--debug-binary=app.debug") == profile
    run("llvm-objcopy-22", "--add-gnu-debuglink=app.debug", "app")
    assert ours("app", recording) == profile
    assert "--debug-binary" in refusal("app.debug", recording)
    other = build("other", "-O1")
    assert other.build_id.hex() in refusal("app", recording, "--debug-binary=other")


def test_a_missing_split_file_matters_only_if_it_has_samples():
    program = build("app", "-gsplit-dwarf")
    next(Path().glob("*other_unit.dwo")).unlink()
    here, there = (f"{program.functions[name]:16x}\n" for name in ("leaf", "other_unit"))
    assert "leaf:" in ours("app", write("here", here))
    assert "would be lost" in refusal("app", write("both", here + there))


def test_debug_file_of_another_build_without_build_ids():
    no_id = "-Wl,--build-id=none"
    recording = script(build("app", no_id))
    profile = ours("app", recording)
    run("llvm-objcopy-22", "--only-keep-debug", "app", "app.debug")
    run("llvm-objcopy-22", "--strip-all", "--add-gnu-debuglink=app.debug", "app")
    assert ours("app", recording) == profile
    build("app.debug", no_id, "-gdwarf-4")
    assert "no debug information" in refusal("app", recording)
    build("other", no_id, "-O1")
    assert ".text differs" in refusal("app", recording, "--debug-binary=other")


def test_a_rebuilt_binary_is_refused_by_its_code():
    program = build("app")
    addresses = "".join(f"{sample.stack[0]:16x}\n" for sample in program.samples(100))
    inputs = [script(program), write("plain", addresses)]
    inputs.append(write("counts", ours("app", inputs[0], "--skip-symbolization")))
    build("app", "-O0", f"-Wl,-Ttext={min(program.code):#x}")
    for path in inputs:
        assert f"{path}: it is not of this build of app" in refusal("app", path)


def test_kernel_image_at_a_random_address():
    text = 0xFFFFFFFF81000000
    write("kernel.lds", f"SECTIONS {{ .text {text:#x} : {{ _text = .; *(.text*) }} }}")
    program = build("vmlinux", "-fno-pic", "-mcmodel=kernel", "-static", "-Wl,-T,kernel.lds")
    slide, samples = 0x1A000000, program.samples(300)
    place = f"[{text + slide:#x}(0x100000) @ {text + slide:#x}]"
    lines = script_of(sample.moved(slide) for sample in samples)
    write("script", f"PERF_RECORD_MMAP -1/0: {place}: x [kernel.kallsyms]_text\n{lines}")
    profile = agreed("vmlinux", "--kernel", "--perfscript=script")
    data = PerfData()
    data.map_kernel(text + slide, 0x100000)
    data.add(7, samples[:100], slide)
    data.add(8, samples[100:], slide)
    assert ours("vmlinux", write("perf.data", data.content())) == profile
    assert "no kernel is found" in refusal("vmlinux", write("bare", lines))


def test_discarded_functions_do_not_lend_their_lines():
    body = "".join(f"sink = sink * {i};\n" for i in range(2000))
    write("unused.c", f"extern volatile int sink;\nvoid unused(void) {{\n{body}}}\n")
    source = write("all.c", f'#include "{PROGRAMS}/shapes.c"\n#include "unused.c"\n').resolve()
    flags = ["-ffunction-sections", "-Wl,--gc-sections"]
    program = build("app", *flags, sources=[source, PROGRAMS / "other_unit.c"])
    assert ours("app", script(program)) == ours("whole", script(build("whole", *flags)))


def test_callers_without_debug_information_only_end_the_context():
    run("clang-22", "-O2", "-c", "-fPIC", PROGRAMS / "other_unit.c")
    program = build("app", sources=[PROGRAMS / "shapes.c", "other_unit.o"])
    write("script", program.mapping_line() + script_of(program.samples(50, "other_unit"), True))
    assert totals(ours("app", "script", *CONTEXTS))["[leaf]"][0] > 0


def test_line_tables_need_start_lines():
    def with_line_tables(name, *flags):
        run("clang-22", "-O2", "-c", "-fPIC", "-gline-tables-only", *flags, PROGRAMS / f"{name}.c")
        sources = [f"{name}.o" if source.stem == name else source for source in SOURCES]
        return script(build("app", sources=sources))

    assert "add -fdebug-info-for-profiling" in refusal("app", with_line_tables("shapes"))
    result = attempt("app", with_line_tables("other_unit"))
    assert "which line other_unit starts" in result.stderr
    assert "leaf" in totals(result.stdout) and "other_unit" not in totals(result.stdout)
    assert "other_unit" in totals(
        ours("app", with_line_tables("other_unit", "-fdebug-info-for-profiling"))
    )


def test_functions_that_only_the_symbol_table_has():
    run("clang-22", "-O2", "-c", "-fPIC", PROBES, PROGRAMS / "other_unit.c")
    program = build("app", PROBES, sources=[PROGRAMS / "shapes.c", "other_unit.o"])
    assert "other_unit" in totals(agreed("app", f"--perfscript={script(program)}"))
    assert "other_unit" not in totals(
        agreed("app", "--ps=perf.script", "--load-function-from-symbol=0")
    )
    addresses = write("plain", "".join(f"{at:16x}\n" for at in program.code))
    result = attempt("app", addresses)
    assert "without debug information" in result.stderr and "CFGChecksum" not in result.stdout


def test_of_aliases_without_dwarf_the_first_symbol_names_the_function():
    write(
        "unit.s",
        """.globl other_unit, twin
        .type twin.cold, @function; .type other_unit, @function; .type twin, @function
        twin.cold: ret; .size twin.cold, 1
        other_unit: twin: nop; ret; .size other_unit, 2; .size twin, 2
        """,
    )
    run("clang-22", "-c", "unit.s")
    program = build("app", PROBES, sources=[PROGRAMS / "shapes.c", "unit.o"])
    assert " other_unit:" in agreed("app", f"--perfscript={script(program)}")


def build_virtual(*flags):
    flags = ("-std=c++20", "-fno-rtti", "-fno-exceptions", "-shared", *flags)
    return build("app", *flags, "-Wl,-Bsymbolic", sources=[PROGRAMS / "virtual.cc"])


@pytest.mark.parametrize("flags", [[], [PROBES]])
def test_coroutines(flags):
    program = build_virtual(*flags)
    assert "ticks" in agreed("app", f"--perfscript={script(program)}")
    agreed("app", f"--perfscript={script(program, stacks=True)}", *CONTEXTS)
    for limit in (20, 60) if flags else ():
        budget = [f"--sample-profile-inline-limit-{end}={limit}" for end in ("min", "max")]
        agreed("app", "--perfscript=perf.script", *budget)


def test_vtable_counts():
    program = build_virtual()
    symbols = run("llvm-nm-22", "app").stdout
    square = int(re.search(r"(\w+) . _ZTV6Square", symbols)[1], 16)
    segments = re.findall(r"LOAD +(\S+) (\S+) .* RW ", run("llvm-readelf-22", "-l", "app").stdout)
    offset, address = (int(field, 16) & ~0xFFF for field in segments[0])
    call = next(
        at
        for at, (name, to, _) in program.code.items()
        if name == "callq" and not to and at > program.functions["main"]
    )
    access = f"1 0x8 [0x40]: PERF_RECORD_SAMPLE(IP, 0x4002): 7/7: {call + BIAS:#x} period: 9 addr: "
    place = f"[{address + BIAS:#x}(0x1000) @ {offset:#x} 00:00 0 0]"
    write(
        "accesses",
        f"0 0x8 [0x60]: {program.mapping_line(BIAS)}"
        f"0 0x8 [0x60]: PERF_RECORD_MMAP2 7/7: {place}: r--p {program.path}\n"
        + f"{access}{square + 16 + BIAS:#x}\n" * 3
        + f"{access}0x10\n",
    )
    arguments = [f"--perfscript={script(program)}", "--data-access-perftrace=accesses"]
    assert "vtables _ZTV6Square:3" in ours("app", *arguments)
    assert ours("app", *arguments) == llvm("app", *arguments)
    assert "vtables _ZTV6Square:6" in ours("app", *arguments, arguments[1])


def test_symbol_list():
    build("app")
    write("counts", "0\n0\n")
    flags = ["--fill-zero-for-all-funcs", "--populate-profile-symbol-list"]
    profkit("gen", "-b", "app", "-o", "out", *flags, "counts")
    listing = profkit("show", "--sample", "--show-prof-sym-list", "out").stdout
    assert listing.endswith("\nodd\nother_unit\ntail_inner\ntail_outer\nunrolled\n")


def test_what_is_no_binary():
    recording = script(build("app"))
    whole = Path("app").read_bytes()
    assert "COFF" in refusal(write("app.exe", b"MZ" + bytes(200)), recording)
    assert "not an ELF" in refusal(write("app.sh", "#!/bin/sh\n"), recording)
    assert "cut short" in refusal(write("cut", whole[: len(whole) // 2]), recording)
    assert "only x86-64" in refusal(write("riscv", whole[:18] + b"\xf3" + whole[19:]), recording)
    assert "Input binary(absent) doesn't exist" in refusal("absent", recording)


@pytest.mark.parametrize("link", [["-r"], ["-5", "-r"], ["-M", "/moved/common.debug"]])
def test_debug_info_that_dwz_shares_between_programs(link):
    recording = script(build("app", compiler="gcc"))
    profile = ours("app", recording)
    os.mkdir("bin")
    for name in ("app", "other"):
        write(f"bin/{name}", Path("app").read_bytes())
    run("dwz", "-m", "bin/common.debug", *link, "bin/app", "bin/other")
    assert ours("bin/app", recording) == profile
    os.rename("app", "bin/common.debug")
    assert "common.debug, which is missing or from another build" in refusal("bin/app", recording)
