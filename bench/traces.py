"""Temporal traces of a real program: GoogleTest's own tests, from Debian's googletest package."""
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.corpus import cached
from bench.harness import PROFDATA, run

PACKAGE = Path("/usr/src/googletest")
SOURCES = [
    "googlemock/test/gmock-actions_test.cc",
    "googletest/src/gtest-all.cc",
    "googlemock/src/gmock-all.cc",
    "googlemock/src/gmock_main.cc",
]
INCLUDES = ["googletest", "googletest/include", "googlemock", "googlemock/include"]
RUNS = 200


def record(output: Path) -> None:
    folder = output.parent
    compiler = ["clang++-22", "-w", "-fprofile-generate", "-ftemporal-profile"]
    includes = [f"-I{PACKAGE / name}" for name in INCLUDES]
    objects = [folder / f"{index}.o" for index in range(len(SOURCES))]
    with ThreadPoolExecutor() as pool:
        list(
            pool.map(
                lambda name, out: run(*compiler, *includes, "-c", PACKAGE / name, "-o", out),
                SOURCES,
                objects,
            )
        )
    run(*compiler, *objects, "-o", folder / "tests")
    for index in range(RUNS):
        settings = {
            "LLVM_PROFILE_FILE": str(folder / f"raw/{index}.profraw"),
            "GTEST_TOTAL_SHARDS": str(3 + index % 7),
            "GTEST_SHARD_INDEX": str(index % 3),
        }
        flags = ["--gtest_shuffle", f"--gtest_random_seed={index + 1}", "--gtest_filter=-*Death*"]
        # Some tests fail when shuffled, which leaves their traces just as real.
        subprocess.run([folder / "tests", *flags], env=os.environ | settings, capture_output=True)
    keep_all = f"--temporal-profile-trace-reservoir-size={RUNS}"
    run(PROFDATA, "merge", "-j=1", keep_all, *sorted((folder / "raw").iterdir()), "-o", output)


def traces() -> Path:
    return cached("traces.profdata", record)


def page_fault_area(listing: str) -> float:
    return float(listing.splitlines()[1].split()[-1])
