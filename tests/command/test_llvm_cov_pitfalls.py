"""Cases in which llvm-cov 22 misleads. The numbers are the rows of the list of its pitfalls."""
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests import mappings
from tests.llvm_cov import (
    LISTING,
    compile,
    cov,
    covered,
    exported,
    lcov,
    profile,
    shown_counts,
    totals,
)
from tests.programs import build_id
from tests.support import drop_in, is_sanitized, profkit, run, write

CLAMP = """int clamp(int value) {
  if (value > 10)
    return 10;
  return value;
}
int main(void) { return clamp(99) - 10; }
"""


def in_both_orders(*programs):
    first, second = (
        cov("export", "-format=lcov", order[0], "-object", order[1])
        for order in (programs, programs[::-1])
    )
    assert sorted(first.stdout.splitlines()) == sorted(second.stdout.splitlines())
    assert first.stderr == second.stderr
    return lcov(programs[0], "-object", programs[1]), first.stderr


def date(path, hours):
    moment = os.stat("profile").st_mtime + 3600 * hours
    os.utime(path, (moment, moment))


# ---- Several records under one name ----


@pytest.mark.parametrize("clang", [22, 19])
def test_1_2_a_placeholder_never_hides_a_function_or_warns(clang):
    tests = "".join(f"  if (n == {i})\n    return {i};\n" for i in range(1, 7))
    write("sign.h", f"inline int sign(int n) {{\n{tests}  return 0;\n}}\n")
    write("user.cc", '#include "sign.h"\nint main() { return sign(2) - 2; }\n')
    write("idle.cc", '#include "sign.h"\nint idle() { return 0; }\n')
    compile("idle.so", "-shared", "-fPIC", "idle.cc", clang=clang)
    profile(compile("user", "user.cc", clang=clang))
    files, warnings = in_both_orders("idle.so", "user")
    assert (files["sign.h"].tally("L"), warnings) == ((4, 15), "")


def test_3_two_versions_of_a_function_add_up():
    source = """int halve(int n) {
#ifdef CHECKED
  if (n % 2)
    return -1;
#endif
  return n / 2;
}
int main(void) { for (int i = 0; i < CALLS; i++) halve(1); }
"""
    write("halve.c", source)
    compile("checked", "-DCHECKED", "-DCALLS=2", "halve.c")
    profile("checked", compile("plain", "-DCALLS=7", "halve.c"))
    file = in_both_orders("checked", "plain")[0]["halve.c"]
    assert sorted(file.functions) == [("halve", 9), ("main", 2)]
    assert (file.lines[4], file.lines[6]) == (2, 7)


def test_4_bodies_that_share_counters_give_one_result_and_a_warning():
    write("os.c", "int main(void) {\n#ifdef A\n  int a;\n#else\n  int b;\n#endif\n}\n")
    profile(compile("a", "-DA", "os.c"), compile("b", "os.c"))
    assert re.search("'main' has another body.*share their counters", in_both_orders("a", "b")[1])


def test_5_a_program_that_never_ran_stays_in_the_totals():
    write("ran.c", "int main(void) {\n  return 0;\n}\n")
    write("idle.c", "int main(int n, char **v) {\n  if (n > 1)\n    return 1;\n}\n")
    compile("idle", "idle.c")
    profile(compile("ran", "ran.c"))
    files, warnings = in_both_orders("ran", "idle")
    assert (files["ran.c"].tally("L"), files["idle.c"].tally("L"), warnings) == ((3, 3), (0, 4), "")


def test_6_a_function_counts_once_whatever_macros_it_uses():
    write("step.h", "inline int step(int n) {\n  return n + STEP;\n}\n")
    for name, main in (("a", "return step(-1);"), ("b", "if (step(-1)) return 1;")):
        write(f"{name}.cc", f'#define STEP 1\n#include "step.h"\nint main() {{ {main} }}\n')
        compile(name, f"{name}.cc")
    profile("a", "b")
    file = in_both_orders("a", "b")[0]["step.h"]
    assert (file.lines, file.functions) == ({1: 2, 2: 2, 3: 2}, [("_Z4stepi", 2)])


# ---- Inputs that do not belong together ----


def rebuild(source):
    covered("clamp.c", CLAMP)
    date(compile("new", write("clamp.c", source)), -1)
    return cov("report", "new").stderr


