"""Small raw profiles of each version, and the indexed and text profiles made from them."""
import os
import subprocess
import sys
from pathlib import Path

from tests.raw_profiles import BYTE_COVERAGE, IR, TEMPORAL, Function, raw

PLAIN = [Function("main", [1, 2], calls=[{1: 3, None: 1}], sizes=[{8: 1}]), Function("f", [3, 4])]
RAWS = [raw(PLAIN, version, IR) for version in range(4, 12)] + [
    raw(PLAIN, 10, IR | TEMPORAL, 32, ">", build_id=b"id", gap=8) * 2,
    raw([Function("g", [0, 255], bitmap=b"\5")], 10, BYTE_COVERAGE),
]
VTABLES = b":csir\nf\n1\n1\n5\n1\n2\n1\n1\n_ZTV1A:5\n"

folder = Path(sys.argv[1])
for index, data in enumerate([*RAWS, VTABLES]):
    (folder / str(index)).write_bytes(data)
    options = (
        ["--keep-vtable-symbols", "--target-llvm=23", "--text"] if index >= 8 else ["--sparse"]
    )
    for option in options:
        command = [os.environ["PROFKIT"], "merge", option, "-o", f"{folder}/{index}{option}", "-"]
        subprocess.run(command, input=data, check=True)
