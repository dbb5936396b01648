"""`gen` beside llvm-profgen on the reference corpus, and LLVM's own tests of that tool."""
import os
from pathlib import Path

import pytest

from bench.corpus import cached
from tests.gen_support import CONTEXTS, attempt, llvm, ours, refusal, totals
from tests.recordings import Program
from tests.support import PROFKIT, SHARED, run, write

# docs/gen.md says why.
REFUSED = {
    "coff-profile.test",
    "disassemble.test",
    "mmapEvent.test",
    "pseudoprobe-decoding-discriminator.test",
    "pseudoprobe-decoding.test",
    "symbolize.test",
}


@pytest.mark.parametrize("recording, options", [("lbr", []), ("hybrid", []), ("hybrid", CONTEXTS)])
def test_workload(workload, recording, options):
    binary = workload("gen") / "gmock-tests"
    arguments = [f"--perfscript={binary.with_name(recording)}.perfscript", *options]
    name = f"profgen-{recording}{''.join(options)}"
    reference = cached(name, lambda path: path.write_text(llvm(binary, *arguments)))
    is_equal = ours(binary, *arguments) == reference.read_text()
    assert is_equal


def test_addresses_without_branch_records(pitfalls):
    assert "no sample falls in app-dbg.elf" in refusal(
        "app-dbg.elf", "--perfscript=plain.perfscript"
    )
    main = Program("app-dbg.elf").functions["main"]
    result = attempt("app-dbg.elf", write("inside", f"{main:16x}\n" * 2))
    assert "no branch records (perf record -b)" in result.stderr
    assert totals(result.stdout)["main"][0] > 0


@pytest.mark.skipif("AUTOFDO_TESTDATA" not in os.environ, reason="needs google/autofdo's testdata")
def test_hardware_recording(workload):
    folder = Path(os.environ["AUTOFDO_TESTDATA"])
    expected = workload("public-profiles") / "derived/test-lbr.prof"
    assert ours(folder / "test.binary", folder / "test.lbr") == expected.read_text()


@pytest.mark.skipif("LLVM_MIRROR" not in os.environ, reason="needs a clone of llvm-project")
def test_llvm_suite():
    *failed, summary = run(
        SHARED / "tools/llvm-suite", "profgen", PROFKIT, status=1
    ).stdout.splitlines()
    assert set(failed) == REFUSED and summary.startswith("38 passed")
