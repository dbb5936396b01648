"""Generated C programs for the jobs that need a binary, built once."""
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Sequence

from bench.corpus import cached
from bench.harness import run

UNITS = 16


def build(name: str, sources: Sequence[str], flags: Sequence[str]) -> Path:
    def make(folder: Path) -> None:
        def compile_unit(index: int) -> Path:
            source = folder / f"unit{index}.c"
            source.write_text(sources[index])
            run("clang-22", *flags, "-w", "-c", source, "-o", source.with_suffix(".o"))
            return source.with_suffix(".o")

        folder.mkdir()
        with ThreadPoolExecutor(4) as pool:
            objects = list(pool.map(compile_unit, range(len(sources))))
        run("clang-22", *flags, "-no-pie", "-Wl,--build-id", *objects, "-o", folder / "program")

    return cached(name, make) / "program"


def many_functions(count: int) -> list[str]:
    """`program N` calls a fiftieth of the functions, chosen by N."""
    sources = []
    for unit in range(UNITS):
        names = [f"component_{unit}_handle_request_{i}" for i in range(count // UNITS)]
        text = "".join(
            f"int {name}(int x) {{ int y = x + {i}; if (y & 1) y *= 3; return y; }}\n"
            for i, name in enumerate(names)
        )
        sources.append(
            f"{text}static int (*all[])(int) = {{{','.join(names)}}};\n"
            f"void unit{unit}(int n) {{\n"
            f"  for (int i = n % 50; i < {len(names)}; i += 50) all[i](n);\n}}\n"
        )
    calls = "".join(f"void unit{unit}(int); unit{unit}(atoi(v[1]));" for unit in range(UNITS))
    return [*sources, f"int atoi(const char *); int main(int c, char **v) {{ {calls} }}"]


def many_contexts(levels: int = 12, width: int = 250) -> list[str]:
    """`program COUNT SEED` allocates at the end of COUNT random paths through a call graph."""
    choose = random.Random(1).randrange
    text = """void *malloc(unsigned long); void free(void *); int atoi(const char *);
volatile char sink;
static inline __attribute__((always_inline)) void touch(unsigned long path) {
  char *volatile block = malloc(8 + path % 64); block[0] = sink; free(block);
}
"""
    for level in reversed(range(levels)):
        for index in range(width):
            cases = "".join(
                f"  case {way}: step_{level + 1}_{choose(width)}(path >> 2); break;\n"
                for way in range(4)
            )
            body = f"switch (path & 3) {{\n{cases}}}" if level < levels - 1 else "touch(path);"
            text += f"__attribute__((noinline)) void step_{level}_{index}(unsigned long path) {{\n"
            text += f"{body}\nsink++;\n}}\n"
    roots = ",".join(f"step_0_{index}" for index in range(width))
    text += f"""void (*roots[])(unsigned long) = {{{roots}}};
int main(int c, char **v) {{
  unsigned long state = atoi(v[2]);
  for (int i = atoi(v[1]); i--;)
    roots[i % {width}]((state = state * 6364136223846793005ul + 1442695040888963407ul) >> 30);
}}
"""
    return [text]
