"""The reference workloads with ten times their functions, to show that cost stays linear."""
import struct
import zlib
from pathlib import Path
from typing import Iterator

from bench.corpus import cached, unpacked
from bench.harness import PROFDATA, Bench, Job, run
from bench.instr import raw_files, same_content
from tests.encoding import key, padded, uleb

COPIES = 10
HEADER_SIZE, RECORD_SIZE = 128, 64


def split_names(blob: bytes) -> list[bytes]:
    names: list[bytes] = []
    while blob.strip(b"\0"):
        inflater = zlib.decompressobj()
        for _ in range(2):  # the piece's two sizes
            blob = blob[next(i for i, byte in enumerate(blob) if byte < 128) + 1 :]
        names += inflater.decompress(blob).split(b"\1")
        blob = inflater.unused_data.lstrip(b"\0")
    return names


class RenamedCopies:
    """Turns a raw version 10 file into that of a program made of ten renamed libraries."""

    def __init__(self) -> None:
        self.renamed: dict[bytes, list[tuple[bytes, list[int]]]] = {}

    def of(self, data: bytes) -> bytes:
        _, _, ids, records, _, counters, _, _, _, names_size = struct.unpack_from("<10Q", data)
        start = HEADER_SIZE + ids
        names_at = start + records * RECORD_SIZE + counters * 8
        blob = data[names_at : names_at + names_size]
        result = []
        if blob not in self.renamed:
            keys = memoryview(data)[start : start + records * RECORD_SIZE].cast("Q")[::8].tolist()
            self.renamed[blob] = [self.rename(split_names(blob), keys, n) for n in range(COPIES)]
        for new_blob, keys in self.renamed[blob]:
            head = bytearray(data[:names_at])
            struct.pack_into("<Q", head, 72, len(new_blob))
            for index, new_key in enumerate(keys):
                struct.pack_into("<Q", head, start + index * RECORD_SIZE, new_key)
            result += [bytes(head), padded(new_blob), data[names_at + len(padded(blob)) :]]
        return b"".join(result)

    @staticmethod
    def rename(names: list[bytes], keys: list[int], copy: int) -> tuple[bytes, list[int]]:
        renamed = {key(name): b"%s.%d" % (name, copy) for name in names}
        text = b"\1".join(renamed.values())
        packed = zlib.compress(text)
        return uleb(len(text)) + uleb(len(packed)) + packed, [key(renamed[old]) for old in keys]


def tenfold_runs(workload: str, count: int) -> Path:
    def make(folder: Path) -> None:
        folder.mkdir()
        copies = RenamedCopies()
        for path in raw_files(workload)[:count]:
            (folder / path.name).write_bytes(copies.of(path.read_bytes()))

    return cached(f"{workload}-tenfold", make)


def tenfold_samples() -> tuple[Path, Path]:
    def make_text(path: Path) -> None:
        text = run(PROFDATA, "merge", "--sample", "--text", unpacked("sample") / "all-tests.afdo")
        with open(path, "wb") as out:
            for copy in range(COPIES):
                out.write(text.replace(b"_Z", b"_Z%d" % copy))

    text = cached("all-tests-tenfold.txt", make_text)
    binary = cached(
        "all-tests-tenfold.afdo", lambda path: run(PROFDATA, "merge", "--sample", text, "-o", path)
    )
    return text, binary


def instr_jobs(bench: Bench) -> Iterator[Job]:
    for workload, count in (("cov-runs", 32), ("pgo-ir", 16), ("cov-many", 52)):
        arguments = ["merge", "-o", "OUT", str(tenfold_runs(workload, count))]
        yield bench.both(f"merge {count} files of {workload} x10", arguments, 3, 0.5, same_content)
    raw = min(tenfold_runs("cov-runs", 32).iterdir())
    text = cached(
        "cov-runs-tenfold.txt", lambda path: run(PROFDATA, "merge", "--text", raw, "-o", path)
    )
    runs = tenfold_runs("pgo-ir", 16)
    values = cached(
        "pgo-ir-tenfold.profdata", lambda path: run(PROFDATA, "merge", runs, "-o", path)
    )
    merge = ["merge", "-o", "OUT"]
    yield bench.both("merge one raw file of cov-runs x10", [*merge, raw], 3, 0.5, same_content)
    yield bench.both("merge the same from text", [*merge, text], 3, 0.5, same_content)
    yield bench.both("show the raw file", ["show", raw], 3, 0.5)
    yield bench.both("show the text", ["show", text], 3, 0.5)
    sites = ["--all-functions", "--counts", "--ic-targets", "--memop-sizes"]
    yield bench.both("show every value of pgo-ir x10", ["show", *sites, values], 3, 0.5)


def jobs(bench: Bench) -> Iterator[Job]:
    yield from instr_jobs(bench)
    text, binary = tenfold_samples()
    merge = ["merge", "--sample", "-o", "OUT"]
    yield bench.both("all-tests x10, text to ext-binary", [*merge, text], 3, 0.2)
    yield bench.both("all-tests x10, ext-binary to text", [*merge, "--text", binary], 3, 0.2)
