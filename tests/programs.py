"""Small instrumented programs, and reading back their counts."""
import os
import re
from pathlib import Path

from tests.support import profkit, run

COUNTING = """
int atoi(const char *);
int tick(int n) { return n + 1; }
int main(int argc, char **argv) {
  for (int i = 0, n = atoi(argv[1]); i < n;) i = tick(i);
  return 0;
}
"""


def build(path, source, *flags):
    path = Path(path).resolve()
    path.with_suffix(".c").write_text(source)
    command = ["clang-22", "-w", "-Wl,--build-id", f"{path.stem}.c", *flags, "-o", path]
    run(*command, cwd=path.parent)
    return path


def record(program, raw, *arguments):
    run(program, *arguments, env={**os.environ, "LLVM_PROFILE_FILE": str(raw)})
    return raw


def entry_counts(*merge_arguments, **options):
    """Each function's first counter in the merge of these inputs."""
    text = profkit("merge", "--text", "-o", "-", *merge_arguments, **options).stdout
    found = re.findall(r"^(.+)\n# Func Hash:\n\d+\n.*\n\d+\n.*\n(\d+)$", text, re.MULTILINE)
    return {name: int(count) for name, count in found}


def build_id(program):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]
