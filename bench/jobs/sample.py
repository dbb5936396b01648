"""Converting, merging and showing the sample workload, uncompressed unless a job says so."""
from pathlib import Path
from typing import Iterator

from bench import rust_samples
from bench.corpus import cached, unpacked
from bench.harness import PROFDATA, Bench, Job, run

FIFTH = 0.2


def converted(name: str, suffix: str, *options: str) -> Path:
    source = unpacked("sample") / f"{name}.afdo"
    return cached(
        f"sample-{name}.{suffix}",
        lambda path: run(PROFDATA, "merge", "--sample", *options, source, "-o", path),
    )


def as_text(path: Path) -> bytes:
    return run(PROFDATA, "merge", "--sample", "--text", path)


def same_content(ours: Path, theirs: Path) -> bool:
    """LLVM writes the metadata section in the order of a hash table."""
    return as_text(ours) == as_text(theirs) and ours.stat().st_size == theirs.stat().st_size


def about_as_small(ours: Path, theirs: Path) -> bool:
    return as_text(ours) == as_text(theirs) and ours.stat().st_size <= 1.05 * theirs.stat().st_size


def jobs(bench: Bench) -> Iterator[Job]:
    merge = ["merge", "--sample", "-o", "OUT"]
    text = converted("all-tests", "txt", "--text")
    whole = converted("all-tests", "ext")
    hosts = [converted(f"host-{number}", "ext") for number in range(6)]
    contexts = converted("contexts", "ext")

    yield bench.both("text to ext-binary", [*merge, text], 10, FIFTH)
    yield bench.both("ext-binary to text", [*merge, "--text", whole], 10, FIFTH)
    yield bench.both("ext-binary to ext-binary", [*merge, whole], 12, FIFTH)
    yield bench.both("ext-binary to MD5 ext-binary", [*merge, "--use-md5", whole], 12, FIFTH)
    hashed = converted("all-tests", "md5", "--use-md5")
    yield bench.both("MD5 to MD5 ext-binary", [*merge, "--use-md5", hashed], 12, FIFTH)
    yield bench.both("merge seven profiles", [*merge, whole, *hosts], 12, FIFTH)
    plain = converted("all-tests", "bin", "--binary")
    yield bench.both("binary to ext-binary", [*merge, plain], 3, FIFTH)
    compress = [*merge, "--compress-all-sections", str(unpacked("sample") / "all-tests.afdo")]
    yield bench.both("compressed to compressed", compress, 3, FIFTH, about_as_small)
    layout = "--convert-sample-profile-layout"
    yield bench.both("flatten", [*merge, f"{layout}=flat", whole], 10, FIFTH)
    trim = ["--sample-merge-cold-context", "--sample-trim-cold-context"]
    trim += ["--profile-summary-cutoff-cold=990000"]
    nest = f"{layout}=nest"
    yield bench.both("contexts rewritten", [*merge, contexts], 10, agree=same_content)
    yield bench.both("contexts nested", [*merge, nest, contexts], 10)
    yield bench.both("contexts trimmed", [*merge, *trim, contexts], 10, agree=same_content)
    rust = rust_samples.text_profile()
    rust_ext = cached("rust-sampled.ext", lambda path: run(PROFDATA, *merge[:-1], path, rust))
    yield bench.both("a Rust program's samples, text to ext-binary", [*merge, rust], 18)
    yield bench.both(
        "a Rust program's samples, ext-binary to text", [*merge, "--text", rust_ext], 18
    )
    function = "--function=_ZN7testing8internal12UnitTestImpl11RunAllTestsEv"
    yield bench.both("show one function", ["show", "--sample", function, whole], 50, FIFTH)
    yield bench.both("show every function as JSON", ["show", "--sample", "--json", hosts[4]], 3)
