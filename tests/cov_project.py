"""A small project whose true coverage is known, and ways to read `profkit cov`'s reports."""
import json
import os
from pathlib import Path

from tests.support import profkit, run, write

FLAGS = ["-w", "-fprofile-instr-generate", "-fcoverage-mapping"]

# Each line of code ends in the arguments of `app` that run it: all, some of a to c, or none.
# Clang counts the closing brace of part() with its last condition.
SOURCES = {
    "src/part.c": """\
int part(int way)
{ // all
    if (way == 'a') // all
        return 1; // a
    if (way == 'b' || way == 'z') // bc
        return 2; // b
    return 3; // c
} // bc

int unused(void)
{ // none

    return 4; // none
} // none
""",
    "src/app.c": """\
int part(int);
int main(int argc, char **argv)
{ // all
    return !part(*argv[1]); // all
} // all
""",
    "tools/tool.c": """\
int part(int);
int main(int argc, char **argv)
{ // none
    return !part(*argv[1]); // none
} // none
""",
}


def true_counts(name, ways):
    """The count of each line of code after one run for each letter of `ways`."""
    lines = enumerate(SOURCES[name].splitlines(), 1)
    tags = {number: line.split("// ")[1] for number, line in lines if "// " in line}
    runs = {"all": "abc", "none": ""}
    return {n: sum(way in runs.get(tag, tag) for way in ways) for n, tag in tags.items()}


def build_project(*flags):
    """In the current directory. `app` and `tool` use a shared library."""
    Path("build/lib").mkdir(parents=True, exist_ok=True)
    compile = ["clang-22", *FLAGS, "-Wl,--build-id", *flags]
    run(*compile, "-shared", "-fPIC", "src/part.c", "-o", "build/lib/libpart.so")
    for source in ("src/app.c", "tools/tool.c"):
        link = ["-Lbuild/lib", "-lpart", "-Wl,-rpath,$ORIGIN/lib"]
        run(*compile, source, *link, "-o", f"build/{Path(source).stem}")


def write_sources():
    for name, text in SOURCES.items():
        write(name, text)


def run_app(ways, pattern="build/raw/{way}-%p-%m.profraw"):
    for way in ways:
        run("build/app", way, env={**os.environ, "LLVM_PROFILE_FILE": pattern.format(way=way)})


def shift_time(path, seconds):
    moment = Path(path).stat().st_mtime + seconds
    os.utime(path, (moment, moment))


def cov(*arguments, **options):
    return profkit("cov", *arguments, **options)


def report(*arguments, **options):
    return json.loads(cov("--json=-", *arguments, **options).stdout)


def line_counts(document):
    return {
        file["path"]: {
            n: count for first, last, count in file["lines"] for n in range(first, last + 1)
        }
        for file in document["files"]
    }


def truth(ways, names=SOURCES):
    return {name: true_counts(name, ways) for name in names}


def lcov_sections(text):
    """Each section's test, file and line counts."""
    for section in text.split("end_of_record\n")[:-1]:
        fields = [line.split(":", 1) for line in section.splitlines()]
        counts = [map(int, value.split(",")) for tag, value in fields if tag == "DA"]
        yield dict(fields)["TN"], dict(fields)["SF"], dict(map(tuple, counts))
