"""profkit cov: its reports, gates, changed lines and tests, against coverage that is known."""
import os
import random
import re
import xml.etree.ElementTree as xml
from pathlib import Path

import pytest

from tests.cov_project import (
    FLAGS,
    SOURCES,
    build_project,
    cov,
    lcov_sections,
    line_counts,
    report,
    run_app,
    shift_time,
    truth,
)
from tests.programs import record
from tests.support import ROOT, run, write

pytestmark = pytest.mark.usefixtures("cov_project")
FORMATS = ["lcov", "cobertura", "json", "markdown", "text"]
ALL_OUTPUTS = [f"--{name}={name}" for name in FORMATS]


def test_table_has_the_true_figures_and_fits_any_width():
    run_app("ac")
    table = cov("build").stdout
    assert re.search(r"src/part.c +6/10 +60.0% +50.0% .* 66.6% +6, 11-14\n", table)
    assert re.search(r"Total +9/16 +56.2% +50.0% ", table)
    for width in (40, 50, 64, 80):
        lines = cov("build", env={**os.environ, "COLUMNS": str(width)}).stdout.splitlines()
        assert max(map(len, lines)) <= width and "60.0%" in lines[2]


def test_long_table_keeps_the_least_covered_files():
    for i in range(45):
        write(f"many/{i}.h", f"int f{i}(void) {{\n" + "f0();\n" * i + "}\n")
    write("m.c", "".join(f'#include "many/{i}.h"\n' for i in range(45)) + "int main() {}")
    run("clang-22", *FLAGS, "m.c", "-o", "m")
    record("./m", "m.profraw")
    table = cov("m", "m.profraw").stdout
    assert "many/5.h" in table and "many/4.h" not in table and "6 more files" in table
    assert "many/0.h" in cov("m", "m.profraw", "--all-files").stdout


def test_all_formats_in_one_pass_agree_with_the_truth_at_any_thread_count():
    run_app("aac")
    cov("build", *ALL_OUTPUTS, "--html=html", "--fail-under-lines=99", "-j1", status=3)
    written = {name: Path(name).read_text() for name in FORMATS}
    assert {path: lines for _, path, lines in lcov_sections(written["lcov"])} == truth("aac")
    root = xml.fromstring(written["cobertura"])
    assert truth("aac") == {
        file.get("filename"): {int(n.get("number")): int(n.get("hits")) for n in file.find("lines")}
        for file in root.iter("class")
    }
    assert [root.get(f"{a}-{b}") for a in ("lines", "branches") for b in ("covered", "valid")] == [
        "9",
        "16",
        "4",
        "6",
    ]
    assert (
        root.find(".//line[@number='5'][@branch='true']").get("condition-coverage") == "50% (2/4)"
    )
    assert "| `src/part.c` | 60.0% (6/10) |" in written["markdown"]
    assert re.search(r"\n +4 +2 \| +return 1;", written["text"])
    assert re.search(r"\^ never true\n +6 +##### \| +return 2;", written["text"])
    assert Path("html/coverage/src/part.c.html").exists()
    cov("build", *ALL_OUTPUTS, "-j5")
    assert written == {name: Path(name).read_text() for name in FORMATS}


DISAGREEING = """\
#define GETTER(name) int name() { \\
  return 1; }
GETTER(used) GETTER(unused)
int main(int argc, char **) {
  auto never = [] { return 2; };
  switch (argc) {
  case 5:
    return never();
  }
  if (argc == 1) {
    used();
  } else if (argc == 2) {
    return 3;
  }
}
"""


