"""A list with weights, commas and spaces, in each encoding."""
import sys
from pathlib import Path

TEXT = "# runs\na\r\n 3, b c \n\n2,a\n18446744073709551615,größe\n"

for encoding in ("utf-8-sig", "utf-16"):
    Path(sys.argv[1], encoding).write_text(TEXT, encoding)
