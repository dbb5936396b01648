"""Raw files as the runtime's less usual ways of writing leave them."""
import json
import os
import shutil
import struct
import subprocess
import threading
import time
from pathlib import Path

import pytest

from tests.merged import counters, functions, merged_counters, shown, targets
from tests.programs import build, record
from tests.raw_profiles import IR, Function, raw
from tests.support import profkit, run, write

CALLING = """
int calls;
void callee(void) { calls++; }
void (*volatile pointer)(void) = callee;
"""


def test_continuous_mode_writes_no_value_data():
    source = CALLING + "int main(void) { pointer(); pointer(); }"
    record(build("app", source, "-O1", "-fprofile-generate", "-fprofile-continuous"), "%ca")
    assert merged_counters("a")["callee"] == [2]
    assert functions("merged")["main"]["call_targets"] == [[], []]
    # macOS pads the file to whole pages, and another image may follow.
    write("padded", Path("a").read_bytes().ljust(16384, b"\0"))
    write("joined", Path("a").read_bytes() + Path("padded").read_bytes() + Path("a").read_bytes())
    assert merged_counters("padded", "joined")["callee"] == [8]


def test_a_buffer_has_no_value_data():
    source = f"""{CALLING}
    #include <stdio.h>
    unsigned long __llvm_profile_get_size_for_buffer(void); int __llvm_profile_write_buffer(char *);
    int main(void) {{
      static char buffer[1 << 16];
      pointer();
      __llvm_profile_write_buffer(buffer);
      fwrite(buffer, 1, __llvm_profile_get_size_for_buffer(), fopen("buffer", "w"));
    }}"""
    record(build("app", source, "-O1", "-fprofile-generate"), "usual")
    assert merged_counters("buffer")["callee"] == [1]


def test_the_names_of_a_gpu_stand_in_the_vtable_section():
    sections = [
        f"__{end}___llvm_prf_{s}" for s in ("data", "cnts", "names") for end in ("start", "stop")
    ]
    source = f"""extern char {"[], ".join(sections)}[];
    int __llvm_write_custom_profile(const char *, {"char *, " * 6} void *);
    int kernel(void) {{ return 0; }}
    int main(void) {{
      return kernel() + __llvm_write_custom_profile("gpu", {", ".join(sections)}, 0);
    }}"""
    record(build("app", source, "-fprofile-instr-generate"), "a")
    assert merged_counters("gpu.a") == {"kernel": [1], "main": [1]}


def test_llvm_13_does_not_pad_its_binary_ids():
    padded = raw(
        [Function("f", [1], calls=[{1: 5}]), Function("g", [5])], 7, IR, build_id=b"i" * 20
    )
    unpadded = padded[:16] + struct.pack("<Q", 28) + padded[24:116] + padded[120:]
    assert merged_counters(write("a", unpadded * 2)) == {"f": [2], "g": [10]}
    assert targets(functions("merged")["f"]) == {"g": 10}
    assert shown("a")["binary_ids"] == ["69" * 20] * 2


def test_targets_in_another_image_are_named():
    flags = ["-O1", "-xc++", "-fprofile-generate", "-mllvm", "-enable-vtable-value-profiling"]
    common = "struct Shape { virtual int sides(); }; Shape *make(); int ask(Shape *);"
    library = "int Shape::sides() { return 3; } Shape *make() { static Shape s; return &s; }"
    library += "int ask(Shape *shape) { return shape->sides(); }"
    main = """struct Square : Shape { int sides() override; }; int Square::sides() { return 4; }
    int main() { Square square; return make()->sides() + ask(&square) - 7; }"""
    shared = Path("lib.so").resolve()
    run(
        "clang-22",
        "-fno-rtti",
        "-shared",
        "-fPIC",
        *flags,
        write("lib.c", common + library),
        "-o",
        shared,
    )
    run("clang-22", "-fno-rtti", shared, *flags, write("app.c", common + main), "-o", "app")
    record("./app", "a")
    profkit("merge", "--keep-vtable-symbols", "-o", "out", "a")
    for found in (functions("a"), functions("out")):
        assert targets(found["main"]) == {"_ZN5Shape5sidesEv": 1}
        assert targets(found["_Z3askP5Shape"]) == {"_ZN6Square5sidesEv": 1}
        assert [table["name"] for table in found["main"]["vtables"][0]] == ["_ZTV5Shape"]


def test_joined_files_of_other_processes_lend_no_names():
    caller = raw([Function("main", [1], calls=[{1: 4}])], flags=IR)
    other = raw([Function("start", [1]), Function("stranger", [1])], flags=IR)
    profkit("merge", "-o", "out", write("joined", caller + other))
    assert targets(functions("out")["main"]) == {None: 4}


