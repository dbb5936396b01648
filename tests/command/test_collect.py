import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.programs import COUNTING, build, entry_counts, record
from tests.support import PROFKIT, profkit, run, write

# A raw profile of over a megabyte, so that sums are saved while the command runs.
LARGE = COUNTING + "void %s(void) {}" % ("x" * 600000)
FLAGS = ["-fprofile-instr-generate", "-mllvm", "-enable-name-compression=false"]
FORKING = """
#include <stdlib.h>
#include <unistd.h>
void tick(void) {}
void in_library(void);
int main(int argc, char **argv) {
  for (int i = 0; i < 40; i++)
    if (!fork()) { usleep(i * atoi(argv[1])); tick(); in_library(); return 0; }
}
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("collect") / "count", LARGE, *FLAGS)


def collect(script, *options, **how):
    return profkit("collect", "-o", "out", *options, "--", "sh", "-c", script, **how)


def start(script):
    command = [PROFKIT, "collect", "-o", "out", "--", "sh", "-c", script]
    # A shell starts a background job, such as these tests may be, with SIGINT ignored.
    return subprocess.Popen(
        command,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def ticks():
    return entry_counts("--function=^tick$", "out")["tick"]


def test_result_is_the_merge_of_the_runs(program):
    result = collect(f"cd / && seq 30 | xargs -n1 -P4 {program}; exit 3", "--json", status=3)
    account = json.loads(result.stdout)
    assert (account["files"], account["status"], account["complete"]) == (30, 3, True)
    assert os.listdir() == ["out"]
    profkit("merge", "-o", "merged", *[record(program, f"{n}.raw", n) for n in range(1, 31)])
    assert Path("out").read_bytes() == Path("merged").read_bytes()


def test_files_are_deleted_while_the_command_runs(program):
    wait = "while ls out.collect | grep -q profraw; do sleep 0.01; done"
    collect(f"{program} 1; {program} 2; {wait}; {program} 4", timeout=60)
    assert ticks() == 7


def test_forks_that_outlive_the_command_and_shared_libraries():
    library = build("part.so", "void in_library(void) {}", "-shared", "-fPIC", *FLAGS)
    forking = build("forking", FORKING, library, *FLAGS)
    collect(f"{forking} 0; {forking} 5000")
    counts = entry_counts("out")
    assert (counts["tick"], counts["in_library"]) == (80, 80)


def test_reused_process_id(program):
    collect(
        f'export LLVM_PROFILE_FILE=$(echo "$LLVM_PROFILE_FILE" | sed s/%p/7/); '
        f"seq 20 | xargs -n1 -P4 {program}"
    )
    assert ticks() == 210


def test_file_is_left_alone_while_its_writer_has_it_open(program):
    record(program, "whole", 5)
    collect(
        f"exec 3>out.collect/slow.profraw; head -c 100 whole >&3; {program} 1; {program} 2; "
        "until ls out.collect | grep -q sum-; do sleep 0.01; done; tail -c +101 whole >&3"
    )
    assert ticks() == 8


def test_damaged_and_foreign_files_are_set_aside(program):
    record(program, "whole", 5)
    record(build("other", COUNTING, "-fprofile-generate"), "ir", 9)
    script = f"{program} 1; {program} 2; until ls out.collect | grep -q sum-; do sleep 0.01; done"
    script += "; cd out.collect; head -c 300 ../whole >cut.profraw; : >empty.profraw"
    result = collect(f"{script}; cp ../ir ir.profraw; {program} 4", "--json")
    assert ticks() == 7
    paths = sorted(entry["path"] for entry in json.loads(result.stdout)["set_aside"])
    assert [path.split("-")[-1] for path in paths] == ["cut.profraw", "empty.profraw", "ir.profraw"]
    assert all(path in result.stderr and Path(path).exists() for path in paths)
    collect(f"{program} 1")
    assert ticks() == 1 and all(Path(path).exists() for path in paths)


def test_nothing_outside_the_folder_is_deleted(program):
    Path("elsewhere").mkdir()
    raw = Path(record(program, "elsewhere/a.profraw", 5))
    Path("out.collect").symlink_to("elsewhere")
    profkit("collect", "--resume", "-o", "out", status=1)
    Path("out.collect").unlink()
    collect(f"ln -s ../{raw} out.collect/link.profraw; {program} 1", "--work-dir=.")
    assert ticks() == 1 and raw.exists()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_signals_reach_the_command(program, number):
    process = start(f"{program} 2; : >ready; exec sleep 60")
    wait_for(Path("ready").exists)
    process.send_signal(number)
    assert process.wait() == 128 + number
    assert ticks() == 2


def test_kill_at_any_moment_counts_each_file_once(program):
    raw = record(program, "one", 1)
    delay = random.Random(1).uniform
    for _ in range(8):
        arrive = f"cp {raw} next; mv next out.collect/$i.profraw; echo >>done"
        process = start(f": >done; for i in $(seq 25); do {arrive}; done; : >over")
        wait_for(Path("done").exists)
        time.sleep(delay(0, 0.1))
        process.kill()
        process.wait()
        wait_for(Path("over").exists)
        resume = [PROFKIT, "collect", "--resume", "-o", "out"]
        with subprocess.Popen(resume) as interrupted:
            time.sleep(delay(0, 0.02))
            interrupted.kill()
        run(*resume)
        assert ticks() == 25 and not Path("out.collect").exists()
        for name in ("out", "done", "over"):
            os.unlink(name)


def test_resume_skips_files_that_a_sum_has_counted(program):
    write("out.collect/owner", "")
    profkit("merge", record(program, "out.collect/taken-2-a.profraw", 1), "-o", "sum")
    write("out.collect/sum-1.profdata", "replaced")
    os.rename("sum", "out.collect/sum-2.profdata")
    record(program, "out.collect/taken-3-b.profraw", 10)
    record(program, "out.collect/b.profraw", 100)
    assert "--resume" in collect("true", status=1).stderr
    profkit("collect", "--resume", "-o", "out")
    assert ticks() == 111 and os.listdir() == ["out"]


def test_slow_survivor_is_left_for_resume(program):
    survivor = f"(until [ -e go ]; do sleep 0.01; done; {program} 10) >/dev/null 2>&1 &"
    assert "--resume" in collect(f"{program} 1; {survivor}", "--linger=0").stderr
    assert ticks() == 1
    write("go", "")
    profkit("collect", "--resume", "--linger=60", "-o", "out")
    assert ticks() == 11 and not Path("out.collect").exists()


def test_runs_after_the_end_are_added_to_the_output(program):
    pattern = collect(f"{program} 1; printenv LLVM_PROFILE_FILE").stdout.strip()
    record(program, pattern, 10)
    profkit("collect", "--resume", "-o", "out")
    assert ticks() == 11


def test_failure_to_save_loses_nothing(program):
    script = f"ulimit -Sf unlimited; {program} 1; {program} 2"
    limited = f"ulimit -Sf 8; exec {PROFKIT} collect -o out -- sh -c '{script}'"
    assert "--resume" in run("sh", "-c", limited, status=1).stderr
    profkit("collect", "--resume", "-o", "out")
    assert ticks() == 3


def test_two_collections_cannot_share_an_output():
    result = collect(f"{PROFKIT} collect -o out -- true", status=1)
    assert "another collection" in result.stderr


def test_an_earlier_output_never_passes_for_new():
    assert "instrumented" in collect("true").stderr and not os.listdir()
    write("out", "old")
    result = collect("true", "--json", status=1)
    assert "earlier" in result.stderr and json.loads(result.stdout)["output"] is None
    collect("exit 3", status=3)
    write("out.collect/owner", "")
    assert "earlier" in profkit("collect", "--resume", "-o", "out", status=1).stderr
    assert os.listdir() == ["out"] and Path("out").read_text() == "old"


def test_commands_that_cannot_start_leave_the_output():
    write("out", "old")
    profkit("collect", "-o", "out", "--", "./missing", status=127)
    profkit("collect", "-o", "out", "--", "./out", status=126)
    assert "pattern" in profkit("collect", "-o", "100%", "true", status=1).stderr
    assert os.listdir() == ["out"] and Path("out").read_text() == "old"
