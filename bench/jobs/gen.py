"""`gen` beside llvm-profgen, with equal text as output."""
from pathlib import Path
from typing import Iterator, Sequence

from bench.corpus import cached, unpacked
from bench.harness import Bench, Job
from bench.programs import build, many_contexts
from tests.recordings import PerfData, Program, script_of


def ten_times(recording: Path) -> Path:
    def repeat(path: Path) -> None:
        content = recording.read_bytes()
        with path.open("wb") as output:
            output.writelines([content] * 10)

    return cached(f"ten-times-{recording.name}", repeat)


def walked(name: str, sources: Sequence[str], flags: Sequence[str], samples: int) -> Path:
    """A program, beside which a random walk through it lies as `hybrid` and as `perf.data`."""
    binary = build(name, sources, ["-O2", "-g", "-fno-jump-tables", *flags])

    def record(folder: Path) -> None:
        program = Program(binary)
        walk = program.samples(samples)
        data = PerfData()
        data.map(7, program)
        data.add(7, walk)
        folder.mkdir()
        (folder / "program").symlink_to(binary)
        (folder / "hybrid").write_text(program.mapping_line() + script_of(walk, stacks=True))
        (folder / "perf.data").write_bytes(data.content())

    return cached(f"{name}-recordings", record) / "program"


def jobs(bench: Bench) -> Iterator[Job]:
    def job(name: str, binary: Path, recording: Path, speedup: float, *options: str) -> Job:
        kind = "perfdata" if recording.suffix == ".data" else "perfscript"
        words = [f"--binary={binary}", f"--{kind}={recording}", "--format=text", *options]
        words += ["-o", "OUT"]
        ours, theirs = [str(bench.profkit), "gen", *words], ["llvm-profgen-22", *words]
        return Job(f"gen {name}", ours, theirs, speedup, memory=1 / 3)

    gmock = unpacked("gen") / "gmock-tests"
    lbr, hybrid = gmock.with_name("lbr.perfscript"), gmock.with_name("hybrid.perfscript")
    yield job("lbr.perfscript", gmock, lbr, 10)
    yield job("hybrid.perfscript, pre-inlined", gmock, hybrid, 8)
    contexts = ["--csspgo-preinliner=0", "--gen-cs-nested-profile=0"]
    yield job("hybrid.perfscript, contexts", gmock, hybrid, 8, *contexts)
    yield job("hybrid.perfscript ten times over", gmock, ten_times(hybrid), 8)

    probed = walked("gen-probes", many_contexts(), ["-fpseudo-probe-for-profiling"], 60000)
    yield job("probes, pre-inlined", probed, probed.with_name("hybrid"), 3)
    yield job("probes, from perf.data", probed, probed.with_name("perf.data"), 3)
    small = walked("gen-small", many_contexts(3, 4), [], 100)
    yield job("13 functions, 100 samples", small, small.with_name("hybrid"), 3)
