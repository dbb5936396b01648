"""profkit cov: which programs, profiles and sources count, against coverage that is known."""
import gzip
import json
import os
import shutil
from pathlib import Path

import pytest

from tests.cov_project import (
    FLAGS,
    SOURCES,
    build_project,
    cov,
    line_counts,
    report,
    run_app,
    shift_time,
    truth,
)
from tests.programs import record
from tests.support import PORT, profkit, run, write

pytestmark = pytest.mark.usefixtures("cov_project")
RAN = ["src/app.c", "src/part.c"]
GATE = "--fail-under-lines=0"


def test_command_finds_its_programs_and_leaves_nothing(monkeypatch):
    Path("tmp").mkdir()
    monkeypatch.setenv("TMPDIR", "tmp")
    result = cov(
        "--json=out",
        "--save-profile=saved",
        "--target-llvm=22",
        "--",
        "sh",
        "-c",
        "build/a?p a; build/a?p b",
    )
    assert not result.stderr and not os.listdir("tmp")
    assert line_counts(report("saved")) == truth("ab", RAN)
    assert line_counts(report("--", "build/app", "c")) == truth("c", RAN)


def test_command_finds_programs_outside_the_project(tmp_path_factory):
    elsewhere = shutil.move("build", tmp_path_factory.mktemp("elsewhere"))
    assert line_counts(report("--", f"{elsewhere}/app", "c")) == truth("c", RAN)


def test_command_with_a_directory_counts_idle_programs_but_no_earlier_runs():
    run_app("a")
    assert line_counts(report("build", "--", "build/app", "b")) == truth("b")


def test_failing_command_gets_its_report_and_keeps_its_status():
    script = ["--", "sh", "-c", "build/app a; exit 8"]
    assert line_counts(report("--fail-under-lines=100", *script, status=8)) == truth("a", RAN)


def test_slips_are_found_before_the_command_runs_or_keep_its_counts(monkeypatch):
    for slip in [
        "--exclude-function=(",
        "--changed-since=x",
        "--lcov=no/x",
        "--root=no",
        "--by-test",
    ]:
        cov(slip, "--", "touch", "ran", status=1)
    assert not Path("ran").exists()
    monkeypatch.setenv("TMPDIR", ".")
    kept = cov("--include=nothing", "--", "build/app", "a", status=1).stderr.split()[-1]
    assert line_counts(report(kept)) == truth("a", RAN)
    assert "instrumented" in cov("--", "true", status=1).stderr
    assert "after --" in cov("ctest", status=1).stderr


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_program_that_never_ran_is_uncovered_and_copies_change_nothing(build_id):
    build_project(f"-Wl,--build-id={build_id}")
    if build_id == "none":
        # Without an id, only its other hash tells the tool's main() from the app's.
        write("tools/tool.c", SOURCES["tools/tool.c"].replace("!part", "argc && !part"))
        build_project("-Wl,--build-id=none")
    run_app("abb")
    shutil.copy("build/app", "build/app-copy")
    os.symlink("libpart.so", "build/lib/libpart.so.1")
    os.symlink("..", "build/circle")
    os.symlink("missing", "build/dangling")
    os.mkfifo("build/pipe")
    run("objcopy", "--only-keep-debug", "build/app", "build/aa.debug")
    for inputs in (["build"], [], ["build/raw", "build", "build/app", "."]):
        assert line_counts(report(GATE, *inputs)) == truth("abb")
    assert line_counts(report(GATE, "build/raw")) == truth("abb", RAN)
    assert not cov("build").stderr


@pytest.mark.parametrize("options", [[], ["--sparse"]])
def test_merged_profile_beside_its_inputs_counts_once(options):
    run_app("ab")
    profkit("merge", *options, "build/raw", "-o", "build/all.profdata")
    assert line_counts(report("build")) == truth("ab")
    run_app("c")
    assert line_counts(report("build")) == truth("abc")
    shutil.rmtree("build/raw")
    run_app("a")
    assert line_counts(report("build")) == truth("aab")


def test_total_beside_its_shards_counts_once():
    for way in "abc":
        run_app(way, "{way}/%m.profraw")
        profkit("merge", way, "-o", f"build/{way}.profdata")
    profkit("merge", "a", "b", "c", "-o", "build/all.profdata")
    assert line_counts(report("build")) == truth("abc")
    shift_time("build/all.profdata", -100)
    assert line_counts(report("build")) == truth("abc")


def test_compressed_profiles_count_and_those_for_pgo_do_not():
    run_app("a")
    for path in list(Path("build/raw").iterdir()):
        write(f"{path}.gz", gzip.compress(path.read_bytes()))
        path.unlink()
    run("clang-22", "-fprofile-generate", "src/app.c", "src/part.c", "-o", "build/pgo")
    record("build/pgo", "build/pgo.profraw", "b")
    assert line_counts(report("build")) == truth("a")
    assert "PGO" in cov("build", "build/pgo.profraw", status=1).stderr
    assert "--include" in cov("build", "src/app.c", status=1).stderr