def test_the_file_of_a_running_program_gives_its_counts_so_far():
    # Counting renews the file's time after each write-back. This program does so all the time.
    source = """#include <fcntl.h>
    #include <unistd.h>
    void round_trip(int file) { futimens(file, 0); }
    int main(void) { int file = open("live", O_RDWR); write(1, "", 1); for (;;) round_trip(file); }
    """
    ballast = "".join(f"int f{i}(int x) {{ return x ? {i} : 0; }}\n" for i in range(2000))
    flags = ["-fprofile-instr-generate", "-fprofile-continuous", "-include", "sys/stat.h"]
    environment = {**os.environ, "LLVM_PROFILE_FILE": "%clive"}
    program = build("app", source + ballast, *flags)
    with subprocess.Popen([program], env=environment, stdout=subprocess.PIPE) as running:
        try:
            running.stdout.read(1)
            seen = [merged_counters(*["live"] * 20)["round_trip"][0] for _ in range(3)]
            assert counters("live")["main"][0] == 1
        finally:
            running.kill()
    assert seen == sorted(seen) and seen[-1] <= 20 * counters("live")["round_trip"][0]


def test_a_raw_file_that_is_rewritten_meanwhile_is_never_mixed():
    versions = [raw([Function(f"f{i}", [n] * 20000) for i in range(10)]) for n in (1, 2)]
    write("in", versions[0])
    done = threading.Event()

    def rewrite():
        while not done.is_set():
            for data in versions:
                write("in", data)
                time.sleep(0.01)

    writer = threading.Thread(target=rewrite)
    writer.start()
    try:
        profkit("merge", "--failure-mode=warn", "--report=report", "-o", "out", *["in"] * 400)
    finally:
        done.set()
        writer.join()
    inputs = json.loads(Path("report").read_text())["inputs"]
    assert {i["total_count"] for i in inputs if i["status"] == "merged"} <= {200000, 400000}


def test_under_warn_an_impossible_count_costs_only_its_function():
    torn = [Function("hit", [5], calls=[{1: 5}]), Function("torn", [1, 1 << 63], calls=[{0: 1}])]
    write("a", raw(torn, flags=IR))
    write(
        "b", raw([Function("hit", [1], calls=[{}]), Function("torn", [1, 2], calls=[{}])], flags=IR)
    )
    result = profkit("merge", "--failure-mode=warn", "--report=report", "-o", "out", "a")
    assert counters("out") == {"hit": [5]}
    assert [target["count"] for target in functions("out")["hit"]["call_targets"][0]] == [5]
    assert "'torn'; that function is left out" in result.stderr
    assert json.loads(Path("report").read_text())["conflicts"][0]["function"] == "torn"
    assert merged_counters("--failure-mode=warn", "a", "b") == {"hit": [6], "torn": [1, 2]}
    assert merged_counters("--failure-mode=all", "a", "b") == {"hit": [1], "torn": [1, 2]}
    profkit("merge", "-o", "out", "a", "b", status=1)


LOSSES = {
    "damaged input": b"\x81rforpl\xff",
    "empty input": b"",
    "impossible count": raw([Function("g", [1 << 60])]),
    "other number of counters": raw([Function("f", [1, 2])]),
    "other bitmap": raw([Function("f", [1], bitmap=b"12")]),
    "other hash function": raw([Function("g", [1, 1], 0xF << 60 | 63)], 4),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_strict_refuses_each_loss(loss):
    write("good", raw([Function("f", [1], bitmap=b"1" * (loss == "other bitmap"))]))
    arguments = ["merge", "--failure-mode=warn", "good", write("bad", LOSSES[loss]), "-o"]
    assert "warning" in profkit(*arguments, "out").stderr
    profkit(*arguments, "refused", "--strict", status=1)
    assert not Path("refused").exists()


def test_messages_name_the_real_cause():
    write("lib.c", "int lib(int x) { return x + 1; }")
    run("clang-22", "-fprofile-generate", "-c", "lib.c")
    source = "int lib(int); int main(void) { return lib(-1); }"
    record(build("app", source, "-fprofile-generate", "-ftemporal-profile", "lib.o"), "bare")
    assert "-ftemporal-profile" in profkit("merge", "bare", status=1).stderr

    run("gcc", "--coverage", "lib.c", "app.c", "-o", "gcov")
    run("./gcov")
    for name in ("gcov-lib.gcda", "gcov-lib.gcno"):
        for command in ("merge", "show"):
            assert "it is a gcov file" in profkit(command, name, status=1).stderr

    os.mkdir("runs")
    assert "the directory runs holds no files" in profkit("merge", "runs", status=1).stderr


def test_files_that_stand_in_for_a_profile_are_named():
    write("lfs", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n")
    for kind in ("zip", "gztar"):
        shutil.make_archive("runs", kind, base_dir="lfs")
    causes = {
        "lfs": "Git LFS",
        "runs.zip": "archive",
        "runs.tar.gz": "archive",
        "/bin/sh": "program",
    }
    for name, cause in causes.items():
        assert cause in profkit("merge", "-o", "out", name, status=1).stderr
