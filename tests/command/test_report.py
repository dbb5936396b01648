import html
import json
import os
import re
import shutil
from pathlib import Path

from tests.profiles import instr_text, sample_text
from tests.support import profkit, run, write

MARKUP = "</script><!--<img src=x onerror=document.title='injected'>"
PROFILE = f"""main:1000:1
 1: 100 _ZN3app4readIiEEvT_:75 log:25
 2: _ZN3app4readIiEEvT_:600
  1: 200
  2: decode:400
   1: 400
 3: decode:300
  1: 300
{MARKUP}:250:1
 1: 250
idle:0:0
"""
# Uses the page as a reader would, and leaves what it saw in the document.
VISIT = """<script>
const seen = {errors: []};
addEventListener("error", (event) => seen.errors.push(event.message));
const all = (selector) => [...document.querySelectorAll(selector)];
const column = (id, n) => all(`#${id} td:nth-child(${n})`).map((cell) => cell.textContent);
const frames = () => Object.fromEntries(
  all("#flame .frame").map((g) => [g.getAttribute("name"), +g.getAttribute("width")]));
seen.functions = column("functions", 5);
all("#functions th button")[1].click();
all("#functions th button")[1].click();
seen.rising = column("functions", 2);
seen.calls = column("calls", 5);
seen.changes = column("changes", 1);
seen.frames = frames();
all("#flame .frame").find((g) => g.getAttribute("name").startsWith("app::"))
  .dispatchEvent(new MouseEvent("click"));
seen.zoomed = frames();
byId("flame-reset").click();
seen.reset = frames();
byId("search").value = "DECODE";
byId("search").dispatchEvent(new Event("input"));
seen.found = column("functions", 5);
seen.details = byId("flame-details").textContent;
seen.curve = all("#curve .mark").map((mark) => mark.textContent);
seen.omitted = byId("omitted").textContent;
seen.images = document.images.length;
seen.title = document.title;
append(document.body, "output", JSON.stringify(seen));
</script>"""


def visit(page):
    copy = write("visit.html", Path(page).read_text().replace("</body>", VISIT + "</body>"))
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += [
        "--disable-background-networking",
        "--disable-component-update",
        "--user-data-dir=browser",
    ]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    document = run(shutil.which("chromium"), *flags, "--dump-dom", copy.resolve().as_uri()).stdout
    return json.loads(html.unescape(re.search(r'<output class="">(.*)</output>', document)[1]))


def data(*arguments):
    report = json.loads(profkit("report", "--json", *arguments).stdout)
    return report, [entry["name"] for entry in report["names"]]


def test_the_page_in_a_browser():
    old = write("old", sample_text({"main": 500, "decode": 100, "legacy": 400}))
    profkit("report", write("p", PROFILE), "--baseline", old, "-o", "report.html")
    seen = visit("report.html")
    read = "app::read<\u2026>()"
    assert seen["errors"] == [] and seen["images"] == 0 and seen["title"].startswith("p ")
    assert seen["functions"] == ["decode", MARKUP, read, "main"]
    assert seen["rising"] == ["100", "200", "250", "700"]
    assert seen["calls"] == [read, "log"]
    assert seen["changes"] == ["hotter", "colder", "gone", "new", "new"]
    assert round(seen["frames"][read] / seen["frames"]["all"], 2) == 0.48
    assert seen["zoomed"][read] == seen["frames"]["all"] and MARKUP not in seen["zoomed"]
    assert seen["reset"] == seen["frames"]
    assert seen["found"] == ["decode"] and seen["details"] == "2 matching frames: 56.00%"
    assert seen["curve"] == ["50%: 1 function", "90%: 3 functions", "99%: 4 functions"]
    assert seen["omitted"] == "1 function whose counts are all zero."


def test_the_page_stands_alone_and_carries_its_licences():
    page = profkit("report", write("p", sample_text({"f": 1}))).stdout
    assert not re.search(r"<(script|link|img)[^>]*(src|href)=", page)
    assert "Apache License" in page and "Mike Bostock" in page


def test_contexts_stack_up():
    report, names = data(
        write("p", sample_text({"[main:1 @ f:2 @ g]": 60, "[main:3 @ f]": 30, "[main]": 10}))
    )
    frames = [
        (frame.get("parent"), names[frame["name"]], frame["weight"]) for frame in report["frames"]
    ]
    assert frames == [(None, "main", 100), (0, "f", 90), (1, "g", 60)]


def test_call_targets_of_an_instrumentation_profile():
    report, names = data(
        write("p", instr_text({"main": ([5, 5], {"f": 7, "g": 3}), "f": [7], "g": [3]}))
    )
    calls = [
        (names[c["caller"]], names[c["target"]], c["count"], c["site_count"])
        for c in report["calls"]
    ]
    assert calls == [("main", "f", 7, 10), ("main", "g", 3, 10)]


def test_a_large_profile_is_cut_and_says_so():
    names = [f"f{i}" + "</" * 500 for i in range(6000)]
    text = "".join(
        f"{n}:{i + 1}:0\n 1: {i + 1} callee_{n}:{9000 - i}\n" for i, n in enumerate(names)
    )
    arguments = (
        write("p", text),
        "--baseline",
        write("old", sample_text({f"old_{n}": 1 for n in names[:900]})),
    )
    assert len(profkit("report", *arguments).stdout) < 5_000_000
    report, _ = data(*arguments)
    omitted = report["omitted"]
    assert all(omitted.values())
    assert (
        len(report["functions"]) + omitted["functions"]
        == len(report["frames"]) + omitted["frames"]
        == 6000
    )
    assert (
        sum(f["weight"] for f in report["functions"]) + omitted["functions_weight"]
        == report["total"]
    )


def test_the_heaviest_of_many_frames_and_calls_are_kept_on_any_number_of_threads():
    text = "".join(
        f"f{i}:{i % 50 + 3}:0\n 1: {i % 50 + 1} g{i}:{i % 50 + 1}\n 2: shared:2\n  7: 2 g:1\n"
        for i in range(12000)
    )
    report, names = data(write("p", text), "-j1")
    assert data("p", "-j5")[0] == report
    weights = sorted((i % 50 + 3 for i in range(12000)), reverse=True)
    assert [frame["weight"] for frame in report["frames"]] == weights[:10000]
    assert (report["omitted"]["frames"], report["omitted"]["calls"]) == (14000, 10001)
    first = report["calls"][0]
    assert (names[first["caller"]], first["count"], first["site_count"]) == ("shared", 12000, 12000)
