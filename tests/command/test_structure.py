"""The rules that hold for the tree as a whole: layers, the ABI, and the words of messages."""
import re
from pathlib import Path

import pytest

from tests.support import ROOT, drop_in, profkit, run, write

LAYOUTS = ROOT / "tests/abi_layouts.txt"


def public_layouts():
    """For each public struct: its size, and the offset, type and name of each field."""
    flags = ["--target=x86_64-linux-gnu", "-ffreestanding", "-fsyntax-only", "-xc"]
    flags += ["-Xclang", "-fdump-record-layouts-complete"]
    dump = run("clang-22", *flags, ROOT / "include/profkit.h").stdout
    layouts = {}
    for name, body, size in re.findall(r"0 \| struct (pk_\w+)\n(.*?)\[sizeof=(\d+)", dump, re.S):
        layouts[name] = int(size), re.findall(r"^ *(\d+) \|   (\S.*) (\w+)$", body, re.M)
    return layouts


def test_options_end_in_reserved_bytes_and_no_padding():
    options = {name: each for name, each in public_layouts().items() if name.endswith("_options")}
    sized = {name: each for name, each in options.items() if each[1][0][2] == "size"}
    assert len(sized) > 20
    for name, (size, fields) in sized.items():
        offset, kind, last = fields[-1]
        assert (last, kind) == ("reserved", f"_Bool[{size - int(offset)}]"), name


def test_the_public_layouts_are_pinned():
    """A program that was built with these offsets must find them in every library of this soname.

    After adding a field in the place of reserved bytes, copy the file that this test writes.
    """
    lines = [
        f"{name} {size}: " + " ".join(f"{field}@{offset}" for offset, _, field in fields) + "\n"
        for name, (size, fields) in sorted(public_layouts().items())
    ]
    found = write(LAYOUTS.name, "".join(lines)).resolve()
    assert found.read_text() == LAYOUTS.read_text(), f"compare {found}"


def library_text():
    return "".join(path.read_text() for path in sorted((ROOT / "src").rglob("*.[ch]")))


def test_each_setting_in_a_message_is_an_option_of_the_command():
    commands = re.findall(r"^  (\w+) +- ", profkit("--help").stdout, re.M)
    helps = [profkit(name, "--help-hidden").stdout for name in commands]
    helps += [run(drop_in("llvm-cov"), name, "--help-hidden").stdout for name in ("show", "export")]
    known = set(re.findall(r"(?<=[ ,])--?([\w-]+)", " ".join(helps))) | {"profkit", *commands}
    table = (ROOT / "cli/common/spellings.c").read_text()
    exceptions = dict(re.findall(r'\{"(\w+)", "(.*?)"\}', table))
    names = set(re.findall(r"\b(?:SETTING|OPERATION)\((\w+)\)", library_text())) - {
        "field",
        "function",
    }
    names -= {"order", "profile", "profiles", "skip_names"}  # only a C caller can get these wrong
    assert len(names) > 20
    unknown = []
    for name in sorted(names):
        usual = f"profkit {name[3:]}" if name.startswith("pk_") else "--" + name.replace("_", "-")
        if not known.issuperset(re.sub(r"=\S*|(?<!\S)-+", "", exceptions.get(name, usual)).split()):
            unknown.append(name)
    assert not unknown, " ".join(unknown)


@pytest.mark.parametrize(
    "files, fault",
    [
        ({"src/base/a.c": '"ops/b.h"', "src/ops/b.h": "<stdio.h>"}, "ops is a higher layer"),
        ({"src/ops/x/p/a.h": '"ops/x/q/b.h"', "src/ops/x/q/b.h": '"ops/x/p/a.h"'}, "form a cycle"),
        ({"src/ops/a.h": '"ops/x/b.h"', "src/ops/x/b.h": '"ops/a.h"'}, "form a cycle"),
        ({"src/base/a.c": "<unistd.h>"}, "only for src/os/"),
        ({"src/object/a.c": "<gelf.h>"}, "only for src/dwarf/"),
        ({"cli/a.c": '"base/b.h"', "src/base/b.h": "<stdio.h>"}, "sees only os/"),
    ],
)
def test_the_layer_check_finds(files, fault):
    for name, header in files.items():
        write(Path(name), f"#include {header}\n")
    assert fault in run(ROOT / "scripts/check-layers", status=1).stderr