def test_lcov_records_agree_with_their_lines_as_genhtml_demands():
    write("d.cpp", DISAGREEING)
    run("clang++-22", *FLAGS, "d.cpp", "-o", "d")
    text = cov("d", record("./d", "d.profraw"), "--lcov=-").stdout
    [(_, _, counts)] = lcov_sections(text)
    evaluated, ends = {}, {}
    for line, taken in re.findall(r"^BRDA:(\d+),.*,(.*)", text, re.M):
        evaluated[int(line)] = evaluated.get(int(line)) or taken not in "-0"
    assert evaluated == {6: True, 10: True, 13: False} == {n: counts[n] > 0 for n in evaluated}
    for first, last in re.findall(r"^FN:(\d+),(\d+),", text, re.M):
        assert ends.setdefault(first, last) == last
    assert "BRF:8\nBRH:3\n" in text and "FNDA:0,unused()\n" in text


def judge(name):
    path = ROOT / "build/judges" / name
    if not path.exists():
        pytest.skip("make test has not fetched lcov 2 and the DTD")
    return path


def report_on_odd_code(*options):
    write("d&e.cpp", DISAGREEING.replace("argc == 1", "argc == 1 && (argc < 3 || argc > 7)"))
    run("clang++-22", *FLAGS, "-fcoverage-mcdc", "d&e.cpp", "-o", "build/d")
    record("build/d", "build/raw/d.profraw")
    build_project("-fcoverage-mcdc")
    run_app("abc")
    return report("build", *options)["totals"]


@pytest.mark.parametrize("options", [[], ["--by-test"]])
def test_genhtml_accepts_the_lcov_file_and_finds_the_same_totals(options):
    genhtml = ["perl", "-I", judge("usr/lib/lcov"), judge("usr/bin/genhtml")]
    totals = report_on_odd_code("--lcov=lcov", *options)
    result = run(*genhtml, "--branch-coverage", "--mcdc-coverage", "lcov", "-o", "html")
    assert not result.stderr and totals["mcdc"]["covered"]
    found = re.findall(r"\((\d+) of (\d+) (\S+)\)", result.stdout)
    found = {kind: {"covered": int(hit), "count": int(count)} for hit, count, kind in found}
    assert [found["lines"], found["branches"]] == [totals["lines"], totals["branches"]]
    assert found["MC/DCs"] == {key: 2 * number for key, number in totals["mcdc"].items()}


def test_cobertura_file_meets_its_dtd():
    dtd = judge("coverage-04.dtd")
    report_on_odd_code("--cobertura=out.xml")
    run("xmllint", "--nonet", "--noout", "--dtdvalid", dtd.as_uri(), "out.xml")


def test_odd_paths_and_names_stay_text():
    name = 'a<&"|`\x1b\udcff.cpp'
    source = "struct S { bool operator<(S) { return 0; } };\nint main() { return S() < S(); }\n"
    write(name, source)
    run("clang++-22", *FLAGS, name, "-o", "odd")
    table = cov("odd", record("./odd", "odd.profraw"), *ALL_OUTPUTS).stdout
    assert 'a<&"|`??.cpp' in table
    assert '| `` a<&"\\|`??.cpp `` |' in Path("markdown").read_text()
    root = xml.parse("cobertura")
    assert root.find(".//class").get("filename") == 'a<&"|`\ufffd\ufffd.cpp'
    assert root.find(".//method").get("name") == "S::operator<(S)"
    assert b"FN:1,1,S::operator<(S)\n" in Path("lcov").read_bytes()


def test_outputs_replace_no_input_and_not_each_other():
    run_app("a")
    program = Path("build/app").read_bytes()
    cov("--lcov", "build/app", "build/raw", status=1)
    cov("build", "--lcov=same", "--json=same", status=1)
    cov("build", "--lcov=-", "--json=-", status=1)
    assert Path("build/app").read_bytes() == program


@pytest.mark.parametrize(
    "gate, percent",
    [("lines", 56.25), ("functions", 50), ("branches", 66.66), ("file-lines", 0), ("mcdc", 0)],
)
def test_gate_passes_at_the_true_figure_and_no_higher(gate, percent):
    if gate == "mcdc":
        build_project("-fcoverage-mcdc")
    run_app("ac")
    cov("build", f"--fail-under-{gate}={percent}%")
    assert "less than" in cov("build", f"--fail-under-{gate}={percent + 0.01}", status=3).stderr
    cov("build", f"--fail-under-{gate}=101", status=1)


