"""A sample profile of a real Rust program, from callgrind's count of every instruction."""
from collections import Counter
from pathlib import Path

from bench.corpus import cached
from bench.harness import run
from bench.rust_workspace import optimized_program

FLAGS = "-Cdebuginfo=1 -Cdwarf-version=4 -Cstrip=none -Csymbol-mangling-version=v0"
CALLGRIND = ["--dump-instr=yes", "--dump-line=no", "--compress-pos=no", "--compress-strings=no"]


def unsymbolized(dump: str, program: Path) -> str:
    """The program's instructions as ranges and its calls as branches, in llvm-profgen's layout."""
    ranges: Counter[str] = Counter()
    branches: Counter[str] = Counter()
    in_program = calls_program = False
    call: list[str] = []
    for line in dump.splitlines():
        if line.startswith("ob="):
            in_program = calls_program = line == f"ob={program}"
        elif line.startswith("cob="):
            calls_program = line == f"cob={program}"
        elif line.startswith("calls="):
            call = line.removeprefix("calls=").split()
        elif line.startswith("0x"):
            address, count = line.removeprefix("0x").split()
            if in_program and not call:
                ranges[f"{address}-{address}"] += int(count)
            elif in_program and calls_program:
                branches[f"{address}->{call[1].removeprefix('0x')}"] += int(call[0])
            call, calls_program = [], in_program
    return "".join(
        f"{len(counts)}\n" + "".join(f"{place}:{count}\n" for place, count in counts.items())
        for counts in (ranges, branches)
    )


def text_profile() -> Path:
    def make(path: Path) -> None:
        program = optimized_program("sampled", FLAGS)
        dump, counts = path.with_name("dump"), path.with_name("counts")
        output = f"--callgrind-out-file={dump}"
        run("valgrind", "--tool=callgrind", *CALLGRIND, output, program, "1", "3")
        counts.write_text(unsymbolized(dump.read_text(), program))
        inputs = [f"--binary={program}", f"--unsymbolized-profile={counts}", "--use-offset=0"]
        # Also the functions that never ran, with their inlinees, as a longer run would have them.
        options = ["--fill-zero-for-all-funcs", "--format=text"]
        run("llvm-profgen-22", *inputs, *options, f"--output={path}")

    return cached("rust-sampled.txt", make)
