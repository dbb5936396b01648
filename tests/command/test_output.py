"""The output is replaced whole or not at all, whatever goes wrong."""
import os
import pty
import resource
import signal
import struct
import subprocess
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


# Root ignores permissions and owners unless it gives up those powers.
AS_USER = ["setpriv", "--bounding-set=-dac_override,-fowner,-chown"] if os.geteuid() == 0 else []
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can set this up")


def assert_written(large, *prefix, path="out"):
    """The file has the new content, and is otherwise what it was."""

    def rights():
        status = os.stat(path)
        attributes = {name: os.getxattr(path, name) for name in os.listxattr(path)}
        return status.st_uid, status.st_gid, status.st_mode, status.st_nlink, attributes

    before, names = rights(), sorted(os.listdir())
    run(*prefix, PROFKIT, "merge", "-o", path, large)
    assert Path(path).read_bytes() == profkit("merge", large, text=False).stdout
    assert rights() == before and sorted(os.listdir()) == names


def test_what_may_not_be_written_is_refused(large):
    os.chmod("out", 0o444)
    os.chmod(".", 0o555)
    results = [run(*AS_USER, PROFKIT, "merge", "-o", o, large, status=1) for o in ("out", "new")]
    os.chmod(".", 0o755)
    assert "out: Permission denied" in results[0].stderr
    assert "new: Permission denied" in results[1].stderr
    assert_untouched()


def test_a_writable_file_in_a_read_only_directory(large):
    write("out", "longer than the result " * 50000)
    os.chmod(".", 0o555)
    assert_written(large, *AS_USER)
    os.chmod(".", 0o755)


def test_a_hard_link_follows_and_a_failure_spares_it(large):
    os.link("out", "other")
    profkit("merge", "-o", "out", large, write("bad", "f\nx\n"), status=1)
    assert Path("other").read_text() == "old"
    assert_written(large)
    assert os.path.samefile("out", "other")


@needs_root
@pytest.mark.parametrize("directory_mode", [0o777, 0o1777])
def test_another_users_file_stays_theirs(large, directory_mode):
    for path, mode in (("out", 0o666), (".", directory_mode)):
        os.chown(path, 1234, 1234)
        os.chmod(path, mode)
    assert_written(large, *AS_USER)


@needs_root
def test_a_bind_mounted_file(large):
    if run("unshare", "-m", "true", status=None).returncode:
        pytest.skip("no mount namespace")
    write("host", "old")
    script = 'mount --bind host out && "$0" merge -o out in'
    run("unshare", "-m", "sh", "-c", script, PROFKIT)
    assert Path("host").read_bytes() == profkit("merge", large, text=False).stdout


@pytest.mark.parametrize("path, kind", [("out", "access"), (".", "default")])
def test_an_acl_is_neither_lost_nor_gained(large, path, kind):
    entries = [(1, 7, -1), (2, 6, 1234), (4, 0, -1), (16, 6, -1), (32, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(path, f"system.posix_acl_{kind}", acl)
    except OSError:
        pytest.skip("the file system has no ACLs")
    inode = os.stat("out").st_ino
    assert_written(large)
    assert os.stat("out").st_ino != inode, "it is still replaced in one step"


def test_a_descriptor_is_overwritten_unless_it_continues_a_stream(large):
    whole = profkit("merge", large, text=False).stdout
    merge = '"$0" merge in -o'
    for script, expected in [
        (f"{merge} /dev/fd/3 3<>out", whole),
        (f"exec 3>out; {merge} /dev/fd/3; {merge} /dev/fd/3", whole),
        (f"echo log >out; {merge} /dev/stdout >>out", b"log\n" + whole),
        (f"(echo title; {merge} /dev/stdout) >out", b"title\n" + whole),
    ]:
        run("sh", "-ec", script, PROFKIT)
        assert Path("out").read_bytes() == expected, script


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


def test_an_input_that_is_rewritten_meanwhile_is_refused():
    def version(count):
        return instr_text({f"function_{i}": [count] * 20 for i in range(30000)})

    write("in", version(1))
    os.utime("in", (0, 0))
    command = [PROFKIT, "show", "-j", "1", "--all-functions", "--counts", "in"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        # The listing has begun, and waits for room in the pipe long before the input's end.
        assert process.stdout.read(1)
        with open("in", "r+") as file:
            file.write(version(2))
        errors = process.communicate()[1]
    assert process.returncode == 1 and b"in: the file changed while it was being read" in errors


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
