"""What only the Windows build does, under Wine."""
import json
import os
import zipfile
from pathlib import Path

import pytest

from tests.merged import counters, merged_counters
from tests.raw_profiles import Function, raw
from tests.support import PORT, PROFKIT, ROOT, drop_in, profkit, run, write

pytestmark = pytest.mark.skipif(PORT != "windows", reason="only for Windows")
BUILD = PROFKIT.parent
MINGW = "x86_64-w64-mingw32"
RUN = raw([Function("f", [1])])


def windows_path(path):
    return "Z:" + str(Path(path).absolute()).replace("/", "\\")


@pytest.fixture
def unzipped():
    archive = max(BUILD.glob("profkit-*.zip"), key=os.path.getmtime)
    zipfile.ZipFile(archive).extractall()
    return Path(archive.stem)


def test_wildcards_are_expanded_as_no_shell_does_it():
    for name in ("runs/1.profraw", "runs/é.profraw", "runs/notes.txt"):
        write(name, RUN)
    assert merged_counters("runs\\*.profraw") == merged_counters("runs/?.profraw") == {"f": [2]}
    assert "*.none: No such file" in profkit("merge", "-o", "out", "*.none", status=1).stderr


def test_backslashes_and_drives_in_arguments_lists_and_response_files():
    path = windows_path(write("new runs/today/1.profraw", RUN))
    write("next/two", RUN)
    write("words", f'"{path}" next\\two\r\n-o next\\out\r\n'.encode("utf-16"))
    write("list", f"{path}\r\n10,NEXT\\Two\r\n")
    profkit("merge", "@words", "-f", "list", f"\\\\?\\{path}", "next\\..\\new runs\\")
    assert counters("next/out") == {"f": [15]}


def test_nul_takes_an_output():
    profkit("merge", "-o", "NUL", write("in", RUN))
    assert os.listdir() == ["in"]


def test_the_zip_has_the_drop_in_names(unzipped):
    tools = unzipped / "libexec/profkit"
    run("wine", tools / "llvm-profdata.exe", "merge", "-o", "out", write("in", RUN))
    assert counters("out") == {"f": [1]}
    for name in ("llvm-profdata", "llvm-cov", "llvm-profgen"):
        assert f"USAGE: {name} " in run("wine", tools / f"{name}.exe", "--help").stdout


def test_a_program_uses_the_dll(unzipped):
    program = unzipped / "bin/jit.exe"
    source = ROOT / "examples/jit_writer.c"
    run(
        f"{MINGW}-gcc",
        source,
        f"-I{unzipped}/include",
        f"-L{unzipped}/lib",
        "-lprofkit",
        "-o",
        program,
    )
    run("wine", program, "instr", "sample")
    assert counters("instr")["collatz"][0] > 0


@pytest.mark.parametrize("language", ["c", "c++"])
def test_the_header_needs_nothing_of_gcc(language):
    flags = ["--target=x86_64-windows-msvc", "-ffreestanding", "-pedantic-errors", "-fsyntax-only"]
    write("string.h", "size_t strlen(const char *text);\n")  # MSVC's library is not at hand
    poison = write("poison.h", "#include <stddef.h>\n#pragma GCC poison __attribute__ __typeof__\n")
    run(
        "clang-22",
        *flags,
        "-x",
        language,
        "-include",
        poison,
        "-I.",
        f"-I{ROOT}/include",
        ROOT / "include/profkit.h",
    )


SOURCE = """static int is_third(int n) { return n % 3 == 0; }
int main(void) {
    int thirds = 0;
    for (int i = 0; i < 10; i++)
        if (is_third(i))
            thirds++;
    if (thirds != 4)
        return 1;
}
"""
LINE_COUNTS = {1: 10, 2: 1, 3: 1, 4: 11, 5: 10, 6: 4, 7: 1, 8: 0, 9: 1}
# What the profile runtime, which MSVC compiled, expects of MSVC's own library.
GLUE = """unsigned long long __security_cookie;
__asm__(".text; .globl __chkstk, __security_check_cookie;"
        "__chkstk: jmp ___chkstk_ms; __security_check_cookie: ret");
"""


@pytest.fixture
def windows_run():
    """app.exe, with the paths that a compiler on Windows records, and the profile of its run."""
    write("src/app.c", SOURCE)
    flags = ["-fprofile-instr-generate", "-fcoverage-mapping"]
    paths = [
        f"-fcoverage-compilation-dir={windows_path('build')}",
        "-fcoverage-prefix-map=src/=..\\src\\",
    ]
    run("clang-22", f"--target={MINGW}", *flags, *paths, "-c", "src/app.c")
    runtime = next(BUILD.glob("compiler-rt/**/clang_rt.profile-x86_64.lib"))
    libgcc = run(f"{MINGW}-gcc", "-print-libgcc-file-name").stdout.strip()
    link = ["-fuse-ld=lld", "-nodefaultlibs", "-Wl,-u,__llvm_profile_runtime,-Xlink=-nodefaultlib"]
    libraries = "-lmingw32 -lmoldname -lmingwex -lucrt -lkernel32 -lws2_32 -ladvapi32".split()
    objects = ["app.o", write("glue.c", GLUE), runtime, libgcc]
    run("clang-22", f"--target={MINGW}", *link, *objects, *libraries, "-o", "app.exe")
    run("wine", "app.exe")


def line_counts(lcov):
    lines = (line[3:].split(",") for line in lcov.splitlines() if line.startswith("DA:"))
    return {int(fields[0]): int(fields[1]) for fields in lines}


def test_llvm_cov_reads_a_windows_run(windows_run):
    profkit("merge", "-o", "app.profdata", "default.profraw")
    program = ["app.exe", "-instr-profile=app.profdata"]
    assert (
        line_counts(run(drop_in("llvm-cov"), "export", "-format=lcov", *program).stdout)
        == LINE_COUNTS
    )
    files = json.loads(run(drop_in("llvm-cov"), "export", *program).stdout)["data"][0]["files"]
    assert [file["filename"] for file in files] == [windows_path("src/app.c")]
    for source in ("src\\app.c", "src/app.c", "src"):
        assert (
            "4|            thirds++;" in run(drop_in("llvm-cov"), "show", *program, source).stdout
        )
    run(drop_in("llvm-cov"), "show", *program, "-format=html", "-output-dir=pages")
    assert any("thirds++" in page.read_text() for page in Path("pages").rglob("app.c.html"))


FILTER = r"""#include <stdio.h>
int main(int argc, char **argv) {
    for (char name[99]; scanf("%98s", name) == 1;)
        printf("%s<%s><%s>\n", name, argv[1], argv[2]);
}
"""


def test_a_child_gets_its_arguments_and_streams(windows_run):
    run(f"{MINGW}-gcc", write("my tools/filter.c", FILTER), "-o", "my tools/filter.exe")
    profkit("merge", "-o", "app.profdata", "default.profraw")
    demangler = [f"-Xdemangler={word}" for word in ("filter", 'a \\"b"', "c d\\")]
    command = ["report", "app.exe", "-instr-profile=app.profdata", "-show-functions", "src"]
    environment = {**os.environ, "WINEPATH": windows_path("my tools")}
    table = run(drop_in("llvm-cov"), *command, *demangler, env=environment).stdout
    assert 'main<a \\"b"><c d\\> ' in table


def test_cov_reads_a_windows_run(windows_run):
    assert "app.c" in profkit("cov", "--lcov=out", ".").stdout
    assert line_counts(Path("out").read_text()) == LINE_COUNTS
