"""The profiles that the query programs are asked about, and the names in them."""
import re
from pathlib import Path

from bench.corpus import cached, unpacked
from bench.harness import PROFDATA, run


def indexed(workload: str) -> Path:
    shards = sorted(unpacked(workload).iterdir())[:4]
    return cached(
        f"api-{workload}.profdata", lambda path: run(PROFDATA, "merge", *shards, "-o", path)
    )


def sample(name: str, *options: str) -> Path:
    """A profile of the workload `sample`, uncompressed."""
    source = unpacked("sample") / f"{name}.afdo"
    return cached(
        f"api-{name}{''.join(options)}",
        lambda path: run(PROFDATA, "merge", "--sample", *options, source, "-o", path),
    )


def instr_records(profile: Path, reader: str | Path = PROFDATA) -> list[tuple[str, int]]:
    """The name and hash of each record."""
    text = run(reader, "merge", "--text", profile, "-o", "-").decode(errors="surrogateescape")
    found = re.findall(r"^(.*)\n# Func Hash:\n(\d+)$", text, re.M)
    return [(name, int(number)) for name, number in found]


def sample_functions(name: str) -> list[str]:
    text = sample(name, "--text").read_text()
    return re.findall(r"^(\S.*):\d+:\d+$", text, re.M)
