"""Small files of every format, cut at each length and with a bit flipped in each byte."""
import gzip
import json
import os
import re
import sys
from pathlib import Path

import pytest

from tests.memprof_samples import YAML
from tests.samples import BASE, convert
from tests.support import PROFKIT, ROOT, profkit, run, write
from tests.tree import EMULATOR

TARGETS = sorted(source.stem for source in (ROOT / "fuzz").glob("*.c"))
# Where taking all of a target's seeds would be slow, these stand for them.
CHOSEN_SEEDS = {
    "gen": ["probes-stacks"],
    "dwarf": ["gdwarf-5", "gz=zstd", "package"],
    "correlate": ["1", "3"],
    "object": ["elf", "pe", "wasm", "wasm.o", "gnu.a", "thin.a", "universal.a"],
    "memprof": ["plain", "quoted", "raw", "section2", "section3", "section4"],
}


@pytest.mark.parametrize("target", TARGETS)
def test_every_parser_gives_a_result_or_an_error(target, tmp_path):
    environment = {**os.environ, "PROFKIT": str(PROFKIT)}
    run(sys.executable, "-B", "-m", f"fuzz.seeds.{target}", tmp_path, cwd=ROOT, env=environment)
    seeds = CHOSEN_SEEDS.get(target) or sorted(os.listdir())
    driver = PROFKIT.parent / "damage" / target
    run("sh", "-c", '"$@" >log || { tail -n 1 log >&2; exit 1; }', "-", *EMULATOR, driver, *seeds)
    *cases, errors = Path("log").read_text().splitlines()
    assert len(cases) == sum(2 * os.path.getsize(seed) + 1 for seed in seeds)
    assert int(errors.split()[0]) > 0


SAMPLE_FORMS = ["--text", "--binary", "--extbinary", "--compress-all-sections", "--gcc", "gzip"]
COMPACT = "82e4d0b1f4c994a85367 050501010100 020708 2400000000000000 010005010200050000 01001b"
INSTR = "main\n12\n2\n70\n9\n1\n0\n1\n1\ng:3\n\ng\n2\n1\n4\n"


def example_of(form):
    if form.startswith("--"):
        return Path(convert(BASE, "example", form)).read_bytes()
    packed = gzip.compress(BASE.encode())
    return {"gzip": packed, "compact": bytes.fromhex(COMPACT), "instr": INSTR, "yaml": YAML}[form]


def damaged_copies(data):
    for at in range(len(data)):
        yield data[:at]
        yield data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :]


@pytest.mark.parametrize("form", [*SAMPLE_FORMS, "compact", "instr", "yaml"])
def test_a_skipped_input_adds_nothing_and_is_explained(form):
    good = write("good", example_of(form))
    paths = [write(f"in/{i}", copy) for i, copy in enumerate(damaged_copies(good.read_bytes()))]
    kind = {"instr": "--instr", "yaml": "--instr"}.get(form, "--sample")

    def merge(*inputs):
        options = ["--failure-mode=warn", "--report=report", "-o", "out"]
        warnings = profkit("merge", kind, *options, *inputs).stderr
        report = json.loads(Path("report").read_text())["inputs"]
        return [i["path"] for i in report if i["status"] == "merged"], warnings

    accepted, warnings = merge(good, *paths)
    everything = Path("out").read_bytes()
    skipped = set(map(str, paths)) - set(accepted)
    assert len(skipped) > 50
    assert skipped <= set(re.findall(r"^warning: (in/\d+):.* \w+ \w+", warnings, re.MULTILINE))
    assert merge(*accepted)[0] == accepted
    assert Path("out").read_bytes() == everything
