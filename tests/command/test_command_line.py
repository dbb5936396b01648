import json
import re
import subprocess
from pathlib import Path

import pytest

from tests.support import PROFKIT, drop_in, llvm_profdata, profkit, run, write


def subcommands():
    return re.findall(r"^  (\w+) +- ", profkit("--help").stdout, re.M)


def inputs_of(*arguments, **options):
    return profkit("merge", "--dump-input-file-list", *arguments, **options).stdout.splitlines()


def test_each_help_has_an_example_of_its_command():
    assert "merge" in subcommands()
    for name in subcommands():
        assert f"profkit {name} " in profkit(name, "--help").stdout.split("EXAMPLE:")[1]


def test_help_fits_80_columns():
    for words in [[]] + [[name] for name in subcommands()]:
        for line in profkit(*words, "--help-hidden").stdout.splitlines():
            assert len(line) <= 80, line


def test_a_far_word_gets_no_suggestion():
    assert "Did you mean" not in profkit("diff", "--fail-under=80", status=1).stderr
    assert "Did you mean" not in profkit("frobnicate", status=1).stderr


def test_a_reader_that_leaves_early_is_no_error():
    write("big.proftext", "".join(f"f{i}\n1\n1\n1\n\n" for i in range(20000)))
    command = [PROFKIT, "show", "--all-functions", "big.proftext"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as show:
        show.stdout.readline()
        show.stdout.close()
        assert show.stderr.read() == b""
        assert show.wait() == 141


def test_strict_keeps_the_old_output_when_counts_would_be_lost():
    write("a.proftext", "f\n1\n1\n5\n")
    write("b.proftext", "f\n1\n2\n5\n6\n")
    output = write("out", "old")
    result = profkit(
        "merge", "--strict", "--json", "-o", "out", "a.proftext", "b.proftext", status=1
    )
    assert "--strict forbids" in json.loads(result.stdout)["error"]
    assert output.read_text() == "old"
    profkit("merge", "--strict", "-o", "out", "a.proftext", "a.proftext")
    for name in subcommands():
        assert "--strict" in profkit(name, "--help").stdout


@pytest.mark.parametrize("name, major", [("llvm-profdata", 22), ("llvm-profdata-19", 19)])
def test_version_suits_scripts_and_names_profkit(name, major):
    for arguments in (["--version"], ["merge", "--version"]):
        text = run(drop_in(name), *arguments).stdout
        assert re.search(r"LLVM version (\d+)", text)[1] == str(major)
        assert "profkit" in text and re.search(r"\d+\.\d+\.\d+", text)[0] == f"{major}.0.0"


@pytest.mark.parametrize(
    "arguments, message",
    [
        ([], "No subcommand specified!"),
        (["marge"], "Unknown subcommand 'marge'"),
        (["cov", "--lcov", "--", "ctest"], "--lcov option: requires a value!"),
        (["help", "mrege"], "Did you mean 'merge'?"),
        (["mrege"], "Did you mean 'merge'?"),
        (["check", "--baseline=a", "--baseline=b", "c"], "given both 'a' and 'b'"),
        (["check", "--min-applied=nan", "c"], "'nan' value invalid"),
        (["merge", "--outptu=x"], "Did you mean '--output=x'?"),
        (["merge", "-o"], "for the -o option: requires a value!"),
        (["merge", "-j", "-1"], "'-1' value invalid for uint argument!"),
        (["merge", "--failure-mode=some"], "Cannot find option named 'some'!"),
        (["merge", "--weighted-input=0,a"], "input weight must be a positive integer"),
        (["merge"], "no input files specified"),
    ],
)
def test_mistakes_are_named(arguments, message):
    assert message in profkit(*arguments, status=1).stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_lists_as_people_save_them(encoding):
    names = ["größe.raw", "run,1.raw", "a b.raw", "2,3"]
    for name in names:
        write(name, "")
    text = "größe.raw \r\n\r\n \r\n# note\r\nrun,1.raw\r\n 5, a b.raw\r\n2,3"
    write("list", text.encode(encoding))
    assert inputs_of("-f", "list") == ["1,größe.raw", "1,run,1.raw", "5,a b.raw", "1,2,3"]


def test_directories_are_listed_in_order_and_loops_end():
    for name in ("d/b", "d/a/z", "d/c"):
        path = write(name, "")
    (path.parent / "loop").symlink_to(".")
    assert inputs_of("d") == ["1,d/a/z", "1,d/b", "1,d/c"]


def test_response_files_nest_and_keep_paths_with_spaces():
    for name in ("a", "b c", "it's"):
        write(name, "")
    write("inner", "a\nb c \r\nit's\n")
    write("outer", "'b c' -j 2 @inner")
    assert inputs_of("@outer") == ["1,b c", "1,a", "1,b c", "1,it's"]
    write("loop", "@loop @loop")
    assert "limit of 64 levels" in profkit("merge", "@loop", status=1).stderr


def test_a_report_never_replaces_a_source_file():
    source = write("main.c", "int main(void) {}")
    assert "would replace this source" in profkit("cov", "--text", "main.c", status=1).stderr
    assert source.read_text() == "int main(void) {}"


@pytest.mark.parametrize(
    ("command", "kind", "option"),
    [
        ("merge", "instr", "--output-size-limit=10"),
        ("merge", "instr", "--use-md5"),
        ("merge", "instr", "--zero-counter-threshold=0.5"),
        ("merge", "sample", "--sparse"),
        ("merge", "sample", "--binary-file=app"),
        ("show", "instr", "--show-sec-info-only"),
        ("show", "sample", "--value-cutoff=5"),
    ],
)
def test_an_option_for_another_kind_gets_a_warning(command, kind, option):
    write("in.txt", {"instr": "f\n1\n1\n7\n", "sample": "f:7:1\n 1: 7\n"}[kind])
    assert profkit(command, "in.txt", "-o", "out").stderr == ""
    warning = profkit(command, "in.txt", "-o", "out", option).stderr
    assert f"{option.split('=')[0]} is ignored" in warning


def test_an_option_that_is_turned_off_gets_no_warning():
    write("in.txt", "f:7:1\n 1: 7\n")
    assert profkit("merge", "in.txt", "-o", "out", "--sparse=false", "--debug-info=").stderr == ""


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--topn=2", "--detailed-summary"],
        ["--detailed-summary", "--detailed-summary-cutoffs=995000"],
        ["--profile-summary-hot-count=50", "--value-cutoff=100"],
        ["--profile-summary-cutoff-hot=500000"],
    ],
)
def test_hot_functions_of_an_instrumentation_profile(options):
    write("in.txt", "".join(f"f{i}\n1\n2\n1\n{(i % 97) ** 3}\n\n" for i in range(400)))
    words = ["show", "--hot-func-list", *options, "in.txt"]
    ours = profkit(*words).stdout
    assert "\nf96\nf193\n" in ours
    assert ours == llvm_profdata(*words).stdout


