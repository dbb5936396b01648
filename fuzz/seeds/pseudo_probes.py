"""The two probe sections of a small program, with and without inlining."""
import sys
import tempfile
from pathlib import Path

from tests.gen_support import PROBES, build
from tests.support import run

for level in ("O0", "O2"):
    with tempfile.TemporaryDirectory() as scratch:
        build(Path(scratch, "app"), PROBES, f"-{level}")
        dumps = [
            "--dump-section=.pseudo_probe_desc=descriptors",
            "--dump-section=.pseudo_probe=probes",
        ]
        run("llvm-objcopy-22", *dumps, "app", cwd=scratch)
        descriptors = Path(scratch, "descriptors").read_bytes()
        seed = len(descriptors).to_bytes(2, "little") + descriptors
        Path(sys.argv[1], level).write_bytes(seed + Path(scratch, "probes").read_bytes())
