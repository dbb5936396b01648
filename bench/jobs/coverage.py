"""llvm-cov's report, export and show."""
from collections import Counter
from pathlib import Path
from typing import Iterator

from bench import coverage_programs as programs
from bench.harness import Bench, Job

# The command, and the targets for speed and memory.
COMMANDS = {
    "report": (["report"], 15, 1 / 3),
    "JSON summary": (["export", "-summary-only"], 15, 1 / 3),
    "lcov": (["export", "-format=lcov"], 12, 1 / 3),
    "JSON": (["export"], 25, 1 / 10),
    "show": (["show"], 15, 1 / 3),
    "HTML": (["show", "-format=html", "-o", "OUT"], 10, 1 / 2),
}


def nearly_same(ours: Path, theirs: Path) -> bool:
    """
    But for a few lines and llvm-cov's sums of a macro's branches, which tests/parity explains.
    Of HTML, the same pages.
    """
    if ours.is_dir():
        pages = [
            {page.relative_to(root) for page in root.rglob("*.html")} for root in (ours, theirs)
        ]
        return pages[0] == pages[1]

    def lines(path: Path) -> Counter[bytes]:
        text = path.read_bytes().replace(b"]],", b"\n").replace(b"}},", b"\n")
        return Counter(line for line in text.splitlines() if not line.startswith(b"BRDA"))

    mine, others = lines(ours), lines(theirs)
    return (mine - others).total() + (others - mine).total() <= 4 + others.total() / 25


def jobs(bench: Bench) -> Iterator[Job]:
    tool = bench.scratch / "llvm-cov"
    tool.symlink_to(bench.profkit)

    def each(name: str, arguments: list[str], *kinds: str, speedup: int = 0) -> Iterator[Job]:
        for kind in kinds or COMMANDS:
            words, target, memory = COMMANDS[kind]
            ours, theirs = ([program, *words, *arguments] for program in (str(tool), "llvm-cov-22"))
            yield Job(
                f"llvm-cov {kind}, {name}", ours, theirs, speedup or target, memory, nearly_same
            )

    yield from each("one program", programs.one_program())
    yield from each("13 programs", programs.thirteen_programs())
    yield from each("ten Rust test programs", programs.rust_programs())
    yield from each(
        "32,000 C functions", programs.generated(32000), "report", "lcov", "show", speedup=8
    )
    yield from each("a tiny program", programs.generated(16), "report", "lcov", "show", speedup=5)
    # llvm-cov would need 11 GB for the JSON.
    yield from each("ten times the size", programs.tenfold(), "report", "lcov", "show", "HTML")
    few_files = sorted(programs.tenfold_sources().glob("3/googletest/src/gtest-[dfmp]*.cc"))
    yield from each(
        "1% of its files",
        [*programs.tenfold(), *map(str, few_files)],
        "report",
        "lcov",
        "show",
        speedup=12,
    )
