"""`gen` on each kind of input."""
import gzip
import lzma
import os
import random
import re
import struct
from collections import Counter
from pathlib import Path

import pytest

from tests.gen_support import BIAS, CONTEXTS, PROBES, PROGRAMS
from tests.gen_support import agreed, attempt, build, llvm, ours, refusal, script, totals
from tests.recordings import PerfData, Sample, script_of
from tests.support import PROFKIT, drop_in, is_sanitized, profkit, run, skip_without_perf, write

OTHER_BIAS = 0x566600000000


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return build(tmp_path_factory.mktemp("lines") / "app")


@pytest.fixture(scope="module")
def probed(tmp_path_factory):
    return build(tmp_path_factory.mktemp("probes") / "app", PROBES)


@pytest.fixture(scope="module")
def samples(app):
    return app.samples(300)


@pytest.fixture
def expected(app):
    return ours(app.path, script(app))


def data_of(app, samples, **layout):
    data = PerfData(**layout)
    data.map(7, app, BIAS)
    data.add(7, samples, BIAS)
    return data


@pytest.mark.parametrize("stacks", [False, True])
@pytest.mark.parametrize("compressed", [False, True], ids=["plain", "zstd"])
def test_perf_data(app, samples, stacks, compressed):
    write("perf.data", data_of(app, samples, stacks=stacks).content(compressed=compressed))
    profile = ours(app.path, "perf.data")
    assert profile == ours(app.path, script(app, stacks=stacks))
    if not stacks:
        assert profile == llvm(app.path, "--perfdata=perf.data")


def test_pipes_and_compressed_files(app, samples, expected):
    piped = data_of(app, samples).content(piped=True)
    assert ours(app.path, "-", input=piped, text=False).decode() == expected
    text = Path("perf.script").read_bytes()
    noise = b"# " + random.Random(1).randbytes(400000).hex("\n", 50).replace("\n", "\n# ").encode()
    text = noise + b"\n" + text
    run("zstd", "-q", write("long", text))
    assert ours(app.path, "long.zst") == expected
    run("pzstd", "-q", "long", "-o", "frames.zst")
    assert ours(app.path, "frames.zst") == expected
    assert ours(app.path, write("long.xz", lzma.compress(text, preset=0))) == expected
    assert ours(app.path, "-", input=gzip.compress(text, 1), text=False).decode() == expected
    assert "cut short" in refusal(app.path, write("cut.gz", gzip.compress(text, 1)[:-9]))
    assert ours(app.path, "-", input=expected) == expected


@pytest.mark.parametrize("compressed", [False, True], ids=["plain", "zstd"])
def test_perf_data_of_many_chunks(app, samples, expected, compressed):
    data = data_of(app, samples)
    trace = data.record(71, 0, struct.pack("<Q", 700000)) + bytes(700000)
    data.records += data.records[1:] * 4 + [trace] * (not compressed) + data.records[1:] * 5
    write("perf.data", data.content(compressed=compressed))
    tenfold = {name: (10 * total, 10 * head) for name, (total, head) in totals(expected).items()}
    for threads in ("1", "3"):
        assert totals(ours(app.path, "perf.data", "-j", threads)) == tenfold


@pytest.mark.parametrize("compressed", [False, True], ids=["plain", "zstd"])
def test_directory_of_a_threaded_recording(app, samples, expected, compressed):
    data = data_of(app, samples)
    data.write_directory(Path("perf.data"), 3, compressed)
    write("perf.data/data.3", "")
    assert ours(app.path, "perf.data") == expected == ours(app.path, "perf.data/data")
    profkit("gen", "-b", app.path, "perf.data", "-o", "perf.data/data.0", status=1)
    piped = attempt(app.path, "-", input=Path("perf.data/data").read_bytes(), text=False, status=1)
    assert b"give the directory" in piped.stderr
    Path("perf.data/data.1").unlink()
    assert "data.1: No such file" in refusal(app.path, "perf.data")
    assert "a directory that perf record wrote" in refusal(app.path, ".")


