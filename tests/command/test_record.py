"""What `profkit record` counts, judged by known counts, callgrind, compilers and llvm-profgen."""
import os
import re
import shutil
from pathlib import Path

import pytest

from bench.accuracy import callgrind
from tests.support import PROFKIT, ROOT, profkit, run, write

pytestmark = pytest.mark.usefixtures("recorder_works")
SOURCES = ROOT / "tests/record_programs"
FLAGS = ["-O2", "-g", "-fdebug-info-for-profiling", "-Wl,--build-id"]


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    program = tmp_path_factory.mktemp("record") / "known"
    run("clang-22", *FLAGS, SOURCES / "known.c", "-o", program)
    return program


def record_text(*arguments, **options):
    result = profkit("record", "--format=text", "-o", "out.txt", *arguments, **options)
    return Path("out.txt").read_text(), result.stderr


def body_of(text, name):
    return re.search(rf"^{re.escape(name)}:\d+:\d+\n((?: .*\n)*)", text, re.M)[1]


def hottest_line(text, name):
    return max(map(int, re.findall(r"^ [\d.]+: (\d+)", body_of(text, name), re.M)))


def calls(body, target):
    return sum(map(int, re.findall(rf" {target}:(\d+)", body)))


def targets_are_three_to_one(text):
    body = body_of(text, "dispatch")
    return calls(body, "often") / calls(body, "seldom") == pytest.approx(3, rel=0.05)


@pytest.mark.parametrize("mode", ["calls", "system", "clock"])
def test_indirect_calls_have_their_known_shares(known, mode):
    """Also where the program makes a system call or reads the clock every microsecond."""
    text, notes = record_text("--", known, mode, 300)
    assert targets_are_three_to_one(text)
    assert re.search(r"traced \d+ instructions in \d+ bursts of 1 thread", notes)
    assert "cannot be followed" not in notes


def test_threads_count_by_their_work(known):
    text, _ = record_text("--", known, "threads", 700)
    assert 2 < hottest_line(text, "second_thread") / hottest_line(text, "first_thread") < 4.5


def test_slow_code_is_not_counted_by_its_time(known):
    text, _ = record_text("--", known, "slow", 500)
    assert 0.25 < hottest_line(text, "divide") / hottest_line(text, "compute") < 4


def test_counts_agree_with_callgrind():
    program = Path("words").resolve()
    run("clang++-22", *FLAGS, SOURCES / "words.cpp", "-o", program)
    callgrind.run_callgrind(program, ["20"], Path("exact").resolve())
    profkit("record", "--save=words.data", "--", program, 400)
    code, exact = callgrind.disassemble(program), callgrind.read_callgrind(Path("exact"))
    sampled = callgrind.read_recording(PROFKIT, program, code, Path("words.data"))
    assert callgrind.block_overlap(code, exact, sampled) > 0.75
    assert callgrind.judge_branches(code, exact, sampled)[0] < 0.05


def test_clang_promotes_the_usual_target(known):
    profkit("record", "-o", "known.afdo", "--", known, "calls", 200)
    use = ["-fprofile-sample-use=known.afdo", "-Rpass=pgo-icall-prom|sample-profile"]
    remarks = run("clang-22", *FLAGS[:3], *use, "-c", SOURCES / "known.c").stderr
    assert "Promote indirect call to often" in remarks


def test_gcc_reads_its_format():
    run("gcc", "-O2", "-g", SOURCES / "known.c", "-o", "known")
    profkit("record", "--format=gcc", "-o", "known.gcov", "--", "./known", "calls", 200)
    use = ["-fauto-profile=known.gcov", "-fdump-ipa-afdo-blocks-details=dump"]
    run("gcc", "-O2", "-g", *use, "-c", SOURCES / "known.c")
    dispatch = re.search(r"^void dispatch .*?^}", Path("dump").read_text(), re.M | re.S)[0]
    assert max(map(int, re.findall(r"count (\d+)", dispatch))) > 1000


@pytest.mark.parametrize("probes", [False, True])
def test_contexts_tell_callers_apart(probes):
    flags = ["-fpseudo-probe-for-profiling"] if probes else FLAGS
    frames = ["-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer"]
    run("clang-22", "-O2", "-g", *flags, *frames, SOURCES / "known.c", "-o", "known")
    plain = ["--csspgo-preinliner=0", "--gen-cs-nested-profile=0", "--csprof-merge-cold-context=0"]
    text, notes = record_text("--contexts", *plain, "--", "./known", "contexts", 200)
    assert ("!CFGChecksum" in text) == probes and "prologue" not in notes
    contexts = dict(re.findall(r"^\[(.* @ choose)\]:\d+:\d+\n((?: .*\n)*)", text, re.M))
    assert {re.sub(r":[\d.]+", "", name) for name in contexts} == {
        "main @ left @ choose",
        "main @ right @ choose",
    }
    for name, body in contexts.items():
        assert [calls(body, "often") > 0, calls(body, "seldom") > 0] == [
            "left" in name,
            "right" in name,
        ]


def test_a_saved_recording_is_read_later_and_by_llvm(known):
    text, _ = record_text("--save=known.data", "--", known, "calls", 100)
    shutil.copy(known, "renamed")
    assert profkit("gen", "-b", "renamed", "--format=text", "-o", "-", "known.data").stdout == text
    llvm = ["llvm-profgen-22", f"--binary={known}", "--format=text", "-o", "llvm.txt"]
    run(*llvm, "--perfdata=known.data")
    assert Path("llvm.txt").read_text() == text
    run("clang-22", *FLAGS, "-O1", SOURCES / "known.c", "-o", "known")
    assert "build" in profkit("gen", "-b", "known", "-o", "x", "known.data", status=1).stderr


