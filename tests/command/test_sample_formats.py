"""Reading and writing each sample format."""
import random
import re
import struct
import zlib
from pathlib import Path

import pytest

from tests import samples
from tests.encoding import key, uleb
from tests.samples import BASE, as_text, convert, ext_binary, random_text, sections
from tests.support import profkit, run, write

EXT_VARIANTS = [[], ["--compress-all-sections"], ["--split-layout"]]
LINE_FORMATS = [["--binary"]] + [["--gcc", f"--gcov-version={v}"] for v in ("1", "2", "3", "*704")]
KINDS = [{}, {"probes": True}, {"contexts": True}, {"contexts": True, "probes": True}]
VTABLES = (
    "f:9:1\n 1: 4 g:4\n 1: vtables A:3 B:1 \n 7: vtables D:7 \n 3: g:5\n  1: 5\n 3: vtables C:2 \n"
)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", KINDS + [{"vtables": True}], ids=str)
def test_every_format_round_trips(seed, kind):
    text = as_text(write("in", random_text(seed, **kind)))
    for options in [["--text"], *EXT_VARIANTS, *([] if kind else LINE_FORMATS)]:
        assert as_text(convert(text, "out", *options)) == text, options


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_md5_names_round_trip_through_text(kind):
    hashed = as_text(convert(random_text(5, **kind), "md5", "--use-md5"))
    assert as_text(convert(hashed, "again")) == hashed
    assert "fixlenmd5" in profkit("show", "--show-sec-info-only", "again").stdout


def test_usual_and_unusual_spellings_of_a_line_agree():
    """Single spaces and a leading underscore take a quicker path than other lines."""
    numbers = [int("9876543210"[:digits]) for digits in range(1, 11)]
    lines = [f" {i}.{n % 2**32}: {n}\n" for i, n in enumerate(numbers)]
    lines += [f" 65535: {name}:{n}\n" for n in numbers for name in (f"_{n}", f"_long:{n}name")]
    usual = "f:1:1\n" + "".join(lines)
    assert sorted(as_text(write("a", usual)).splitlines()) == sorted(usual.splitlines())
    assert as_text(write("b", usual.replace(": ", ":  "))) == as_text("a")


def test_large_files_read_alike_on_any_number_of_threads():
    write("in", random_text(1, functions=9500))
    assert Path("in").stat().st_size > 2 << 20
    for threads in (1, 5):
        profkit("merge", "-j", threads, "in", "in", "-o", f"ext{threads}")
    assert Path("ext1").read_bytes() == Path("ext5").read_bytes()
    assert as_text("-j5", "ext1") == as_text("-j1", "--weighted-input=2,in")


@pytest.mark.parametrize(
    "kind, options",
    [({}, ["--binary"]), ({}, ["--gcc"]), ({"contexts": True, "probes": True}, [])],
    ids=["binary", "gcc", "contexts"],
)
def test_files_of_many_pieces_round_trip(kind, options):
    text = as_text(write("in", random_text(4, functions=5000, **kind)))
    assert Path(convert(text, "out", *options)).stat().st_size > 200_000
    assert as_text("-j3", "out") == text
    write("cut", Path("out").read_bytes()[:-2000])
    assert "Truncated" in profkit("merge", "cut", status=1).stderr


def test_a_line_longer_than_a_piece_is_read_once_and_later_lines_are_numbered():
    text = f"a:2:0\n 1: 1 {'x' * (3 << 20)}:1\nb:1:0\n 1: 1\n"
    assert as_text(write("in", text)) == text
    assert "in:5: Expected" in profkit("show", write("in", text + " 2\n"), status=1).stderr


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + BASE,
        BASE.replace("\n", "\r\n"),
        BASE.replace("\n", " \t\n"),
        BASE.replace(": ", ":  ").replace("work:", "work :"),
        BASE.replace("\n", "\n \n  # note\n\t# note\n"),
        BASE.replace(": ", ":"),
        BASE.rstrip(),
        BASE.encode("utf-16"),
    ],
    ids=range(8),
)
def test_text_as_people_save_it(saved):
    assert as_text(write("in", saved)) == BASE


