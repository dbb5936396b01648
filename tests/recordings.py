"""Branch samples of any binary without the hardware, as perf script text and as perf.data files.

A seeded random walk through the disassembly stands in for a run, so it works for code that this
machine cannot execute.
"""
import random
import re
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Iterable, Iterator, Sequence

PAGE = 4096
DEPTH = 16
OUTSIDE = 0x7FAA00001000  # a place in some other library
START_UP = re.compile(r"^_start|tm_clones|global_dtors|frame_dummy")
CALLS = re.compile(r"callq?$|blr?$")
JUMPS = re.compile(r"jmpq?$|br?$")
CONDITIONAL = re.compile(r"j\w+$|b\.\w+$|[ct]bn?z$")


def output_of(*command: object) -> str:
    return subprocess.run(
        list(map(str, command)), check=True, capture_output=True, text=True
    ).stdout


@dataclass
class Sample:
    stack: list[int]  # the leaf, then return addresses
    branches: list[tuple[int, int]]  # newest first

    def moved(self, bias: int) -> "Sample":
        def move(address: int) -> int:
            return address if address >> 12 == OUTSIDE >> 12 else (address + bias) % 2**64

        return Sample(list(map(move, self.stack)), [(move(a), move(b)) for a, b in self.branches])


class Program:
    def __init__(self, path: Path):
        self.path = Path(path).resolve()
        self.code: dict[int, tuple[str, int, int]] = {}  # mnemonic, target or 0, next address
        self.functions: dict[str, int] = {}
        listing = output_of("llvm-objdump-22", "-d", "-j", ".text", "--no-show-raw-insn", path)
        rows = []
        for line in listing.splitlines():
            if label := re.match(r"([0-9a-f]+) <(.*)>:", line):
                self.functions[label[2]] = int(label[1], 16)
            elif row := re.match(r"\s*([0-9a-f]+):\s+(\S+)\s*([^#]*)", line):
                target = re.search(r"0x([0-9a-f]+) <", row[3])
                rows.append((int(row[1], 16), row[2], int(target[1], 16) if target else 0))
        for (address, mnemonic, leads_to), following in zip(rows, rows[1:] + [(0, "", 0)]):
            self.code[address] = (mnemonic, leads_to, following[0])
        headers = output_of("llvm-readelf-22", "-lnW", path)
        fields = re.findall(r"LOAD +(\S+) (\S+) \S+ \S+ (\S+) R.E", headers)[0]
        offset, address, size = (int(field, 16) for field in fields)
        self.start, self.offset = address - address % PAGE, offset - address % PAGE
        self.size = (address % PAGE + size + PAGE - 1) // PAGE * PAGE
        self.build_id = bytes.fromhex("".join(re.findall(r"Build ID: (\w+)", headers)))

    def branches(self, entry: str, seed: int) -> Iterator[tuple[int, int, list[int]]]:
        """Each taken branch of an endless walk, with the return addresses after it."""
        choose = random.Random(seed)
        callees = [at for name, at in self.functions.items() if not START_UP.search(name)]
        at = 0
        stack: list[int] = []
        while True:
            if at not in self.code or len(stack) > 40:
                at, stack = self.functions[entry], [OUTSIDE]
                yield OUTSIDE, at, stack
            mnemonic, target, following = self.code[at]
            if CALLS.match(mnemonic) or JUMPS.match(mnemonic):
                stack += [following] if CALLS.match(mnemonic) else []
                target = target or choose.choice(callees)
            elif mnemonic.startswith("ret"):
                target = stack.pop()
            elif not CONDITIONAL.match(mnemonic) or choose.random() < 0.2 + at % 7 / 10:
                at = 0 if mnemonic in ("int3", "ud2", "brk") else following
                continue
            if target not in self.code and stack:
                yield at, OUTSIDE, stack
                at, target = OUTSIDE + 1, stack.pop()
            if target in self.code:
                yield at, target, stack
            at = target

    def samples(self, count: int, entry: str = "main", seed: int = 1) -> list[Sample]:
        taken: list[tuple[int, int]] = []
        samples: list[Sample] = []
        for number, (source, target, stack) in enumerate(self.branches(entry, seed)):
            taken = [(source, target), *taken[: DEPTH - 1]]
            if number % 13 == 12:
                samples.append(Sample([target, *reversed(stack)], taken))
            if len(samples) == count:
                break
        return samples

    def mapping_line(self, bias: int = 0, pid: int = 7) -> str:
        place = f"[{self.start + bias:#x}({self.size:#x}) @ {self.offset:#x} 00:00 0 0]"
        return f"PERF_RECORD_MMAP2 {pid}/{pid}: {place}: r-xp {self.path}\n"


def script_of(samples: Iterable[Sample], stacks: bool = False) -> str:
    """As `perf script -F ip,brstack` prints them."""
    lines = []
    for sample in samples:
        frames = "".join(f"\t{address:16x}\n" for address in sample.stack)
        lines.append(f"\n{frames}" if stacks else f"{sample.stack[0]:16x}")
        lines += [f" {source:#x}/{target:#x}/P/-/-/0 " for source, target in sample.branches]
        lines.append("\n")
    return "".join(lines)


def padded(text: str) -> bytes:
    data = text.encode()
    return data + bytes(8 - len(data) % 8)


