"""Reading back what a merge of instrumentation profiles holds."""
import json
from pathlib import Path

from tests.support import profkit


def shown(path, *options):
    return json.loads(profkit("show", "--json", *options, path).stdout)


def functions(path):
    return {function["name"]: function for function in shown(path)["functions"]}


def counters(path):
    return {name: function["counters"] for name, function in functions(path).items()}


def merged_counters(*arguments, **options):
    profkit("merge", "-o", "merged", *arguments, **options)
    return counters("merged")


def targets(function, site=0):
    return {value["name"]: value["count"] for value in function["call_targets"][site]}


def indexed_version(path):
    return Path(path).read_bytes()[8]
