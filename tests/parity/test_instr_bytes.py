"""Merged instrumentation profiles equal those of each compiler's own llvm-profdata."""
from pathlib import Path

import pytest

from bench.corpus import cached
from bench.instr import raw_files, same_but_version, without_full_sites
from tests.merged import indexed_version
from tests.support import CORPUS, llvm_profdata, profkit

VERSIONS = CORPUS / "versions"
SPECIAL = VERSIONS / "clang-22-special"
DEFAULTS = {9: 5, 13: 7, 14: 7, 15: 7, 16: 7, 17: 7, 18: 11, 19: 12, 20: 12, 21: 12, 22: 13, 23: 13}
OPTIONS = {
    "vtable": ["--keep-vtable-symbols"],
    "correlate-debug": [f"--debug-info={SPECIAL}/correlate-debug/prog"],
    "correlate-binary": [f"--binary-file={SPECIAL}/correlate-binary/prog"],
}
KINDS = """byte-block byte-entry byte-fe continuous correlate-binary correlate-debug cs-ir
    entry-first loop-entries m32-fe m32-ir mcdc online-merge temporal vtable""".split()


def merged(*arguments):
    return profkit("merge", *arguments, text=False).stdout


@pytest.mark.parametrize("clang", DEFAULTS)
@pytest.mark.parametrize("kind", ["fe", "ir"])
def test_each_compiler(clang, kind):
    folder = VERSIONS / f"clang-{clang}"
    runs = sorted(folder.glob(f"{kind}-?.profraw"))
    (indexed,), (text,) = (list(folder.glob(f"{kind}*.{end}")) for end in ("profdata", "proftext"))
    assert merged(f"--target-llvm={clang}", *runs) == indexed.read_bytes()
    assert merged("--text", *runs) == merged("--text", indexed) == text.read_bytes()
    assert merged(*runs)[8] == (12 if (clang, kind) == (22, "ir") else DEFAULTS[clang])


@pytest.mark.parametrize("clang", [18, 23])
def test_bitmaps_of_other_compilers(clang):
    folder = VERSIONS / f"clang-{clang}"
    (indexed,) = folder.glob("mcdc*.profdata")
    assert (
        merged(f"--target-llvm={clang}", folder / "mcdc.profraw")
        == merged(indexed)
        == indexed.read_bytes()
    )


@pytest.mark.parametrize("kind", KINDS)
def test_special_kinds(kind):
    arguments = [*OPTIONS.get(kind, []), *sorted((SPECIAL / kind).glob("*.profraw"))]
    assert (
        merged("--target-llvm=22", *arguments) == (SPECIAL / kind / "merged.profdata").read_bytes()
    )
    assert merged("--text", *arguments) == (SPECIAL / kind / "merged.proftext").read_bytes()


def test_a_shared_library_differs_only_in_the_target_that_llvm_leaves_unnamed():
    ours = merged("--text", *sorted((SPECIAL / "shared-lib").glob("*.profraw")))
    theirs = (SPECIAL / "shared-lib/merged.proftext").read_bytes()
    assert ours == theirs.replace(b"** External Symbol **", b"main.c;square") != theirs


def test_context_sensitive_with_its_first_pass():
    inputs = [*sorted(SPECIAL.glob("cs-ir/*.profraw")), VERSIONS / "clang-22/ir.profdata"]
    assert merged("--target-llvm=22", *inputs) == (SPECIAL / "cs-ir/combined.profdata").read_bytes()


@pytest.mark.parametrize("clang, version", [(21, 12), (22, 13)])
def test_hashes_tell_clang_21_from_22(clang, version):
    for target in (0, 21, 22):
        assert (
            merged(f"--target-llvm={target}", VERSIONS / f"hash-rule/clang-{clang}.profraw")[8]
            == version
        )


@pytest.mark.parametrize("name", ["cov-runs", "cov-many", "pgo-ir"])
def test_workloads(name):
    runs = raw_files(name)
    theirs = cached(
        f"{name}.profdata", lambda path: llvm_profdata("merge", "-j", 1, "-o", path, *runs)
    )
    ours = Path("ours")
    profkit("merge", "--target-llvm=22", "-o", ours, *runs)
    assert indexed_version(ours) == 13
    for threads in (1, 5):
        assert merged("--target-llvm=22", "-j", threads, *runs) == ours.read_bytes()
    if name == "pgo-ir":
        assert without_full_sites(ours) == without_full_sites(theirs)
        assert without_full_sites(ours)[1] == 3 and ours.stat().st_size == theirs.stat().st_size
    else:
        assert same_but_version(ours, theirs)
