import http.server
import os
import threading
from pathlib import Path

import pytest

from tests.programs import COUNTING, build, build_id, entry_counts, record
from tests.support import llvm_profdata, profkit, run, write

OPTION = {"debug-info": "--debug-info", "binary": "--binary-file"}


def correlated(path, kind, *flags, source=COUNTING):
    correlate = ["-mllvm", f"-profile-correlate={kind}", "-mllvm", "-disable-vp"]
    return build(path, source, "-g", "-fprofile-generate", *correlate, *flags)


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """For each kind, `tick` and a twin `tock` with the same counters."""
    folder = tmp_path_factory.mktemp("correlate")
    return {
        (kind, name): correlated(
            folder / f"{name}-{kind}", kind, source=COUNTING.replace("tick", name)
        )
        for kind in OPTION
        for name in ("tick", "tock")
    }


@pytest.mark.parametrize("kind", OPTION)
def test_program_is_asked_for_and_matched_by_build_id(programs, kind):
    right, wrong = programs[kind, "tick"], programs[kind, "tock"]
    record(right, "a.raw", 7)
    write("out", "old")
    error = profkit("merge", "a.raw", "-o", "out", status=1).stderr
    assert f"{OPTION[kind]}=PROGRAM" in error and build_id(right) in error
    error = profkit("merge", f"{OPTION[kind]}={wrong}", "a.raw", "-o", "out", status=1).stderr
    assert build_id(right) in error and build_id(wrong) in error
    assert Path("out").read_text() == "old"
    assert entry_counts(f"{OPTION[kind]}={right}", "a.raw", "a.raw")["tick"] == 14


def test_check_names_the_option_for_the_program(programs):
    raw = record(programs["binary", "tick"], "a.raw", 7)
    assert "--binary-file=PROGRAM" in profkit("check", raw, status=1).stdout


def test_several_programs_of_all_kinds_in_one_merge(programs):
    plain = build("plain", COUNTING, "-fprofile-generate")
    arguments = [record(plain, "plain.raw", 100)]
    for index, ((kind, _), program) in enumerate(programs.items()):
        arguments += [f"{OPTION[kind]}={program}", record(program, f"{index}.raw", 1 << index)]
    counts = entry_counts(*arguments)
    assert (counts["tick"], counts["tock"]) == (105, 10)


def test_without_build_ids_only_one_program_may_fit():
    tick = correlated("tick", "binary", "-Wl,--build-id=none")
    tock = correlated("tock", "binary", "-Wl,--build-id=none")
    record(tick, "a.raw", 3)
    assert entry_counts(f"--binary-file={tick}", "a.raw")["tick"] == 3
    both = [f"--binary-file={tick}", f"--binary-file={tock}"]
    assert "both" in profkit("merge", *both, "a.raw", "-o", "out", status=1).stderr


@pytest.mark.parametrize(
    "flags", ["-gdwarf-4", "-gsplit-dwarf", "-gz", "-O2 -fno-inline", "-no-pie"]
)
def test_forms_of_debug_info(flags):
    program = correlated("program", "debug-info", *flags.split())
    assert entry_counts(f"--debug-info={program}", record(program, "a.raw", 5))["tick"] == 5


def test_missing_split_file_is_refused():
    write("part.c", "int part(void) { return 1; }")
    program = correlated("program", "debug-info", "-gsplit-dwarf", "part.c")
    Path("program-part.dwo").unlink()
    arguments = [f"--debug-info={program}", record(program, "a.raw", 5), "-o", "out"]
    assert "part.dwo would be lost" in profkit("merge", *arguments, status=1).stderr


