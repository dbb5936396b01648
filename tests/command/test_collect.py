import json
import os
import random
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.programs import COUNTING, build, entry_counts, record
from tests.support import PROFKIT, profkit, run, write

# A raw profile that takes the runtime several writes.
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
    return subprocess.Popen(command, start_new_session=True)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def ticks():
    return entry_counts("--function=^tick$", "out")["tick"]


def test_reason_for_setting_aside_names_an_option():
    build("count", COUNTING, "-fprofile-generate", "-mllvm", "-profile-correlate=binary")
    assert "--binary-file=PROGRAM" in collect("./count 7", status=1).stderr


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


def test_child_that_ends_after_its_parent_was_counted():
    source = "void tick(void) {}\n"
    source += 'int main() { if (!fork()) while (access("go", 0)) usleep(999); tick(); }'
    late = build("late", "#include <unistd.h>\n" + source, *FLAGS)
    collect(f"{late}; until ls out.collect | grep -q sum-; do sleep 0.01; done; : >go")
    assert ticks() == 2 and not Path("out.collect").exists()


def test_reused_process_id(program):
    collect(
        f'export LLVM_PROFILE_FILE=$(echo "$LLVM_PROFILE_FILE" | sed s/%p/7/g); '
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
    result = collect(f"{script}; cp ../ir ir.profraw; {program} 4", "--json", status=1)
    assert ticks() == 7 and not json.loads(result.stdout)["complete"]
    paths = sorted(entry["path"] for entry in json.loads(result.stdout)["set_aside"])
    assert [path.split("-")[-1] for path in paths] == ["cut.profraw", "empty.profraw", "ir.profraw"]
    assert all(path in result.stderr and Path(path).exists() for path in paths)
    script = f"{program} 1; {program} 1; {program} 1; : >out.collect/empty.profraw"
    collect(script, "--max-skipped=20%", status=1)
    collect(script, "--max-skipped=25%")
    collect(script, "--max-skipped=1", "--strict", status=1)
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


@pytest.mark.parametrize("parent", [".", "work"])
def test_directory_of_release_0_1_resumes_whole(program, parent):
    """It has a file in every state that a kill could leave."""
    old = Path(parent, "out.collect")
    write(old / "owner", "")
    profkit("merge", record(program, old / "taken-2-11-5_0.profraw", 1), "-o", "sum")
    write(old / "sum-1.profdata", "replaced")
    write(old / ".profkit-7-0.tmp", "half a sum")
    os.rename("sum", old / "sum-2.profdata")
    for ticks_in_it, lead in enumerate(["taken-3-", "taken-4-", "late-3-", "taken-3-late-2-", ""]):
        record(program, old / f"{lead}12-5_0.profraw", 2 << ticks_in_it)
    assert "--resume" in collect("true", f"--work-dir={parent}", status=1).stderr
    profkit("collect", "--resume", f"--work-dir={parent}", "-o", "out")
    assert ticks() == 63 and not old.exists()


def test_resume_with_a_command_adds_to_a_finished_collection(program):
    collect(f"{program} 5; kill -TERM $PPID; exec sleep 60", status=128 + signal.SIGTERM)
    collect(f"{program} 2", "--resume")
    assert ticks() == 7
    write("out", "no profile")
    assert "no profile that" in collect(f"{program} 2", "--resume", status=1).stderr
    assert os.listdir() == ["out"]


def killed_after(script, *options, output="out"):
    command = ["sh", "-c", f"{script}; kill -KILL $PPID"]
    profkit("collect", "-o", output, *options, "--", *command, status=-signal.SIGKILL)


@pytest.mark.parametrize("how", ["as printed", "without its options"])
def test_hint_finds_the_work_directory(program, how):
    Path("a b").mkdir()
    collect(f"{program} 3")
    killed_after(f"{program} 50", "--work-dir=a b")
    hint = re.search("'profkit (.*)'", collect("true", "--work-dir", "a b", status=1).stderr)[1]
    run("sh", "-c", f"{PROFKIT} {hint if how == 'as printed' else 'collect --resume -o out'}")
    assert ticks() == 50 and sorted(os.listdir()) == ["a b", "out"] and not os.listdir("a b")


def test_outputs_of_one_name_keep_apart_in_one_work_directory(program):
    Path("other").mkdir()
    killed_after(f"{program} 50", "--work-dir=.", output="other/out")
    collect(f"{program} 1", "--work-dir=other")
    collect(f"{program} 2", "--resume")
    profkit("collect", "--resume", "--work-dir=.", "-o", "other/out")
    assert ticks() == 3 and entry_counts("other/out")["tick"] == 50


def test_files_set_aside_before_a_kill_still_fail_the_collection(program):
    wait = "until [ -d out.collect/set-aside ]; do sleep 0.01; done"
    killed_after(f"{program} 1; echo junk >out.collect/junk.profraw; {wait}; sleep 0.1")
    assert "1 raw profile" in profkit("collect", "--resume", "-o", "out", status=1).stderr
    assert ticks() == 1


def test_skipped_files_fail_each_resumption_until_a_limit_allows_them(program):
    collect(f"{program} 1; {program} 2; echo junk >out.collect/junk.profraw", status=1)
    resume = ["collect", "--resume", "-o", "out"]
    assert not json.loads(profkit(*resume, "--json", status=1).stdout)["complete"]
    assert "1 raw profile " in collect(f"{program} 4", "--resume", status=1).stderr
    profkit(*resume, "--max-skipped=24%", status=1)
    profkit(*resume, "--max-skipped=25%")
    profkit(*resume)
    assert ticks() == 7 and not Path("out.collect-incomplete").exists()


def test_resumed_command_that_adds_nothing_is_reported(program):
    collect(f"{program} 1")
    assert "only the earlier counts" in collect("true", "--resume").stderr and ticks() == 1


def test_command_may_clean_the_directory_before_its_runs_only(program):
    collect(f"rm -r ./*; {program} 1; {program} 2")
    assert ticks() == 3 and os.listdir() == ["out"]
    for rest in (f"{program} 2", "true"):
        assert "deleted" in collect(f"{program} 1; rm -rf ./*; {rest}", status=1).stderr


def test_mixed_kinds_take_one_pass_and_the_first_kind_wins(program):
    kinds = [
        Path(record(build(f"kind{i}", COUNTING, flag), f"raw{i}", 1)).read_bytes()
        for i, flag in enumerate(["-fprofile-instr-generate", "-fprofile-generate"])
    ]
    for i in range(4000):
        write(f"out.collect/{i}-1_0.profraw", kinds[i % 2])
    result = profkit("collect", "--resume", "-o", "out", status=1)
    assert ticks() == 2000 and len(result.stderr.splitlines()) < 30


def test_few_descriptors_set_no_file_aside(program):
    record(program, "out.collect/0.profraw", 1)
    for i in range(1, 100):
        os.link("out.collect/0.profraw", f"out.collect/{i}.profraw")
    run("sh", "-c", f"ulimit -n 32; exec {PROFKIT} collect -j64 --resume -o out")
    assert ticks() == 100


def test_conflict_ends_alike_in_either_order():
    for size in (1, 2):
        write(f"{size}.txt", f"f\n7\n{size}\n" + "5\n" * size)
    outputs = set()
    for order in ("1 2", "2 1"):
        script = f"for i in {order}; do cp $i.txt out.collect/$i.profraw; sleep 0.02; done"
        assert "warning" in collect(script).stderr
        outputs.add(Path("out").read_bytes())
        collect(script, "--strict", status=1)
    assert len(outputs) == 1


def test_script_without_its_first_line_runs_in_the_shell(program):
    write("script", f'{program} "$1"; exit 4').chmod(0o755)
    profkit("collect", "-o", "out", "--", "./script", "6", status=4)
    assert ticks() == 6


def test_output_may_not_replace_a_program(program):
    shutil.copy(program, "out")
    assert "replace this program" in collect("./out 1", status=1).stderr
    assert Path("out").read_bytes() == program.read_bytes()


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
    assert "instrumented" in collect("true", status=1).stderr and not os.listdir()
    assert "warning" in collect("true", "--allow-empty").stderr and not os.listdir()
    write("out", "old")
    result = collect("true", "--json", "--allow-empty", status=1)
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
