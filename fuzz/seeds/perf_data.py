"""Short recordings of each layout, with every kind of event."""
import itertools
import sys
import tempfile
from pathlib import Path

from tests.gen_support import BIAS, build
from tests.recordings import PerfData

with tempfile.TemporaryDirectory() as scratch:
    app = build(Path(scratch, "app"))
for index, (stacks, branches, compressed, piped) in enumerate(
    itertools.product([False, True], repeat=4)
):
    data = PerfData(stacks, branches, periods=piped)
    data.list_build_id("/app", b"01234567")
    data.map_kernel(0xFFFFFFFF81000000, 0x100000)
    data.map(7, app, BIAS, "/app")
    data.map(7, app, BIAS + 0x1000, "/app", file=(1, 1, 1))
    data.map(9, app, BIAS, "/app", file=(1, 2, 1))
    data.event(13, 0, 7, bytes([1] * 8))
    data.fork(7, 8)
    data.map(8, app, 0, "/renamed", b"01234567")
    data.add(8, app.samples(2), BIAS)
    data.exec(8)
    Path(sys.argv[1], str(index)).write_bytes(data.content(compressed, piped))
