"""The rules and symbols of the unit test."""
import re
import sys
from pathlib import Path

source = Path("tests/unit/test_remapper.c").read_text()
cases = re.findall(r'\{"([^"]*)", "([^"]*)", "([^"]*)"\}', source)
for index, (rules, first, second) in enumerate(cases):
    text = rules.replace("\\n", "\n") + f"\n=\n{first}\n{second}\n"
    Path(sys.argv[1], str(index)).write_text(text)
