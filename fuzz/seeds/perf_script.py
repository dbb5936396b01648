"""A few samples in each form of text."""
import sys
import tempfile
from pathlib import Path

from tests.gen_support import build, ours, script

seeds = Path(sys.argv[1])
with tempfile.TemporaryDirectory() as scratch:
    app = build(Path(scratch, "app"))
    for stacks in (False, True):
        recording = script(app, seeds / f"script{stacks}", stacks, count=3)
        (seeds / f"counts{stacks}").write_text(ours(app.path, recording, "--skip-symbolization"))
(seeds / "plain").write_text("    1700\n\n\t1710 f+0x1 (/app)\n\t1720\nsh 7 1.5: cycles: 1730 f\n")
(seeds / "accesses").write_text(
    "PERF_RECORD_MMAP2 7/7: [0x5000(0x1000) @ 0 <3031323334353637>]: r-xp /app\n"
    "1 0x8 [0x40]: PERF_RECORD_SAMPLE(IP, 0x4002): 7/7: 0x5700 period: 9 addr: 0x5800\n"
)