def test_several_processes(app, samples, expected):
    data = PerfData()
    data.map(7, app, BIAS)
    data.add(7, samples[:100], BIAS)
    data.map(9, app, OTHER_BIAS)
    data.add(9, samples[100:], OTHER_BIAS)
    write("two.data", data.content())
    assert agreed(app.path, "--perfdata=two.data") == expected
    assert agreed(app.path, "--perfdata=two.data", "--pid=9") != expected
    assert ours(app.path, "two.data", "--pid=9", "--pid=7") == expected


def test_fork_exec_and_unloading(app, samples, expected):
    data = PerfData()
    data.map(7, app, BIAS)
    data.map(9, app, OTHER_BIAS)
    data.fork(7, 8)
    data.add(7, samples[:100], BIAS)
    data.add(8, samples[100:200], BIAS)
    data.map(9, app, OTHER_BIAS, path="//anon")
    data.add(9, samples[200:], OTHER_BIAS)
    data.exec(8)
    data.map(7, app, BIAS, path="/lib/other.so")
    for stranger in (7, 8, 10):
        data.add(stranger, samples[:50], BIAS)
    assert ours(app.path, write("ordered", data.content())) == expected
    random.Random(1).shuffle(data.records)  # as the buffers of several cores are
    assert ours(app.path, write("shuffled", data.content())) == expected


def test_script_of_processes_that_run_at_once(app, samples, expected):
    moved = [sample.moved((BIAS, OTHER_BIAS)[i % 2]) for i, sample in enumerate(samples)]
    mappings = app.mapping_line(BIAS, 7) + app.mapping_line(OTHER_BIAS, 9)
    assert ours(app.path, write("both", mappings + script_of(moved))) == expected


@pytest.mark.parametrize("in_header", [False, True])
def test_build_ids_outrank_names(app, samples, expected, in_header):
    def recorded(path, build_id):
        data = PerfData()
        if in_header:
            data.list_build_id(path, build_id)
        data.map(7, app, BIAS, path, b"" if in_header else build_id)
        data.add(7, samples, BIAS)
        return write("perf.data", data.content())

    assert ours(app.path, recorded("/srv/renamed", app.build_id)) == expected
    message = refusal(app.path, recorded("/srv/app", b"\x12" * 20))
    assert "12" * 20 in message and app.build_id.hex() in message


def test_no_sample_in_the_binary_says_why(app, samples):
    text = script(app).read_text()
    renamed = text.replace(str(app.path), "/srv/renamed")
    assert "only for others: renamed" in refusal(app.path, write("renamed", renamed))
    assert "--show-mmap-events" in refusal(app.path, write("bare", text.partition("\n")[2]))
    assert "no samples in it" in refusal(app.path, write("empty", ""))
    idle = app.mapping_line(OTHER_BIAS) + text.partition("\n")[2]
    assert "none of the 300 samples" in refusal(app.path, write("idle", idle))
    write("out", "old")
    profkit("gen", "-b", app.path, "-o", "out", "idle", status=1)
    assert Path("out").read_text() == "old"


def test_several_recordings(app, samples, expected):
    write("first", data_of(app, samples[:120]).content())
    write("second", app.mapping_line() + script_of(samples[120:]))
    result = attempt(app.path, "first", "second", write("empty", ""))
    assert result.stdout == expected and "warning: empty: " in result.stderr
    write("plain", data_of(app, samples, branches=False).content())
    assert "with and without branch records" in refusal(app.path, "first", "plain")


def test_contexts_are_dropped_only_on_request(app, samples, expected):
    stacks = script(app, "stacks", stacks=True)
    assert "--ignore-stack-samples" in refusal(app.path, stacks, "perf.script")
    flat = ours(app.path, stacks, "perf.script", "--ignore-stack-samples")
    assert totals(flat)["main"][0] > totals(expected)["main"][0]
    write("counts", ours(app.path, stacks, "--skip-symbolization"))
    assert "[" not in ours(app.path, "counts", "--ignore-stack-samples", *CONTEXTS)


