"""Builds the two query programs, and writes the scripts that they answer."""
import hashlib
from pathlib import Path
from typing import Iterable, Sequence

from bench.corpus import ROOT, cached
from bench.harness import run

SOURCES = ROOT / "bench/api"
Query = Sequence[object]


def built(name: str, inputs: Iterable[Path], *arguments: str | Path) -> Path:
    """What the compiler makes of the arguments, kept for as long as the inputs stay the same."""
    content = b"".join(path.read_bytes() for path in [SOURCES / "backend.h", *inputs])
    digest = hashlib.sha256(content + str(arguments).encode()).hexdigest()[:12]
    return cached(
        f"{name}-{digest}", lambda path: run("g++", "-std=c++20", "-O2", *arguments, "-o", path)
    )


def driver() -> Path:
    source = SOURCES / "driver.cpp"
    return built("query-driver", [source], "-c", source)


def query_llvm() -> Path:
    source = SOURCES / "llvm.cpp"
    include, library = run("llvm-config-22", "--includedir", "--libdir").decode().split()
    flags = ["-isystem", include, f"-L{library}", "-lLLVM-22"]
    return built("query-llvm", [source], source, driver(), *flags)


def query_profkit(build: Path) -> Path:
    source = SOURCES / "profkit.cpp"
    headers = sorted((ROOT / "include").rglob("*.h"))
    flags = [f"-I{ROOT}/include", f"-L{build}", f"-Wl,-rpath,{build}", "-lprofkit"]
    return built("query-profkit", [source, *headers], source, driver(), *flags)


def write_script(path: Path, queries: Iterable[Query]) -> Path:
    text = "".join("\t".join(map(str, query)) + "\n" for query in queries)
    path.write_text(text, errors="surrogateescape")
    return path