def test_libraries_that_take_turns_at_one_address_get_their_own_profiles(known):
    for name in ("one", "two"):
        source = f"""volatile int sink;
            __attribute__((noinline)) void {name}(void) {{ sink += {ord(name[0])}; }}
            void run(void) {{ for (int i = 0; i < 1000000; i++) {name}(); }}"""
        run("clang-22", *FLAGS, "-shared", "-fPIC", write("lib.c", source), "-o", f"{name}.so")
    options = ["--binary=one.so", "--binary=two.so", "--format=text", "-o", "profiles"]
    profkit("record", *options, "--", known, "none", 300, "./one.so", "./two.so")
    counts = [hottest_line(Path(f"profiles/{n}.so.txt").read_text(), n) for n in ("one", "two")]
    assert 0.4 < counts[0] / counts[1] < 2.5


def test_children_orphans_and_exec_are_followed(known):
    script = f"({known} calls 150 &) | cat; exec {known} contexts 150"
    text, notes = record_text("--binary", known, "--", "sh", "-c", script)
    assert targets_are_three_to_one(text) and hottest_line(text, "choose")
    assert "left processes running" not in notes


def test_work_that_outlives_the_command_is_reported(known):
    os.mkfifo("gate")
    script = f"cat gate >/dev/null 2>&1 & {known} calls 50"
    try:
        notes = profkit("record", "--save=x", "--", "sh", "-c", script).stderr
    finally:
        Path("gate").write_text("")
    assert "left processes running" in notes


@pytest.mark.skipif(os.geteuid() != 0, reason="the other tests run as an ordinary user already")
def test_an_ordinary_user_can_record_but_not_the_programs_of_others(known, tmp_path):
    for source in (PROFKIT, known):
        shutil.copy(source, ".")
    tmp_path.chmod(0o777)
    user = {"user": 65534, "group": 65534, "extra_groups": []}
    command = ["./profkit", "record", "--save=out.data"]
    run(*command, "--", "./known", "calls", 100, **user)
    assert targets_are_three_to_one(
        profkit("gen", "-b", known, "--format=text", "-o", "-", "out.data").stdout
    )
    assert "run as root" in run(*command, f"--pid={os.getpid()}", status=1, **user).stderr


def test_overhead_and_duration_bound_the_tracing(known):
    def traced(*options):
        notes = profkit("record", "--save=x", *options, "--", known, "calls", 400).stderr
        return int(re.search(r"in (\d+) bursts", notes)[1]), notes

    most, _ = traced()
    few, notes = traced("--overhead=0.2%")
    assert 0 < few < most / 2
    assert "has not converged" in notes and "raise --overhead" in notes
    assert traced("--duration=0.1")[0] < most


def test_a_steady_program_converges(known):
    assert "known has converged" in record_text("--", known, "calls", 600)[1]


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        ("-- touch ran", 1, "name the profile with -o"),
        ("-o x", 1, "either the command"),
        ("-o x --pid=1 -- touch ran", 1, "either the command"),
        ("-o x --pid=99999999", 1, "no process 99999999"),
        ("-o x --overhead=0 -- touch ran", 1, "above 0"),
        ("-o x --duration=-1 -- touch ran", 1, "--duration takes"),
        ("--save=x --format=gcc -- touch ran", 1, "makes no profile"),
        ("-o x --contexts --format=gcc -- touch ran", 1, "no calling contexts"),
        ("-o x --save=x -- touch ran", 1, "same file"),
        ("-o x -- ./script", 1, "name that with --binary"),
        ("-o x -- touch ran", 1, "no debug information"),
        ("--save=script -- ./script", 1, "script"),
        ("-o no/x --binary=known -- touch ran", 1, "no/x"),
        ("--save=no/x -- touch ran", 1, "no/x"),
        ("-o x -- ./missing", 127, "missing"),
        ("--save=x -- /dev/null", 126, "Permission denied"),
    ],
)
def test_mistakes_show_before_the_program_runs(known, arguments, status, words):
    write("script", "#!/bin/sh\ntouch ran\n").chmod(0o755)
    Path("known").symlink_to(known)
    assert words in profkit("record", *arguments.split(), status=status).stderr
    assert sorted(os.listdir()) == ["known", "script"]


def test_a_recording_outlives_a_wrong_binary(known, tmp_path):
    run("clang-22", *FLAGS, write("other.c", "int main(void) { return 0; }"), "-o", "other")
    arguments = ["-o", "x", "--binary=other", "--", known, "calls", 100]
    notes = profkit("record", *arguments, status=1, env={**os.environ, "TMPDIR": tmp_path}).stderr
    kept = re.search(r"kept for profkit gen as (.*)", notes)[1]
    text = profkit("gen", "-b", known, "--format=text", "-o", "-", kept).stdout
    assert targets_are_three_to_one(text)


@pytest.mark.parametrize("number", [101, 310], ids=["ptrace", "process_vm_readv"])
def test_a_container_that_forbids_tracing_is_told_what_to_allow(number):
    run("clang-22", SOURCES / "forbid.c", "-o", "forbid")
    # LeakSanitizer needs ptrace too.
    environment = {**os.environ, "LSAN_OPTIONS": "detect_leaks=0"}
    command = ["./forbid", number, PROFKIT, "record", "--save=x", "--", "touch", "ran"]
    assert "--cap-add=SYS_PTRACE" in run(*command, status=1, env=environment).stderr
    assert not Path("ran").exists()
