"""The two probe sections of a small program, whole and split into blocks."""
import sys
import tempfile
from pathlib import Path

from tests.gen_support import PROBES, build
from tests.support import run

for blocks in ("none", "all"):
    with tempfile.TemporaryDirectory() as scratch:
        build(Path(scratch, "app"), PROBES, f"-fbasic-block-sections={blocks}")
        dumps = [
            "--dump-section=.pseudo_probe_desc=descriptors",
            "--dump-section=.pseudo_probe=probes",
        ]
        run("llvm-objcopy-22", *dumps, "app", cwd=scratch)
        descriptors = Path(scratch, "descriptors").read_bytes()
        seed = len(descriptors).to_bytes(2, "little") + descriptors
        Path(sys.argv[1], blocks).write_bytes(seed + Path(scratch, "probes").read_bytes())
