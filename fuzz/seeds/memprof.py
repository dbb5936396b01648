"""YAML, the sections of each version that it merges to, and raw profiles."""
import sys
import tempfile
from pathlib import Path

from tests.memprof_samples import HEAP_YAML, YAML, build_heap, raw_profile
from tests.support import profkit

SECTION_OFFSET = 544

seeds = Path(sys.argv[1])
(seeds / "plain").write_text(HEAP_YAML)
(seeds / "quoted").write_text(YAML)
with tempfile.TemporaryDirectory() as scratch:
    (seeds / "raw").write_bytes(raw_profile(build_heap(Path(scratch, "plain")), 2))
    program = build_heap(Path(scratch, "heap"), "-mllvm", "-memprof-histogram")
    (seeds / "histograms").write_bytes(2 * raw_profile(program, 2))
    for version in (2, 3, 4):
        options = [f"--memprof-version={version}", f"--profiled-binary={program}", "-o", "-"]
        merged = profkit(
            "merge", *options, seeds / "quoted", seeds / "histograms", text=False
        ).stdout
        (seeds / f"section{version}").write_bytes(merged[SECTION_OFFSET:])
