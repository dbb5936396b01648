"""A diff with a quoted name, several hunks, a new file and a deleted one."""
import sys
from pathlib import Path

TEXT = r"""diff --git a/x b/x
--- "a/gr\303\266\"e.c"
+++ "b/gr\303\266\"e.c"
@@ -1,3 +1,3 @@ int f()
 same
-old
+new

@@ -9,0 +10 @@
+added
\ No newline at end of file
--- /dev/null
+++ b/new.c	2020-01-01
@@ -0,0 +1,2 @@
+a
+b
--- a/gone.c
+++ /dev/null
@@ -1 +0,0 @@
-a
"""

Path(sys.argv[1], "git").write_text(TEXT)
