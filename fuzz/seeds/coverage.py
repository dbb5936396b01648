"""One function with a macro and a decision, in each layout of the mapping, and a real object."""
import sys
from pathlib import Path

from tests.llvm_cov import COVERAGE
from tests.mappings import SOURCE, example_body, mapping
from tests.support import run

directory = Path(sys.argv[1])
functions = [("f", 7, example_body(1)), ("_Z1gIiEv", 7, example_body(1, 0))]
for version in (1, 3, 5, 7):
    seed = mapping(["/", "/f.c"], functions, version, compressed=version == 5)
    (directory / f"version-{version}").write_bytes(seed)
flags = [*COVERAGE, "-fcoverage-mcdc", "-Oz", "-fcoverage-compilation-dir=/", "-c", "-xc", "-"]
run("clang-22", *flags, "-o", directory / "object", input=SOURCE)
