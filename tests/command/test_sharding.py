"""Merging shards and then their results, by hand and on Dask."""
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from tests.profiles import instr_text, traces_text
from tests.support import PROFKIT, ROOT, profkit, write

TREE_MERGE = ROOT / "examples/dask/tree_merge.py"


def random_instr(rng):
    keys = rng.sample([(f"f{i % 30}", i**9) for i in range(70)], 25)
    targets = lambda: {f"f{i}": rng.randint(1, 3) for i in rng.sample(range(30), 4)}  # noqa: E731
    return instr_text({key: ([rng.randint(0, 9) for _ in range(3)], targets()) for key in keys})


def random_samples(rng):
    def function(name):
        a, b = rng.randint(1, 9), rng.randint(1, 9)
        inlinee = f" 3: f{rng.randrange(5)}:{b}\n  {rng.randrange(3)}: {b}\n"
        return f"{name}:{a + b}:1\n {rng.randrange(3)}: {a} f{rng.randrange(9)}:{a}\n{inlinee}"

    return "".join(function(f"f{i}") for i in rng.sample(range(40), 15))


def inputs(texts):
    return [write(f"in/{index:02}", text) for index, text in enumerate(texts)]


def merge(paths, *options):
    output = f"merged-{len(os.listdir())}"
    profkit("merge", *paths, *options, "-o", output)
    return Path(output)


def in_shards(paths, size, *options):
    return merge([merge(paths[at : at + size]) for at in range(0, len(paths), size)], *options)


@pytest.mark.parametrize(
    "make, options",
    [
        (random_instr, []),
        (random_instr, ["--sparse"]),
        (random_samples, []),
        (random_samples, ["--use-md5"]),
    ],
)
def test_shards_give_the_bytes_of_one_merge(make, options):
    rng = random.Random(7)
    paths = inputs(make(rng) for _ in range(12))
    whole = merge(paths, *options).read_bytes()
    for size in (1, 5, 11):
        assert in_shards(paths, size, *options).read_bytes() == whole


def test_saturated_counts_agree_too():
    paths = inputs(instr_text({"f": [2**63, 1]}) for _ in range(4))
    assert in_shards(paths, 3).read_bytes() == merge(paths).read_bytes()


def test_a_shard_keeps_only_255_values_of_a_site():
    common = {f"f{i}": 3 for i in range(255)}
    callees = {name: [1] for name in [*common, "rare"]}
    rare = instr_text({"main": ([1], {"rare": 2})} | callees)
    paths = inputs([instr_text({"main": ([1], common)} | callees), rare, rare])
    assert "rare:4" in merge(paths, "--text").read_text()
    assert "rare:" not in in_shards(paths, 2, "--text").read_text()


def test_a_shard_keeps_only_one_side_of_a_conflict():
    paths = inputs(instr_text({"f": counters}) for counters in ([1], [1], [5, 5], [1]))
    assert merge(paths, "--text").read_text().split()[-1] == "3"
    assert in_shards(paths, 2, "--text").read_text().split()[-1] == "2"


def test_traces_agree_while_the_reservoir_holds_them_all():
    paths = inputs(traces_text([[f"f{i}", "main"]]) for i in range(8))
    assert in_shards(paths, 3).read_bytes() == merge(paths).read_bytes()


# Its fifth call kills the worker that made it, which by then holds finished shards too.
KILLER = f"""#!/bin/sh
echo "$PPID" >> "{{folder}}/calls"
if [ "$(wc -l < "{{folder}}/calls")" -ge 5 ] && mkdir "{{folder}}/killed-once" 2>/dev/null; then
    kill -9 "$PPID"
fi
exec "{PROFKIT}" "$@"
"""


def test_dask_counts_each_input_once_although_a_worker_dies(tmp_path):
    from distributed import LocalCluster

    rng = random.Random(3)
    paths = inputs(random_instr(rng) for _ in range(24))
    killer = write("killer", KILLER.format(folder=tmp_path)).resolve()
    killer.chmod(0o755)
    settings = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "local_directory": str(tmp_path),
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster:
        command = [
            sys.executable,
            TREE_MERGE,
            "--scheduler",
            cluster.scheduler_address,
            "-o",
            "out",
        ]
        command += ["--shard-size=2", "--fan-in=3", f"--profkit={killer}"]
        subprocess.run([*command, "in"], check=True, timeout=120)
        assert Path("killed-once").exists()
        assert len(Path("calls").read_text().split()) > 12 + 4 + 2 + 1
        assert Path("out").read_bytes() == merge(paths).read_bytes()

        damaged = write("damaged", instr_text({"f": [1, 2]})[:-3])
        failed = subprocess.run(
            [*command, paths[0], damaged], capture_output=True, text=True, timeout=120
        )
        assert failed.returncode == 1 and "damaged" in failed.stderr
        assert Path("out").read_bytes() == merge(paths).read_bytes()
