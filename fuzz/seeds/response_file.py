"""Arguments with each kind of quoting and a nested file, in each encoding."""
import sys
from pathlib import Path

TEXT = "merge 'b c' \"it's\" a\\\\ b\r\nb c\n@a größe\n"

for encoding in ("utf-8-sig", "utf-16"):
    Path(sys.argv[1], encoding).write_text(TEXT, encoding)
