"""An output of another kind never replaces a file that the command reads."""
from pathlib import Path

import pytest

from tests.samples import BASE
from tests.support import profkit, write


@pytest.mark.parametrize(
    "command",
    [
        "report in",
        "report other --baseline in",
        "order in",
        "diff other in",
        "overlap in other",
        "check in",
        "check other --binary in",
        "remap --list -r rules -s other in",
        "remap -r rules -s in other",
    ],
)
def test_refused_also_through_a_link(command):
    write("in", BASE)
    write("other", BASE)
    write("rules", "name 3old 5fresh\n")
    Path("link").symlink_to("in")
    assert "would replace in" in profkit(*command.split(), "-o", "link", status=1).stderr
    assert Path("in").read_text() == BASE
