"""Pairs of text profiles with C++ and Rust names."""
import sys
from pathlib import Path

NAMES = ["_ZN3app4readIiSt6vectorIS_EEEvT_", "a.c;_ZL1fPKc", "_RNvCs12_5crate3run", "_ZN1a1bI!"]
TRACES = [",".join(f"f{i * step % 97}" for i in range(70)) for step in (1, 5)]


def counters(name: str) -> str:
    return f"main\n1\n2\n9\n1\n1\n0\n1\n2\n{name}:4\nmain:1\n\n{name}\n2\n1\n7\n"


def samples(name: str) -> str:
    return f"main:90:1\n 1: 10 {name}:10\n 2.1: {name}:80\n  1: 80\n"


def contexts(name: str) -> str:
    return f"[main:1 @ {name}]:8:1\n 1: 8\n[main]:1:1\n 1: 1\n"


seeds = [
    f"{make(NAMES[0])}\f{make(name)}" for make in (counters, samples, contexts) for name in NAMES
]
seeds.append(
    f":ir\n:temporal_prof_traces\n2\n2\n1\n{TRACES[0]}\n3\n{TRACES[1]}\n\n{counters('f1')}\f"
)
for index, seed in enumerate(seeds):
    Path(sys.argv[1], str(index)).write_text(seed)
