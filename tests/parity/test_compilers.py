"""Each compiler takes what profkit makes, by default, of its own raw files."""
import json
import re
import shutil

import pytest

from tests.programs import record
from tests.support import CORPUS, profkit, run

CLANGS = [14, 16, 19, 22]
STRICT = [
    "-Werror",
    "-Wprofile-instr-out-of-date",
    "-Wprofile-instr-missing",
    "-Wprofile-instr-unprofiled",
]


def profile(compile, tool, *arguments):
    run(*compile, "-o", "program")
    runs = [record("./program", f"{n}.profraw", *arguments) for n in (1, 2)]
    assert profkit("merge", "-o", "ours", *runs).stderr == ""
    run(tool, "merge", "-o", "theirs", *runs)


def coverage(tool, profile):
    result = run(tool, "export", "-summary-only", "program", f"-instr-profile={profile}")
    assert result.stderr == ""
    return json.loads(result.stdout)["data"][0]["totals"]


@pytest.mark.parametrize("clang", CLANGS)
@pytest.mark.parametrize("kind", ["instr-", ""])
def test_clang(clang, kind):
    shutil.copy(CORPUS / "versions/hash-rule/many.c", "many.c")
    compile = [f"clang-{clang}", "-O1", "many.c"]
    profile(
        [*compile, f"-fprofile-{kind}generate", *["-fcoverage-mapping"] * bool(kind)],
        f"llvm-profdata-{clang}",
    )

    def optimised(name):
        text = run(
            *compile, *STRICT, f"-fprofile-{kind}use={name}", "-S", "-emit-llvm", "-o-"
        ).stdout
        assert "function_entry_count" in text
        return text

    assert optimised("ours") == optimised("theirs")
    if kind:
        totals = coverage(f"llvm-cov-{clang}", "ours")
        assert totals == coverage(f"llvm-cov-{clang}", "theirs") and totals["lines"]["covered"]


def test_rustc():
    shutil.copy(CORPUS / "versions/prog.rs", "prog.rs")
    tool = f"llvm-profdata-{re.search(r'LLVM version: ([0-9]+)', run('rustc', '-vV').stdout)[1]}"
    tool = tool if shutil.which(tool) else "llvm-profdata-22"
    profile(["rustc", "-Cinstrument-coverage", "prog.rs"], tool, 200, 1)
    assert coverage("llvm-cov-22", "ours") == coverage("llvm-cov-22", "theirs")
    assert coverage("llvm-cov-22", "ours")["lines"]["covered"]

    profile(["rustc", "-O", "-Cprofile-generate", "prog.rs"], tool, 200, 1)
    used = run(
        "rustc",
        "-O",
        "-Cprofile-use=ours",
        "-Cllvm-args=-pgo-warn-missing-function",
        "--emit=llvm-ir=-",
        "prog.rs",
    )
    assert used.stderr == "" and "function_entry_count" in used.stdout