def test_binary_correlation_keeps_mcdc_bitmaps():
    source = COUNTING.replace("n + 1", "n > 1 && n < 3 ? n + 2 : n + 1")
    flags = ["-fprofile-instr-generate", "-fcoverage-mapping", "-fcoverage-mcdc"]
    record(build("plain", source, *flags), "plain.raw", 6)
    record(build("lean", source, *flags, "-mllvm", "-profile-correlate=binary"), "lean.raw", 6)
    expected = llvm_profdata("merge", "--text", "plain.raw").stdout
    assert "Bitmap" in expected
    assert (
        profkit("merge", "--text", "--binary-file=lean", "lean.raw", "-o", "-").stdout == expected
    )


@pytest.mark.parametrize("kind", OPTION)
def test_directory_of_build_ids(programs, kind):
    program = programs[kind, "tick"]
    record(program, "a.raw", 4)
    search = ["--debug-file-directory=none", "--debug-file-directory=debug", f"--correlate={kind}"]
    error = profkit("merge", *search, "a.raw", "-o", "out", status=1).stderr
    assert f"Missing build ID: {build_id(program)}" in error
    path = f"debug/.build-id/{build_id(program)[:2]}/{build_id(program)[2:]}.debug"
    write(path, programs[kind, "tock"].read_bytes())
    error = profkit("merge", *search, "a.raw", "-o", "out", status=1).stderr
    assert build_id(programs[kind, "tock"]) in error
    run("objcopy", "--only-keep-debug", program, path)
    assert entry_counts(*search, "a.raw")["tick"] == 4


@pytest.fixture
def server(programs):
    """A debuginfod server on loopback that has one program: its environment, and its requests."""
    program = programs["debug-info", "tick"]
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            is_known = self.path == f"/buildid/{build_id(program)}/debuginfo"
            body = program.read_bytes() if is_known else b""
            self.send_response(200 if is_known else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        environment = {
            **os.environ,
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{listener.server_port}",
            "DEBUGINFOD_CACHE_PATH": str(Path("cache").resolve()),
            "no_proxy": "127.0.0.1",
        }
        yield environment, requests
        listener.shutdown()


def test_debuginfod_is_asked_only_on_request_and_once(programs, server):
    environment, requests = server
    raws = [record(programs["debug-info", "tick"], f"{n}.raw", n) for n in (1, 2, 3)]
    profkit("merge", *raws, "-o", "out", env=environment, status=1)
    profkit("merge", "--debug-file-directory=.", *raws, "-o", "out", env=environment, status=1)
    assert requests == []
    assert entry_counts("--debuginfod", *raws, env=environment)["tick"] == 6
    assert len(requests) == 1
    unknown = record(programs["debug-info", "tock"], "tock.raw", 1)
    result = profkit("merge", "--debuginfod", unknown, "-o", "out", env=environment, status=1)
    assert "Missing build ID" in result.stderr


@pytest.mark.parametrize(
    "options", [["--show-format=yaml"], ["--detailed-summary", "--show-prof-sym-list"]]
)
def test_show_debug_info(programs, options):
    arguments = ["show", f"--debug-info={programs['debug-info', 'tick']}", *options]
    assert profkit(*arguments).stdout == llvm_profdata(*arguments).stdout


def test_program_of_the_other_kind_gets_advice(programs):
    error = profkit("show", f"--debug-info={programs['binary', 'tick']}", status=1).stderr
    assert "could not find any profile data metadata" in error
    raw = record(programs["debug-info", "tick"], "a.raw", 1)
    option = f"--binary-file={programs['debug-info', 'tick']}"
    assert "--debug-info" in profkit("merge", option, raw, "-o", "out", status=1).stderr


@pytest.mark.parametrize("flags", ["", "-mllvm -pgo-block-coverage"])
def test_counters_without_debug_info_are_reported(flags):
    hidden = "__attribute__((nodebug)) int part(int x) { return x; }"
    for source, is_reported in ((COUNTING, False), (COUNTING + hidden, True)):
        program = correlated("program", "debug-info", *flags.split(), source=source)
        result = profkit("merge", f"--debug-info={program}", record(program, "a.raw", 5), "-o", "o")
        assert ("1 counters are of functions" in result.stderr) == is_reported