@pytest.mark.parametrize(
    ("command", "winner", "loser"),
    [
        ("merge", "--report=report.json", "--json"),
        ("merge", "--failure-mode=any", "--max-skipped=1"),
        ("merge", "--write-prev-version", "--target-llvm=22"),
        ("show", "--json", "--topn=1"),
        ("show", "--show-format=folded", "--counts"),
        ("merge", "--text", "--static-func-strip-dirname-prefix=1"),
    ],
)
def test_an_overridden_option_gets_a_warning(command, winner, loser):
    write("in.txt", "f\n1\n1\n7\n")
    warning = profkit(command, "in.txt", "-o", "out", winner, loser).stderr
    assert f"{loser.split('=')[0]} is ignored" in warning


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        (["-j1", "-j2"], "'2' replaces '1'"),
        (["--failure-mode=all", "--failure-mode=warn"], "'warn' replaces 'all'"),
        (["--binary", "--text"], "--text replaces the earlier --binary"),
        (["-j2", "--text", "--num-threads=2", "--text"], None),
    ],
)
def test_a_second_value_gets_a_warning_if_it_differs(options, warning):
    write("in.txt", "f\n1\n1\n7\n")
    errors = profkit("merge", "in.txt", "-o", "out", *options).stderr
    assert warning in errors if warning else not errors


@pytest.mark.parametrize("words", [["shard"], ["--weighted-input=2,shard"], ["-f", "list"]])
def test_an_empty_directory_among_the_inputs_is_named(words):
    write("in.txt", "f\n1\n1\n7\n")
    write("list", "shard\n")
    Path("shard/nested").mkdir(parents=True)
    merge = ["merge", "-o", "out", "in.txt", *words]
    assert "shard: the directory holds no files" in profkit(*merge, "--strict", status=1).stderr
    assert not Path("out").exists()
    assert "shard: the directory holds no files" in profkit(*merge).stderr
