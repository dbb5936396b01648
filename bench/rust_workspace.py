"""Ten Rust programs over real crates, Debian's, and their runs. Each is built once, offline."""
import os
import shutil
from pathlib import Path

from bench.corpus import cached
from bench.harness import run
from tests.programs import record

SOURCES = Path(__file__).with_name("rust")
DEBIAN_CRATES = "/usr/share/cargo/registry"
TASKS = ["search", "json", "parse_rust", "config", "markdown", "table", "links", "versions"]
TEST_PROGRAMS = 10


def main_source(tasks: list[str]) -> str:
    """`program SEED [ROUNDS]` runs the tasks on inputs made from the seed."""
    calls = " + ".join(f"toolbox::{task}(&mut words)" for task in tasks)
    return f"""fn main() {{
    let number = |n| std::env::args().nth(n).map_or(1, |word| word.parse().unwrap());
    let mut words = toolbox::Words(number(1));
    for _ in 0..number(2) {{
        std::hint::black_box({calls});
    }}
}}
"""


def build(name: str, rustflags: str, programs: dict[str, list[str]]) -> Path:
    """A directory with the programs, and their own sources in workspace/."""

    def make(directory: Path) -> None:
        # Coverage mappings and debug info name the sources, so these are built where they stay.
        workspace = cached(f"{name}-sources", lambda path: shutil.copytree(SOURCES, path))
        (workspace / "src/bin").mkdir(exist_ok=True)
        for program, tasks in programs.items():
            (workspace / f"src/bin/{program}.rs").write_text(main_source(tasks))
        target = directory.with_name("target")
        # With --target, build scripts are left uninstrumented.
        host = run("rustc", "-vV").decode().split("host: ")[1].split()[0]
        run(
            *["env", f"RUSTFLAGS=--cap-lints=allow {rustflags}", "cargo", "build", "--offline"],
            *["--config", 'source.crates-io.replace-with="debian"'],
            *["--config", f'source.debian.directory="{DEBIAN_CRATES}"'],
            *[f"--manifest-path={workspace}/Cargo.toml", f"--target-dir={target}"],
            *["--target", host],
        )
        directory.mkdir()
        os.symlink(workspace, directory / "workspace")
        for program in programs:
            (target / host / "debug" / program).rename(directory / program)

    return cached(name, make)


def coverage_programs() -> list[Path]:
    """Unoptimized, as tests are. Each uses five of the eight tasks, and so shares most crates."""
    programs = {
        f"test{i}": [TASKS[(i + step * (1 + i // 8 * 2)) % len(TASKS)] for step in range(5)]
        for i in range(TEST_PROGRAMS)
    }
    directory = build("rust-tests", "-Cinstrument-coverage", programs)
    return [directory / program for program in programs]


def coverage_runs() -> Path:
    """A directory with one raw profile of each test program."""

    def make(directory: Path) -> None:
        for seed, program in enumerate(coverage_programs()):
            record(program, directory / f"{program.name}.profraw", seed)

    return cached("rust-tests-runs", make)


def optimized_program(name: str, rustflags: str) -> Path:
    """One program with all the tasks."""
    return build(f"rust-{name}", f"-O -Cdebug-assertions=off {rustflags}", {"all": TASKS}) / "all"


def pgo_runs() -> Path:
    """A directory with 64 raw profiles of one program."""

    def make(directory: Path) -> None:
        program = optimized_program("instrumented", "-Cprofile-generate")
        for seed in range(64):
            record(program, directory / f"{seed:02}.profraw", seed, 3)

    return cached("rust-instrumented-runs", make)
