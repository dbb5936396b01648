"""Which binary `gen` gives each sample to: several binaries, other builds, and many mappings."""
import os
import re
import resource
import shutil
from pathlib import Path

import pytest

from tests.gen_support import BIAS, attempt, build, ours, refusal, script, totals
from tests.recordings import PerfData, Sample
from tests.support import is_sanitized, profkit, run, skip_without_perf, write

OTHER_BIAS = 0x566600000000


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """Their functions have the same names."""
    directory = tmp_path_factory.mktemp("programs")
    return build(directory / "app"), build(directory / "lib.so", "-O1", "-shared", "-Wl,-Bsymbolic")


def each(programs, *arguments, **options):
    binaries = [f"--binary={program.path}" for program in programs]
    return profkit("gen", *binaries, "--format=text", *arguments, **options)


@pytest.mark.parametrize("layout", [{}, {"stacks": True}, {"branches": False}], ids=str)
def test_each_binary_gets_its_own_profile(programs, layout):
    data = PerfData(**layout)
    samples = []
    for program, bias in zip(programs, (BIAS, OTHER_BIAS)):
        data.map(7, program, bias)
        samples.append([sample.moved(bias) for sample in program.samples(200)])
    crossing = [Sample(a.stack + b.stack, a.branches + b.branches) for a, b in zip(*samples)]
    data.add(7, samples[0] + samples[1] + crossing)
    # A pipe can be read only once.
    each(programs, "-o", "out/new", "-", input=data.content(piped=True), text=False)
    write("perf.data", data.content())
    profiles = [Path(f"out/new/{program.path.name}.txt").read_text() for program in programs]
    assert profiles == [ours(program.path, "perf.data") for program in programs]
    assert profiles[0] != profiles[1] and all("leaf" in profile for profile in profiles)


def test_slips_with_several_binaries(programs):
    app, library = programs
    recording = script(app)
    result = each(programs, recording, "-o", "out", status=1)
    assert "no sample falls in lib.so" in result.stderr and not Path("out").exists()
    assert "--skip-unsampled-binaries" in result.stderr
    each(programs, recording, "-o", "out", "--skip-unsampled-binaries", "--format=gcc")
    assert os.listdir("out") == ["app.gcov"]
    for output in ("-", write("file", "old")):
        assert "must name a directory" in each(programs, recording, "-o", output, status=1).stderr
    assert "each name once" in each([app, app], recording, "-o", "out", status=1).stderr
    counts = write("counts", ours(app.path, recording, "--skip-symbolization"))
    assert "one binary" in each(programs, counts, "-o", "out", status=1).stderr


def test_each_binary_has_its_own_debug_file(programs):
    app, library = programs
    text = script(app).read_text() + script(library, bias=OTHER_BIAS).read_text()
    run("llvm-objcopy-22", "--strip-all", library.path, "lib.so")
    arguments = ["-b", app.path, "-b", "lib.so", write("both", text), "--format=text", "-o", "out"]
    debug_file = f"--debug-binary={library.path}"
    assert "one for each binary" in profkit("gen", *arguments, debug_file, status=1).stderr
    profkit("gen", *arguments, "--debug-binary=", debug_file)
    assert Path("out/lib.so.txt").read_text() == ours(library.path, "both")


def test_a_recording_of_another_build_among_others_is_refused(programs):
    app = programs[0]
    data = PerfData()
    data.map(7, app, BIAS, build_id=b"\x12" * 20)
    data.add(7, app.samples(50), BIAS)
    message = refusal(app.path, script(app), write("older", data.content()))
    assert message.startswith("error: older: ") and "12" * 20 in message


def replaced_meanwhile(app, files, header_id=b""):
    """Three runs, of 100 samples each."""
    data = PerfData()
    if header_id:
        data.list_build_id(str(app.path), header_id)
    for pid, file in enumerate(files):
        data.map(pid + 1, app, BIAS, file=file)
        data.add(pid + 1, app.samples(100, seed=pid), BIAS)
    return write("perf.data", data.content())


def test_files_of_one_path_are_told_apart_by_inode(programs):
    app = programs[0]
    own = app.path.stat().st_ino
    ours_, other, reused = (1, own, 5), (1, own + 1, 5), (1, own, 4)

    def counted(files, header_id=b""):
        result = attempt(app.path, replaced_meanwhile(app, files, header_id))
        pids = [
            pid
            for pid in "123"
            if not attempt(app.path, "perf.data", f"--pid={pid}", status=None).returncode
        ]
        assert ("was replaced" in result.stderr) == (len(pids) < 3)
        assert f"{100 * len(pids)} of 300 samples" in result.stderr
        return "".join(pids)

    assert counted([other, ours_, other]) == "2"
    assert counted([reused, other, ours_]) == "3"
    assert counted([ours_, (1, own, 0), (2, own + 1, 5)]) == "123"
    # The header has the build id of the last file.
    assert counted([(1, own + 2, 5), other, other], app.build_id) == "23"
    assert counted([ours_, other, other], b"\x12" * 20) == "1"
    refusal(app.path, "perf.data", "--strict")
    assert "--buildid-mmap" in refusal(app.path, replaced_meanwhile(app, [other, (1, own + 2, 5)]))
    # A later build may get the inode of a file that was recorded.
    os.utime(replaced_meanwhile(app, [ours_, other], b"\x12" * 20), (0, 0))
    assert "12" * 20 in refusal(app.path, "perf.data")


def test_a_program_that_is_replaced_under_perf():
    source = "volatile int x; __attribute__((noinline)) void F(void) { while (++x < 6e7); }"
    write("loop.c", f"{source} int main() {{ F(); }}")
    for name in ("old", "new"):
        run("clang-22", "-O2", "-g", "-Wl,--build-id", f"-DF={name}_work", "loop.c", "-o", name)
    shutil.copy("old", "app")
    skip_without_perf()
    steps = "./app; mkdir kept; mv app kept; mv new app; ./app"
    run("perf", "record", "-N", "-e", "cpu-clock:u", "-o", "perf.data", "sh", "-c", steps)
    results = [attempt(binary, "perf.data") for binary in ("kept/app", "app")]
    assert [next(iter(totals(result.stdout))) for result in results] == ["old_work", "new_work"]
    found = [re.search(r"(\d+) of (\d+) samples are in", result.stderr) for result in results]
    assert int(found[0][1]) + int(found[1][1]) <= int(found[0][2])


@pytest.mark.parametrize("shape", ["reloads", "loads and forks", "text"])
def test_many_mappings_take_linear_time(programs, shape):
    """Quadratic work would pass these limits many times over."""
    app, count = programs[0], 40000
    leaf = [Sample([app.functions["leaf"]], [])]
    data, lines = PerfData(branches=False), []
    for i in range(count):
        bias = BIAS + (0 if shape == "reloads" else i << 20)
        if shape == "text":
            lines += [app.mapping_line(bias, i), f"{leaf[0].stack[0] + bias:16x}\n"]
            continue
        data.map(7, app, bias)
        if shape == "reloads":
            data.add(7, leaf, bias)
            data.map(7, app, bias, path="/lib/other.so")
        else:
            data.fork(7, 8 + i)
            data.add(8 + i, leaf, BIAS + (i // 2 << 20))

    def limit():
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30) if is_sanitized() else (3, 3))
        if not is_sanitized():
            resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))

    recording = write("many", "".join(lines) or data.content())
    result = attempt(app.path, recording, "-j", "2", preexec_fn=limit)
    assert f"{count} of {count} samples" in result.stderr
