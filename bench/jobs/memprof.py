"""MemProf, on 50,000 allocation contexts of 14 frames, and on ten times as many."""
from pathlib import Path
from typing import Iterator

from bench.corpus import cached
from bench.harness import PROFDATA, Bench, Command, Job, run
from bench.programs import build, many_contexts

FLAGS = ["-O1", "-g", "-fmemory-profile", "-fdebug-info-for-profiling", "-fno-omit-frame-pointer"]


def jobs(bench: Bench) -> Iterator[Job]:
    program = build("memprof-program", many_contexts(), FLAGS)
    binary = f"--profiled-binary={program}"

    def make(folder: Path) -> None:
        folder.mkdir()
        for name, contexts, seed in (("1", 50000, 1), ("2", 50000, 2), ("small", 5000, 3)):
            raw = run("env", "MEMPROF_OPTIONS=log_path=stdout", program, str(contexts), str(seed))
            (folder / f"{name}.raw").write_bytes(raw)
            run(PROFDATA, "merge", binary, folder / f"{name}.raw", "-o", folder / f"{name}.data")
        run(PROFDATA, "show", "--memory", folder / "small.data", "-o", folder / "small.yaml")

    def same_allocations(ours: Path, theirs: Path) -> bool:
        """LLVM keeps the calls of a function from its first input only."""
        first, second = (run(bench.profkit, "show", "--memory", path) for path in (ours, theirs))
        return first.count(b"- Callstack:") == second.count(b"- Callstack:")

    def make_tenfold(path: Path) -> None:
        path.write_bytes(run("env", "MEMPROF_OPTIONS=log_path=stdout", program, "500000", "4"))

    data = cached("memprof-runs", make)
    merge = ["merge", "-o", "OUT"]
    show = ["show", "--memory", "-o", "OUT"]
    single: dict[str, Command] = {
        "a raw profile": [binary, data / "1.raw"],
        "a raw profile x10": [binary, cached("memprof-tenfold.raw", make_tenfold)],
        "YAML": [data / "small.yaml"],
    }
    for name, inputs in single.items():
        ours: Command = [bench.profkit, *merge, "--target-llvm=22", *inputs]
        yield Job(f"MemProf: merge {name}", ours, [PROFDATA, *merge, *inputs], 5, 0.5)
    # On one thread LLVM drops every input but the first.
    both: Command = [*merge, "-j", "2", binary, data / "1.raw", data / "2.raw"]
    yield bench.both("MemProf: merge two raw profiles", both, 5, 0.5, same_allocations)
    yield bench.both("MemProf: indexed to YAML", [*show, data / "1.data"], 5, 0.5)
    yield bench.both("MemProf: show a raw profile", [*show, binary, data / "1.raw"], 5, 0.5)
