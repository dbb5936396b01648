"""Remapping beside llvm-cxxmap and clang, on GoogleTest: the program behind the workloads."""
import re
import shutil
from pathlib import Path

from bench.api import workloads
from tests.support import profkit, run, write


def pairs(text):
    return dict(line.split() for line in text.splitlines())


def both_maps(profile, new_symbols, rules):
    old = {name for name, _ in workloads.instr_records(profile) if name.startswith("_Z")}
    write("old", "\n".join(sorted(old)))
    write("new", "\n".join(new_symbols))
    write("rules", rules)
    ours = pairs(profkit("remap", "--list", "-r", "rules", "-s", "new", profile).stdout)
    theirs = pairs(run("llvm-cxxmap-22", "-r", "rules", "old", "new").stdout)
    return (
        {name: ours[name] for name in old if name in ours},
        {name: symbol for name, symbol in theirs.items() if name != symbol},
    )


def test_type_rules_join_the_same_symbols_as_llvm_cxxmap():
    profile = workloads.indexed("cov-runs")
    names = sorted({name for name, _ in workloads.instr_records(profile) if name.startswith("_Z")})
    new = [name.replace("7testing", "6checks") for name in names[::2] if "7testing" in name]
    rules = "name 7testing 6checks\ntype i l\ntype j m\ntype c w\ntype f d\n"
    ours, theirs = both_maps(profile, new, rules)
    counterparts = {name.replace("6checks", "7testing"): name for name in new}
    assert counterparts.keys() <= ours.keys()
    joined_by_type = theirs.keys() - counterparts.keys()
    assert len(joined_by_type) > 100
    for name in theirs:
        # LLVM ignores the discriminators of local entities, so it joins different functions.
        assert ours.get(name) == theirs[name] or re.search(r"Z.*_\d|^_ZT[hv]", name), name
    # It also cannot match conversion templates, nor many expressions in decltype.
    assert [name for name in ours.keys() - theirs.keys() if not re.search("cv|D[Tt]", name)] == []


def entry_counts(*flags):
    """Compiles GoogleTest, and gives each function's entry count, or None."""
    command = ["clang++-22", "-S", "-emit-llvm", "-w", "-Igtest", "-Igtest/include", "-o-"]
    code = run(*command, *flags, "gtest/src/gtest-all.cc").stdout
    counts = dict(re.findall(r'^!(\d+) = !\{!"function_entry_count", i64 (\d+)', code, re.M))
    functions = re.findall(r'^define [^@]*@"?([^"(]+).*?(?:!prof !(\d+) )?\{$', code, re.M)
    return {name: counts.get(number) for name, number in functions}


def test_a_new_inline_namespace_which_renumbers_substitutions():
    shutil.copytree("/usr/src/googletest/googletest", "gtest")
    for path in [*Path("gtest/include").rglob("*.h"), *Path("gtest/src").iterdir()]:
        moved = path.read_text().replace("namespace testing {", "namespace testing::inline v2 {")
        path.write_text(moved)
    profile = workloads.indexed("cov-runs")
    rules = "name 7testing N7testing2v2E\n"
    by_clang = entry_counts(
        f"-fprofile-instr-use={profile}", f"-fprofile-remapping-file={write('rules', rules)}"
    )

    ours, theirs = both_maps(profile, by_clang, rules)
    assert theirs.items() <= ours.items() and len(theirs) > 0.99 * len(ours)
    assert sum(name.replace("7testing", "7testing2v2") != ours[name] for name in ours) > 400

    profkit("remap", "-r", "rules", "-s", "new", "-o", "new.profdata", profile)
    by_profkit = entry_counts("-fprofile-instr-use=new.profdata")
    counted = {name: count for name, count in by_clang.items() if count is not None}
    assert len(counted) > 900
    assert {name: by_profkit[name] for name in counted} == counted
