"""Pairs of names, in each encoding."""
import sys
from pathlib import Path

TEXT = "# old new\nmain größe\r\n\n  g\tgröße \n"

for encoding in ("utf-8-sig", "utf-16"):
    Path(sys.argv[1], encoding).write_text(TEXT, encoding)
