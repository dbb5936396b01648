"""After seeded edits, `check` must name the functions whose profile clang drops or misapplies."""
import json
import random
import re
from pathlib import Path

import pytest

from tests.gen_support import PROBES
from tests.gen_support import build as build_for_sampling
from tests.gen_support import ours, script
from tests.programs import record
from tests.support import profkit, run, write

FUNCTIONS = 12
# Each is one line. Long functions get a digest as their front-end hash, and short ones do not.
STATEMENTS = [
    "if (x % {n} == 1) x += leaf{k}(x);",
    "for (int i = 0; i < (x & 3); i++) sink += i * {n};",
    "x = leaf{k}(x) + {n};",
    "sink = x > {n} && sink ? x : {n};",
    "",
]


def generate(seed):
    """Each function's name and lines."""
    choose = random.Random(seed)

    def lines(count):
        made = [choose.choice(STATEMENTS) for _ in range(count)] + [STATEMENTS[0]]
        return [text.format(n=i + 2, k=choose.randrange(4)) for i, text in enumerate(made)]

    return {f"work{i}": lines(choose.choice([3, 16])) for i in range(FUNCTIONS)}


def edit(functions, seed):
    """Two functions each gain a branch, gain a comment, get another name, or change a number."""
    choose = random.Random(seed)
    edited = dict(functions)
    for turn, name in enumerate(choose.sample(sorted(functions), 8)):
        lines = edited[name] = list(functions[name])
        at = choose.randrange(len(lines) // 2)
        if turn % 4 == 0:
            lines.insert(at, "while (sink == 12345) x += leaf0(sink);")
        elif turn % 4 == 1:
            lines.insert(at, "/* a comment */")
        elif turn % 4 == 2:
            edited[f"renamed_{name}"] = edited.pop(name)
        else:
            lines[-1] = lines[-1].replace("== 1", "== 2 - 1")
    return edited


def write_source(functions):
    text = "volatile int sink;\n#define KEEP __attribute__((noinline))\n"
    text += "".join(f"KEEP int leaf{k}(int x) {{ return x * {k + 3} % 997; }}\n" for k in range(4))
    for name, lines in functions.items():
        linkage = "static " if name[-1] in "13579" else ""
        text += "\n".join([f"KEEP {linkage}int {name}(int x) {{", *lines, "return x;", "}\n"])
    calls = "".join(f" sink += {name}(i);" for name in functions)
    return write(
        "app.c", f"{text}int main(void) {{\nfor (int i = 0; i < 500; i++) {{{calls} }}\n}}\n"
    )


def train(compiler, *flags, raw="app.profraw"):
    run(compiler, "-O2", *flags, "app.c", "-o", "app")
    return record("./app", raw)


def check(profile, *binaries):
    options = [f"--binary={binary}" for binary in binaries] + ["--json", "--top=0"]
    return json.loads(profkit("check", *options, profile, status=None).stdout)


def stale(verdict):
    """main calls the renamed functions, which only some kinds of profile can tell."""
    names = {re.sub(".*[:;]", "", found["symbol"]) for found in verdict["stale_functions"]}
    return {name for name in names if name.startswith("work")}


def compile_with(compiler, *flags, **options):
    return run(compiler, "-O2", *flags, "-S", "-emit-llvm", "app.c", "-o", "-", **options)


def with_counts(module):
    return set(re.findall(r"^define .*@(\w+)\(.* !prof ", module, re.MULTILINE))


@pytest.mark.parametrize("kind", ["-fprofile", "-fprofile-instr"])
@pytest.mark.parametrize("old, new", [(22, 22), (16, 22), (19, 22), (14, 19)])
def test_counters_apply_where_clang_applies_them(kind, old, new):
    seed = old + len(kind)
    functions = generate(seed)
    write_source(functions)
    profkit("merge", train(f"clang-{old}", f"{kind}-generate"), "-o", "app.profdata")
    for version, is_edited in [(functions, False), (edit(functions, seed), True)]:
        write_source(version)
        run(f"clang-{new}", "-O2", f"{kind}-generate", "app.c", "-o", "app")
        module = compile_with(f"clang-{new}", f"{kind}-use=app.profdata").stdout
        applied = with_counts(module)
        verdict = check("app.profdata", "app")
        assert stale(verdict) == set(functions) - applied
        assert verdict["sound"] == (not stale(verdict))
        assert len(stale(verdict)) >= 4 * is_edited


def test_a_profile_that_the_binarys_clang_cannot_load():
    write_source(generate(1))
    profkit("merge", train("clang-22", "-fprofile-instr-generate"), "-o", "app.profdata")
    run("clang-19", "-fprofile-instr-generate", "app.c", "-o", "app")
    compile_with("clang-19", "-fprofile-instr-use=app.profdata", status=1)
    finding = check("app.profdata", "app")["checks"]["compilers"]
    assert not finding["passed"]
    assert finding["message"].startswith("clang 19, which built the binary, cannot load it")


def test_new_hashes_in_a_file_for_an_older_clang():
    functions = generate(1)
    write_source(functions)
    raw = train("clang-22", "-fprofile-instr-generate")
    run("llvm-profdata-19", "merge", raw, "-o", "app.profdata")
    applied = with_counts(compile_with("clang-22", "-fprofile-instr-use=app.profdata").stdout)
    verdict = check("app.profdata", "app")
    # One digest in 16 has no top bits to cut, and nothing tells which.
    assert stale(verdict) >= set(functions) - applied and len(stale(verdict) & applied) <= 2
    assert not verdict["sound"] and "hashes of clang 22" in verdict["notes"][0]


def test_static_functions_of_a_file_that_moved():
    write_source(generate(2))
    profkit("merge", train("clang-22", "-fprofile-generate"), "-o", "app.profdata")
    moved = write("src/app.c", Path("app.c").read_text())
    run("clang-22", "-O2", "-fprofile-generate", moved, "-o", "app")
    missing = ["-fprofile-use=app.profdata", "-mllvm", "-pgo-warn-missing-function"]
    warnings = run("clang-22", "-O2", *missing, "-c", moved).stderr
    verdict = check("app.profdata", "app")
    assert stale(verdict) == set(re.findall(r"for function (\w+)", warnings)) != set()
    assert "under another file name" in verdict["notes"][0]


def test_each_pass_of_a_context_sensitive_profile_is_judged_by_its_own_build():
    functions = generate(3)
    write_source(functions)
    profkit("merge", train("clang-22", "-fprofile-generate"), "-o", "first")
    second = train("clang-22", "-fprofile-use=first", "-fcs-profile-generate", raw="cs.profraw")
    profkit("merge", "first", second, "-o", "both")
    write_source({n.replace("renamed_", ""): v for n, v in edit(functions, 3).items()})
    run("clang-22", "-O2", "-fprofile-generate", "app.c", "-o", "plain")
    run("clang-22", "-O2", "-fprofile-use=first", "-fcs-profile-generate", "app.c", "-o", "cs")

    def discarded(profile):
        warnings = compile_with("clang-22", f"-fprofile-use={profile}").stderr
        return sum(map(int, re.findall(r"up to (\d+) count discarded", warnings)))

    def lost(verdict):
        return sum(found["lost_weight"] for found in verdict["stale_functions"])

    plain, cs, both = check("both", "plain"), check("both", "cs"), check("both", "plain", "cs")
    assert 0 < lost(plain) == discarded("first") < lost(both) == discarded("both")
    assert lost(cs) == lost(both) - lost(plain)
    assert both["unchecked_share"] == 0 and not both["notes"]
    assert plain["unchecked_share"] + cs["unchecked_share"] == pytest.approx(1)
    assert "-fcs-profile-generate" in plain["notes"][0] and "-fprofile-generate" in cs["notes"][0]
    assert not check("first", "cs")["sound"]
    for binary, verdict in (("plain", plain), ("cs", cs)):
        shares = [100 * found["lost_share"] for found in verdict["stale_functions"]]
        assert verdict["checks"]["binary"]["percent"] + sum(shares) == pytest.approx(100)
        text = profkit("check", "both", "--binary", binary, "--top=1", status=1).stdout
        shares = re.findall(r"([\d.]+)% +(?:of the checked weight applies|changed|and \d)", text)
        assert len(shares) == 3 and sum(map(float, shares)) == pytest.approx(100, abs=0.03)


def sampled(*flags):
    program = build_for_sampling("app", *flags, sources=["app.c"])
    return write("app.afdo", ours("app", script(program, count=600)))


@pytest.mark.parametrize("seed", [4, 5])
def test_probes_apply_where_clang_applies_them(seed):
    functions = generate(seed)
    write_source(functions)
    profile = sampled(PROBES)
    assert check(profile, "app")["checks"]["binary"]["percent"] == 100
    write_source(edit(functions, seed))
    build_for_sampling("app", PROBES, sources=["app.c"])
    report = ["-mllvm", "-report-profile-staleness", f"-fprofile-sample-use={profile}"]
    report += ["-mllvm", "-salvage-unused-profile=false"]
    verdict_of_clang = compile_with("clang-22", "-g", PROBES, *report).stderr
    invalid, samples = re.search(r"\((\d+)/\d+\) of func.* \((\d+)/", verdict_of_clang).groups()
    found = check(profile, "app")["stale_functions"]
    changed = [function["lost_weight"] for function in found if function["status"] == "changed"]
    assert (len(changed), sum(changed)) == (int(invalid), int(samples)) != (0, 0)


def statements_by_offset(profile):
    """For each function, the text of each line to which clang gives the samples of an offset."""
    remarks = ["-Rpass-analysis=sample-profile", f"-fprofile-sample-use={profile}"]
    remarks = compile_with("clang-22", "-g", "-fdebug-info-for-profiling", *remarks).stderr
    lines = Path("app.c").read_text().replace("== 2 - 1", "== 1").splitlines()
    found = {}
    for line, offset in re.findall(r"app.c:(\d+):.*Applied [1-9].*offset: (\d+)", remarks):
        start = lines[int(line) - int(offset) - 1]
        found.setdefault(re.search(r"(\w+)\(", start)[1], {})[offset] = lines[int(line) - 1]
    return found


@pytest.mark.parametrize("seed, target", [(6, "x86_64"), (7, "x86_64"), (8, "aarch64")])
def test_lines_apply_where_clang_gives_them_to_the_same_statement(seed, target):
    functions = generate(seed)
    write_source(functions)
    target = f"--target={target}-linux-gnu"
    profile = sampled(target)
    before = statements_by_offset(profile)
    for other_build in (["-O1"], ["-O3", f"-fprofile-sample-use={profile}"]):
        build_for_sampling("app", target, *other_build, sources=["app.c"])
        assert check(profile, "app")["sound"]
    write_source(edit(functions, seed))
    after = statements_by_offset(profile)
    build_for_sampling("app", target, sources=["app.c"])
    misapplied = {name for name in functions if before.get(name) != after.get(name)}
    verdict = check(profile, "app")
    assert stale(verdict) == misapplied and len(misapplied) >= 4 and not verdict["sound"]


@pytest.mark.parametrize("language", ["c", "c++"])
def test_line_tables_alone_are_refused(language):
    write_source(generate(9))
    profile = sampled("-x", language)
    run("clang-22", "-O2", "-gline-tables-only", "-x", language, "app.c", "-o", "app")
    refusal = profkit("check", profile, "--binary=app", status=1).stderr
    assert "add -fdebug-info-for-profiling" in refusal