def test_a_sample_without_its_stack_still_counts(app, samples):
    start = script(app, stacks=True, count=1).read_text()
    moved = [sample.moved(BIAS) for sample in samples]
    outside = [Sample([1], sample.branches) for sample in moved]
    bare = ours(app.path, write("bare", start + script_of(moved)))
    assert bare == ours(app.path, write("outside", start + script_of(outside, stacks=True)))


def test_a_damaged_mapping_of_the_binary_is_refused(app, expected):
    text = Path("perf.script").read_text()
    damaged = app.mapping_line(OTHER_BIAS).replace("@", "?")
    assert "Cannot parse mmap event: line 302" in refusal(app.path, write("own", text + damaged))
    assert ours(app.path, write("other", f"{text}{damaged[:-1]}.so\n")) == expected


def test_text_as_people_save_it(app, expected):
    text = Path("perf.script").read_text()
    assert ours(app.path, write("dos", "\ufeff" + text.replace("\n", " \r\n"))) == expected
    first, rest = text.split("\n", 1)
    headed = re.sub(r"(?m)^ +(\w+) ", r"dd 7 [001] 5.25: 99 cycles:u: \1 f<a: b>+0x1 (/app) ", rest)
    assert (
        ours(
            app.path,
            write("headed", f"# comment\ndd 7 5.2: {first}\n{headed}".replace("a: b", "a::b")),
        )
        == expected
    )
    result = attempt(app.path, write("broken", f"{text} 1 0x12/zz\n"))
    assert result.stdout == expected and "line 302" in result.stderr


def test_a_frame_that_cannot_be_parsed_is_reported_and_ends_the_context(app):
    text = script(app, stacks=True).read_text()
    frame = re.compile(r"(?m)^(\t.*\n)\t.*\n")
    result = attempt(app.path, write("broken", frame.sub(r"\1\t55550000159e?\n", text)))
    assert result.stdout == ours(app.path, write("outside", frame.sub(r"\1\t1\n", text)))
    assert "broken" in result.stderr and "left out" in result.stderr


def test_the_output_may_replace_only_a_profile(app, expected):
    binary = write("app", Path(app.path).read_bytes())
    for victim in (Path("perf.script"), binary):
        before = victim.read_bytes()
        profkit("gen", "-b", binary, "perf.script", "-o", victim, status=1)
        assert victim.read_bytes() == before
    write("old", expected)
    profkit("gen", "-b", binary, "--llvm-sample-profile=old", "-o", "old")
    assert profkit("merge", "--text", "old").stdout == expected


@pytest.mark.parametrize("stacks", [False, True])
def test_chunks_and_threads_change_nothing(app, stacks):
    first, rest = script(app, stacks=stacks).read_text().split("\n", 1)
    write("long", f"{first}\n{rest * 20}")
    repeated = re.sub(r"(?m)^\n", "\n20\n", rest) if stacks else re.sub(r"(?m)^ ", "20\n ", rest)
    profile = ours(app.path, write("counted", f"{first}\n{repeated}"))
    assert ours(app.path, "long", "-j", "1") == profile == ours(app.path, "long", "-j", "5")


def test_contexts_of_many_tasks_add_up(app, probed):
    for program in (app, probed):
        choose = random.Random(1).choices
        returns = [after for name, _, after in program.code.values() if name.startswith("call")]
        samples = program.samples(300) * 10
        deeper = [Sample(s.stack[:-1] + choose(returns, k=4), s.branches) for s in samples]
        write("deep", program.mapping_line() + script_of(deeper, stacks=True))
        options = ["--perfscript=deep", *CONTEXTS, "--csprof-merge-cold-context=0"]
        profile = ours(program.path, *options, "-j", "3")
        is_equal = profile == llvm(program.path, *options)
        assert is_equal and len(totals(profile)) > 10000
        assert ours(program.path, "deep", "-j", "1") == ours(program.path, "deep", "-j", "7")