def build_older(edit, ran):
    write("src/part.c", edit(SOURCES["src/part.c"]))
    build_project()
    run_app(ran, "build/old-%p-%m.profraw")
    os.rename("build/lib/libpart.so", "build/lib/libpart.so.old")
    for path in Path("build").glob("**/*old*"):
        shift_time(path, -100)
    write("src/part.c", SOURCES["src/part.c"])
    run(
        "clang-22",
        *FLAGS,
        "-Wl,--build-id",
        "-shared",
        "-fPIC",
        "src/part.c",
        "-obuild/lib/libpart.so",
    )


EDITS = [lambda text: "\n\n" + text, lambda text: text.replace("return 3", "return way ? 3 : 5")]


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("dates", [[], ["--ignore-dates"]])
def test_older_build_changes_no_figure(edit, dates):
    build_older(edit, ran="")
    run_app("a")
    document = report("build", GATE, *dates)
    assert line_counts(document) == truth("a") and document["older_programs"] == 1


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("is_deleted", [False, True])
def test_runs_of_an_older_build_change_no_figure(edit, is_deleted):
    build_older(edit, ran="bc")
    if is_deleted:
        os.unlink("build/lib/libpart.so.old")
    run_app("a")
    document = report("build", GATE)
    assert line_counts(document)["src/part.c"] == truth("a")["src/part.c"]
    assert document["older_profiles"] == 2


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_rebuild_after_the_run_never_passes(edit, build_id):
    build_project(f"-Wl,--build-id={build_id}")
    run_app("abc")
    for path in Path("build/raw").iterdir():
        shift_time(path, -10)
    write("src/part.c", edit(SOURCES["src/part.c"]))
    build_project(f"-Wl,--build-id={build_id}")
    result = cov("build", GATE, "--lcov=out", status=3)
    assert "warning" in result.stderr and "stale" in result.stdout and Path("out").exists()


def test_source_edited_after_the_build_never_passes():
    run_app("a")
    shift_time("src/part.c", 1000)
    assert "src/part.c" in cov("build", GATE, status=3).stderr
    assert not cov("build", GATE, "--ignore-dates").stderr
    write("src/part.c", "int part;\n")
    assert "no longer fits" in cov("build", GATE, "--ignore-dates", status=3).stderr


def test_lines_that_end_in_cr_alone_give_the_same_listing():
    run_app("a")
    expected = cov("build", GATE, "--text=-").stdout
    shutil.rmtree("build")
    write("src/part.c", SOURCES["src/part.c"].replace("\n", "\r").encode())
    build_project()
    run_app("a")
    result = cov("build", GATE, "--text=-")
    assert (result.stdout, result.stderr) == (expected, "")


def test_program_that_ran_and_is_gone_is_named():
    run_app("a")
    os.unlink("build/lib/libpart.so")
    warning = cov("build").stderr
    assert "'part'" in warning and "build ID" in warning and "build/raw/a-" in warning
    cov("build", "--strict", status=1)


def test_damaged_profile_is_named_with_a_remedy_that_cov_has():
    run_app("a")
    write("build/cut.profraw", next(Path("build/raw").rglob("*.profraw")).read_bytes()[:100])
    errors = cov("build", GATE, status=1).stderr
    assert "cut.profraw" in errors and "delete" in errors and "--failure-mode" not in errors


def test_no_data_never_passes():
    assert "no coverage profile" in cov("build", GATE, status=1).stderr
    write("other.c", "int other(void) { return 0; }")
    run("clang-22", *FLAGS, "-shared", "other.c", "-o", "other.so")
    run_app("a")
    cov("build/raw", "other.so", GATE, status=3)
    assert "-fcoverage-mcdc" in cov("build", "--fail-under-mcdc=0", status=3).stderr


@pytest.mark.parametrize(
    "options, names",
    [
        (["--include=src"], "app part"),
        (["--include=./src/"], "app part"),
        (["--include=src/p*.c", "--include=tool.c"], "part tool"),
        (["--include=**/[!p]*.?"], "app tool"),
        (["--exclude=*/tools/*"], "app part"),
        (["--exclude=*p*.c"], "tool"),
        (["--include=*.c", "--exclude={here}/src/app.c"], "part tool"),
        (["--root=src"], "app part"),
        (["--root=src", "--include=../tools"], "tool"),
    ],
)
def test_globs_choose_the_sources(options, names):
    run_app("a")
    here = ("Z:" if PORT == "windows" else "") + os.getcwd()
    document = report("build", *(option.format(here=here) for option in options))
    assert sorted(Path(file["path"]).stem for file in document["files"]) == names.split()


def test_pattern_without_effect_is_reported():
    run_app("a")
    result = cov("build", "--exclude=part", "--exclude-function=nothing", "--path-equivalence=x,y")
    assert "moves no source" in result.stderr
    assert "--exclude='part'" in result.stderr and "--exclude-function='nothing'" in result.stderr


