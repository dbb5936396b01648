"""Merging, transforming and showing sample profiles."""
import json
import re
from pathlib import Path

import pytest

from tests import samples
from tests.encoding import key
from tests.samples import BASE, as_text, convert, ext_binary, random_text, sections
from tests.support import profkit, write

DOUBLE = "work:600:20\n 1: 200\n 2: 300 leaf:300\n 3: inl:100\n  1: 100\nleaf:300:300\n 1: 300\n"
CONTEXTS = (
    "[main]:100:1\n 1: 60\n 2: 30 f:30\n 3: 10 f:4 g:6\n[main:2 @ f]:90:30\n 1: 90\n"
    "[main:3 @ f]:8:4\n 1: 8\n[other:1 @ f]:3:1\n 1: 3\n[main:3 @ g]:2:6\n 1: 2\n"
)
NEST, FLAT = (f"--convert-sample-profile-layout={layout}" for layout in ("nest", "flat"))


def headers(text):
    return [line for line in text.splitlines() if not line.startswith(" ")]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", [{"vtables": True}, {"probes": True}, {"contexts": True}], ids=str)
def test_merging_is_commutative_and_associative(seed, kind):
    def merged(output, *inputs):
        profkit("merge", *inputs, "-o", output)
        return Path(output).read_bytes()

    a, b, c = (write(name, random_text(f"{seed}{name}", **kind)) for name in "abc")
    whole = merged("abc", a, b, c)
    assert merged("ab", a, b) == merged("ba", b, a)
    merged("bc", b, c)
    assert whole == merged("out", c, b, a) == merged("out", "ab", c) == merged("out", a, "bc")
    assert whole == merged("out", write("joined", "".join(x.read_text() for x in (a, b, c))))


def test_weights_and_many_inputs():
    base = write("base", BASE)
    assert as_text(base, base) == as_text("--weighted-input=2,base") == DOUBLE
    assert as_text("-j3", *[base] * 200) == as_text("--weighted-input=200,base")


def test_an_md5_name_joins_its_twin_and_the_profile_stays_md5():
    hashed = convert(BASE, "md5", "--use-md5")
    assert as_text(hashed, write("base", BASE)) == DOUBLE
    profkit("merge", hashed, "-o", "again")
    assert as_text("again") == as_text(hashed)
    assert "{fixlenmd5}" in profkit("show", "--show-sec-info-only", "again").stdout


def test_a_skipped_input_adds_neither_counts_nor_names():
    hashed = convert(BASE, "md5", "--use-md5")
    bad = write("bad", BASE + " 2")
    result = profkit("merge", "--text", "--failure-mode=all", bad, hashed)
    assert result.stdout == as_text(hashed) and "warning: bad:8" in result.stderr
    assert "no profile" in profkit("merge", "--failure-mode=all", bad, status=1).stderr
    profkit("merge", bad, hashed, status=1)


def test_the_first_checksum_wins_and_the_report_has_the_conflict():
    first, second = (write(f"p{n}", f"f:{n}:1\n 1: {n}\n !CFGChecksum: {n}{n}\n") for n in (4, 9))
    result = profkit("merge", "--text", "--report=report", first, second)
    assert result.stdout == first.read_text()
    assert "p9: f: Function hash mismatch: its checksum 99 differs from 44 in p4" in result.stderr
    assert all(word in Path("report").read_text() for word in ("probe-based", "hash mismatch"))


@pytest.mark.parametrize("header", ["f", "[main:1 @ f]"])
@pytest.mark.parametrize("hashed", ["a", "b", "c"])
def test_checksums_meet_in_input_order_whichever_names_are_md5(header, hashed):
    for name, count, checksum in (("a", 1, 7), ("b", 20, 8), ("c", 300, 7)):
        text = f"{header}:{count}:0\n 1: {count} g:{count}\n !CFGChecksum: {checksum}\n"
        convert(text, name, *(["--use-md5"] if name == hashed else []))
    result = profkit("merge", "--text", "a", "b", "c")
    assert result.stdout == f"{header}:301:0\n 1: 301 g:301\n !CFGChecksum: 7\n"
    assert re.fullmatch("warning: b: .* checksum 8 differs from 7 in a,.*\n", result.stderr)


def test_a_conflict_within_the_only_input_names_it():
    source = write("in", "f:1:0\n !CFGChecksum: 1\nf:2:0\n !CFGChecksum: 2\n")
    result = profkit("merge", "--text", source)
    assert result.stdout == "f:1:0\n !CFGChecksum: 1\n"
    assert result.stderr.count("in: f: Function hash mismatch") == 1
    assert profkit("show", "--function=f", source).stderr == result.stderr


def test_overflow_saturates_and_names_the_function():
    top = 2**64 - 1
    result = profkit("merge", "--text", *[write("in", f"[f:1 @ g]:{top}:1\n 1: {top}\n")] * 2)
    assert result.stdout == f"[f:1 @ g]:{top}:2\n 1: {top}\n"
    assert "in: f:1 @ g: Counter overflow" in result.stderr


