"""collect's judge: a program whose true counts are known, over every way to run and end."""
import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.programs import build, entry_counts
from tests.support import PROFKIT, is_sanitized, profkit, run, write

# `program WAY N` calls hit() N times in all.
WAYS = """
#define _GNU_SOURCE
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
int __llvm_profile_dump(void), __llvm_profile_write_file(void);
void __llvm_profile_reset_counters(void);
void hit(void) {}
void %s(void) {}
#define IS(way) !strcmp(argv[1], way)
#define REPEAT for (int i = 0; i < n; i++)
int main(int argc, char **argv) {
  int n = atoi(argv[2]);
  if (IS("exit")) REPEAT hit();
  if (IS("crash")) { REPEAT hit(); raise(SIGKILL); }
  if (IS("_exit")) { REPEAT hit(); _exit(0); }
  if (IS("exec")) { REPEAT hit(); execlp("true", "true", NULL); }
#ifndef NO_DUMP
  if (IS("dump")) { REPEAT hit(); __llvm_profile_dump(); _exit(0); }
#endif
  if (IS("wait")) { hit(); n--; while (access("go", F_OK)) usleep(2000); REPEAT hit(); }
#ifdef FORKS
  if (IS("fork")) { REPEAT if (!fork()) { hit(); return 0; } while (wait(NULL) > 0); }
  if (IS("queue")) REPEAT { if (!fork()) { hit(); return 0; } wait(NULL); }
  if (IS("daemon")) {
    if (fork()) _exit(0);
    setsid();
    close_range(0, ~0u, 0);
    for (char **entry = environ; *entry; entry++) memset(*entry, 0, strlen(*entry));
    usleep(200000);
    REPEAT hit();
  }
#endif
#ifdef WRITES
  if (IS("write")) REPEAT { hit(); __llvm_profile_write_file(); }
  if (IS("reset")) REPEAT { hit(); __llvm_profile_write_file(); __llvm_profile_reset_counters(); }
#endif
}
""" % (
    "x" * 20000
)

FRONT_END = ["-fprofile-instr-generate", "-mllvm", "-enable-name-compression=false"]
BUILDS = {
    "plain": [*FRONT_END, "-DFORKS"],
    "writing": [*FRONT_END, "-DWRITES"],
    "writing_trimmed": [*FRONT_END, "-DWRITES", "-DNO_DUMP", "-Wl,--gc-sections"],
    "writing_stripped": [*FRONT_END, "-DWRITES", "-s"],
    "both": [*FRONT_END, "-DFORKS", "-DWRITES"],
    "continuous": [*FRONT_END, "-DFORKS", "-fprofile-continuous"],
    "stripped": [*FRONT_END, "-fprofile-continuous", "-s"],
    "temporal": ["-fprofile-generate", "-ftemporal-profile", "-DFORKS"],
}