@pytest.mark.parametrize(
    "text, message",
    [
        ("f:1:1\n 1: 1\n 2", "in:3: Expected 'NUM[.NUM]: NUM[ mangled_name:NUM]*', found  2"),
        ("f:1:1\n\t1: 1\n", "indented with a tab"),
        ("f:1:1\n 65536: 1\n", "in:2: Expected"),
        ("f:1:1\n 1: 18446744073709551616\n", "in:2: Expected"),
        ("f:1:1\n 1: 1 g\n", "not NAME:COUNT"),
        ("f:1:1\n 1: 1g:1\n", "in:2: Expected"),
        ("f:1:1\n !Attributes: 1\n 1: 1\n", "Found non-metadata after metadata"),
        ("[f:1 @ g]:1:1\nf:1:1\n", "1 of its 2 functions have a calling context"),
        ("f:1:1\n !CFGChecksum: 3\ng:1:1\n", "1 of its 2 functions have a pseudo-probe checksum"),
        ("hello\n", "Unrecognized sample profile encoding format"),
    ],
)
def test_bad_text_is_refused_with_its_cause(text, message):
    assert message in profkit("merge", "--sample", write("in", text), status=1).stderr


@pytest.mark.parametrize("step", [2, 4])
def test_wider_indentation_keeps_each_line_in_its_function(step):
    text = "f:9:0\n 1: g:5\n  1: h:2\n   1: 2\n  2: 3\n 2: 4\n"
    wide = re.sub("^ +", lambda indent: indent[0] * step, text, flags=re.M)
    assert as_text(write("wide", wide)) == as_text(write("in", text))


def test_a_target_that_one_line_repeats_adds_up():
    text = "f:9:0\n 1: 9 g:2 h:4 g:3\n 1: vtables V:1 V:2\n"
    assert as_text(write("in", text)) == "f:9:0\n 1: 9 g:5 h:4\n 1: vtables V:3 \n"


def test_metadata_may_come_in_either_order():
    text = "f:1:1\n !Attributes: 2\n !CFGChecksum: 7\n"
    assert as_text(convert(text, "out")) == "f:1:1\n !CFGChecksum: 7\n !Attributes: 2\n"


def test_attributes_survive_ext_binary_in_any_kind_of_profile():
    text = "f:1:1\n 1: g:1\n  !Attributes: 4\n !Attributes: 1\n"
    assert as_text(convert(text, "out")) == text


def test_contexts_in_text_are_written_for_llvm_13():
    text = "[f:1 @ g]:1:1\n 1: 1\n !CFGChecksum: 7\n !Attributes: 2\n"
    result = profkit("merge", "--text", "--target-llvm=13", write("in", text))
    assert (result.stdout, result.stderr) == (text, "")


@pytest.mark.parametrize("size", [(2 << 20) - 2, (2 << 20) - 1, *range(2 << 20, 9 << 20, 1 << 20)])
def test_sections_compressed_in_slices_are_one_zlib_stream(size):
    noise = random.Random(size).randbytes(50_000).hex()
    name = ((noise + "x" * 900_001) * 9)[: size - 1]
    packed = dict(
        (kind, data)
        for kind, _, data in sections(convert(f"{name}:1:1\n", "out", "--compress-all-sections"))
    )
    stream = packed[samples.NAMES]
    assert zlib.decompress(stream[stream.index(b"\x78\x9c") :]) == b"\1" + name.encode() + b"\0"


def test_inlinees_of_a_context_round_trip():
    text = "[f:1 @ g]:5:1\n 2: [h]:5\n  1: 5\n"
    assert as_text(write("in", text)) == as_text(convert(text, "out")) == text


@pytest.mark.parametrize("options", [["--text"], [], ["--gcc"]])
def test_nesting_has_a_limit(options):
    def nested(levels):
        return "f:0:0\n" + "".join(f"{' ' * level}1: f:0\n" for level in range(1, levels + 1))

    assert as_text(convert(nested(1000), "out", *options)) == nested(1000)
    assert "limit of 1000" in profkit("show", write("in", nested(1001)), status=1).stderr


def test_deep_binary_nesting_is_refused():
    body = uleb(0, 0) + uleb(0, 0, 1, 1, 0, 0) * 100_000 + uleb(0, 0, 0)
    write("in", ext_binary([(samples.NAMES, 0, b"\1f\0"), (samples.FUNCTIONS, 0, body)]))
    assert "limit of 1000" in profkit("show", "in", status=1).stderr


