"""A small program, with lines or probes, and a few samples of it in each mode."""
import sys
import tempfile
from pathlib import Path

from tests.gen_support import PROBES, build
from tests.recordings import script_of

SMALL = ["-gline-tables-only", "-fno-asynchronous-unwind-tables"]

for kind, flags in (("lines", SMALL), ("probes", [*SMALL, PROBES])):
    with tempfile.TemporaryDirectory() as scratch:
        app = build(Path(scratch, "app"), *flags)
        program, samples = app.path.read_bytes(), app.samples(4)
    recordings = {
        "addresses": "".join(f"{sample.stack[0]:16x}\n" for sample in samples),
        "branches": script_of(samples),
        "stacks": script_of(samples, stacks=True),
    }
    for mode, text in recordings.items():
        seed = len(text).to_bytes(2, "little") + text.encode() + program
        Path(sys.argv[1], f"{kind}-{mode}").write_bytes(seed)
