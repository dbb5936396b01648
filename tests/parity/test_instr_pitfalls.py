"""Where llvm-profdata loses or miscounts instrumentation data, by their row in pitfalls.md."""
import resource
import shlex
from pathlib import Path

import pytest

from tests.merged import counters, functions, shown, targets
from tests.support import profkit, write

pytestmark = pytest.mark.usefixtures("pitfalls")
ALL = "--failure-mode=all"
BASE = {"load": [7, 3], "store": [5]}


def merge(arguments, **options):
    return profkit("merge", "--text", "-o", "out", *shlex.split(arguments), **options).stderr


def app():
    found = {name.replace(";", ":").split(":")[-1]: c for name, c in counters("out").items()}
    return tuple(found[name][0] for name in ("dispatch", "step_one", "step_two"))


@pytest.mark.parametrize(
    "row, arguments, expected, words",
    [
        (1, f"{ALL} ir-10.profraw cut-values.profraw", (10, 8, 2), "cut short"),
        (2, f"{ALL} fe-10.profraw cut-second.profraw", (10, 8, 2), "cut-second.profraw"),
        (3, f"{ALL} base.proftext cut.proftext", BASE, "cut.proftext"),
        (4, f"{ALL} fe-10.profraw huge-counter.profraw", (10, 8, 2), "step_one"),
        (5, f"{ALL} fe-10.profraw bad-name-ref.profraw", (10, 8, 2), "bad-name-ref.profraw"),
        (7, f"{ALL} fe-10.profraw bad-name-length.profraw", (10, 8, 2), "bad-name-length"),
        (8, f"{ALL} fe-10.profraw bad-name-size.profraw", (10, 8, 2), "bad-name-size"),
        (9, f"{ALL} fe-100.profraw bad-table-offset.profdata", (100, 80, 20), "bad-table-offset"),
        (9, f"{ALL} fe-100.profraw bad-record.profdata", (100, 80, 20), "bad-record"),
        (9, f"{ALL} fe-100.profraw bad-summary.profdata", (100, 80, 20), "bad-summary"),
        (
            19,
            "shape-2.proftext shape-3.proftext shape-3.proftext shape-2.proftext",
            {"load": [14, 6]},
            "load",
        ),
        (20, "shape-2.proftext shape-3.proftext", {"load": [7, 3]}, "load shape-2 shape-3"),
        (20, "shape-3.proftext shape-2.proftext", {"load": [100, 60, 40]}, "load shape-2 shape-3"),
        (
            21,
            "--weighted-input=5,shape-2.proftext shape-3.proftext",
            {"load": [100, 60, 40]},
            "shape-2 shape-3",
        ),
        (31, "bom.proftext", BASE, ""),
        (31, "utf8-name.proftext", {"größe": [7, 3]}, ""),
        (32, "utf16.proftext", BASE, ""),
        (32, "-f list-utf16.txt", (110, 88, 22), ""),
        (33, "base.proftext space-name.proftext", {"load": [14, 6], "store": [10]}, ""),
        (34, "space-number.proftext", BASE, ""),
        (34, "space-line.proftext", BASE, ""),
        (34, "crlf.proftext", BASE, ""),
        (34, "nonl.proftext", BASE, ""),
        (37, "-f list-bom.txt", (110, 88, 22), ""),
        (38, "-f list-blank.txt", (110, 88, 22), ""),
        (38, "-f list-crlf-blank.txt", (110, 88, 22), ""),
        (39, "-f list-comma.txt", (10, 8, 2), ""),
        (40, "-f list-weight.txt", (20, 16, 4), ""),
        (41, f"{ALL} -f list-missing.txt", (10, 8, 2), "No such file"),
        (51, "fe-10.profraw fe-clang16.profraw fe-clang13.profraw", (30, 24, 6), ""),
        (52, "near-max.proftext near-max.proftext", {"load": [2**64 - 3, 6]}, "load overflow"),
        (54, "empty.profraw", {}, "empty.profraw"),
        (55, f"{ALL} stray", (10, 8, 2), "notes.txt"),
        (57, "-j1 fe-10.profraw", (10, 8, 2), ""),
    ],
)
@pytest.mark.parametrize("threads", [1, 2])
def test_counts(row, arguments, expected, words, threads):
    warnings = merge(arguments if arguments.startswith("-j") else f"-j={threads} {arguments}")
    assert all(word in warnings for word in words.split()) and bool(warnings) == bool(words)
    if isinstance(expected, tuple):
        assert app() == expected
    elif expected:
        assert {name: counters("out")[name] for name in expected} == expected
    else:
        assert Path("out").read_text() == ""


