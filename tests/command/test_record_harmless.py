"""A recorded program behaves as it does alone, whatever becomes of profkit."""
import os
import random
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.support import PROFKIT, ROOT, is_sanitized, profkit, run

pytestmark = pytest.mark.usefixtures("recorder_works")
BUSY = "i=0; while [ $i != 30000 ]; do i=$((i+1)); done"


@pytest.fixture(scope="module")
def delicate(tmp_path_factory):
    program = tmp_path_factory.mktemp("record") / "delicate"
    run("clang++-22", "-O1", "-g", ROOT / "tests/record_programs/delicate.cpp", "-o", program)
    return program


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.0005)
    return result


def field(pid, name):
    """None once the process is gone."""
    try:
        return re.search(rf"^{name}:\s*(\S+)", Path(f"/proc/{pid}/status").read_text(), re.M)[1]
    except (FileNotFoundError, ProcessLookupError):
        return None


def child_of(pid):
    return wait_for(lambda: next((c for c in os.listdir("/proc")[::-1] if is_child(c, pid)), None))


def is_child(name, pid):
    return name.isdigit() and field(name, "PPid") == str(pid)


@pytest.mark.parametrize(
    "name", "waits transfers signals jit unwinding sequences processes jobs".split()
)
def test_delicate_work_is_not_disturbed(delicate, name):
    result = profkit("record", "--save=x", "--", delicate, name, 600, timeout=60)
    assert int(re.search(r"in (\d+) bursts", result.stderr)[1]) > 0


def test_the_command_inherits_what_it_would_without_profkit():
    script = (
        f"{BUSY}; cat; ls /proc/$$/fd; grep -E 'Sig[BI]|NSpgid' /proc/self/status; ulimit -n; env"
    )
    script += "; exit 7"

    def prepare():
        signal.signal(signal.SIGPIPE, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

    options = {"input": "typed\n", "status": 7, "preexec_fn": prepare}
    alone = run("bash", "-c", script, **options).stdout
    assert profkit("record", "--save=x", "--", "bash", "-c", script, **options).stdout == alone
    assert Path("x").exists()


def test_a_signal_reaches_the_command_once_and_ends_both():
    script = f"trap 'echo got' USR1; {BUSY}; kill -USR1 0; {BUSY}; echo ready; while :; do :; done"
    command = [PROFKIT, "record", "--save=x", "--", "sh", "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as recorder:
        assert [recorder.stdout.readline() for _ in range(2)] == [b"got\n", b"ready\n"]
        recorder.terminate()
        assert recorder.wait(60) == -signal.SIGTERM
    assert Path("x").read_bytes().startswith(b"PERFILE2")


def serve(delicate, name):
    return subprocess.Popen([delicate, name, "300000"], stdin=subprocess.PIPE)


def attach(server, *options):
    command = [PROFKIT, "record", f"--pid={server.pid}", "--overhead=100", *options]
    recorder = subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True)
    while b"Ctrl-C" not in (line := recorder.stderr.readline()):
        assert line
    return recorder


def is_untraced(pid):
    return all(
        field(f"{pid}/task/{t}", "TracerPid") == "0" for t in os.listdir(f"/proc/{pid}/task")
    )


def test_a_server_is_recorded_until_ctrl_c_or_for_a_time(delicate):
    with serve(delicate, "server") as server:
        with attach(server, "-o", "first.afdo") as recorder:
            time.sleep(0.3)
            recorder.send_signal(signal.SIGINT)
            assert recorder.wait(60) == 0
        profkit(
            "record", f"--pid={server.pid}", "--duration=0.3", "--overhead=50", "-o", "second.afdo"
        )
        wait_for(lambda: is_untraced(server.pid))
    assert server.returncode == 0
    for name in ("first.afdo", "second.afdo"):
        assert "signaled" in profkit("show", name).stdout


def test_recording_ends_with_the_server(delicate):
    with serve(delicate, "server") as server, attach(server, "--save=x") as recorder:
        time.sleep(0.3)
        server.stdin.close()
        assert recorder.wait(60) == 0


def kill_often(server, times, kill):
    chance = random.Random(1)
    for _ in range(times // 5 if is_sanitized() else times):
        with attach(server, "--save=/dev/null") as recorder:
            tracer = int(child_of(recorder.pid))
            time.sleep(chance.uniform(0, 0.004))
            kill(recorder.pid, tracer)
        wait_for(lambda: field(tracer, "State") in (None, "Z"))
        assert server.poll() is None
    assert is_untraced(server.pid)


def test_a_server_survives_hundreds_of_kills(delicate):
    with serve(delicate, "server") as server:
        kill_often(server, 200, lambda recorder, tracer: os.killpg(recorder, signal.SIGKILL))
    assert server.returncode == 0


def test_no_thread_stays_stopped_and_no_signal_is_lost_if_the_tracer_itself_is_killed(delicate):
    with serve(delicate, "signaled") as server:
        kill_often(server, 200, lambda recorder, tracer: os.kill(tracer, signal.SIGKILL))
    assert server.returncode == 0


def test_a_stopped_recorder_holds_no_thread(delicate):
    with serve(delicate, "server") as server, attach(server, "--save=x") as recorder:
        time.sleep(0.1)
        os.killpg(recorder.pid, signal.SIGSTOP)
        time.sleep(0.3)
        server.stdin.close()
        assert server.wait(60) == 0
        os.killpg(recorder.pid, signal.SIGCONT)
        assert recorder.wait(60) == 0
