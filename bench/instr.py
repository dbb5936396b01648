"""Instrumentation workloads, and ways to compare merged profiles."""
import re
from pathlib import Path

from bench.corpus import cached, unpacked
from bench.harness import PROFDATA, run

FULL_SITE = 255


def raw_files(workload: str) -> list[Path]:
    return sorted(unpacked(workload).glob("*.profraw"))


def enlarged(profile: Path, copies: int) -> Path:
    """An indexed profile with each function of a front-end profile under so many names."""

    def make(path: Path) -> None:
        text = run(PROFDATA, "merge", "--text", profile)
        with open(path.with_suffix(".txt"), "wb") as out:
            for copy in range(copies):
                out.write(text.replace(b"\n# Func Hash:", b".%d\n# Func Hash:" % copy))
        run(PROFDATA, "merge", "-o", path, path.with_suffix(".txt"))

    return cached(f"{profile.parent.name}-x{copies}.profdata", make)


def same_but_version(ours: Path, theirs: Path) -> bool:
    """profkit labels a profile for the compiler that made it, and LLVM for its own."""
    a, b = ours.read_bytes(), theirs.read_bytes()
    return a[:8] == b[:8] and a[9:] == b[9:]


def without_full_sites(profile: Path) -> tuple[bytes, int]:
    """The text form without the values of sites that were cut, and how many such sites it has."""
    text = run(PROFDATA, "merge", "--text", profile)
    return re.subn(rb"\n%d(\n[^\n#]+:\d+){%d}" % (FULL_SITE, FULL_SITE), b"", text)


def same_content(ours: Path, theirs: Path) -> bool:
    """LLVM cuts a full site after each input, and so loses counts there that profkit keeps."""
    return same_but_version(ours, theirs) or without_full_sites(ours) == without_full_sites(theirs)