def test_7_a_changed_function_is_uncovered_and_named():
    warnings = rebuild(CLAMP.replace("return value;", "return value < 0 ? 0 : value;"))
    assert totals("lines", "new") == {"clamp.c": (1, 6)}
    assert re.search("1 functions have mismatched data.*'clamp'", warnings)
    assert build_id("app") in warnings and build_id("new") in warnings
    assert "--strict" in cov("report", "new", "--strict", status=1).stderr


def test_8_41_counts_of_another_build_are_pointed_out():
    warnings = rebuild(CLAMP.replace("> 10", "> 100"))
    assert "new: the profile holds no run of this build" in warnings
    assert totals("lines", "new") == totals("lines", "app")


def test_9_the_profile_of_another_program_is_pointed_out():
    covered("clamp.c", CLAMP)
    compile("other.so", "-shared", "-fPIC", write("other.c", "int other(void) { return 1; }\n"))
    assert "no function of the profile was found" in cov("report", "other.so").stderr


def test_10_dates_matter_only_without_a_build_id():
    covered("clamp.c", CLAMP)
    date(shutil.copy("app", "copy"), 1)
    assert cov("report", "copy").stderr == ""
    covered("clamp.c", CLAMP, "-Wl,--build-id=none")
    date("app", 1)
    assert "app: profile data may be out of date - object is newer" in cov("report", "app").stderr


def test_11_an_edited_source_is_pointed_out():
    covered("clamp.c", CLAMP)
    assert cov("show", "app").stderr == ""
    date("clamp.c", 1)
    assert "clamp.c: the source is newer than the program" in cov("show", "app").stderr
    date(write("clamp.c", "\n\n" + CLAMP), -1)
    assert "clamp.c: the source no longer fits" in cov("show", "app").stderr


@pytest.mark.parametrize("options", [[], ["-format=html", "-o", "pages"]])
def test_12_missing_sources_get_one_warning(options):
    names = ["one.c", "two.c", "clamp.c"]
    sources = [write(name, f"int {name[:3]}(void) {{ return 0; }}\n") for name in names[:2]]
    covered("clamp.c", CLAMP, *sources)
    os.remove("one.c"), os.remove("two.c")
    [warning] = cov("show", "app", *options).stderr.splitlines()
    assert "one.c" in warning and "-path-equivalence" in warning
    assert [page.name for page in Path().rglob("*.c.html")] == ["clamp.c.html"] * bool(options)
    os.remove("clamp.c")
    assert "no source file could be read" in cov("show", "app", *options, status=1).stderr


# ---- Paths ----


@pytest.mark.parametrize("way", ["link", "path-equivalence", "hard link"])
def test_13_14_two_names_of_one_file_are_joined(way):
    header = "static int odd(int n) {\n  if (n % 2)\n    return 1;\n  return 0;\n}\n"
    write("odd.h", header)
    if way == "link":
        os.symlink(".", "mirror")
    elif way == "hard link":
        os.mkdir("mirror"), os.link("odd.h", "mirror/odd.h")
    else:
        write("mirror/odd.h", header)
    other = write("other.c", '#include "mirror/odd.h"\nint other(void) { return odd(2); }\n')
    covered("main.c", '#include "odd.h"\nint other();\nint main() { odd(1), other(); }\n', other)
    pair = [f"-path-equivalence={Path.cwd()}/mirror,{Path.cwd()}"] * (way == "path-equivalence")
    found = [
        (
            file["filename"],
            file["summary"]["lines"]["percent"],
            file["summary"]["branches"]["percent"],
        )
        for file in exported("app", *pair)["files"]
        if file["filename"].endswith("odd.h")
    ]
    apart = [(f"{Path.cwd()}/mirror/odd.h", 80, 50), (f"{Path.cwd()}/odd.h", 80, 50)]
    assert found == (apart if way == "hard link" else [(f"{Path.cwd()}/odd.h", 100, 100)])


@pytest.mark.parametrize("format", ["text", "html"])
def test_15_no_page_leaves_the_directory(format, monkeypatch):
    write("clamp.c", CLAMP)
    os.makedirs("a/b/c")
    monkeypatch.chdir("a/b/c")
    profile(compile("app", "-fcoverage-compilation-dir=.", "../../../clamp.c"))
    cov("show", "app", f"-format={format}", "-o", "pages")
    [page] = Path("../../..").resolve().rglob("clamp.c.*")
    assert Path("pages/coverage").resolve() in page.parents


