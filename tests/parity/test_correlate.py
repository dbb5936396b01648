from pathlib import Path

import pytest

from tests.programs import build_id, entry_counts
from tests.support import CORPUS, llvm_profdata, profkit


@pytest.mark.parametrize("kind, option", [("debug", "--debug-info"), ("binary", "--binary-file")])
def test_same_bytes(kind, option):
    folder = CORPUS / f"versions/clang-22-special/correlate-{kind}"
    arguments = ["merge", f"{option}={folder}/prog", folder / "1.profraw", folder / "2.profraw"]
    llvm_profdata(*arguments, "-j", 1, "-o", "theirs")
    profkit(*arguments, "--target-llvm=22", "-o", "ours")
    assert Path("ours").read_bytes() == Path("theirs").read_bytes()


@pytest.mark.parametrize("kind, option", [("dbg", "--debug-info"), ("bin", "--binary-file")])
def test_wrong_or_missing_program_is_refused(pitfalls, kind, option):
    raw = f"app-{kind}.proflite"
    error = profkit("merge", f"{option}=other-{kind}.elf", raw, "-o", "out", status=1).stderr
    assert build_id(f"app-{kind}.elf") in error and build_id(f"other-{kind}.elf") in error
    error = profkit("merge", raw, "-o", "out", status=1).stderr
    assert raw in error and "--debug-info" in error and "--binary-file" in error
    assert not Path("out").exists()
    counts = entry_counts(f"{option}=app-{kind}.elf", raw)
    assert [counts[name] for name in ("dispatch", "step_one", "step_two")] == [10, 8, 2]
