"""Real programs from Debian's packages of sources, and building them with and without profiles."""
from dataclasses import dataclass
from pathlib import Path

from bench.accuracy.callgrind import output_of

SOURCES = Path(__file__).with_name("sources")


@dataclass(frozen=True)
class Program:
    name: str
    compiler: str
    arguments: tuple[str, ...]
    rounds_per_second: int  # roughly, of CPU time

    def build(self, output: Path, *flags: str) -> Path:
        output_of(self.compiler, "-O2", *flags, *self.arguments, "-o", output)
        return output

    def workload(self, seed: int, seconds: float) -> list[str]:
        return [str(seed), str(round(seconds * self.rounds_per_second))]


DUKTAPE = "/usr/share/duktape"
PROGRAMS = [
    Program(
        "duktape",
        "clang-22",
        (f"-I{DUKTAPE}", f"{SOURCES}/interpreter.c", f"{DUKTAPE}/duktape.c", "-lm"),
        170,
    ),
    Program("stb", "clang-22", (f"{SOURCES}/images.c", "-pthread", "-lm"), 110),
    Program("json", "clang++-22", (f"{SOURCES}/json.cpp",), 170),
]