# ---- Totals: LLVM's by default, and the listing's on request ----


def both_totals(figure, name):
    return totals(figure, "app")[name], totals(figure, "app", LISTING)[name]


def test_16_instances_cover_a_template_together():
    source = """template <class T> T at_least_one(T n) {
  if (n < 1)
    return 1;
  return n;
}
int main() { at_least_one(0), at_least_one(2.5); }
"""
    covered("app.cc", source)
    assert both_totals("lines", "app.cc") == ((5, 6), (6, 6))
    assert both_totals("branches", "app.cc") == ((1, 2), (2, 2))


def test_17_the_lines_of_a_lambda_count_once():
    covered(
        "app.cc",
        "int main(int n, char **) {\n  auto idle = [] {\n    return 1;\n  };\n"
        "  return n > 1 && idle();\n}\n",
    )
    assert both_totals("lines", "app.cc") == ((6, 9), (4, 6))
    starts = [r.split(",")[:2] for r in lcov("app", LISTING)["app.cc"].records if r[:3] == "FN:"]
    assert starts == [["FN:1", "6"], ["FN:3", "4"]]


@pytest.mark.parametrize("name", ["app.c", "app.cc"])
def test_18_the_functions_of_one_macro_are_not_instances(name):
    source = "#define GET(f) int f(void) { return 0; }\nGET(x) GET(y) GET(z)\n"
    covered(name, source + "int main(void) { return x(); }\n")
    assert both_totals("functions", name) == ((2, 2), (2, 4))


def test_19_an_instance_that_returns_early_hides_no_line():
    source = """int sum;
template <int N> void add() {
  if constexpr (N == 0) {
    return;
  }
  sum += N;
}
int main() { add<0>(), add<3>(); }
"""
    covered("app.cc", source)
    assert lcov("app")["app.cc"].lines[6] == 1 and shown_counts("app")[6] == "1"
    assert both_totals("lines", "app.cc") == ((7, 7), (7, 7))


# ---- lcov ----


@pytest.fixture
def macro_with_branches():
    write("either.h", "#define EITHER(a, b) ((a) || (b))\n")
    source = '#include "either.h"\nint f(int a, int b) { return EITHER(a, b); }\n'
    covered("app.c", source + "int main(void) { f(1, 0), f(0, 0), f(0, 0); }\n")


def test_20_the_conditions_of_a_macro_stay_apart(macro_with_branches):
    assert lcov("app")["app.c"].branches == [(2, 1), (2, 2), (2, 0), (2, 2)]


def test_21_a_macro_has_its_branches_where_it_is_used(macro_with_branches):
    assert len(lcov("app")["either.h"].branches) == 4
    files = lcov("app", LISTING)
    assert (files["either.h"].branches, files["either.h"].tally("L")) == ([], (1, 1))
    assert len(files["app.c"].branches) == 4 and files["app.c"].tally("BR") == (3, 4)


def test_22_a_side_that_cannot_be_taken_is_no_branch():
    covered("app.c", "int main(void) {\n  do {\n  } while (0);\n}\n")
    assert lcov("app")["app.c"].branches == [(3, 0), (3, 1)]
    assert lcov("app", LISTING)["app.c"].branches == [(3, 1)]


def test_23_branch_counts_have_64_bits():
    covered("clamp.c", CLAMP)
    profkit("merge", f"--weighted-input={2**32},app.profraw", "-o", "profile")
    assert lcov("app")["clamp.c"].branches == [(2, 2**32), (2, 0)]


def test_24_two_builds_of_a_crate_have_one_function():
    write(
        "half.rs", "pub fn half(n: u8) -> u8 { n / 2 }\nfn main() { if cfg!(used) { half(2); } }\n"
    )
    for name in ("used", "unused"):
        run(
            "rustc",
            "-Cinstrument-coverage",
            "-Awarnings",
            f"-Cmetadata={name}",
            f"--cfg={name}",
            "half.rs",
            "-o",
            name,
        )
    profile("used", "unused")
    assert len(lcov("used", "-object", "unused")["half.rs"].functions) == 4
    file = lcov("used", "-object", "unused", LISTING)["half.rs"]
    assert ([count for _, count in file.functions], file.tally("FN")) == ([1, 2], (2, 2))


