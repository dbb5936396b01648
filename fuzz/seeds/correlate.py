"""Small libraries without the profile runtime, instrumented in each way."""
import sys
from pathlib import Path

from tests.programs import COUNTING, build

SMALL = ["-shared", "-fPIC", "-nostdlib", "-noprofilelib", "-fuse-ld=lld", "-fprofile-generate"]
WAYS = [
    "-m32",
    "-mllvm -profile-correlate=binary",
    "-gdwarf-4 -mllvm -profile-correlate=debug-info",
    "-gdwarf-5 -mllvm -profile-correlate=debug-info",
]

for index, way in enumerate(WAYS):
    seed = build(Path(sys.argv[1], str(index)), COUNTING, *SMALL, *way.split())
    seed.with_suffix(".c").unlink()
