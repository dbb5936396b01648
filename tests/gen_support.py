"""Building the programs that `gen` is tested on, and comparing it with llvm-profgen."""
import re
from pathlib import Path

from tests.recordings import Program, script_of
from tests.support import ROOT, profkit, run, write

PROGRAMS = ROOT / "tests/gen_programs"
SOURCES = [PROGRAMS / "shapes.c", PROGRAMS / "other_unit.c"]
PROBES = "-fpseudo-probe-for-profiling"
CONTEXTS = ["--csspgo-preinliner=0", "--gen-cs-nested-profile=0"]
BIAS = 0x555500000000


def build(path, *flags, compiler="clang-22", sources=SOURCES):
    """A freestanding program, which needs no C library for its target."""
    path = Path(path).resolve()
    if compiler.startswith("clang"):
        flags = ("-fuse-ld=lld", "-fdebug-info-for-profiling", *flags)
    common = ["-w", "-O2", "-g", "-fPIC", "-nostdlib", "-Wl,-e,main,--build-id"]
    run(compiler, *common, *flags, *sources, "-o", path, cwd=path.parent)
    return Program(path)


def script(program, name="perf.script", stacks=False, bias=BIAS, count=300, seed=1):
    samples = [sample.moved(bias) for sample in program.samples(count, seed=seed)]
    return write(name, program.mapping_line(bias) + script_of(samples, stacks))


def attempt(binary, *arguments, **options):
    return profkit("gen", f"--binary={binary}", "--format=text", "-o", "-", *arguments, **options)


def ours(binary, *arguments, **options):
    return attempt(binary, *arguments, **options).stdout


def refusal(binary, *arguments):
    result = attempt(binary, *arguments, status=1)
    assert not result.stdout
    return result.stderr


def llvm(binary, *arguments):
    return run(
        "llvm-profgen-22", f"--binary={binary}", "--format=text", "-o", "-", *arguments
    ).stdout


def agreed(binary, *arguments):
    profile = ours(binary, *arguments)
    assert profile == llvm(binary, *arguments)
    assert len(profile.splitlines()) > 5
    return profile


def totals(profile):
    """Each function's (total, head), hottest first."""
    found = re.findall(r"^(\S.*):(\d+):(\d+)$", profile, re.MULTILINE)
    return {name: (int(total), int(head)) for name, total, head in found}