def test_memory_does_not_follow_the_recording(app):
    if is_sanitized():
        pytest.skip("sanitizers cannot run under a memory cap")
    first, rest = script(app).read_text().split("\n", 1)
    write("part", rest * 10)
    feed = f"(echo '{first}'; for i in $(seq 50); do cat part; done)"
    command = f"{feed} | (ulimit -d 40000; {PROFKIT} gen -j 1 -b {app.path} -o out -)"
    assert len(rest) * 500 > 80e6
    assert "of 150000 samples" in run("sh", "-c", command).stderr


def test_damaged_perf_data(app, samples):
    whole = data_of(app, samples).content()
    assert "cut short" in refusal(app.path, write("cut", whole[:-100]))
    assert "did not finish" in refusal(
        app.path, write("killed", whole[:48] + bytes(8) + whole[56:])
    )
    piped = data_of(app, samples).content(piped=True)
    assert "ends inside a record" in refusal(app.path, write("piped", piped[:-8]))


@pytest.mark.parametrize("flags", [0, 1 << 16, 1 << 14 | 1 << 15, 1 << 18])
def test_branch_records_of_perf_inject(app, samples, expected, flags):
    data = PerfData()
    data.branch_filter = data.HARDWARE_INDEX | flags
    data.map(7, app, BIAS)
    data.add(7, samples, BIAS)
    assert ours(app.path, write("injected", data.content())) == expected
    data.branch_filter |= 1 << 4  # only calls
    assert "no branch records" in attempt(app.path, write("calls", data.content())).stderr


def test_a_trace_must_be_decoded(app, samples, expected):
    for count, status in ((0, 1), (300, 0)):
        data = data_of(app, samples[:count])
        data.records.append(data.record(71, 0, struct.pack("<Q", 64)) + bytes(64))
        assert (
            "perf inject" in attempt(app.path, write("aux", data.content()), status=status).stderr
        )
    refusal(app.path, "aux", "--strict")


def test_lost_samples_are_reported_once(app, samples, expected):
    data = data_of(app, samples)
    profkit(
        "gen",
        "-b",
        app.path,
        "--skip-symbolization",
        "-o",
        "out",
        write("all", data.content()),
        "--strict",
    )
    data.event(2, 0, 7, struct.pack("<QQ", 0, 60))
    data.records.append(data.record(13, 0, struct.pack("<3Q", 60, 0, 0)))  # perf's own sum
    data.event(13, 0, 7, struct.pack("<Q", 40))
    result = attempt(app.path, write("lossy", data.content()))
    assert result.stdout == expected and "lost 100 of 400 samples (25%)" in result.stderr
    refusal(app.path, "lossy", "--strict")


def test_a_share_within_the_noise_gives_no_warning(app):
    first, rest = script(app).read_text().split("\n", 1)
    leaf = app.functions["leaf"] + BIAS
    backwards = script_of([Sample([leaf], [(leaf, leaf), (leaf, app.functions["main"] + BIAS)])])
    for repeats, is_reported in ((1, True), (100, False)):
        counted = re.sub(r"(?m)^ ", f"{repeats}\n ", rest)
        notes = attempt(app.path, write("odd", f"{first}\n{counted}{backwards}")).stderr
        assert ("range start after" in notes) == is_reported and "0.00%" not in notes


@pytest.mark.parametrize("words", ["in a prologue", "range start after"])
def test_strict_allows_only_the_usual_noise(app, samples, words):
    leaf, stacks = app.functions["leaf"], words == "in a prologue"
    call = next(branch for sample in samples for branch in sample.branches if branch[1] == leaf)
    noise = Sample([leaf], [call] if stacks else [call, call])
    sound = [sample for sample in samples if sample.stack[0] not in app.functions.values()]
    for copies, status in ((5, 0), (5000, 1)):
        write("noisy", data_of(app, sound + [noise] * copies, stacks=stacks).content())
        assert words in attempt(app.path, "noisy", "--strict", status=status).stderr