def git(*words):
    return run("git", "-c", "user.name=t", "-c", "user.email=t@localhost", *words).stdout


@pytest.fixture
def changed():
    """Lines 4 and 6 of part.c have changed since `base`, one uncommitted, and tool.c is new."""
    git("init", "-q", "-b", "work")
    write("src/part.c", SOURCES["src/part.c"].replace("return 1", "return 7").replace("n 2", "n 8"))
    git("add", "src")
    git("commit", "-m", "first")
    git("checkout", "-b", "base")
    write("src/app.c", "\n")
    git("commit", "-am", "only on base")
    git("checkout", "work")
    write("src/part.c", SOURCES["src/part.c"].replace("n 2", "n 8"))
    git("commit", "-am", "second")
    write("src/part.c", SOURCES["src/part.c"])
    for name in SOURCES:
        shift_time(name, -10000)
    run_app("ac", "build/raw/{way}/%m.profraw")


def uncovered_changes(document):
    return {f["path"]: f["uncovered_changes"] for f in document["files"] if f["uncovered_changes"]}


def test_changed_lines_are_in_every_output(changed):
    write("src/new.c", "int forgotten(void) { return 0; }\n")
    git("config", "diff.noprefix", "true")
    git("config", "color.ui", "always")
    options = ["build", "--changed-since=base"]
    document = report(*options)
    assert uncovered_changes(document) == {"src/part.c": [[6, 6]], "tools/tool.c": [[3, 5]]}
    assert document["changed_lines"] == {"count": 5, "covered": 1}
    table = cov(*options, *ALL_OUTPUTS, "--fail-under-changed-lines=20").stdout
    assert "  src/part.c:6\n  tools/tool.c:3-5\n" in table and "program: src/new.c." in table
    assert "| `src/part.c` | 50.0% (1/2) | 6 |" in Path("markdown").read_text()
    assert re.search(r"\n +6 \+ +##### ", Path("text").read_text())
    cov(*options, "--fail-under-changed-lines=21", status=3)
    cov(*options, "--fail-under-changed-lines=100", "--include=app.c")
    assert "no revision" in cov("build", "--changed-since=--output=x", status=1).stderr
    assert (
        "not a git repository"
        in cov(
            "build", "--changed-since=HEAD", status=1, env={"PATH": "/usr/bin", "GIT_DIR": "none"}
        ).stderr
    )
    cov("build", "--fail-under-changed-lines=1", status=1)


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.rstrip().encode("utf-8-sig"),
        lambda text: text.replace("\n \n", "\n\n").replace(" b/src", " src").encode(),
        lambda text: text.replace("+++ b/src/part.c", '+++ "new/\\163rc/part.c"\t2020').encode(),
    ],
)
def test_diff_as_users_save_it(changed, save):
    write("changes", save(git("diff", "work~1")))
    assert uncovered_changes(report("build", "--diff=changes")) == {"src/part.c": [[6, 6]]}


def test_diff_that_does_not_belong_is_refused_or_never_passes(changed):
    diff = git("diff", "work~1")
    for text, cause in [
        ("hello\n", "no unified diff"),
        (git("diff", "--color", "work~1"), "--no-color"),
        (diff[: diff.index("+        return 2")], "ends within"),
        (diff + diff, "more than once"),
        (diff.replace("part.c", "other.c"), "none of its files"),
    ]:
        assert cause in cov("build", "--diff=-", input=text, status=1).stderr
    gate = "--fail-under-changed-lines=0"
    cov("build", "--diff=-", gate, input=diff)
    cov("build", "--diff=-", gate, input="")
    cov("build", "--diff=-", gate, input=diff.replace("return 2", "return 9"), status=3)