@pytest.mark.parametrize("other", [CONTEXTS, "f:1:1\n !CFGChecksum: 1\n", ":ir\nf\n1\n1\n1\n"])
def test_kinds_do_not_mix_in_any_failure_mode(other):
    inputs = write("base", BASE), write("other", other)
    assert "other" in profkit("merge", "--failure-mode=warn", *inputs, status=1).stderr


def test_flags_and_symbol_lists_survive_a_merge():
    write("symbols", "\ufeffzed \r\n\nabc\n")
    convert(BASE, "one", "--gen-partial-profile", "--profile-isfs", "--prof-sym-list=symbols")
    profkit("merge", "one", "one", "source.txt", "-o", "two")
    assert "{partial,fs-discriminator}" in profkit("show", "--show-sec-info-only", "two").stdout
    assert profkit("show", "--show-prof-sym-list", "two").stdout.endswith("====\nabc\nzed\n")
    warnings = profkit("merge", "--text", "two").stderr
    assert "partial" in warnings and "The list will be lost" in warnings
    profkit("merge", "two", "--drop-profile-symbol-list", "-o", "three")
    assert profkit("show", "--show-prof-sym-list", "three").stdout.endswith("====\n")


def test_discriminator_passes_add_lines_up():
    source = write("in", "f:7:0\n 1.1: 1\n 1.257: 2\n 1.16385: 4\n")
    assert as_text(source, "--fs-discriminator-pass=Base") == source.read_text()
    for name, lines in [("Base", " 1.1: 7\n"), ("Pass1", " 1.1: 5\n 1.257: 2\n")]:
        assert (
            as_text(source, "-profile-isfs", f"-fs-discriminator-pass={name}") == "f:7:0\n" + lines
        )


def test_renaming_reaches_targets_inlinees_and_frames_and_keeps_checksums():
    write("map", "leaf work\ninl new\nmain start\n")
    renamed = "work:450:160\n 1: 250\n 2: 150 work:150\n 3: new:50\n  1: 50\n"
    assert as_text("-r", "map", write("in", BASE)) == renamed
    probes = "[main:1 @ f]:1:1\n !CFGChecksum: 5\n"
    assert as_text("-r", "map", write("in", probes)) == probes.replace("main", "start")


def test_filters_match_names_contexts_and_md5():
    assert headers(as_text(write("in", BASE), "--no-function=^le")) == ["work:300:10"]
    assert headers(as_text(write("cs", CONTEXTS), "--function=:3 @", "--no-function=g$")) == [
        "[main:3 @ f]:8:4"
    ]
    hashed = convert(BASE, "md5", "--use-md5")
    assert headers(as_text(hashed, "--function=leaf")) == [f"{key('leaf')}:150:150"]
    assert headers(as_text(hashed, "--no-function=leaf")) == [f"{key('work')}:300:10"]


def test_flattening():
    flat = "work:300:100\n 1: 100\n 2: 150 leaf:150\n 3: 50 inl:50\nleaf:150:150\n 1: 150\n"
    assert as_text(FLAT, write("in", BASE)) == flat + "inl:50:50\n 1: 50\n"
    assert headers(as_text(FLAT, write("in", CONTEXTS))) == ["f:101:35", "main:100:1", "g:2:6"]
    twice = "f:2:0\n" + "".join(f" {n}: g:1\n  1: 1\n  1: vtables A:1\n" for n in (1, 2))
    assert "vtables A:2" in as_text(FLAT, write("in", twice))


def test_nesting():
    main = "main:160:1\n 1: 60\n 2: f:90\n  1: 90\n 3: f:8\n  1: 8\n 3: g:2\n  1: 2\n"
    assert as_text(NEST, write("in", CONTEXTS)) == main + "f:3:1\n 1: 3\n"
    copied = as_text(NEST, "in", "--generate-merged-base-profiles")
    assert headers(copied) == ["main:160:1", "f:101:35", "g:2:6"]
    assert copied.count("!Attributes: 4") == 3
    assert as_text(convert(CONTEXTS, "out", NEST, "--generate-merged-base-profiles")) == copied
    chain = "".join(f"[{'f:1 @ ' * depth}f]:1:0\n" for depth in range(1002))
    assert "limit of 1000" in profkit("merge", NEST, write("in", chain), status=1).stderr


def test_nesting_many_contexts_on_many_threads():
    def tree(path):
        below = "".join(tree((*path, site)) for site in range(9 if len(path) < 4 else 0))
        return f"[{''.join(f'f:{site} @ ' for site in path)}f]:1:0\n 9: 1\n{below}"

    nested = as_text("-j3", NEST, write("in", tree(())))
    assert headers(nested) == ["f:7381:0"] and nested.count(": f:91\n") == 81