def test_strict_allows_stubs_without_debug_information():
    source = "int f(void) { return 1; }\nint main(void) { return f(); }\n"
    stubs = write("stubs.s", "stub: jmp f\nlonger: nop\njmp f\n")
    run("clang-22", "-c", stubs)
    program = build("app", sources=[write("app.c", source), "stubs.o"])
    main, f, stub, longer = (program.functions[name] for name in ("main", "f", "stub", "longer"))
    for start, end, status in ((stub, stub, 0), (longer, longer + 1, 1)):
        samples = [Sample([f], [(f + 5, main), (end, f), (main + 5, start)])]
        write("stubbed", data_of(program, samples).content())
        assert "not belong" in attempt(program.path, "stubbed", "--strict", status=status).stderr


@pytest.mark.parametrize("layout", [{}, {"stacks": True}, {"branches": False}], ids=str)
def test_samples_weigh_by_their_period(app, samples, layout):
    def recorded(name, *stretches, config=0, periods=True):
        data = PerfData(**layout, periods=periods)
        data.config = config
        data.map(7, app, BIAS)
        for data.period, some in stretches:
            data.add(7, some, BIAS)
        return write(name, data.content())

    def counts(*arguments):
        text = ours(app.path, "--skip-symbolization", *arguments)
        found = Counter()
        for place, count in re.findall(r"(\w+-\w+):(\d+)", text):
            found[place] += int(count)
        return Counter({place: count / found.total() for place, count in found.items()})

    def error(*arguments):
        return (counts(*arguments) - truth).total()

    by_address = sorted(samples, key=lambda sample: sample.stack[0])
    a, b = by_address[:150] * 10, by_address[150:] * 10
    truth = counts(recorded("even", (1000, a * 2 + b * 2)))
    assert error(recorded("varied", (4000, a), (1000, b * 4))) < 0.03
    assert error("varied", "--ignore-periods") > 0.06
    assert ours(app.path, "varied", "-j", "1") == ours(app.path, "varied", "-j", "3")
    slow = recorded("slow", (4000, a), periods=False)
    assert error(slow, recorded("fast", (1000, b * 4), periods=False)) < 0.03
    # The periods of another event say nothing of its weight.
    assert error(slow, slow, recorded("other", (7, b * 2), config=1)) == 0


def test_periods_in_a_script(app):
    def lines(name, count, period):
        return f"app 7 1.5: {period} cpu-clock:u: {app.functions[name]:x} f (app)\n" * count

    rare = ours(app.path, write("rare", lines("leaf", 15, 100) + lines("odd", 5, 300)))
    assert rare == ours(app.path, write("even", lines("leaf", 10, 9) + lines("odd", 10, 9)))


def test_without_branches_blocks_share_their_samples(app):
    leaf, rare = app.functions["leaf"], app.functions["tail_inner"]
    samples = [Sample([leaf, rare], [])] * 90 + [Sample([rare], [])] * 2
    lines = "".join(f"{sample.stack[0]:16x}\n" for sample in samples)
    result = attempt(app.path, write("plain", lines))
    assert "no branch records (perf record -b)" in result.stderr
    assert list(totals(result.stdout)) == ["leaf", "tail_inner"]
    assert re.search(r"tail_inner:\d+:(\d+)\n( \d: \1.*\n)+$", result.stdout)
    chains = app.mapping_line() + script_of(samples, stacks=True)
    assert ours(app.path, write("chains", chains)) == result.stdout
    offsets = [sample.stack[0] - app.start + app.offset for sample in samples]
    frames = "\t{0:x} g (inlined)\n\t{0:x} f+0x1 ({1})\n\n\t{0:x} h (/lib/libc.so)\n\n"
    named = app.mapping_line(BIAS) + "".join(frames.format(at, app.path) for at in offsets)
    assert ours(app.path, write("offsets", named)) == result.stdout
    write("perf.data", data_of(app, samples, stacks=True, branches=False).content())
    assert ours(app.path, "perf.data") == result.stdout


