"""Programs with coverage mappings. Each function gives llvm-cov's arguments for one set of them."""
import re
import shutil
import struct
import zlib
from pathlib import Path
from typing import Iterator

from bench import rust_workspace
from bench.corpus import cached, unpacked
from bench.harness import PROFDATA, run
from bench.programs import build, many_functions
from tests.encoding import key, padded, uleb
from tests.programs import record

GOOGLETEST = "/usr/src/googletest"
COVERAGE = ["-fprofile-instr-generate", "-fcoverage-mapping"]


def arguments(name: str, programs: list[Path], runs: Path, *options: str) -> list[str]:
    profile = cached(
        f"{name}.profdata", lambda path: run(PROFDATA, "merge", *options, runs, "-o", path)
    )
    return [f"-instr-profile={profile}", str(programs[0]), *(f"-object={p}" for p in programs[1:])]


def one_program() -> list[str]:
    workload = unpacked("coverage")
    return arguments("coverage-shards", [workload / "all-tests"], workload / "shards")


def thirteen_programs() -> list[str]:
    workload = unpacked("coverage")
    return arguments("coverage-runs", sorted(workload.glob("programs/*")), workload / "runs")


def rust_programs() -> list[str]:
    return arguments(
        "rust-tests", rust_workspace.coverage_programs(), rust_workspace.coverage_runs(), "-sparse"
    )


def generated(functions: int) -> list[str]:
    """C functions that share no body, in 17 files."""
    name = f"mapped-{functions}"

    def sources(directory: Path) -> None:
        directory.mkdir()
        for unit, text in enumerate(many_functions(functions)):
            (directory / f"unit{unit}.c").write_text(text.replace("; ", ";\n  "))

    # A mapping names its sources, so these are built where they stay.
    directory = cached(f"{name}-sources", sources)
    program = build(
        name, [f'#include "{path}"\n' for path in sorted(directory.iterdir())], COVERAGE
    )
    return arguments(
        name, [program], cached(f"{name}.profraw", lambda raw: record(program, raw, 1))
    )


def read_uleb(data: bytes, at: int) -> tuple[int, int]:
    size = next(i for i in range(10) if data[at + i] < 0x80) + 1
    return sum((byte & 0x7F) << 7 * i for i, byte in enumerate(data[at : at + size])), at + size


def inflated(data: bytes, at: int) -> tuple[bytes, int]:
    size, at = read_uleb(data, read_uleb(data, at)[1])
    return zlib.decompress(data[at : at + size]), at + size


def deflated(data: bytes) -> bytes:
    compressed = zlib.compress(data)
    return bytes(uleb(len(data), len(compressed))) + compressed


def pieces(data: bytes, size_at: int, header_size: int) -> Iterator[bytes]:
    """The entries of covmap or covfun, which hold the size of what follows their header."""
    at = 0
    while at < len(data):
        end = at + header_size + struct.unpack_from("<I", data, at + size_at)[0]
        yield data[at:end]
        at = end + -end % 8


def moved_paths(unit: bytes, root: Path) -> bytes:
    count, at = read_uleb(unit, 16)
    strings, moved = inflated(unit, at)[0], b""
    while strings:
        size, at = read_uleb(strings, 0)
        path = strings[at : at + size].replace(GOOGLETEST.encode(), bytes(root))
        moved, strings = moved + uleb(len(path)) + path, strings[at + size :]
    return bytes(uleb(count)) + deflated(moved)


def copied_mapping(program: Path, roots: list[Path], scratch: Path) -> bytes:
    """The mapping in LLVM's test format, once for each copy of the sources, with other names."""
    sections = {}
    for name in ("covmap", "covfun", "prf_names"):
        run("llvm-objcopy-22", f"--dump-section=__llvm_{name}={scratch}", program, "/dev/null")
        sections[name] = scratch.read_bytes()
    chunks, at = [], 0
    while at < len(sections["prf_names"]):
        chunk, at = inflated(sections["prf_names"], at)
        chunks.append(chunk.split(b"\1"))
    names, covmap, covfun = [], [], []
    for copy, root in enumerate(roots):
        suffix = b".%d" % copy
        names += [deflated(b"\1".join(name + suffix for name in chunk)) for chunk in chunks]
        keys = {key(name): key(name + suffix) for chunk in chunks for name in chunk}
        for unit in pieces(sections["covmap"], 4, 16):
            paths = moved_paths(unit, root)
            keys[key(unit[16:])] = key(paths)
            covmap.append(padded(unit[:4] + struct.pack("<I", len(paths)) + unit[8:16] + paths))
        for entry in pieces(sections["covfun"], 8, 28):
            name_key, size, hash, unit_key = struct.unpack_from("<QIQQ", entry)
            header = struct.pack("<QIQQ", keys[name_key], size, hash, keys[unit_key])
            covfun.append(padded(header + entry[28:]))
    start = b"llvmcovm" + struct.pack("<Q", 1) + uleb(sum(map(len, names)), 0) + b"".join(names)
    return bytes(padded(start + uleb(sum(map(len, covmap))))) + b"".join(covmap + covfun)


def tenfold_sources() -> Path:
    def copy(directory: Path) -> None:
        for index in range(10):
            shutil.copytree(GOOGLETEST, directory / str(index))

    return cached("coverage-tenfold-sources", copy)


def tenfold() -> list[str]:
    """Ten copies of the one program, which share no name and no file."""

    def make(directory: Path) -> None:
        directory.mkdir()
        workload, scratch = unpacked("coverage"), directory / "scratch"
        roots = sorted(tenfold_sources().iterdir())
        (directory / "program").write_bytes(copied_mapping(workload / "all-tests", roots, scratch))
        text = run(PROFDATA, "merge", "--text", workload / "shards", "-o", "-")
        named = re.compile(rb"(?=\n# Func Hash:)")
        scratch.write_bytes(b"".join(named.sub(b".%d" % copy, text) for copy in range(10)))
        run(PROFDATA, "merge", scratch, "-o", directory / "profile")
        scratch.unlink()

    directory = cached("coverage-tenfold", make)
    return [f"-instr-profile={directory}/profile", f"{directory}/program"]
