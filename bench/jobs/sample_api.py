"""What a compiler or a profile generator does with samples, beside LLVM's classes."""
import random
import re
from typing import Iterator

from bench.api import workloads
from bench.api.programs import Query
from bench.api.timing import query_job
from bench.harness import Bench, Job


def places(workload: str) -> Iterator[list[str]]:
    """Each line of a profile, as FUNCTION [SITE CALLEE]... LOCATION."""
    stack: list[list[str]] = []
    for line in workloads.sample(workload, "--text").read_text().splitlines():
        content = line.lstrip(" ")
        del stack[len(line) - len(content) :]
        if not stack:
            stack.append(re.split(r":([\d.]+) @ ", content.rsplit(":", 2)[0].strip("[]")))
        elif not content.startswith("!"):
            location, rest = content.split(": ", 1)
            if rest[0].isdigit():
                yield [word for frame in stack for word in frame] + [location]
            else:
                stack.append([location, rest.rsplit(":", 1)[0]])


def jobs(bench: Bench) -> Iterator[Job]:
    def job(name: str, setup: list[Query], *timed: Query) -> Job:
        return query_job(bench, name, 3, setup, *timed)

    lines: list[Query] = [["place", *place] for place in places("host-0")]
    variants: dict[str, list[str]] = {"plain": [], "MD5": ["--use-md5"]}
    for names, options in variants.items():
        loaded: list[Query] = [*lines, ["load-samples", workloads.sample("host-0", *options)]]
        yield job(f"each line of host-0 by its inline stack, {names}", loaded, ["count-places"])
    yield job("build host-0 line by line, and write it", lines, ["build-places"])

    rules = bench.scratch / "rules"
    rules.write_text("name 7testing 6checks\n")
    module = random.Random(1).sample(workloads.sample_functions("all-tests"), 200)
    renamed: list[Query] = [["define", name.replace("7testing", "6checks")] for name in module]
    load: Query = ["load-samples", workloads.sample("all-tests")]
    # No count is compared: LLVM misses one of the functions.
    yield job(
        "load 200 functions, remapped", [["rules", rules], *renamed], load, ["sample-summary"]
    )

    contexts = list({tuple(place[:-1]): place for place in places("contexts")}.values())
    known: list[Query] = [["load-samples", workloads.sample("contexts")]]
    found = [*known, *(["place", *place] for place in contexts)]
    yield job("track contexts, and find each", found, ["track"], ["count-contexts"])
    known += [["define", name] for name in sorted({place[-2] for place in contexts})]
    yield job("track contexts, and promote all", known, ["track"], ["promote-defined"])