def test_source_that_git_takes_for_binary_hides_no_change(changed):
    write(".gitattributes", "part.c -diff\n")
    write("logo.png", b"\0\n@@ \n")
    git("add", "logo.png")
    assert uncovered_changes(report("build", "--changed-since=base"))["src/part.c"] == [[6, 6]]
    options = ["build", "--diff=-", "--fail-under-changed-lines=0"]
    for style in ("--patch", "--binary", "--no-prefix"):
        assert "--text" in cov(*options, input=git("diff", style, "work~1"), status=3).stderr
    cov(*options, input=git("diff", "--text", "work~1"))
    cov(*options, input=git("diff", "work~1", "logo.png"))


def test_diff_from_above_the_root_tells_namesakes_apart(changed):
    write("part.c", "int namesake;\n")
    git("add", "part.c")
    for paths, expected in [
        (["."], {"part.c": [[6, 6]]}),
        (["part.c"], {}),
        (["--relative=src"], {"part.c": [[6, 6]]}),
    ]:
        write("changes", git("diff", "work~1", *paths))
        document = report("build", "--root=src", "--diff=changes")
        assert uncovered_changes(document) == expected and not document["stale"]


def test_tests_that_run_a_changed_line(changed):
    run_app("b", "build/raw/{way}/%m.profraw")
    assert cov("build", "--changed-since=base", "--changed-tests=-").stdout == "a\nb\n"
    assert cov("build", "--changed-since=HEAD", "--changed-tests=-").stdout == "b\n"
    # Before the tests have run on an edit, their counts stand on the lines of the last build.
    git("commit", "-am", "third")
    write("src/part.c", "\n\n" + SOURCES["src/part.c"].replace("return 3", "return 9"))
    shift_time("src/part.c", 1000)
    assert cov("build", "--changed-since=HEAD", "--changed-tests=-").stdout == "c\n"


def test_each_test_has_its_true_counts():
    tests = {"first one": "a", "suite/second": "bbc", "suite-second": "c"}
    for name, ways in tests.items():
        run_app(ways, f"runs/{name}/%p-%m.profraw")
    document = report("build", "runs", "--by-test", "--lcov=lcov", "--html=html")
    assert document["tests"] == sorted(tests)
    part = next(file for file in document["files"] if file["path"] == "src/part.c")
    assert part["tests"] == [
        [2, 3, [0, 1, 2]],
        [4, 4, [0]],
        [5, 5, [1, 2]],
        [6, 6, [2]],
        [7, 8, [1, 2]],
    ]
    sections = {
        (test, path): lines for test, path, lines in lcov_sections(Path("lcov").read_text())
    }
    for test, ways in {
        "first_one": "a",
        "suite_second": "c",
        "suite_second_2": "bbc",
        "": "",
    }.items():
        counts = truth(ways)["src/part.c"]
        assert sections[test, "src/part.c"] == {n: c for n, c in counts.items() if c or not test}
    assert "first one" in Path("html/control.js").read_text()


TEMPLATES = """\
#define PICK(x) \\
  ((x) ? 1 : \\
  2)
template <int N> int f(int x) {
  if constexpr (N == 0)
    return x;
  auto later = [&] {
    return PICK(x & 1);
  };
  if (x & 2)
    goto out;
  x = later();
out:
  return x;
}
int main(int, char **argv) {
  int x = *argv[1] - 'a';
  (x & 4 ? f<0> : x & 8 ? f<1> : f<2>)(x);
}
"""


def test_lines_of_a_test_are_those_of_its_own_report():
    write("t.cpp", TEMPLATES)
    run("clang++-22", *FLAGS, "-std=c++17", "t.cpp", "-o", "t")
    ways = random.Random(1).sample("abcdefghijklmnop", 8)
    for way in ways:
        record("./t", f"runs/{way}.profraw", way)
    sections = lcov_sections(cov("t", "runs", "--by-test", "--lcov=-").stdout)
    alone = {way: line_counts(report("t", f"runs/{way}.profraw"))["t.cpp"] for way in ways}
    assert {test: lines for test, _, lines in sections if test} == {
        way: {n: count for n, count in lines.items() if count} for way, lines in alone.items()
    }
