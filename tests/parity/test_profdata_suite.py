"""LLVM's own tests of llvm-profdata. docs/differences.md says why these few fail."""
import os

import pytest

from tests.support import PROFKIT, SHARED, run


def failures(program):
    suite = SHARED / "tools/llvm-suite"
    return set(run(suite, "profdata", program, status=1).stdout.splitlines()[:-1])


@pytest.mark.skipif("LLVM_MIRROR" not in os.environ, reason="needs a clone of llvm-project")
def test_it_passes_what_llvm_22_passes():
    assert failures(PROFKIT) - failures("llvm-profdata-22") == {"merge-incompatible.test"}