def test_25_mcdc_lines_on_request():
    source = "int f(int a, int b) { return a || b; }\nint main(void) { f(0, 0), f(1, 0); }\n"
    covered("app.c", source, "-fcoverage-mcdc")
    assert not any(record.startswith("MC") for record in lcov("app")["app.c"].records)
    file = lcov("app", "-show-mcdc")["app.c"]
    records = [record.rsplit(",", 1)[0] for record in file.records if record.startswith("MCDC")]
    assert records == ["MCDC:1,2,t,1,0", "MCDC:1,2,f,1,0", "MCDC:1,2,t,0,1", "MCDC:1,2,f,0,1"]
    assert file.tally("MC") == (2, 4)


def test_26_exports_use_the_demangler():
    covered("clamp.cc", CLAMP)
    assert ("clamp(int)", 1) in lcov("app", "-Xdemangler=c++filt")["clamp.cc"].functions
    assert "clamp(int)" in [f["name"] for f in exported("app", "-Xdemangler=c++filt")["functions"]]


# ---- Options ----


@pytest.fixture
def two_directories():
    spare = write("lib/spare.c", "int spare(void) { return 0; }\n")
    covered("src/clamp.c", CLAMP, spare)


@pytest.mark.parametrize("source", ["docs", "docs/unused.c", "mistyped"])
def test_27_sources_without_code_give_no_files(two_directories, source):
    write("docs/unused.c", "")
    result = cov("report", "app", source)
    assert "clamp.c" not in result.stdout and result.stderr.startswith(f"warning: {source}: ")
    assert list(lcov("app", source, "lib")) == ["spare.c"]


@pytest.mark.parametrize("regex", ["*spare.c", "(?:lib)/", "nothing|", "", "lib/.*?c", r"\w+are"])
def test_28_an_expression_that_cannot_match_is_quoted(two_directories, regex):
    result = cov("report", "app", f"-ignore-filename-regex={regex}")
    assert f"'{regex}'" in result.stderr
    assert (
        result.stdout
        == cov("report", "app", f"-ignore-filename-regex={regex}", tool="llvm-cov-22").stdout
    )
    assert "spare.c" in result.stdout and "clamp.c" in result.stdout


def test_29_ignored_files_lose_their_functions(two_directories):
    for option in ("-ignore-filename-regex=/src/clamp", "-include-filename-regex=lib/spare"):
        assert [f["name"] for f in exported("app", option)["functions"]] == ["spare"]


def test_30_name_filters_apply_to_reports_and_exports(two_directories):
    assert lcov("app", "-name=clamp")["clamp.c"].functions == [("clamp", 1)]
    assert totals("lines", "app", "-name=clamp") == {"clamp.c": (4, 5)}
    assert "spare" not in cov("report", "app", "-name=clamp").stdout


def test_31_a_program_among_the_sources_is_pointed_out():
    covered("clamp.c", CLAMP)
    result = cov("report", "app", shutil.copy("app", "second"))
    assert "clamp.c" in result.stdout and re.search("second: .*program.*-object", result.stderr)


def test_32_any_profile_will_do():
    covered("clamp.c", CLAMP)
    expected = cov("export", "app").stdout
    profkit("merge", "--text", "app.profraw", "-o", "text")
    run("gzip", "-k", "profile")
    os.mkdir("runs"), shutil.copy("app.profraw", "runs")
    for name in ("app.profraw", "text", "profile.gz", "runs"):
        assert run(drop_in("llvm-cov"), "export", "app", "-instr-profile", name).stdout == expected


def test_33_markers_exclude_on_request():
    source = """int main(int n, char **v) {
  if (n > 1) // LCOV_EXCL_BR_LINE
    return 1; // LCOV_EXCL_LINE
  /* GCOVR_EXCL_START */
  if (n > 2)
    return 2;
  /* GCOVR_EXCL_STOP */
  return n > 3; // LCOV_EXCL_LINES is no marker
}
"""
    covered("app.c", source)
    assert lcov("app")["app.c"].tally("L") == (5, 7)
    file = lcov("app", "-exclude-markers")["app.c"]
    assert (list(file.lines), file.tally("L"), file.branches) == ([1, 2, 8, 9], (4, 4), [])
    assert list(shown_counts("app", "-exclude-markers")) == [1, 2, 8, 9]
    write("app.c", source.replace("_STOP", "_END"))
    assert re.search(
        "app.c.*4.*never stops", cov("report", "app", "-exclude-markers", status=1).stderr
    )


