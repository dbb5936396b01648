"""The cases in which llvm-profdata loses or garbles sample counts, with the right results."""
from pathlib import Path

import pytest

from tests.encoding import key
from tests.samples import as_text
from tests.support import profkit

pytestmark = pytest.mark.usefixtures("pitfalls")


def headers(*arguments):
    return [line for line in as_text("--sample", *arguments).splitlines() if line[0] != " "]


def test_a_damaged_section_table_is_skipped():
    result = profkit("merge", "--text", "--failure-mode=all", "base.prof", "bad-section.extbin")
    assert result.stdout == as_text("base.prof") and "warning: bad-section.extbin" in result.stderr


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["cut-line.prof"], ["cut-line.prof:3"]),
        (["deep.extbin"], ["deep.extbin", "depth limit"]),
        (["--binary", "cs.prof"], ["cannot hold calling contexts"]),
        (["tabs.prof"], ["tabs.prof:2", "indented with a tab"]),
        (["cs-and-flat.prof"], ["cs-and-flat.prof", "calling context"]),
        (["probe-and-line.prof"], ["probe-and-line.prof", "checksum"]),
        (["probe.prof", "base.prof"], ["probe.prof is probe-based", "base.prof is line-based"]),
        (["cs.prof", "base.prof"], ["cs.prof is context-sensitive", "base.prof is line-based"]),
        (["fe-10.profdata"], ["fe-10.profdata", "do not use --sample"]),
        (["base.prof", "fe-10.profdata"], ["fe-10.profdata", "one kind"]),
    ],
)
def test_refusals_name_the_cause_and_keep_the_output(arguments, words):
    old = Path("md5.extbin").read_bytes()
    stderr = profkit("merge", "--sample", *arguments, "-o", "md5.extbin", status=1).stderr
    assert all(word in stderr for word in words), stderr
    assert Path("md5.extbin").read_bytes() == old


def test_the_output_may_be_an_input():
    profkit("merge", "--sample", "--text", "many.prof", "base.prof", "-o", "many.prof")
    assert len(headers("many.prof")) == 902


@pytest.mark.parametrize(
    "inputs, kept",
    [
        (["probe.prof", "probe-other.prof"], "work:40:4"),
        (["probe-other.prof", "probe.prof"], "work:900:9"),
    ],
)
def test_a_checksum_conflict_names_both_files_and_checksums(inputs, kept):
    result = profkit("merge", "--text", *inputs)
    checksums = [Path(name).read_text().split("!CFGChecksum:")[1].split()[0] for name in inputs]
    assert result.stdout.startswith(kept + "\n")
    assert all(word in result.stderr for word in inputs + checksums)


@pytest.mark.parametrize("name", ["collide.prof", "collide.bin"])
def test_names_with_one_md5_stay_apart(name):
    def counts(path):
        lines = profkit("merge", "--text", path, text=False).stdout.split(b"\n")
        return [tuple(map(int, line.split(b":")[-2:])) for line in lines if line[:1] not in b" "]

    profkit("merge", name, "-o", "out")
    assert counts(name)[:2] == counts("out")[:2] == [(100, 1), (7, 1)]
    assert "one MD5" in profkit("merge", "--use-md5", name, "-o", "out", status=1).stderr


@pytest.mark.parametrize("through", [[], ["--text"]])
def test_an_md5_profile_stays_one(through):
    profkit("merge", "--sample", *through, "md5.extbin", "-o", "first")
    profkit("merge", "--sample", "first", "-o", "out")
    assert "fixlenmd5" in profkit("show", "--show-sec-info-only", "out").stdout
    assert profkit("show", "--function=work", "out").stdout.startswith(
        f"Function: {key('work')}: 300, 10,"
    )
    assert as_text("out") == as_text("md5.extbin")


@pytest.mark.parametrize("twin", ["md5.extbin", "bom.prof"])
def test_twins_add_up_everywhere(twin):
    assert as_text("base.prof", twin) == as_text("--weighted-input=2,base.prof")


@pytest.mark.parametrize(
    "name",
    ["utf16", "space-head", "space-body", "space-call", "crlf", "nonl", "blank", "space-line"],
)
def test_saved_variants_read_as_the_clean_file(name):
    assert as_text("--sample", f"{name}.prof") == Path("base.prof").read_text()


@pytest.mark.parametrize("name", ["base.extbin", "base.prof"])
def test_the_kind_is_told_by_content(name):
    assert as_text(name) == Path("base.prof").read_text()


@pytest.mark.parametrize("threads", [1, 2])
def test_saturation_names_the_function(threads):
    result = profkit("merge", "--text", "-j", threads, "near-max.prof", "near-max.prof")
    name = result.stdout.split(":")[0]
    assert str(2**64 - 1) in result.stdout and f"{name}: Counter overflow" in result.stderr


def test_an_empty_file_is_a_warning():
    result = profkit("merge", "--sample", "--text", "base.prof", "empty.prof")
    assert (
        result.stdout == as_text("base.prof") and "empty.prof: the file is empty" in result.stderr
    )