@pytest.mark.parametrize(
    "steps, cold",
    [(["merge"], ["[f]:11:5", "[g]:2:6"]), (["merge", "trim"], ["[f]:11:5"]), (["trim"], [])],
)
def test_cold_contexts(steps, cold):
    options = [f"--sample-{step}-cold-context" for step in steps]
    text = as_text(write("in", CONTEXTS), "--profile-summary-cold-count=10", *options)
    assert headers(text) == ["[main]:100:1", "[main:2 @ f]:90:30", *cold]


def test_the_size_limit_drops_the_coldest():
    assert headers(as_text(write("in", BASE), f"--output-size-limit={len(BASE) - 1}")) == [
        "work:300:10"
    ]
    assert as_text("in", f"--output-size-limit={len(BASE)}") == BASE
    assert "Too much" in profkit("merge", "in", "--output-size-limit=9", status=1).stderr


def test_listings():
    base = write("in", BASE)
    assert profkit("show", "--format=folded", base).stdout == "work 250\nwork;inl 50\nleaf 150\n"
    folded = profkit("show", "--format=folded", write("cs", "[a;b:1 @ f]:3:0\n")).stdout
    assert folded == "a_b;f 3\n"
    work = json.loads(profkit("show", "--json", base).stdout)[0]
    assert work["body"][1]["calls"] == [{"function": "leaf", "samples": 150}]
    assert work["callsites"][0]["samples"][0]["name"] == "inl"
    text = profkit("show", "--detailed-summary", "--topn=1", base).stdout
    assert "Total count: 450\n" in text
    assert text.endswith(" 300 (66.67%)           150               100             work\n")


@pytest.mark.parametrize("options", [["--text"], [], ["--split-layout", "--compress-all-sections"]])
@pytest.mark.parametrize(
    "kind, name", [({"probes": True}, "{}"), ({"contexts": True, "probes": True}, "[{}]")], ids=str
)
def test_one_function_is_shown_as_in_the_whole_listing(options, kind, name):
    convert(random_text(3, functions=6, **kind), "in", *options)
    whole = profkit("show", "in").stdout
    names = [header.rsplit(":", 2)[0].strip("[]") for header in headers(as_text("in"))]
    shown = [profkit("show", f"--function={name.format(x)}", "in").stdout for x in names]
    assert "".join(shown) == whole
    assert profkit("show", "--function=absent", "in").stdout.startswith("Function: : 0, 0,")


@pytest.mark.parametrize("options", [["--text"], [], ["--use-md5"]], ids=str)
def test_a_function_that_is_only_inlined_is_shown_with_its_callers(options):
    convert(BASE + "main:70:1\n 4.1: work:70\n  3: inl:70\n   1: 70\n", "in", *options)
    main, work, inl = (key(n) if "--use-md5" in options else n for n in ("main", "work", "inl"))
    assert profkit("show", "--function=inl", "in").stdout == (
        "Function: inl has no profile of its own. Its samples, by where it is inlined:\n"
        f"  70 in {main}:4.1 @ {work}:3 @ {inl}\n  50 in {work}:3 @ {inl}\n"
    )


def test_a_function_is_shown_with_its_contexts():
    lines = profkit("show", "--function=f", write("in", CONTEXTS)).stdout.splitlines()
    assert lines[1:] == ["  90 in main:2 @ f", "  8 in main:3 @ f", "  3 in other:1 @ f"]
    assert "no profile of 'h'" in profkit("show", "--function=h", "in").stderr


@pytest.mark.parametrize(
    "first, second, options",
    [
        ("f:1:1\n 1: 1\n !CFGChecksum: 1\n", "f:1:1\n 1: 1\n !CFGChecksum: 2\n", []),
        (f"f:{2**64 - 1}:1\n 1: 1\n", "f:1:1\n 1: 1\n", []),
        (BASE, "f:1:1\n 1: 1\n 1: vtables v:1\n", ["--binary"]),
        (BASE, "f:1:1\n oops\n", ["--failure-mode=all"]),
    ],
    ids=["checksum", "overflow", "vtables", "skipped"],
)
def test_strict_fails_on_every_loss(first, second, options):
    command = ["merge", "--sample", write("a", first), write("b", second), *options, "-o", "out"]
    profkit(*command, "--strict", status=1)
    assert not Path("out").exists()
    assert "warning" in profkit(*command).stderr


def test_showing_one_function_decodes_no_other():
    def damage_last_function(kind, flags, content):
        return kind, flags, content[:-2] + b"\xff\xff" if kind == samples.FUNCTIONS else content

    write(
        "bad", ext_binary([damage_last_function(*part) for part in sections(convert(BASE, "in"))])
    )
    assert profkit("show", "--function=work", "bad").stdout.startswith("Function: work: 300, 10")
    assert "Truncated" in profkit("show", "--function=leaf", "bad", status=1).stderr
