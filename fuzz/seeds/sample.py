"""Small sample profiles of each kind, in each format that holds them."""
import os
import subprocess
import sys
from pathlib import Path

LINES = (
    "main:30:1\n 1: 10 g:7 h:3\n 1: vtables A:3\n 2.1: g:20\n  1: h:20\n   1: 20\ng:5:5\n 1: 5\n"
)
PROBES = "main:9:1\n 1: 4\n 2: g:5\n  1: 5\n  !CFGChecksum: 2\n  !Attributes: 2\n !CFGChecksum: 1\n"
CONTEXTS = "[main]:9:1\n 1: 9 g:4\n[main:1 @ g]:4:4\n 1: 4\n[h:2.1 @ g]:1:1\n !Attributes: 1\n"
ANY_KIND = ["--text", "--extbinary", "--use-md5", "--split-layout", "--compress-all-sections"]
LINES_ONLY = ["--binary", "--use-md5 --target-llvm=11"]
LINES_ONLY += [f"--gcc --gcov-version={version}" for version in (1, 2, 3)]
COMPACT = "82e4d0b1f4c994a85367 050501010100 020708 2400000000000000 010005010200050000 01001b"

# Gcov version 3: the function f in the source files a and b.
WITH_FILES = (
    "61646367 03000000 00000000 000000aa 00000000 02000000 020000006100 020000006200 02000000"
    "020000006600 00000000 020000006600 01000000 000000ac 00000000 02000000"
    "0500000000000000 0700000000000000 00000000 00000000 00000000"
    "0600000000000000 0800000000000000 01000000 00000000 00000000"
)

folder = Path(sys.argv[1])
seeds = [(text, option) for text in (LINES, PROBES, CONTEXTS) for option in ANY_KIND]
for index, (text, options) in enumerate(seeds + [(LINES, options) for options in LINES_ONLY]):
    command = [
        os.environ["PROFKIT"],
        "merge",
        *options.split(),
        "-o",
        str(folder / str(index)),
        "-",
    ]
    subprocess.run(command, input=text.encode(), check=True, capture_output=True)
(folder / "compact").write_bytes(bytes.fromhex(COMPACT))
(folder / "files").write_bytes(bytes.fromhex(WITH_FILES))