OPTIONS = [
    [],
    ["--skip-symbolization"],
    ["--ignore-stack-samples", "--trim-cold-profile", "--profile-summary-cutoff-cold=600000"],
    [*CONTEXTS, "--csprof-merge-cold-context=0", "--update-total-samples"],
    [*CONTEXTS, "--trim-cold-profile", "--csprof-max-cold-context-depth=2"],
    [
        *CONTEXTS,
        "--compress-recursion=1",
        "--csprof-max-context-depth=4",
        "--infer-missing-frames=0",
    ],
    ["--csspgo-preinliner=0", "--generate-merged-base-profiles", "--show-density"],
    ["--gen-cs-nested-profile=0", "--sample-profile-hot-inline-threshold=1"],
]


@pytest.mark.parametrize("options", OPTIONS, ids=" ".join)
def test_contexts(app, probed, options):
    for program in (app, probed):
        arguments = [f"--perfscript={script(program, stacks=True)}", *options]
        profiles = [tool(program.path, *arguments) for tool in (ours, llvm)]
        # LLVM's pre-inliner loses some of a recursive function's entries.
        own, theirs = (re.sub(r"(?m)^(\[?even\]?:\d+):\d+", r"\1", text) for text in profiles)
        assert own == theirs and len(own.splitlines()) > 20


def test_tail_calls_get_their_frames_back(probed):
    arguments = [script(probed, stacks=True), *CONTEXTS, "--csprof-merge-cold-context=0"]
    restored = r"odd:\d+ @ tail_outer:\d+ @ tail_inner:\d+ @ leaf\]"
    assert re.search(restored, ours(probed.path, *arguments))
    assert not re.search(restored, ours(probed.path, *arguments, "--infer-missing-frames=0"))


def test_merging_a_recursive_function_keeps_its_counts(app):
    contexts = ["leaf", "leaf:1 @ leaf", "leaf:1 @ leaf:1 @ leaf"]
    write("given", "".join(f"[{context}]:10:1\n 2: 10\n" for context in contexts))
    assert totals(ours(app.path, "given", "--csspgo-replay-preinline")) == {"leaf": (30, 3)}


@pytest.mark.parametrize("stacks", [False, True])
def test_unsymbolized_profiles_read_back(app, probed, stacks):
    for program in (app, probed):
        recording = script(program, stacks=stacks)
        write("counts", ours(program.path, recording, "--skip-symbolization"))
        direct, later = (ours(program.path, path, *CONTEXTS) for path in (recording, "counts"))
        assert direct.replace(" !Attributes: 1\n", "") == later.replace(" !Attributes: 1\n", "")
    assert "line 3" in refusal(app.path, write("bad", "2\n10-20:1\n30-20:1\n0\n"))


def test_sample_profile_as_input(probed):
    write("contexts", ours(probed.path, script(probed, stacks=True), *CONTEXTS))
    inlined = agreed(probed.path, "--llvm-sample-profile=contexts")
    profkit("merge", "--sample", "--use-md5", "-o", "md5", "contexts")
    assert sorted(totals(ours(probed.path, "md5")).values()) == sorted(totals(inlined).values())


def test_saturation_is_reported(app):
    first, second = script(app).read_text().splitlines()[:2]
    result = attempt(app.path, write("huge", f"{first}\n{2**64 - 1}\n{second}\n"))
    assert f":{2**64 - 1}:" in result.stdout and "overflow" in result.stderr.lower()


