"""A small program with each kind of DWARF, and a package."""
import sys
import tempfile
from pathlib import Path

from tests.gen_support import build
from tests.support import run

seeds = Path(sys.argv[1]).resolve()
for flag in ("-gdwarf-4", "-gdwarf-5", "-gdwarf64", "-gz=zlib", "-gz=zstd"):
    build(seeds / flag[1:], flag)
with tempfile.TemporaryDirectory() as scratch:
    build(Path(scratch, "app"), "-gsplit-dwarf")
    run("llvm-dwp-22", "-e", "app", "-o", seeds / "package", cwd=scratch)
