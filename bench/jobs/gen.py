"""`gen` beside llvm-profgen, with equal text as output."""
from pathlib import Path
from typing import Iterator

from bench.corpus import cached, unpacked
from bench.harness import Bench, Job


def ten_times(recording: Path) -> Path:
    def repeat(path: Path) -> None:
        content = recording.read_bytes()
        with path.open("wb") as output:
            output.writelines([content] * 10)

    return cached(f"ten-times-{recording.name}", repeat)


def jobs(bench: Bench) -> Iterator[Job]:
    folder = unpacked("gen")

    def job(name: str, recording: Path, speedup: float, *options: str) -> Job:
        inputs = [f"--binary={folder}/gmock-tests", f"--perfscript={recording}"]
        words = [*inputs, "--format=text", *options, "-o", "OUT"]
        ours, theirs = [str(bench.profkit), "gen", *words], ["llvm-profgen-22", *words]
        return Job(f"gen {name}", ours, theirs, speedup, memory=1 / 3)

    lbr, hybrid = folder / "lbr.perfscript", folder / "hybrid.perfscript"
    yield job("lbr.perfscript", lbr, 10)
    yield job("hybrid.perfscript, pre-inlined", hybrid, 8)
    contexts = ["--csspgo-preinliner=0", "--gen-cs-nested-profile=0"]
    yield job("hybrid.perfscript, contexts", hybrid, 8, *contexts)
    yield job("hybrid.perfscript ten times over", ten_times(hybrid), 8)