# As NFS answers without a delegation.
REFUSING_LEASES = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
int fcntl(int fd, int command, long argument) {
  if (command == 1024) return errno = EAGAIN, -1;
  return ((int (*)(int, int, long))dlsym(RTLD_NEXT, "fcntl"))(fd, command, argument);
}
int fcntl64(int fd, int command, long argument) { return fcntl(fd, command, argument); }
"""
MOUNTS = {
    "tmpfs": "mount -t tmpfs none work",
    "overlayfs": "mount -t tmpfs none work && (cd work && mkdir l u w) && "
    "mount -t overlay none -o lowerdir=work/l,upperdir=work/u,workdir=work/w work",
}


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("ways")
    built = {name: build(directory / name, WAYS, *flags) for name, flags in BUILDS.items()}
    return {**built, "no_leases": build(directory / "no.so", REFUSING_LEASES, "-shared", "-fPIC")}


def in_namespace(mount):
    Path("work").mkdir(exist_ok=True)
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", f'{mount} && exec "$@"', "sh"]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("this system does not let us mount in a private namespace")
    return prefix


@pytest.fixture(params=["disk", *MOUNTS, "no leases"])
def collect(request, programs):
    """Runs a script under collect on one kind of file system."""
    prefix = in_namespace(MOUNTS[request.param]) if request.param in MOUNTS else []
    if request.param == "no leases":
        if is_sanitized():
            pytest.skip("a sanitizer's runtime must be the first library")
        prefix = ["env", f"LD_PRELOAD={programs['no_leases']}"]
    Path("work").mkdir(exist_ok=True)

    def run_script(script, *options, **how):
        command = [PROFKIT, "collect", "--work-dir=work", "-o", "out", *options, "--"]
        return run(*prefix, *command, "sh", "-c", script.format(**programs), **how)

    return run_script


def hits():
    return entry_counts("--function=^hit$", "out")["hit"]


@pytest.mark.parametrize(
    "script, truth",
    [
        ("{plain} exit 3; {plain} dump 4; {plain} fork 40; {plain} daemon 5", 52),
        ("seq 20 | xargs -n1 -P4 {plain} exit", 210),
        ("{both} fork 40; {both} reset 10; {writing} reset 10", 60),
        ("{temporal} fork 20; {temporal} exit 2", 22),
        ("for way in exit crash _exit exec queue daemon; do {continuous} $way 2; done", 12),
        ("{stripped} crash 2; {stripped} exit 1", 3),
    ],
)
def test_total_is_the_truth(collect, script, truth):
    assert "warning" not in collect(script, "--target-llvm=22").stderr
    assert hits() == truth


@pytest.mark.parametrize("lead", ["", "LLVM_PROFILE_FILE=%c$LLVM_PROFILE_FILE"])
def test_mapped_file_waits_while_others_are_counted(collect, lead):
    started = "until ls work/*/ | grep -q profraw; do sleep 0.01; done"
    saved = "until ls work/*/ | grep -q sum-; do sleep 0.01; done"
    program = lead + " {continuous}"
    collect(f"{program} wait 900 & {started}; {program} exit 100; {saved}; : >go; wait")
    assert hits() == 1000


def test_open_file_waits_while_others_are_counted(collect):
    saved = "until ls work/*/ | grep -q sum-; do sleep 0.01; done"
    collect(
        "LLVM_PROFILE_FILE=whole {plain} exit 5; exec 3>$(echo work/*.collect)/slow.profraw; "
        f"head -c 100 whole >&3; {{plain}} exit 3; {saved}; tail -c +101 whole >&3"
    )
    assert hits() == 8


def simply(script, programs, *options, **how):
    command = ["sh", "-c", script.format(**programs)]
    return profkit("collect", "-o", "out", *options, "--", *command, **how)


@pytest.mark.parametrize("calls", [2, 10, 100])
def test_early_writes_count_as_under_the_programs_own_pattern_or_fail(programs, calls):
    run(programs["writing"], "write", calls)
    own = entry_counts("default.profraw")["hit"]
    simply(f"{{writing}} write {calls}", programs)
    assert hits() == own
    assert "--mode=append" in simply(f"{{both}} write {calls}", programs, status=1).stderr
    simply(f"{{both}} write {calls}", programs, "--mode=append")
    assert hits() == own


def test_early_writes_are_found_where_the_linker_trims_the_runtime(programs):
    simply("{writing_trimmed} write 10", programs)
    assert hits() == sum(range(11)) + 10


def test_early_writes_of_a_forking_program_follow_the_callers_pattern(programs):
    simply("{both} write 10", programs, env={**os.environ, "LLVM_PROFILE_FILE": "%p.profraw"})
    assert hits() == sum(range(11)) + 10


@pytest.mark.parametrize(
    "script, options",
    [
        ("{writing} write 10", ["--mode=merge"]),
        ("{writing_stripped} write 10", []),
        ("cp $BUILT program; ./program write 10", []),
    ],
)
def test_doubled_counts_never_pass(programs, script, options):
    env = {**os.environ, "BUILT": str(programs["writing"])}
    assert "doubled" in simply(script, programs, *options, env=env, status=1).stderr
    assert "doubled" in profkit("collect", "--resume", "-o", "out", status=1).stderr
    simply("{plain} exit 1", programs, "--resume", "--max-skipped=100%", status=1)
    simply("{plain} exit 1", programs)
    assert hits() == 1 and not Path("out.collect-incomplete").exists()


@pytest.mark.parametrize("way", ["crash", "_exit", "exec"])
@pytest.mark.parametrize("program", ["{plain}", "{writing}"])
def test_run_without_counts_is_reported(programs, program, way):
    script = f"{program} {way} 5; {program} exit 1"
    result = simply(script, programs, "--json")
    account = json.loads(result.stdout)
    assert "1 run left no counts" in result.stderr and hits() == 1
    assert (account["runs_without_counts"], account["complete"]) == (1, False)
    simply(script, programs, "--strict", status=1)


def test_continuous_mode_is_found_without_a_program_in_the_command(programs):
    write("run", f"{programs['continuous']} crash 3; true")
    env = {**os.environ, "LLVM_PROFILE_FILE": "%c%p.profraw"}
    simply("sh run", programs, env=env)
    assert hits() == 3
    Path("build/tests").mkdir(parents=True)
    os.link(programs["continuous"], "build/tests/program")
    os.unlink("out")
    simply("sh run", programs)
    assert hits() == 3


def test_forks_of_a_program_with_clang_16s_correlation():
    write("ways.c", WAYS)
    flags = ["-g", "-fprofile-instr-generate", "-mllvm", "-debug-info-correlate", "-DFORKS"]
    run("clang-16", *flags, "ways.c", "-o", "ways")
    simply("./ways fork 10", {}, "--debug-info=ways")
    assert hits() == 10


def test_programs_that_no_one_mode_serves_fail(programs):
    script = "{continuous} crash 2; {plain} exit 1"
    assert "--mode=continuous" in simply(script, programs, status=1).stderr
    assert "--mode=merge" in simply(script, programs, "--mode=continuous", status=1).stderr
    profkit("collect", "--resume", "-o", "out", status=1)
    simply("{continuous} exit 2; {plain} exit 1", programs)
    assert hits() == 3
    simply("LLVM_PROFILE_FILE=%c$LLVM_PROFILE_FILE {continuous} crash 4; {plain} exit 1", programs)
    assert hits() == 5


def test_instrumented_survivor_fails_the_collection_until_it_is_resumed(programs):
    started = "until [ -d out.collect/runs/$! ]; do sleep 0.01; done"
    script = "{plain} exit 1; {plain} wait 10 >/dev/null 2>&1 & " + started
    assert "still running" in simply(script, programs, "--linger=0", status=1).stderr
    write("go", "")
    profkit("collect", "--resume", "--linger=60", "-o", "out")
    assert hits() == 11


@pytest.mark.parametrize("program", ["plain", "writing"])
def test_runs_on_a_full_disk_fail_the_collection_and_its_resumption(programs, program):
    once = f"{programs[program]} exit 1"
    script = f"{once}; cat /dev/zero >work/fill; for i in $(seq 20); do {once}; done; sleep 0.1"
    collect = f"{PROFKIT} collect --work-dir=work -o out"
    both = f"! {collect} -- sh -c {shlex.quote(script)} && rm work/fill && {collect} --resume"
    result = run(*in_namespace("mount -t tmpfs -o size=1m none work"), "sh", "-c", both, status=1)
    assert "the disk was full" in result.stderr and hits() == 1
    assert "could not be counted" in profkit("collect", "--resume", "-o", "out", status=1).stderr
