"""A small profile in each packing, as two members or frames."""
import sys
from pathlib import Path

from tests.samples import BASE
from tests.support import run

for tool in ("gzip", "zstd", "xz"):
    Path(sys.argv[1], tool).write_bytes(2 * run(tool, input=BASE.encode(), text=False).stdout)