# ---- Size ----


def test_34_a_huge_export_takes_little_memory():
    def build(uses):
        covered("app.c", "#define Z 0\nint main(void) {\nint t[] = {\n" + "Z,\n" * uses + "};\n}\n")

    build(100)
    assert cov("export", "app").stdout == cov("export", "app", tool="llvm-cov-22").stdout
    build(1500)
    tool = [drop_in("llvm-cov"), "export", "app", "-instr-profile=profile"]
    count = subprocess.Popen(["wc", "-c"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    subprocess.run(["/usr/bin/time", "-f%M", "-o", "peak", *tool], stdout=count.stdin, check=True)
    assert int(count.communicate()[0]) > 150e6
    assert is_sanitized() or int(Path("peak").read_text()) < 60_000


# ---- Odd mappings and counts ----


def test_35_a_record_without_code_costs_only_its_function():
    only_a_branch = mappings.body((1, [([mappings.BRANCH, 1, 5], (3, 7), (3, 8))]))
    functions = [("moved", 9, only_a_branch), ("f", 7, mappings.example_body(1))]
    write("f.c", mappings.SOURCE)
    write("app", mappings.mapping([os.getcwd(), "f.c"], functions))
    write("profile", mappings.example_profile(7))
    for command in ("report", "show", "export"):
        assert re.search("app: .*'moved' is left out", cov(command, "app").stderr)
    assert lcov("app")["f.c"].functions == [("f", 5)]


def test_36_a_negative_count_is_zero():
    source = """#include <setjmp.h>
jmp_buf start;
int turns;
int main(void) {
  setjmp(start);
  if (++turns)
    turns += 0;
  else
    return 9;
  if (turns < 3)
    longjmp(start, 1);
}
"""
    covered("app.c", source)
    file = lcov("app")["app.c"]
    assert (file.lines[7], file.lines[9], file.branches[:2]) == (3, 0, [(6, 3), (6, 0)])
    assert shown_counts("app")[9] == "0"
    assert re.search("'main'.*negative", cov("report", "app").stderr)


def test_37_a_gap_does_not_cover_the_statement_after_it():
    source = """int main(int n, char **v) {
  if (n > 9) {
    goto end;
  }
  goto end;
  n++;
end:
  return 0;
}
"""
    covered("app.c", source)
    assert lcov("app", tool="llvm-cov-22")["app.c"].lines[6] == 1
    assert (lcov("app")["app.c"].lines[6], shown_counts("app")[6]) == (0, "0")


def test_38_a_region_without_width_ends():
    write("system/define.h", "#define DEFINE() inline void defined_there() {}\n")
    source = "#include <define.h>\nDEFINE()\n\n// a comment\nint main() {}\n"
    write("app.h", source)
    covered("app.cc", '#include "app.h"\n', "-isystem", "system")
    assert list(lcov("app", tool="llvm-cov-22")["app.h"].lines) == [2, 3, 4, 5]
    assert list(lcov("app")["app.h"].lines) == [2, 5]


def test_39_no_line_lies_past_the_end_of_a_file():
    write("list.inc", "ENTRY(1)\n")
    source = "#define USE(n) sum = n;\n#define ENTRY USE\nint main(void) {\n"
    source += '  int sum;\n#include "list.inc"\n}\n'
    covered("app.c", source)
    assert list(lcov("app", tool="llvm-cov-22")["list.inc"].lines) == [1, 2]
    assert list(lcov("app")["list.inc"].lines) == [1]


def test_40_a_branch_without_an_expansion_counts():
    source = "#define SET(n) ((n) != 0)\n#define LEFT(n) SET(n)\nint main(void) {\n"
    covered("app.c", source + "  int n = 3;\n  while (LEFT(n))\n    n--;\n}\n")
    assert both_totals("branches", "app.c") == ((0, 0), (2, 2))
