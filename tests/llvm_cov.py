"""Building programs with coverage mappings, and reading what llvm-cov says of them."""
import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from tests.programs import record
from tests.support import drop_in, profkit, run, write

COVERAGE = ["-w", "-fprofile-instr-generate", "-fcoverage-mapping"]
LISTING = "-totals=listing"


def compile(output, *arguments, clang=22, **options):
    link = ["-fuse-ld=lld", "--ld-path=ld.lld-22", "-Wl,--build-id"]
    run(f"clang-{clang}", *COVERAGE, *link, *arguments, "-o", output, **options)
    return output


def profile(*programs):
    """Runs each program once. The sum is the profile that cov() uses."""
    raws = [record(Path(program).resolve(), f"{program}.profraw") for program in programs]
    profkit("merge", "-sparse", "-o", "profile", *raws)


def covered(name, source, *flags, **options):
    """Builds one source file as `app`, and profiles it."""
    profile(compile("app", write(name, source), *flags, **options))


def cov(command, *arguments, tool=None, **options):
    tool = tool or drop_in("llvm-cov")
    return run(tool, command, "-instr-profile=profile", *arguments, **options)


@dataclass
class Section:
    """One file of an lcov tracefile."""

    lines: dict = field(default_factory=dict)
    functions: list = field(default_factory=list)  # (name, count)
    branches: list = field(default_factory=list)  # (line, count or None)
    records: list = field(default_factory=list)

    def tally(self, prefix):
        """(covered, all) for "L", "FN", "BR" or "MC"."""
        found = dict(record.split(":", 1) for record in self.records)
        return int(found[f"{prefix}H"]), int(found[f"{prefix}F"])


def parse_lcov(text, key=lambda path: Path(path).name):
    files = {}
    for line in text.splitlines():
        tag, _, rest = line.partition(":")
        if tag == "SF":
            assert key(rest) not in files
            section = files[key(rest)] = Section()
        elif tag == "DA":
            section.lines.update([map(int, rest.split(","))])
        elif tag == "FNDA":
            count, name = rest.split(",", 1)
            section.functions.append((name, int(count)))
        elif tag == "BRDA":
            number, _, _, count = rest.split(",")
            section.branches.append((int(number), None if count == "-" else int(count)))
        if rest:
            section.records.append(line)
    return files


def lcov(*arguments, **options):
    return parse_lcov(cov("export", "-format=lcov", *arguments, **options).stdout)


def exported(*arguments, **options):
    return json.loads(cov("export", *arguments, **options).stdout)["data"][0]


def totals(figure, *arguments, **options):
    """(covered, all) by the name of each file."""
    summaries = {
        Path(file["filename"]).name: file["summary"][figure]
        for file in exported("-summary-only", *arguments, **options)["files"]
    }
    return {name: (tally["covered"], tally["count"]) for name, tally in summaries.items()}


def shown_counts(*arguments):
    """The count of each line of code in the text of one file."""
    text = cov("show", *arguments).stdout
    return {int(line): count for line, count in re.findall(r"^ *(\d+)\| *(\S+?)\|", text, re.M)}
