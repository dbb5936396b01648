"""Timing profkit beside LLVM. Each module in bench/jobs has jobs(bench), which yields Jobs."""
import shutil
import statistics
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Optional, Sequence, Union

Command = Sequence[Union[str, Path]]
PROFDATA = "llvm-profdata-22"


def run(*command: Union[str, Path]) -> bytes:
    result = subprocess.run(command, capture_output=True)
    if result.returncode:
        raise RuntimeError(f"{command[:6]} failed: {result.stderr.decode(errors='replace')}")
    return result.stdout


def same_bytes(ours: Path, theirs: Path) -> bool:
    return ours.read_bytes() == theirs.read_bytes()


@dataclass
class Job:
    """Two commands. In each, the word OUT is its output file; without it, that is stdout."""

    name: str
    ours: Command
    theirs: Command
    speedup: float  # at least
    memory: Optional[float] = None  # at most this share of LLVM's
    # None where the two sides do different work. Such a job stays out of the mean.
    agree: Optional[Callable[[Path, Path], bool]] = same_bytes
    floor: Command = field(default_factory=list)
    # For programs that time a part of their own run: the last word on stderr is its seconds.
    times_itself: bool = False
    prepare: Callable[[], None] = lambda: None  # before each run


@dataclass
class Bench:
    profkit: Path
    scratch: Path

    def both(
        self,
        name: str,
        arguments: Command,
        speedup: float,
        memory: Optional[float] = None,
        agree: Callable[[Path, Path], bool] = same_bytes,
    ) -> Job:
        """The same arguments to profkit and to llvm-profdata."""
        return Job(name, [self.profkit, *arguments], [PROFDATA, *arguments], speedup, memory, agree)


@dataclass
class Measurement:
    seconds: float
    megabytes: float


def run_once(command: Command, output: Path, job: Job) -> float:
    job.prepare()
    if output.is_dir():
        shutil.rmtree(output)
    output.unlink(missing_ok=True)
    words = [output if word == "OUT" else word for word in command]
    with open("/dev/null" if "OUT" in command else output, "wb") as stdout:
        start = time.perf_counter()
        result = subprocess.run(words, stdout=stdout, stderr=subprocess.PIPE)
        seconds = time.perf_counter() - start
    if result.returncode:
        raise RuntimeError(f"{command[:6]} failed: {result.stderr.decode(errors='replace')}")
    return float(result.stderr.split()[-1]) if job.times_itself else seconds


def measure(command: Command, output: Path, job: Job) -> Measurement:
    """Peak memory from a first run, then the median of 3 to 31 more; if slow, the first's time."""
    peak = output.with_suffix(".peak")
    # A child of this process would inherit its high-water mark; one of time(1) does not.
    first = run_once(["/usr/bin/time", "-f%M", "-o", peak, *command], output, job)
    times = [first] if first > 4 else []
    deadline = time.monotonic() + 0.7
    while first <= 4 and (len(times) < 3 or (len(times) < 31 and time.monotonic() < deadline)):
        times.append(run_once(command, output, job))
    return Measurement(statistics.median(times), int(peak.read_text().split()[-1]) / 1024)
