"""Sample profiles for tests: seeded random text, and ext-binary files taken apart by section."""
import random
import re
import struct
from pathlib import Path

from tests.encoding import key
from tests.support import profkit, write

BASE = "work:300:10\n 1: 100\n 2: 150 leaf:150\n 3: inl:50\n  1: 50\nleaf:150:150\n 1: 150\n"
EXT_MAGIC = bytes.fromhex("84e4d0b1f4c994a85367")
SUMMARY, NAMES, SYMBOLS, OFFSETS, METADATA, CONTEXTS, FUNCTIONS = 1, 2, 3, 4, 5, 6, 32


def sections(path):
    """(type, flags, content) for each entry of the section table."""
    data = Path(path).read_bytes()
    (count,) = struct.unpack_from("<Q", data, len(EXT_MAGIC))
    entries = struct.iter_unpack("<4Q", data[18:][: 32 * count])
    return [(kind, flags, data[offset:][:size]) for kind, flags, offset, size in entries]


def ext_binary(parts):
    offset = 18 + 32 * len(parts)
    table = EXT_MAGIC + struct.pack("<Q", len(parts))
    for kind, flags, content in parts:
        table += struct.pack("<4Q", kind, flags, offset, len(content))
        offset += len(content)
    return table + b"".join(content for _, _, content in parts)


def as_text(*arguments):
    return profkit("merge", "--text", *arguments).stdout


def convert(text, name, *options):
    profkit("merge", write("source.txt", text), *options, "-o", name)
    return name


def with_spaces(path):
    """The file for LLVM, which reads the line `1:100` as a count of 0 and so needs `1: 100`."""
    data = Path(path).read_bytes()
    spaced = re.sub(rb"(?m)^( +[0-9.]+:)(?=[0-9])", rb"\1 ", data)
    return path if spaced == data or b"\0" in data else write("spaced", spaced)


def random_text(seed, functions=12, contexts=False, probes=False, vtables=False):
    """Unsorted and with repeats. Totals are sums of lines, as GCC's format needs."""
    rng = random.Random(seed)
    names = [f"_Z{index}f" for index in range(functions)] + ["a::b(int, c)", "größe"]

    def location():
        return f"{rng.choice([0, 1, 2, 3, 200, 65535])}{rng.choice(['', '', '.1', '.300'])}"

    def targets():
        return "".join(
            f" {name}:{rng.randrange(4)}" for name in rng.sample(names, rng.randrange(4))
        )

    def body(name, depth):
        total, text = 0, ""
        for _ in range(rng.randrange(1, 5)):
            count, place = rng.getrandbits(rng.choice([3, 12, 40])), location()
            total += count
            text += f"{' ' * depth}{place}: {count}{targets()}\n"
            if vtables and rng.random() < 0.3:
                text += (
                    f"{' ' * depth}{place}: vtables _ZTV1B:1 _ZTV{rng.randrange(2, 5)}:{count}\n"
                )
        for _ in range(0 if contexts else rng.randrange(max(1, 4 - depth))):
            callee = rng.choice(names)
            inner_total, inner = body(callee, depth + 1)
            total += inner_total
            text += f"{' ' * depth}{location()}: {callee}:{inner_total}\n{inner}"
        return total, text + (f"{' ' * depth}!CFGChecksum: {key(name)}\n" if probes else "")

    text = ""
    for _ in range(functions):
        name = header = rng.choice(names[:functions])
        if contexts:
            callers = [f"{rng.choice(names[:2])}:{rng.randrange(2)} @ " for _ in range(3)]
            header = f"[{''.join(callers[:rng.randrange(4)])}{name}]"
        total, lines = body(name, 1)
        text += f"{header}:{total}:{rng.randrange(9)}\n{lines}"
    return text
