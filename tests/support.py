"""Running profkit and LLVM's tools. Every test starts in an empty folder of its own."""
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PROFKIT = Path(os.environ.get("PROFKIT", ROOT / "build/profkit"))
# Only tests/parity may read this.
SHARED = Path(os.environ.get("PROFKIT_SHARED", ROOT.parent / "shared"))
CORPUS = SHARED / "corpus"
# "windows", "musl" or "macos" for a build that lacks DWARF, collect and record.
PORT = os.environ.get("PROFKIT_PORT")


def run(*command, status=0, input=None, text=True, timeout=300, **options):
    """Run a command and assert its exit status; None accepts 0 and 1, but no crash."""
    result = subprocess.run(
        [str(word) for word in command],
        input=input,
        stdin=subprocess.DEVNULL if input is None else None,
        capture_output=True,
        timeout=timeout,
        **({"encoding": "utf-8", "errors": "surrogateescape"} if text else {}),
        **options,
    )
    if PORT and "is not built in" in f"{result.stderr}{result.stdout[:2000]}":
        pytest.skip("the job is not built in")
    allowed = (0, 1) if status is None else (status,)
    assert result.returncode in allowed, f"{command} gave {result.returncode}: {result.stderr}"
    return result


def profkit(*arguments, **options):
    return run(PROFKIT, *arguments, **options)


def llvm_profdata(*arguments, **options):
    return run("llvm-profdata-22", *arguments, **options)


def assert_same_messages(ours, theirs, command):
    """Each line of LLVM's starts one of ours."""
    lines = ours.stderr.splitlines()
    for index, line in enumerate(theirs.stderr.splitlines()):
        assert index < len(lines) and lines[index].startswith(line), command


def drop_in(name, folder="bin"):
    """A link to profkit under one of LLVM's names."""
    link = Path(folder).resolve() / name
    link.parent.mkdir(exist_ok=True)
    if not link.exists():
        link.symlink_to(PROFKIT)
    return link


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def skip_without_perf():
    """Debian's kernel lets only root record, unless kernel.perf_event_paranoid is lowered."""
    trial = ["perf", "record", "-N", "-e", "cpu-clock:u", "-o", "trial.data", "true"]
    if subprocess.run(trial, capture_output=True).returncode:
        pytest.skip("this kernel does not let us use perf")


def is_sanitized():
    """Sanitizers reserve terabytes of address space, so they cannot run under a memory cap."""
    return "PROFKIT_SANITIZE:STRING=\n" not in (PROFKIT.parent / "CMakeCache.txt").read_text()
