#!/usr/bin/python3
"""Merge profiles as a tree of `profkit merge` calls on a Dask cluster.

Every worker needs profkit and must see the inputs under the same paths. Partial results travel
through Dask, and a merge has no side effect, so Dask can redo whatever a dead worker held and
each input still counts exactly once.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import distributed
from dask.delayed import Delayed, delayed

T = TypeVar("T")


def batches(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def merge_files(profkit: str, paths: Sequence[str]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "merged")
        run = subprocess.run([profkit, "merge", "-o", output, *paths], stderr=subprocess.PIPE)
        messages = run.stderr.decode(errors="replace")
        if run.returncode != 0:
            raise RuntimeError(f"profkit merge ended with status {run.returncode}:\n{messages}")
        if messages:
            distributed.print(messages, end="", file=sys.stderr)  # shown by the client
        return output.read_bytes()


def merge_parts(profkit: str, parts: Sequence[bytes]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"part-{index}") for index in range(len(parts))]
        for path, part in zip(paths, parts):
            path.write_bytes(part)
        return merge_files(profkit, [str(path) for path in paths])


def merge_tree(profkit: str, paths: Sequence[str], shard_size: int, fan_in: int) -> Delayed:
    """The task graph. It keeps the inputs in order, so a conflict has the winner of one merge."""
    level: list[Delayed] = [
        delayed(merge_files)(profkit, shard) for shard in batches(paths, shard_size)
    ]
    while len(level) > 1:
        level = [delayed(merge_parts)(profkit, group) for group in batches(level, fan_in)]
    return level[0]


def list_files(inputs: Sequence[Path]) -> list[str]:
    files: list[Path] = []
    for path in inputs:
        files += sorted(p for p in path.rglob("*") if p.is_file()) if path.is_dir() else [path]
    return [str(path.absolute()) for path in files]


def replace_file(path: Path, content: bytes) -> None:
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        temporary.write_bytes(content)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="+", type=Path, help="profiles, or folders of them")
    parser.add_argument("-o", "--output", required=True, type=Path)
    parser.add_argument("--scheduler", help="its address (default: start a local cluster)")
    parser.add_argument("--shard-size", type=int, default=500, help="inputs for each first merge")
    parser.add_argument("--fan-in", type=int, default=16, help="results for each later merge")
    parser.add_argument("--profkit", default="profkit", help="the command on the workers")
    args = parser.parse_args()
    if args.shard_size < 1 or args.fan_in < 2:
        parser.error("--shard-size must be at least 1, and --fan-in at least 2")
    paths = list_files(args.inputs)
    if not paths:
        parser.error("the input folders hold no file")

    # profkit uses every core itself, so one local worker thread is enough.
    local = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    settings = {"address": args.scheduler} if args.scheduler else local
    try:
        with distributed.Client(**settings) as client:  # type: ignore[no-untyped-call]
            tree = merge_tree(args.profkit, paths, args.shard_size, args.fan_in)
            replace_file(args.output, client.compute(tree).result())
    except (RuntimeError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