def test_exclusions_leave_the_totals_and_are_summed_up():
    text = SOURCES["src/part.c"].replace("// b\n", "// LCOV_EXCL_LINE\n")
    write("src/part.c", text.replace("// bc", "// GCOVR_EXCL_BR_LINE"))
    build_project()
    run_app("ac")
    options = ["--exclude-function=^unused$", "--exclude=tools", "--fail-under-branches=100"]
    result = cov("build", *options, "--fail-under-lines=100")
    summary = "1 line by markers, 4 branches by markers, 1 function by name, 1 file by path"
    assert summary in result.stdout.replace("\n", " ")
    cov("build", *options, "--llvm-totals", status=3)


def test_totals_of_llvm_are_those_of_llvm_cov():
    source = "template <class T> int f(T x) {\n if (x)\n return 1;\n return 0;\n}\n"
    write("t.cpp", source + "int main() { return f(0) + !f(1L); }\n")
    run("clang++-22", *FLAGS, "t.cpp", "-o", "t")
    profkit("merge", record("./t", "t.profraw"), "-o", "t.profdata")
    theirs = run("llvm-cov-22", "export", "-format=lcov", "t", "-instr-profile=t.profdata").stdout
    lines = report("t", "t.profraw", "--llvm-totals")["totals"]["lines"]
    assert f"LF:{lines['count']}\nLH:{lines['covered']}\n" in theirs
    assert lines != report("t", "t.profraw")["totals"]["lines"] == {"count": 6, "covered": 6}


def test_build_directory_beside_the_sources_reports_on_them(monkeypatch):
    monkeypatch.setenv("TMPDIR", os.getcwd())
    build_project()
    assert line_counts(report("--", "./app", "a", cwd="build")).keys() == {"app.c", "part.c"}
    assert "beneath" in cov("--root=build", "--", "build/app", "a", status=1).stderr


def build_with_generated_header(marker):
    write(f"build/{marker}", "")
    write("build/config.h", "#define WAY *argv[1]\n")
    write("src/app.c", SOURCES["src/app.c"].replace("*argv[1]", "WAY"))
    run("clang-22", *FLAGS, "-includebuild/config.h", *RAN, "-o", "build/app")
    record("build/app", "build/a.profraw", "a")


@pytest.mark.parametrize(
    "marker, script",
    [
        ("CMakeFiles/x", "CMakeLists.txt"),
        ("config.status", "configure"),
        ("meson-private/x", "meson.build"),
    ],
)
def test_generated_header_in_a_build_directory_does_not_pass_for_the_project(marker, script):
    build_with_generated_header(marker)
    # The sources outside might be only those of a dependency.
    assert "--root" in cov("app", "a.profraw", GATE, cwd="build", status=1).stderr
    write(script, "")
    for options, names, outside in [
        ([], "app.c part.c", 1),
        (["--include=part.c"], "part.c", 1),
        (["--root=."], "config.h", 2),
    ]:
        document = report("app", "a.profraw", *options, cwd="build")
        assert list(line_counts(document)) == names.split() and document["outside_files"] == outside
    assert len(report("app", "a.profraw", "--include=../src", cwd="build")["files"]) == 2


def test_files_outside_the_root_are_summed_up():
    build_with_generated_header("Makefile")
    assert "Excluded: 2 files outside the root." in cov("app", "a.profraw", cwd="build").stdout


@pytest.mark.parametrize("directory", ["CMakeFiles", "meson-private"])
def test_programs_that_tried_the_compiler_are_passed_over(directory):
    source = write(f"build/{directory}/trial.c", "int main(void) {}\n")
    run("clang-22", *FLAGS, source, "-o", source.with_suffix(""))
    run_app("a")
    assert line_counts(report("build")) == truth("a")


def test_program_of_a_deleted_source_changes_no_figure():
    run_app("a")
    os.unlink("tools/tool.c")
    document = report("build", GATE)
    assert line_counts(document) == truth("a", RAN) and document["older_programs"] == 1
    # When other sources are missing too, they are only elsewhere.
    os.unlink("src/app.c")
    assert line_counts(report("build")) == truth("a")


def test_command_may_delete_the_tests_that_it_builds():
    """As cargo does with the tests in documentation."""
    write("once.cc", 'extern "C" int part(int);\nint once() { return part(98); }\n')
    write("main.cc", "int once();\nint main() { return !once(); }\n")
    run("clang-22", *FLAGS, "-Wl,--build-id", "once.cc", "main.cc", "src/part.c", "-o", "once")
    result = cov("build/lib", GATE, "--json=out", "--", "sh", "-c", "./once && rm once")
    assert "'once()'" in result.stderr
    assert line_counts(json.loads(Path("out").read_text())) == truth("b", ["src/part.c"])
