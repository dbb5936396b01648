"""The output is replaced whole or not at all, whatever goes wrong."""
import os
import pty
import resource
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

from tests.merged import counters
from tests.profiles import instr_text, sample_text
from tests.raw_profiles import Function, raw
from tests.support import PROFKIT, profkit, run, write

MANY = {f"function_{i}": [i, 1] for i in range(3000)}


@pytest.fixture(params=["instr", "sample"])
def large(request):
    write("out", "old")
    return write(
        "in",
        instr_text(MANY) if request.param == "instr" else sample_text({name: 1 for name in MANY}),
    )


def assert_untouched():
    assert sorted(os.listdir()) == ["in", "out"]
    assert Path("out").read_text() == "old"


def test_no_room(large):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024))

    assert (
        "out: File too large"
        in profkit("merge", "-o", "out", large, status=1, preexec_fn=limit).stderr
    )
    assert_untouched()
    assert "No space left" in profkit("merge", "-o", "/dev/full", large, status=1).stderr


def test_a_closed_pipe_ends_the_command_quietly(large):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([PROFKIT, "merge", large], stdout=writer, stderr=subprocess.PIPE)
    assert result.returncode == 141 and not result.stderr


def test_a_kill_leaves_the_old_or_the_new_file(large):
    whole = profkit("merge", large, text=False).stdout
    for delay in range(12):
        process = subprocess.Popen([PROFKIT, "merge", "-o", "out", large])
        time.sleep(delay / 2000)
        process.send_signal(signal.SIGKILL)
        process.wait()
        assert Path("out").read_bytes() in (b"old", whole)


def test_two_merges_into_one_output(large):
    commands = [["merge", f"--weighted-input={weight},in"] for weight in (1, 2, 3, 4)]
    wholes = [profkit(*command, text=False).stdout for command in commands]
    processes = [subprocess.Popen([PROFKIT, *command, "-o", "out"]) for command in commands]
    assert [process.wait() for process in processes] == [0] * 4
    assert Path("out").read_bytes() in wholes and sorted(os.listdir()) == ["in", "out"]


def test_an_unwritable_folder(large):
    # Root ignores permissions unless it gives up that power.
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    os.chmod(".", 0o555)
    result = run(*as_user, PROFKIT, "merge", "-o", "out", large, status=1)
    os.chmod(".", 0o755)
    assert "out: Permission denied" in result.stderr
    assert_untouched()


def test_the_output_may_be_an_input():
    write("in", instr_text({"f": [1]}))
    profkit("merge", "-o", "out", "in")
    assert "also read as an input" in profkit("merge", "-o", "out", "in", "out").stderr
    assert counters("out") == {"f": [2]}


def test_links_modes_pipes_and_devices():
    write("in", instr_text({"f": [1]}))
    whole = profkit("merge", "in", text=False).stdout
    write("folder/real", "old").chmod(0o600)
    Path("link").symlink_to("folder/real")
    Path("folder/dangling").symlink_to("new")
    for path in ("link", "folder/dangling", "/dev/null"):
        profkit("merge", "-o", path, "in")
    assert Path("link").is_symlink() and Path("link").stat().st_mode & 0o777 == 0o600
    assert Path("folder/real").read_bytes() == Path("folder/new").read_bytes() == whole

    os.mkfifo("pipe")
    with subprocess.Popen([PROFKIT, "merge", "-o", "pipe", "in"]):
        assert Path("pipe").read_bytes() == whole
    with open("redirected", "wb+") as stream:
        subprocess.run([PROFKIT, "merge", "-o", "/dev/stdout", "in"], stdout=stream, check=True)
        assert stream.read() == whole


def test_an_input_that_is_rewritten_meanwhile_counts_whole_or_not_at_all():
    versions = [
        profkit(
            "merge", f"--weighted-input={w},-", input=instr_text(MANY).encode(), text=False
        ).stdout
        for w in (1, 2)
    ]
    write("in", versions[0])
    done = threading.Event()

    def rewrite():
        while not done.is_set():
            for data in versions:
                Path("in").write_bytes(data)
                time.sleep(0.001)

    writer = threading.Thread(target=rewrite)
    writer.start()
    try:
        results = [profkit("merge", "in", status=None, text=False) for _ in range(25)]
    finally:
        done.set()
        writer.join()
    assert all(
        r.stdout in versions or b"in: " in r.stderr and len(r.stdout) < 1000 for r in results
    )


def test_a_terminal_gets_a_progress_bar_and_no_binary():
    write("in", instr_text({"f": [1]}))
    terminal, side = pty.openpty()
    command = [PROFKIT, "merge", "in", "in", "-"]
    options = dict(stdin=subprocess.PIPE, stderr=side, env={**os.environ, "TERM": "xterm"})
    with subprocess.Popen([*command, "-o", "out"], **options) as process:
        time.sleep(1)  # the bar stays away from short merges
        process.communicate(Path("in").read_bytes())
    assert b"%" in os.read(terminal, 4096)
    assert subprocess.run(command[:3], stdout=side, stderr=side).returncode == 1
    assert b"to the terminal" in os.read(terminal, 4096)


def test_a_slip_after_o_replaces_no_input():
    run_data = raw([Function("f", [1])])
    for name in ("1.profraw", "2.profraw"):
        write(name, run_data)
    write("list", "2.profraw\n")
    assert "raw profile" in profkit("merge", "-o", "1.profraw", "2.profraw", status=1).stderr
    profkit("merge", "-o", "list", "-f", "list", status=1)
    assert Path("1.profraw").read_bytes() == run_data and Path("list").read_text() == "2.profraw\n"