@pytest.mark.parametrize(
    "row, arguments, words",
    [
        (6, "fe-10.profraw bad-name-ref.profraw", ["bad-name-ref.profraw"]),
        (10, "count-huge.proftext", ["line 4"]),
        (43, "app-dbg.proflite", ["--debug-info"]),
        (44, "fe-10.profraw ir-10.profraw", ["front-end", "IR", "fe-10", "ir-10"]),
        (44, "concat-kinds.profraw", ["front-end", "IR"]),
        (44, "fe.proftext base.proftext", ["front-end", "IR"]),
        (45, "ir-10.profraw ir-entryfirst.profraw", ["entry first"]),
        (46, "ir-10.profraw ir-blockcov.profraw", ["block coverage"]),
        (50, "fe-10.profdata base.prof", ["base.prof", "sample"]),
        (50, f"{ALL} fe-10.profdata base.prof", ["base.prof", "sample"]),
        (55, "stray", ["not a profile", ALL]),
        (56, "cut-counters.profraw", ["440 bytes", "needs"]),
        (56, "zero-tail.profraw", ["names section"]),
        (56, "typo.proftext", ["line 11"]),
    ],
)
def test_refusals(row, arguments, words):
    write("out", "old")
    message = merge(arguments, status=1)
    assert all(word in message for word in words), message
    assert Path("out").read_text() == "old"


@pytest.mark.parametrize("name", ["bad-table-offset", "bad-record", "bad-summary"])
def test_9_show_refuses(name):
    assert name in profkit("show", "--all-functions", f"{name}.profdata", status=1).stderr


def test_16_a_failed_write_keeps_the_old_file():
    old = Path("fe-10.profdata").read_bytes()
    limit = (resource.RLIMIT_FSIZE, (1024, 1024))
    profkit(
        "merge",
        "targets-a.proftext",
        "-o",
        "fe-10.profdata",
        status=1,
        preexec_fn=lambda: resource.setrlimit(*limit),
    )
    assert Path("fe-10.profdata").read_bytes() == old


def test_17_an_output_among_the_inputs_accumulates_with_a_warning():
    warnings = [profkit("merge", "rerun", "-o", "rerun/all.profdata").stderr for _ in range(3)]
    assert ["also read as an input" in text for text in warnings] == [False, True, True]
    merge("rerun/all.profdata")
    assert app() == (30, 24, 6)


@pytest.mark.parametrize("threads", [1, 2])
def test_18_22_59_values(threads):
    def only_site(arguments):
        warnings = merge(arguments if arguments.startswith("-j") else f"-j={threads} {arguments}")
        (function,) = (f for f in functions("out").values() if "call_targets" in f)
        return function["counters"], targets(function), warnings

    for order in ("aaab", "baaa"):
        site = only_site(" ".join(f"targets-{letter}.proftext" for letter in order))[1]
        assert list(site.values()) == [30] * 200 + [20] * 55
    for order in ("01", "10"):
        total, site, warnings = only_site(" ".join(f"sites-{digit}.proftext" for digit in order))
        assert (total, site) == ([14], {"x": 10}) and "call" in warnings
    weighted = only_site("weight-left.proftext --weighted-input=5,weight-right.proftext")
    assert weighted[:2] == ([60], {"right": 50, "left": 10})


def test_23_the_same_traces_in_both_orders():
    def kept(order):
        merge(
            "--temporal-profile-trace-reservoir-size=1 "
            + " ".join(f"trace-{n}.proftext" for n in order)
        )
        return shown("out")["traces"]

    assert kept("123") == kept("321") and len(kept("123")) == 1


def test_25_29_names():
    profkit("merge", "-o", "indexed", "collide.proftext")
    assert len({function["name"] for function in shown("indexed")["functions"]} - {"ok"}) == 2
    merge("targets-extern.proftext")
    assert targets(functions("out")["call"]) == {"puts": 20, "abort": 10}


def test_53_the_total_saturates():
    assert (
        f"Total count: {2**64 - 1}\n"
        in profkit("show", "--detailed-summary", "wrap-sum.proftext").stdout
    )
