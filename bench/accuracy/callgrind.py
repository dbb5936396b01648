"""Exact counts of a run by callgrind, and how well a recording's counts agree with them."""
import bisect
import itertools
import re
import subprocess
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Sequence, Union

STRONG_BIAS = 0.9
# Branches are judged from the hottest down, until they hold this much of all executions.
JUDGED_SHARE = 0.999


@dataclass
class Counts:
    """By address: how often each instruction ran, and how often each jump was taken."""

    executed: Counter[int] = field(default_factory=Counter)
    taken: Counter[int] = field(default_factory=Counter)


@dataclass
class Code:
    """The addresses of all instructions, of those that start a block, and of conditional jumps."""

    instructions: list[int]
    blocks: set[int]
    conditionals: list[int]


def output_of(*command: Union[str, Path]) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def disassemble(binary: Path) -> Code:
    code, starts_block = Code([], set(), []), True
    listing = output_of("objdump", "-d", "-j", ".text", "--no-show-raw-insn", binary)
    pattern = r"^ *([0-9a-f]+):\t(?:notrack |bnd )?(\S+) *([0-9a-f]+ <)?"
    for place, name, target in re.findall(pattern, listing, re.M):
        address = int(place, 16)
        code.instructions.append(address)
        if starts_block:
            code.blocks.add(address)
        starts_block = name.startswith(("j", "ret", "call"))
        if starts_block and target:
            code.blocks.add(int(target[:-2], 16))
        if name.startswith("j") and name != "jmp":
            code.conditionals.append(address)
    return code


def run_callgrind(binary: Path, arguments: Sequence[str], output: Path) -> None:
    """Valgrind 3.19 cannot read clang's DWARF 5, so it runs a copy without."""
    copy = output.with_name("counted")
    output_of("objcopy", "--strip-debug", binary, copy)
    options = "dump-instr=yes dump-line=no collect-jumps=yes skip-plt=no compress-pos=no"
    flags = [f"--{option}" for option in [*options.split(), "compress-strings=no"]]
    output_of(
        "valgrind", "--tool=callgrind", *flags, f"--callgrind-out-file={output}", copy, *arguments
    )


def read_callgrind(path: Path) -> Counts:
    counts, is_ours = Counts(), False
    lines = iter(path.read_text().splitlines())
    for line in lines:
        if line.startswith("ob="):
            is_ours = line.endswith("/counted")
        elif line.startswith(("calls=", "jump=", "jcnd=")):
            source = int(next(lines).split()[0], 0)
            if is_ours and line.startswith("jcnd="):
                counts.taken[source] += int(line[5:].split("/")[0])
        elif is_ours and line.startswith("0x"):
            address, count = line.split()
            counts.executed[int(address, 16)] += int(count)
    return counts


def read_recording(profkit: Path, binary: Path, code: Code, recording: Path) -> Counts:
    by_address = ["--skip-symbolization", "--use-offset=0", "--ignore-stack-samples"]
    text = output_of(profkit, "gen", "--binary", binary, *by_address, "-o", "-", recording)
    counts, changes = Counts(), [0] * (len(code.instructions) + 1)
    for start, arrow, end, count in re.findall(r"([0-9a-f]+)-(>?)([0-9a-f]+):(\d+)", text):
        if arrow:
            counts.taken[int(start, 16)] += int(count)
        else:
            changes[bisect.bisect_left(code.instructions, int(start, 16))] += int(count)
            changes[bisect.bisect_right(code.instructions, int(end, 16))] -= int(count)
    counts.executed.update(dict(zip(code.instructions, itertools.accumulate(changes))))
    return counts


def block_overlap(code: Code, exact: Counts, sampled: Counts) -> float:
    """The sum over all basic blocks of the smaller of their two shares."""
    pairs = [(exact.executed[block], sampled.executed[block]) for block in code.blocks]
    totals: list[int] = [sum(side) for side in zip(*pairs)]
    return sum(min(a / totals[0], b / totals[1]) for a, b in pairs)


def judge_branches(code: Code, exact: Counts, sampled: Counts) -> tuple[float, float]:
    """The shares of the strongly biased branches that the recording has reversed and missed."""
    hottest = sorted(code.conditionals, key=lambda at: -exact.executed[at])
    left = JUDGED_SHARE * sum(exact.executed[at] for at in hottest)
    biased = wrong = missed = 0
    for at in hottest:
        if left <= 0:
            break
        left -= exact.executed[at]
        bias = exact.taken[at] / exact.executed[at]
        if max(bias, 1 - bias) < STRONG_BIAS:
            continue
        biased += 1
        if sampled.executed[at]:
            wrong += (bias - 0.5) * (2 * sampled.taken[at] - sampled.executed[at]) <= 0
        else:
            missed += 1
    return wrong / biased, missed / biased