def test_as_callers_use_llvm_profgen(app, samples, expected):
    """The lines of clang's perf-helper.py, and of Linux's AutoFDO guide but for its --kernel."""
    profgen, profdata = drop_in("llvm-profgen"), drop_in("llvm-profdata")
    write("p", data_of(app, samples).content())
    assert (
        "note"
        not in run(profgen, f"--binary={app.path}", "--perfdata=p", "--output=p.profraw").stderr
    )
    run(profdata, "merge", "-o", "out", "--sample", "p.profraw")
    assert (
        run("llvm-profdata-22", "merge", "--sample", "--text", "out", "-o", "-").stdout == expected
    )

    kernel = PerfData()
    kernel.map_kernel(0xFFFFFFFF81000000, 0x100000)
    kernel.add(7, samples, 0xFFFFFFFF81000000 - app.start)
    write("k", kernel.content())
    run(drop_in("llvm-profgen-19"), "--kernel", f"--binary={app.path}", "--perfdata=k", "-o", "k1")
    run(profdata, "merge", "-o", "both", "k1", "k1")
    doubled = totals(profkit("merge", "--text", "both", "-o", "-").stdout)
    assert doubled == {name: (2 * a, 2 * b) for name, (a, b) in totals(expected).items()}


def test_command_line(app):
    profgen = drop_in("llvm-profgen-22")
    assert "LLVM version 22" in run(profgen, "--version").stdout
    assert "ProfGen Options:" in run(profgen, "--help").stdout
    assert "--binary" in run(profgen, "-o", "out", "--ps=x", status=1).stderr
    assert "Perf input file is missing" in refusal(app.path)
    assert "llvm-objdump" in refusal(app.path, "--show-disassembly-only")
    mappings = ours(app.path, script(app), "--show-mmap-events", "-o", "out")
    assert mappings == f"Mmap: Binary {app.path} loaded at {app.start + BIAS:#x}: \n"


def record_hot_program(compiler, *flags):
    run(compiler, "-O2", "-g", PROGRAMS / "hot.c", "-o", "hot")
    command = ["perf", "record", "-N", "-e", "cpu-clock:u", *flags, "-o", "perf.data", "--"]
    skip_without_perf()
    run(*command, "sh", "-c", "./hot & ./hot; wait", env={**os.environ, "HOME": os.getcwd()})


def test_clang_finds_the_hot_function():
    record_hot_program("clang-22", "-z", "-g")
    result = profkit("gen", "--binary=hot", "-o", "hot.afdo", "perf.data")
    assert "no branch records" in result.stderr
    flags = ["-O2", "-g", "-fprofile-sample-use=hot.afdo", "-S", "-o", "-"]
    assembly = run("clang-22", *flags, PROGRAMS / "hot.c").stdout
    assert re.search(r"\.text\.hot\S*\s.*\bbusy\b", assembly)
    assert not re.search(r"\.text\.hot\S*\s.*\brare\b", assembly)


def test_gcc_finds_the_hot_function():
    record_hot_program("gcc-12", "--threads")
    profkit("gen", "--binary=hot", "--format=gcc", "-o", "hot.gcov", "perf.data")
    flags = ["-O2", "-g", "-fauto-profile=hot.gcov", "-S", "-o", "hot.s"]
    run("gcc-12", *flags, "-fdump-tree-optimized=dump", PROGRAMS / "hot.c")
    assert re.search(r";; Function busy .*\(hot\)", Path("dump").read_text())
    assert not re.search(r";; Function rare .*\(hot\)", Path("dump").read_text())


@pytest.mark.parametrize(
    ("stacks", "cause", "option"),
    [
        (False, [], "--csprof-max-context-depth=2"),
        (True, ["--csspgo-preinliner=false"], "--sample-profile-inline-limit-max=9"),
        (True, ["--skip-symbolization"], "--format=gcc"),
        (True, ["--skip-symbolization"], "--trim-cold-profile"),
    ],
)
def test_an_option_without_effect_gets_a_warning(app, stacks, cause, option):
    warning = f"{option.split('=')[0]} is ignored"
    words = ["gen", "--binary", app.path, "-o", "out", option]
    assert warning in profkit(*words, *cause, script(app, stacks=stacks)).stderr
    assert warning not in profkit(*words, script(app, stacks=True)).stderr