def test_sections_come_in_any_order_and_unknown_ones_are_named():
    text = as_text(write("in", random_text(2, contexts=True, probes=True)))
    write("odd", ext_binary([(77, 0, b"new"), *reversed(sections(convert(text, "ext")))]))
    result = profkit("merge", "--text", "odd")
    assert result.stdout == text and "unknown section of type 77 of odd" in result.stderr
    assert profkit("show", "odd").stderr == ""


def test_compact_binary_converts():
    head = bytes.fromhex("82e4d0b1f4c994a85367") + uleb(5, 5, 1, 1, 1, 0, 2, key("f"), key("g"))
    body = uleb(1, 0, 5, 1, 2, 0, 5, 1, 1, 4, 0)
    table = len(head) + 8 + len(body)
    write("old", head + struct.pack("<Q", table) + body + uleb(1, 0, len(head) + 8))
    assert as_text("old") == f"{key('f')}:5:1\n 2: 5 {key('g')}:4\n"
    profkit("merge", "old", "-o", "new")
    assert ": 5, 1, 1 sampled lines" in profkit("show", "--function=f", "new").stdout


def test_version_2_with_padded_strings_is_read():
    data = Path(convert(BASE, "v1", "--gcc", "--gcov-version=1")).read_bytes()
    assert as_text(write("v2", data[:4] + struct.pack("<I", 2) + data[8:])) == BASE


def version_3(name, file=b"a.c", head=5, timestamp=0):
    """The function f, in a source file whose name has three bytes."""
    names = struct.pack("<4I4s2IbiI2sI", 0xAA000000, 0, 1, 4, file, 2, 1, 0, -1, 2, b"f", 0)
    function = struct.pack("<3I2Q3I", 0xAC000000, 0, 1, head, timestamp, 1, 0, 0)
    return write(name, b"adcg" + struct.pack("<2I", 3, 0) + names + function)


def merged_as_version_3(output, *inputs):
    profkit("merge", *inputs, "--gcc", "--gcov-version=3", "-o", output)
    return Path(output).read_bytes()


def test_version_3_keeps_source_files_and_the_earliest_timestamp():
    data = merged_as_version_3("out", version_3("x", timestamp=987), version_3("y", timestamp=654))
    assert b"a.c\0" in data and b"f\0\0\0\0\0" in data and struct.pack("<2Q", 10, 654) in data
    result = profkit("merge", "--text", "out")
    assert result.stdout == "f:0:10\n" and "source files and timestamps" in result.stderr


def test_version_3_keeps_namesakes_of_different_source_files_apart():
    a, b, moved = version_3("a", b"a.c", 1), version_3("b", b"b.c", 20), version_3("c", b"x/a", 300)
    assert merged_as_version_3("ab", a, b) == merged_as_version_3("ba", b, a)
    assert merged_as_version_3("abb", "ab", b) == merged_as_version_3("bba", b, b, a)
    shown = re.findall(r"Function: (f|f\.lto_priv\.)\d*: 0, (\d+)", profkit("show", "abb").stdout)
    assert shown == [("f", "1"), ("f.lto_priv.", "40")]
    assert "f in a.c from its namesake in b.c" in profkit("merge", a, b, status=1).stderr
    assert as_text(moved, version_3("d", b"y/a", 4000)) == "f:0:4300\n"


def test_contexts_as_llvm_13_wrote_them_are_named():
    parts = [part for part in sections(convert("[f]:1:1\n", "in")) if part[0] != samples.CONTEXTS]
    assert "LLVM 13" in profkit("show", write("old", ext_binary(parts)), status=1).stderr


def test_gcc_applies_the_counts():
    source = (
        "volatile int sink;\nvoid hot(int n)\n{\n for (int i = 0; i < n; i++)\n  sink += i;\n}\n"
    )
    convert("hot:122077:77\n 1: 77\n 2: 61000\n 3: 61000\n", "p.afdo", "--gcc")
    flags = ["-O2", "-g", "-S", "-fauto-profile=p.afdo", "-fdump-tree-optimized=dump"]
    run("gcc-12", *flags, write("hot.c", source))
    assert "count: 61000" in Path("dump").read_text() and ".text.hot" in Path("hot.s").read_text()


