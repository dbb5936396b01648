"""Runs of generated programs whose shapes differ from the reference workloads'."""
import random
from pathlib import Path
from typing import Callable

from bench.corpus import cached
from bench.harness import run
from bench.programs import build, many_functions
from tests.programs import record

COVERAGE = ["-fprofile-instr-generate", "-fcoverage-mapping"]


def runs_of(name: str, program: Callable[[], Path], count: int) -> Path:
    def make(folder: Path) -> None:
        built = program()
        for index in range(count):
            record(built, folder / f"{index:05}.profraw", index)

    return cached(name, make)


def rust_source(types: int) -> str:
    """Collections and trait objects over many types, so that most functions are generic ones."""
    text = "use std::collections::*;\ntrait Job { fn work(&self, n: u64) -> usize; }\n"
    for i in range(types):
        text += f"""#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct T{i}(u64, String);
impl Job for T{i} {{ fn work(&self, n: u64) -> usize {{
    let mut all: Vec<T{i}> = (0..n % 50).map(|x| T{i}(x * {i} % 17, self.1.clone())).collect();
    all.sort();
    let tree: BTreeMap<_, _> = all.iter().cloned().zip(0..).collect::<BTreeMap<T{i}, u32>>();
    let table: HashMap<_, _> = tree.into_iter().filter(|(key, _)| key.0 != n).collect();
    format!("{{:?}}", table.keys().max()).len()
}} }}
"""
    jobs = ", ".join(f"Box::new(T{i}({i}, String::new()))" for i in range(types))
    return f"""{text}fn main() {{
    let n: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let jobs: Vec<Box<dyn Job>> = vec![{jobs}];
    let some = jobs.iter().skip(n as usize % 7).step_by(7);
    std::hint::black_box(some.map(|j| j.work(n)).sum::<usize>());
}}
"""


def rust_runs(kind: str, flag: str) -> Path:
    def compile(program: Path) -> None:
        program.with_suffix(".rs").write_text(rust_source(60))
        run(
            "rustc",
            "--edition=2021",
            "--crate-name=jobs",
            flag,
            program.with_suffix(".rs"),
            "-o",
            program,
        )

    return runs_of(f"rust-{kind}-runs", lambda: cached(f"rust-{kind}", compile), 500)


def huge_function_runs() -> Path:
    branches = "".join(f"if (x % {2 + i % 97} == 0) sink += {i};\n" for i in range(20000))
    sources = [f"extern volatile int sink; void huge{i}(int x) {{\n{branches}}}" for i in range(6)]
    calls = "".join(f"void huge{i}(int); huge{i}(atoi(v[1]) + {i});" for i in range(6))
    sources.append(
        f"volatile int sink; int atoi(const char *); int main(int c, char **v) {{ {calls} }}"
    )
    return runs_of("huge-runs", lambda: build("huge", sources, COVERAGE[:1]), 500)


def tiny_runs() -> Path:
    return runs_of("tiny-runs", lambda: build("tiny", many_functions(16), COVERAGE), 10000)


def many_binaries_runs() -> Path:
    """300 programs, each of its own choice of 8 among 40 objects, run twice."""

    def make(folder: Path) -> None:
        units = [
            "".join(
                f"int module_{unit}_step_{i}(int x) {{ return x > {i} ? x : 1; }}\n"
                for i in range(400)
            )
            + f"__attribute__((constructor)) static void start(void) {{ module_{unit}_step_1(2); }}"
            for unit in range(40)
        ]
        objects = build("modules", [*units, "int main(void) {}"], COVERAGE).parent
        choose = random.Random(1)
        program = folder.with_name("program")
        for index in range(300):
            chosen = [objects / f"unit{unit}.o" for unit in [*choose.sample(range(40), 8), 40]]
            run("clang-22", *COVERAGE, "-fuse-ld=lld", "-Wl,--build-id", *chosen, "-o", program)
            for repeat in range(2):
                record(program, folder / f"{choose.randrange(10**9):09}.profraw", repeat)

    return cached("many-binaries-runs", make)
