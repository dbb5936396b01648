import json
import re

from selenium.webdriver import Keys

from tests.profiles import instr_text, sample_text
from tests.support import profkit, write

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
READ = "app::read<\u2026>()"


def open_report(browser, profile, *arguments, **view):
    profkit("report", write("p", profile), *arguments, "-o", "report.html")
    browser.open("report.html", **view)


def column(browser, table, number):
    return browser.texts(f"#{table} td:nth-child({number})")


def frame_widths(browser):
    pairs = "all('#flame .frame').map((g) => [g.getAttribute('name'), +g.getAttribute('width')])"
    return dict(browser.evaluate(pairs))


def data(*arguments):
    report = json.loads(profkit("report", "--json", *arguments).stdout)
    return report, [entry["name"] for entry in report["names"]]


def test_the_page_by_mouse(browser):
    old = write("old", sample_text({"main": 500, "decode": 100, "legacy": 400}))
    open_report(browser, PROFILE, "--baseline", old)
    assert browser.evaluate("[document.images.length, document.title.slice(0, 2)]") == [0, "p "]
    assert column(browser, "functions", 5) == ["decode", MARKUP, READ, "main"]
    for _ in range(2):
        browser.find("#functions th:nth-child(2) button").click()
    assert column(browser, "functions", 2) == ["100", "200", "250", "700"]
    widths = frame_widths(browser)
    assert round(widths[READ] / widths["all"], 2) == 0.48
    browser.find('#flame .frame[name^="app::"] rect').click()
    assert frame_widths(browser)[READ] == widths["all"] and MARKUP not in frame_widths(browser)
    browser.find("#search").send_keys("DECODE")
    assert column(browser, "functions", 5) == ["decode"]
    assert browser.texts("#flame-found") == ["2 matching frames: 56.00% of the total"]
    assert browser.texts("#flame-name") == ["app::read<int>(int)\n_ZN3app4readIiEEvT_"]
    browser.find("#flame-reset").click()
    assert frame_widths(browser) == widths
    assert browser.texts("#curve .mark") == [
        "50%: 1 function",
        "90%: 3 functions",
        "99%: 4 functions",
    ]
    assert browser.texts("#omitted") == ["1 function whose counts are all zero."]


def test_changes_are_those_of_diff_and_can_be_filtered(browser):
    old = write("old", sample_text({"main": 500, "decode": 100, "legacy": 400}))
    open_report(browser, PROFILE, "--baseline", old)
    assert column(browser, "changes", 1) == ["hotter", "colder", "gone", "new", "new"]
    assert browser.texts("#changes-filters button") == [
        "all: 5",
        "hotter: 1",
        "colder: 1",
        "new: 2",
        "gone: 1",
    ]
    listing = profkit("diff", "old", "p").stdout
    assert all(points in listing for points in column(browser, "changes", 2))
    browser.find("#changes-filters button:last-child").click()
    assert column(browser, "changes", 5) == ["legacy"]


def test_the_page_by_keyboard_in_a_narrow_window(browser):
    open_report(browser, PROFILE, width=420)
    assert browser.fits_window()
    assert browser.evaluate("all('td.name').every((c) => c.getBoundingClientRect().right <= 420)")
    browser.tab_to("#flame")
    browser.press(Keys.DOWN, Keys.DOWN, Keys.ENTER)
    assert browser.texts("#flame-details") == [
        "48.00% (600 units of weight), with all that is below it"
    ]
    assert frame_widths(browser)[READ] == frame_widths(browser)["all"]
    browser.press(Keys.UP, Keys.RIGHT)
    assert browser.texts("#flame-name") == [MARKUP] and MARKUP in frame_widths(browser)
    browser.tab_to("#functions tr:nth-child(3) td.name")
    browser.press(Keys.ENTER)
    assert column(browser, "functions", 5)[2] == "app::read<int>(int)\n_ZN3app4readIiEEvT_"


def test_search_takes_labels_keeps_the_place_and_survives_a_visit_elsewhere(browser):
    functions = {f"_ZN1n4walkILi{i}EEEvi": 9000 - i for i in range(5100)}
    open_report(browser, sample_text(functions))
    assert column(browser, "functions", 5)[:2] == ["n::walk<\u2026>() #1", "n::walk<\u2026>() #2"]
    browser.find("#search").click()
    place = browser.evaluate("(scrollTo(0, 99999), scrollY)")
    browser.press("walk<...>() #4999")
    assert place > 0 and browser.evaluate("scrollY") == place
    assert column(browser, "functions", 2) == ["4,002"]
    browser.leave_and_return()
    browser.wait_for("all('#functions td.name').length === 1")
    browser.find("#search").send_keys("9")
    assert browser.texts("#functions .more") == [
        "No row matches. 100 lighter rows were left out of this page. "
    ]


def test_call_sites_stay_apart_and_inlined_targets_count(browser):
    open_report(
        browser,
        "f:3000:1\n 3: 1000 a:900 b:100\n 3.1: 1000 log:1000\n"
        " 5: 50 slow:50\n 5: fast:950\n  0: 950\n",
    )
    rows = set(zip(*(column(browser, "calls", n) for n in (4, 5, 2))))
    assert rows == {
        ("3", "a", "90.00%"),
        ("3", "b", "10.00%"),
        ("3.1", "log", "100.00%"),
        ("5", "fast", "95.00%"),
        ("5", "slow", "5.00%"),
    }
    browser.find("#calls-indirect").click()
    assert column(browser, "calls", 5) == ["fast", "a", "b", "slow"]


def test_large_counts_are_those_of_show(browser):
    open_report(browser, instr_text({"f": [2**60 + 1], "g": [2**53 + 1, 2]}))
    shown = re.findall(r"max count = (\d+)", profkit("show", "--topn=2", "p").stdout)
    assert [cell.replace(",", "") for cell in column(browser, "functions", 3)] == shown
    assert shown == [str(2**60 + 1), str(2**53 + 1)]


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
    assert (report["omitted"]["frames"], report["omitted"]["calls"]) == (14000, 22001)
    first = report["calls"][0]
    assert (names[first["caller"]], first["count"], first["site_count"]) == ("shared", 12000, 12000)


def test_indirect_calls_are_kept_beside_heavier_direct_ones():
    text = "".join(f"f{i}:9:0\n 1: 9 g:9\n" for i in range(2500)) + "h:3:0\n 1: 3 a:2 b:1\n"
    report, names = data(write("p", text))
    assert [names[call["target"]] for call in report["calls"][-3:]] == ["g", "a", "b"]
    assert report["omitted"]["calls"] == 500