def test_vtables_are_kept_unless_declined():
    assert as_text(convert(VTABLES, "kept")) == VTABLES
    assert "vtables" not in as_text(
        convert(VTABLES, "none", "--extbinary-write-vtable-type-prof=0")
    )


@pytest.mark.parametrize(
    "text, options, omitted",
    [
        (VTABLES, ["--binary"], "vtable counts"),
        (VTABLES, ["--target-llvm=21"], "vtable counts"),
        (VTABLES, ["--text", "--target-llvm=21"], "vtable counts"),
        (BASE, ["--text", "--split-layout", "--target-llvm=19"], "split layout"),
        ("f:1:1\n !Attributes: 1\n", ["--binary"], "attributes"),
    ],
)
def test_what_a_format_or_target_cannot_hold_is_named(text, options, omitted):
    assert omitted in profkit("merge", write("in", text), *options, "-o", "out").stderr
    assert not any(word in as_text("out") for word in ("vtables", "!"))


@pytest.mark.parametrize(
    "text, options, cause",
    [
        ("[f]:1:1\n", ["--binary"], "cannot hold calling contexts"),
        ("f:1:1\n !CFGChecksum: 1\n", ["--gcc"], "cannot hold pseudo-probes"),
        ("f:1:1\n 65536.1: 1\n", [], "line offset over 65535"),
        ("f:1:1\n 1.65536: 1\n", ["--gcc"], "discriminator over 65535"),
        ("[f]:1:1\n", ["--target-llvm=13"], "in today's ext-binary; write text"),
        ("[f]:1:1\n 1: [g]:1\n", ["--text", "--target-llvm=13"], "LLVM 13 cannot read"),
        (f"{key('f')}:1:1\n", ["--binary"], "known only by their MD5"),
        (f"{key('f')}:1:1\n", ["--gcc"], "known only by their MD5"),
        ("f:1 g:1:1\n", ["--text"], "would be read as a count"),
        ("vtables f:1:1\n", ["--text"], "would be read as a count"),
        (BASE, ["--extbinary", "--target-llvm=9"], "LLVM 9 cannot read"),
        (BASE, ["--use-md5", "--target-llvm=10"], "LLVM 10 cannot read"),
        (BASE, ["--gcc", "--gcov-version=4"], "no gcov version"),
    ],
)
def test_refusing_to_write_keeps_the_old_output(text, options, cause):
    old = write("out", "old")
    assert cause in profkit("merge", write("in", text), *options, "-o", old, status=1).stderr
    assert old.read_text() == "old"


def test_old_targets_get_what_they_read():
    assert Path(convert(BASE, "9", "--target-llvm=9")).read_bytes()[0] == 0xFF
    listing = profkit(
        "show", "--show-sec-info-only", convert(BASE, "11", "-use-md5", "-target-llvm=11")
    )
    assert "{md5}" in listing.stdout and "CSNameTable" not in listing.stdout
    assert as_text("11") == as_text(convert(BASE, "22", "--use-md5"))


@pytest.mark.parametrize("target, layout", [(16, "{compressed,md5}"), (17, "fixlenmd5}")])
def test_compressed_md5_names_have_a_fixed_length_from_llvm_17(target, layout):
    convert(BASE, "out", "--use-md5", "--compress-all-sections", f"--target-llvm={target}")
    assert layout in profkit("show", "--show-sec-info-only", "out").stdout


def test_md5_names_in_text_for_a_compiler_are_reported():
    merge = "merge", "--text", convert(BASE, "md5", "--use-md5")
    assert not profkit(*merge).stderr
    assert "no compiler will match" in profkit(*merge, "--target-llvm=22").stderr


def test_joined_files_may_each_have_a_byte_order_mark():
    part = "\ufeff# host\n" + BASE
    assert as_text(write("joined", part * 2)) == as_text(write("clean", BASE * 2))


@pytest.mark.parametrize("name", ["f:1:1\ng", "f ", " f", "f\u00a0"])
def test_a_name_that_text_cannot_hold_is_refused(name):
    parts = [
        (samples.NAMES, 0, f"\1{name}\0".encode()),
        (samples.FUNCTIONS, 0, uleb(1, 0, 1, 0, 0)),
    ]
    assert (
        "line break" in profkit("merge", "--text", write("in", ext_binary(parts)), status=1).stderr
    )
