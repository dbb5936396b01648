"""The HTML report of coverage in a real browser, judged by llvm-cov's figures."""
import json
import re
from pathlib import Path

import pytest
from selenium.webdriver import Keys

from tests.support import drop_in, run, write

MARKUP = "</pre></script><img src=x onerror=document.title='injected'>&lt;"
MAIN = f"""#include "lib/odd #?<b>%20.h"
int never(int);
// {MARKUP}
template <class T> T pick(T x) {{
    if (x > 1)
        return x;
    return 0;
}}
int main(int argc, char **) {{
    const char *text = "größe 𝄞"; if (argc > 5) return *text;
    int sum = pick(2) + pick(1L) + pick(0L);
    if (argc > 0 && sum > 9) {{
        sum++;
        sum++;
    }}
    sum += CLAMP(sum);
    if (sum < 0)
        never(sum);
    return 0;
}}
"""
HEADER = "#define CLAMP(x) \\\r\n  ((x) > 99 ? 99 : (x))\r\ninline int unused() { return 1; }\r\n"
FLAGS = ["-fprofile-instr-generate", "-fcoverage-mapping", "-fcoverage-mcdc"]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    root = tmp_path_factory.mktemp("pages")
    write(root / "main.cpp", MAIN)
    write(root / "lib/odd #?<b>%20.h", HEADER)
    write(root / "lib/never.cpp", b"\nint never(int x) { /* \xe9\0 */ return x; }")
    run("clang++-22", *FLAGS, "main.cpp", "lib/never.cpp", "-o", "app", "-w", cwd=root)
    run(root / "app", cwd=root)
    run("llvm-profdata-22", "merge", "default.profraw", "-o", "app.profdata", cwd=root)
    return root, [root / "app", f"-instr-profile={root}/app.profdata"]


def publish(program, *options):
    """Gives the page of main.cpp."""
    root, inputs = program
    run(drop_in("llvm-cov"), "show", "-format=html", "-output-dir=html", *inputs, *options)
    return Path(f"html/coverage{root}/main.cpp.html")


def lines_shown(browser, scope=".line[id]"):
    cells = (
        f"all('{scope}').map((row) => [row.children[0].textContent, row.children[1].textContent])"
    )
    return {int(line): int(count) for line, count in browser.evaluate(cells) if count}


def unfold(browser, selector, until):
    browser.find(selector).click()
    browser.wait_for(f"all('{until}').length")


def test_a_listing_has_the_counts_of_llvm_cov_and_the_text_of_the_source(browser, program):
    root, inputs = program
    browser.open(publish(program))
    lcov = run("llvm-cov-22", "export", "-format=lcov", *inputs, root / "main.cpp").stdout
    assert lines_shown(browser) == {
        int(a): int(b) for a, b in re.findall(r"^DA:(\d+),(\d+)", lcov, re.M)
    }
    code = "all('.code').map((c) => [...c.childNodes].filter((n) => n.tagName != 'BUTTON'))"
    assert (
        browser.evaluate(f"{code}.map((ns) => ns.map((n) => n.textContent).join(''))")
        == MAIN.splitlines()
    )
    assert browser.evaluate("document.images.length") == 0
    assert "".join(browser.texts("#L10 .uncovered")) == "return *text"
    assert browser.texts("#L12 .badge") == ["branches 2/4", "MC/DC 0/2"]
    unfold(browser, "#L12 .badge:last-child", "#L12 .panel")
    assert browser.texts("#L12 table:last-child td") == ["1", "T", "F", "F"]
    unfold(browser, "#L4 .badge", "#L4 summary")
    assert sorted(browser.texts("#L4 summary")) == [
        "Count 1: _Z4pickIiET_S0_",
        "Count 2: _Z4pickIlET_S0_",
    ]
    second = 1 + browser.texts("#L4 summary").index("Count 2: _Z4pickIlET_S0_")
    unfold(browser, f"#L4 details:nth-child({second}) summary", "#L4 .line")
    assert lines_shown(browser, "#L4 .line") == {4: 2, 5: 2, 6: 0, 7: 2, 8: 2}


def test_the_index_has_the_totals_of_llvm_cov_and_leads_to_each_page(browser, program):
    publish(program)
    browser.open("html/index.html", dark=True)
    export = json.loads(run("llvm-cov-22", "export", "-summary-only", *program[1]).stdout)
    totals = export["data"][0]["totals"]
    for fact, key in zip(
        browser.texts("#facts div"), ["lines", "functions", "regions", "branches"], strict=True
    ):
        assert fact.endswith(f": {totals[key]['covered']} of {totals[key]['count']}")
    names = ["lib/", "never.cpp", "odd #?<b>%20.h", "main.cpp"]
    assert browser.texts("td.name") == names
    browser.find("th:nth-child(2) button").click()
    assert browser.texts("td.name")[:2] == ["main.cpp", "lib/"]
    browser.find("td.name button").click()
    assert browser.texts("td.name") == ["main.cpp", "lib/"]
    for typed, text in [("ODD #", "#define CLAMP(x) \\"), ("never", "")]:
        browser.find("#search").clear()
        browser.find("#search").send_keys(typed)
        browser.find("td.name a").click()
        browser.wait_for("all('#L1').length")
        assert browser.texts("#L1 .code") == [text]
        browser.find("#index").click()
        browser.wait_for("all('#search').length")


def test_keys_jump_between_gaps_in_a_narrow_window(browser, program):
    browser.open(publish(program, "-show-branches=count", "-show-mcdc"), width=380)
    assert browser.fits_window() and browser.texts("#L5 td") == ["5:9", "1", "2", "x > 1"]
    stops = []
    for key in "nnnprb":
        browser.press(key)
        stops.append(browser.evaluate("document.activeElement.id"))
    assert stops == ["L13", "L18", "L13", "L18", "L10", "L12"]
    browser.press(Keys.TAB, Keys.ENTER)
    assert browser.evaluate("all('#L12 .panel').map((panel) => panel.hidden)") == [True, False]
    browser.open("html/index.html", width=380)
    assert browser.fits_window()


def test_macros_unfold_on_one_page_that_needs_no_other_file(browser, program):
    page = run(
        drop_in("llvm-cov"), "show", "-format=html", "-show-expansions", *program[1], text=False
    )
    browser.open(write("all.html", page.stdout))
    browser.wait_for("all('nav').length")
    assert len(browser.texts("section h2")) == 3
    unfold(browser, "#F2L16 .badge:last-child", "#F2L16 .line")
    assert browser.texts("#F2L16 .line .uncovered") == ["99"]
