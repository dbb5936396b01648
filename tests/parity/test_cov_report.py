"""profkit cov on the programs that mislead llvm-cov, and on a real CMake project."""
import os
from pathlib import Path

import pytest

from tests.cov_project import cov, lcov_sections, line_counts, report
from tests.support import CORPUS, run


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cov-pitfalls") / "built"
    run(CORPUS / "pitfalls-coverage/make-all", directory, env={**os.environ, "COV": "true"})
    return directory


# The row, its profile and programs, a file, and that file's right figure.
FIGURES = """\
1 rank rank-user rank-idle.so: rank.h lines 7/11
2 old old-idle.so old-user: rank.h lines 7/11
3 variant strict lax: variant.c functions 2/2
5 tool tool-a tool-c: tool-c.c lines 0/5
6 scale scale-a scale-b: scale.h functions 1/1
10 grade grade-copy: grade.c lines 7/8
13 pick pick: pick.h branches 2/2
16 template template: template.cpp lines 8/8
17 lambda lambda: lambda.cpp lines 5/9
18 getters getters: getters.c functions 2/4
19 constexpr constexpr: constexpr.cpp lines 11/11
20 both both: both.c branches 3/4
21 both both: both.h branches 0/0
22 switch switch: switch.c branches 7/7
24 twice twice-test twice-main: twice.rs functions 2/2
25 mcdc mcdc: mcdc.c mcdc 1/2
33 marks marks: marks.c lines 4/4
38 spill spill: spill.h lines 1/2
39 tail tail: tail.inc lines 2/2
40 nested nested: nested.c branches 2/2
41 tool tool-a tool-b: tool-b.c lines 0/4
"""


@pytest.mark.parametrize("row", FIGURES.splitlines())
def test_right_figure_and_no_warning(built, row):
    (_, profile, *programs), (path, measure, figure) = (half.split() for half in row.split(": "))
    inputs = [f"{profile}.profdata", *programs]
    file = next(file for file in report(*inputs, cwd=built)["files"] if file["path"] == path)
    assert "{covered}/{count}".format(**file["totals"][measure]) == figure
    assert not cov(*inputs, "--fail-under-lines=0", cwd=built).stderr


@pytest.mark.parametrize(
    "inputs, path, counts",
    [
        ("variant.profdata strict lax", "variant.c", {2: 8, 5: 3, 7: 5}),
        ("jump.profdata jump", "jump.c", {11: 0}),
        ("goto.profdata goto", "goto.c", {7: 0}),
        ("huge.profdata grade", "grade.c", {4: 1 << 32}),
    ],
)
def test_right_counts(built, inputs, path, counts):
    assert counts.items() <= line_counts(report(*inputs.split(), cwd=built))[path].items()


@pytest.mark.parametrize(
    "inputs",
    [
        "grade.profdata reflowed/grade",
        "grade.profdata retuned/grade",
        "grade.profdata rank-idle.so",
        "edited.profdata edited/grade",
    ],
)
def test_inputs_that_do_not_belong_together_fail_every_gate(built, inputs):
    assert "warning" in cov(*inputs.split(), "--fail-under-lines=0", cwd=built, status=3).stderr


def test_shards_add_up_to_the_report(workload):
    inputs = [workload("coverage") / name for name in ("all-tests", "shards")]
    inputs.append("--root=/usr/src/googletest")
    ran = {}
    for test, path, lines in lcov_sections(cov(*inputs, "--by-test", "--lcov=-").stdout):
        ran.setdefault(test, {})[path] = {n: count for n, count in lines.items() if count}

    def covered(document):
        files = line_counts(document).items()
        return {(path, n): count for path, lines in files for n, count in lines.items() if count}

    alone = covered(report(inputs[0], inputs[1] / "shard-07.profraw", inputs[2]))
    assert {(p, n): c for p, lines in ran["shard_07"].items() for n, c in lines.items()} == alone
    union = {(path, n) for files in ran.values() for path, lines in files.items() for n in lines}
    assert union == covered(report(*inputs)).keys()


def test_googletest_as_a_shared_library_equals_llvm_cov():
    flags = "-DCMAKE_CXX_FLAGS=-fprofile-instr-generate -fcoverage-mapping"
    options = ["-DBUILD_SHARED_LIBS=ON", "-DBUILD_GMOCK=OFF", "-Dgtest_build_samples=ON", flags]
    compilers = {**os.environ, "CC": "clang-22", "CXX": "clang++-22"}
    run("cmake", "-GNinja", "-S/usr/src/googletest", "-Bbuild", *options, env=compilers)
    run("cmake", "--build", "build", "--target", "sample1_unittest")
    program = "googletest/sample1_unittest"
    cov("--lcov=../ours", "--save-profile=../profile", "--", program, cwd="build")
    objects = [f"-object={path}" for path in Path("build/lib").glob("*.so")]
    export = ["llvm-cov-22", "export", "-format=lcov", "-instr-profile=profile", f"build/{program}"]
    theirs = run(*export, *objects).stdout.replace("SF:/usr/src/googletest/googletest/", "TN:\nSF:")
    ours, theirs = (
        {path: lines for _, path, lines in lcov_sections(text)}
        for text in (Path("ours").read_text(), theirs)
    )
    assert ours.keys() == theirs.keys()
    for path in ("samples/sample1.cc", "src/gtest_main.cc", "src/gtest-filepath.cc"):
        assert ours[path] == theirs[path] and any(ours[path].values())
