import pytest

from tests.command.test_memprof_beside_llvm import assert_same_listing, assert_same_merge
from tests.support import CORPUS, llvm_profdata, profkit

SPECIAL = CORPUS / "versions/clang-22-special"
PROGRAM = f"--profiled-binary={SPECIAL}/memprof/prog"


@pytest.mark.parametrize("version", [3, 4])
def test_raw(version):
    raws = [SPECIAL / f"memprof/{n}.memprofraw" for n in (1, 2)]
    options = [PROGRAM, f"--memprof-version={version}"]
    assert_same_listing(PROGRAM, raws[0])
    assert_same_merge(*options, "--memprof-full-schema", raws[0])
    assert_same_merge(*options, raws[0], CORPUS / "versions/clang-22/ir-1.profraw")
    # On one thread LLVM drops the second input.
    assert_same_merge(*options, "-j", 2, *raws)


def test_public_files(workload):
    derived = workload("public-profiles") / "derived"
    for name in ("basic", "inline"):
        assert_same_listing(derived / f"{name}.memprofdata")
        assert_same_merge(derived / f"{name}.memprof.yaml")


@pytest.mark.parametrize(
    "thresholds",
    [
        "--memprof-ave-lifetime-cold-threshold=0"
        " --memprof-lifetime-access-density-cold-threshold=1e9",
        "--memprof-use-hot-hints --memprof-min-ave-lifetime-access-density-hot-threshold=1",
    ],
)
def test_thresholds_change_the_summary_as_in_llvm(thresholds):
    source = CORPUS / "versions/clang-22-special/memprof/merged.profdata"
    arguments = ["show", "--memory", source, "--print-options", *thresholds.split()]
    assert profkit(*arguments).stdout == llvm_profdata(*arguments).stdout
    assert profkit(*arguments).stdout != profkit(*arguments[:3]).stdout
    profkit("merge", "--memprof-version=4", *thresholds.split(), "-o", "out", source)
    summary = profkit("show", "--memory", "out").stdout.split("---")[0]
    assert summary == profkit(*arguments).stdout.split("---")[0]