class PerfData:
    """The records of one event. Each takes the next time, unless it is given one."""

    IP_TID_TIME, CALLCHAIN, PERIOD, BRANCH_STACK = 0x7, 0x20, 0x100, 0x800
    ANY_BRANCH, HARDWARE_INDEX = 8, 1 << 17
    KERNEL, USER, EXEC, WITH_BUILD_ID = 1, 2, 1 << 13, 1 << 14

    def __init__(self, stacks: bool = False, branches: bool = True, periods: bool = False):
        self.fields = self.IP_TID_TIME | stacks * self.CALLCHAIN | branches * self.BRANCH_STACK
        self.fields |= periods * self.PERIOD
        self.branch_filter = branches * self.ANY_BRANCH
        self.config, self.period = 0, 1000
        self.records: list[bytes] = []
        self.build_ids = b""
        self.time = 1000

    @staticmethod
    def record(kind: int, misc: int, body: bytes) -> bytes:
        return struct.pack("<IHH", kind, misc, 8 + len(body)) + body

    def identity(self, pid: int) -> bytes:
        self.time += 10
        return struct.pack("<iiQ", pid, pid, self.time)

    def event(self, kind: int, misc: int, pid: int, body: bytes) -> None:
        self.records.append(self.record(kind, misc, body + self.identity(pid)))

    def map(
        self,
        pid: int,
        program: Program,
        bias: int = 0,
        path: str = "",
        build_id: bytes = b"",
        file: tuple[int, int, int] = (0, 0, 0),
    ) -> None:
        body = struct.pack("<iiQQQ", pid, pid, program.start + bias, program.size, program.offset)
        body += (
            struct.pack("<I20s", len(build_id), build_id) if build_id else struct.pack("<3Q", *file)
        )
        body += struct.pack("<II", 5, 2)
        misc = self.USER | (self.WITH_BUILD_ID if build_id else 0)
        self.event(10, misc, pid, body + padded(path or str(program.path)))

    def map_kernel(self, text: int, size: int) -> None:
        body = struct.pack("<iiQQQ", -1, 0, text, size, text) + padded("[kernel.kallsyms]_text")
        self.event(1, self.KERNEL, -1, body)

    def fork(self, parent: int, child: int) -> None:
        self.event(7, 0, child, struct.pack("<iiiiQ", child, parent, child, parent, self.time))

    def exec(self, pid: int) -> None:
        self.event(3, self.EXEC, pid, struct.pack("<ii", pid, pid) + padded("other"))

    def list_build_id(self, path: str, build_id: bytes) -> None:
        body = struct.pack("<i20sI", -1, build_id, len(build_id)) + padded(path)
        self.build_ids += self.record(0, self.USER | 1 << 15, body)

    def add(self, pid: int, samples: Sequence[Sample], bias: int = 0) -> None:
        for sample in (sample.moved(bias) for sample in samples):
            in_kernel = sample.stack[0] >> 63
            body = struct.pack("<Q", sample.stack[0]) + self.identity(pid)
            if self.fields & self.PERIOD:
                body += struct.pack("<Q", self.period)
            if self.fields & self.CALLCHAIN:
                chain = [2**64 - (128 if in_kernel else 512), *sample.stack]
                body += struct.pack(f"<{len(chain) + 1}Q", len(chain), *chain)
            if self.fields & self.BRANCH_STACK:
                body += struct.pack("<Q", len(sample.branches))
                body += bytes(8 if self.branch_filter & self.HARDWARE_INDEX else 0)
                body += b"".join(struct.pack("<QQQ", *branch, 2) for branch in sample.branches)
            self.records.append(self.record(9, self.KERNEL if in_kernel else self.USER, body))

    def attributes(self) -> bytes:
        sample_id_all = 1 << 18
        head = struct.pack(
            "<IIQQQQQ", 0, 128, self.config, self.period, self.fields, 0, sample_id_all
        )
        return (head.ljust(72, b"\0") + struct.pack("<Q", self.branch_filter)).ljust(128, b"\0")

    def joined(self, records: Sequence[bytes], compressed: bool) -> bytes:
        data = b"".join(records)
        if compressed:
            size = 40004  # no multiple of 8, so records span the pieces
            plain = (data[start : start + size] for start in range(0, len(data), size))
            pieces = (subprocess.check_output(["zstd", "-c"], input=piece) for piece in plain)
            data = b"".join(self.record(81, 0, piece) for piece in pieces)
        return data

    def write_directory(self, directory: Path, threads: int, compressed: bool) -> None:
        """As `perf record --threads` does, with the first record in the main file."""
        directory.mkdir()
        (directory / "data").write_bytes(self.file(self.records[0], {24: struct.pack("<Q", 1)}))
        for thread in range(threads):
            share = self.records[1 + thread :: threads]
            (directory / f"data.{thread}").write_bytes(self.joined(share, compressed))

    def content(self, compressed: bool = False, piped: bool = False) -> bytes:
        data = self.joined(self.records, compressed)
        if piped:
            return (
                b"PERFILE2" + struct.pack("<Q", 16) + self.record(64, 0, self.attributes()) + data
            )
        compression = struct.pack("<5I", 0, 1, 1, 1, 1 << 24) * compressed
        return self.file(data, {2: self.build_ids, 27: compression})

    def file(self, data: bytes, features: dict[int, bytes]) -> bytes:
        entry = self.attributes() + bytes(16)
        start = 104 + len(entry)
        features = {bit: content for bit, content in features.items() if content}
        header = struct.pack("<8Q", 104, len(entry), 104, len(entry), start, len(data), 0, 0)
        header += sum(1 << bit for bit in features).to_bytes(32, "little")
        table, at = b"", start + len(data) + 16 * len(features)
        for content in features.values():
            table += struct.pack("<QQ", at, len(content))
            at += len(content)
        return b"PERFILE2" + header + entry + data + table + b"".join(features.values())
