"""profkit cov, from raw files to reports, beside llvm-profdata and llvm-cov."""
import os
from pathlib import Path
from typing import Iterator

from bench.corpus import unpacked
from bench.harness import PROFDATA, Bench, Command, Job

ROOT = "--root=/usr/src/googletest"
OTHER_FILES = 100_000


def line_counts(directory: Path) -> dict[tuple[str, str], bool]:
    """Whether each line ran, from the lcov file. Paths are compared by their last two parts."""
    counts = {}
    for line in (directory / "lcov").read_text(errors="replace").splitlines():
        if line.startswith("SF:"):
            name = "/".join(line.split("/")[-2:])
        elif line.startswith("DA:"):
            number, count = line.split(",")
            counts[name, number] = count != "0"
    return counts


def nearly_the_same_lines(ours: Path, theirs: Path) -> bool:
    """The lines that differ on purpose are under one in a thousand."""
    first, second = line_counts(ours), line_counts(theirs)
    return 1000 * len(first.items() ^ second.items()) < len(second)


def many_files(directory: Path) -> Path:
    """As in a build directory: half of them objects, and half text."""
    start = b"\x7fELF\2\1\1" + bytes(9) + b"\1\0" + bytes(100)
    for i in range(OTHER_FILES):
        path = directory / f"{i // 5000}/{i // 50}/{i}.{'od'[i % 2]}"
        os.makedirs(path.parent, exist_ok=True)
        path.write_bytes(b"x.o: x.c\n" if i % 2 else start)
    return directory


def jobs(bench: Bench) -> Iterator[Job]:
    workload = unpacked("coverage")
    one = [workload / "all-tests"]
    for name, programs, runs in [
        ("one program, 32 shards", one, workload / "shards"),
        ("13 programs", sorted((workload / "programs").iterdir()), workload / "runs"),
    ]:
        objects = " ".join(f"-object={program}" for program in programs)
        cov = f"llvm-cov-22 %s -instr-profile=$1/profdata {objects}"
        steps = [
            "mkdir $1",
            f"{PROFDATA} merge -sparse {runs} -o $1/profdata",
            cov % "export -format=lcov" + " >$1/lcov",
            cov % "show -format=html -output-dir=$1",
        ]
        theirs: Command = ["sh", "-ec", "\n".join(steps), "sh", "OUT"]
        script = 'out=$1; shift; exec "$@" --html=$out --lcov=$out/lcov'
        ours: Command = [
            "sh",
            "-c",
            script,
            "sh",
            "OUT",
            bench.profkit,
            "cov",
            ROOT,
            runs,
            *programs,
        ]
        title = f"cov: raw files to lcov and HTML, {name}"
        yield Job(title, ours, theirs, 15, 1 / 3, agree=nearly_the_same_lines)

    # In these, the other side is profkit's own plain report.
    plain: Command = [bench.profkit, "cov", ROOT, *one, workload / "shards"]
    outputs: Command = [*plain, "--html", "OUT", f"--lcov={bench.scratch}/by-test.info"]
    yield Job(
        "cov --by-test, against no tests", [*outputs, "--by-test"], outputs, 1 / 3, agree=None
    )
    searching = [*plain, many_files(bench.scratch / "many-files")]
    yield Job(
        f"cov among {OTHER_FILES:,} other files, against none", searching, plain, 0, agree=None
    )
