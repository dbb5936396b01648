"""Small indexed and ext-binary profiles of the functions that the target asks for."""
import os
import subprocess
import sys
from pathlib import Path

INSTR = ":ir\nmain\n1\n2\n7\n9\n$1\n0x05\n1\n0\n1\n1\ng:3\n\n_ZN3old1fEv\n1\n1\n5\n\ng\n2\n1\n4\n"
LINES = "main:30:1\n 1: 10 g:10\n 1: _ZN3old1fEv:20\n  1: g:20\n   1: 20\n_ZN3old1fEv:5:5\n 1: 5\n"
CONTEXTS = "".join(
    f"[{context}]:3:1\n 1: 3\n"
    for context in ("main", "main:1 @ g", "main:1 @ g:1 @ g", "main:2 @ _ZN3old1fEv:1 @ g", "g")
)
SEEDS = [(INSTR, "--target-llvm=18"), (INSTR, "--target-llvm=22"), (INSTR, "--target-llvm=23")] + [
    (text, option)
    for text in (LINES, CONTEXTS)
    for option in ("--text", "--extbinary", "--use-md5", "--split-layout")
]

for index, (text, option) in enumerate(SEEDS):
    command = [
        os.environ["PROFKIT"],
        "merge",
        option,
        "-o",
        str(Path(sys.argv[1], str(index))),
        "-",
    ]
    subprocess.run(command, input=text.encode(), check=True)
