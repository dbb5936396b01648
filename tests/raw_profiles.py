"""Raw profiles of any version, pointer size and byte order, built from the format's description."""
import struct
import zlib
from dataclasses import dataclass, field

from tests.encoding import key, padded, uleb

IR, CONTEXT, ENTRY_FIRST, BYTE_COVERAGE, TEMPORAL = (1 << bit for bit in (56, 57, 58, 60, 63))
BASE = 0x40000


@dataclass
class Function:
    name: str
    counters: list
    hash: int = 24
    bitmap: bytes = b""
    calls: list = field(default_factory=list)  # a {function's position or None: count} per site
    sizes: list = field(default_factory=list)  # a {size: count} per site


def value_data(order, function, address):
    calls = [{address(target): n for target, n in site.items()} for site in function.calls]
    kinds = [(kind, sites) for kind, sites in enumerate([calls, function.sizes]) if sites]
    body = b""
    for kind, sites in kinds:
        body += struct.pack(order + "II", kind, len(sites)) + padded(bytes(map(len, sites)))
        body += b"".join(struct.pack(order + "QQ", *pair) for s in sites for pair in s.items())
    return struct.pack(order + "II", 8 + len(body), len(kinds)) + body if kinds else b""


def header_words(version, ids, records, gap, counters, bitmap, names, deltas):
    counts = [records, counters] if version == 4 else [records, gap, counters, gap]
    counts += [bitmap, -bitmap % 8] * (version >= 9) + [0, 0, 0] * (version >= 11)
    words = counts + [names] + deltas[: 2 if version >= 9 else 1] + [BASE * 3]
    words += [0, 0, 2] if version >= 10 else [1]
    return [ids] * (version >= 7) + words + [ids] * (version == 6)


def name_chunk(names):
    text = "\1".join(names).encode()
    return uleb(len(text)) + uleb(len(zlib.compress(text))) + zlib.compress(text)


def raw(
    functions,
    version=10,
    flags=0,
    bits=64,
    order="<",
    slide=0,
    build_id=b"",
    gap=0,
    skew=0,
    chunks=None,
):
    """`slide` moves every run-time address, and `gap` pads the counters as continuous mode does."""
    pointer = "Q" if bits == 64 else "I"
    counter = "B" if flags & BYTE_COVERAGE else "Q"

    def address(position):
        return 7 if position is None else BASE * 2 + slide + 16 * position

    deltas = [BASE + slide, 0] if version < 8 else [BASE, BASE * 5]
    records, bitmap, values, counters = bytearray(), bytearray(), bytearray(), bytearray(skew)
    for position, function in enumerate(functions):
        origin = len(records) if version >= 8 else 0
        pointers = [deltas[0] + len(counters) - origin] + [0] * (version >= 11)
        pointers += [deltas[1] + len(bitmap) - origin] * (version >= 9)
        pointers += [address(position), slide]
        record = struct.pack(order + "QQ", key(function.name), function.hash)
        record += struct.pack(order + pointer * len(pointers), *(p % 2**bits for p in pointers))
        sites = [len(function.calls), len(function.sizes)] + [0, 0] * (version >= 10)
        record += struct.pack(order + "I" + "H" * len(sites), len(function.counters), *sites)
        records += padded(record + struct.pack(order + "I", len(function.bitmap)) * (version >= 9))
        counters += struct.pack(order + counter * len(function.counters), *function.counters)
        bitmap += function.bitmap
        values += value_data(order, function, address)

    names = b"".join(map(name_chunk, chunks or [[function.name for function in functions]]))
    ids = padded(struct.pack(order + "Q", len(build_id)) + build_id) if build_id else b""
    count = -(-len(counters) // struct.calcsize(counter))
    words = header_words(
        version, len(ids), len(functions), gap, count, len(bitmap), len(names), deltas
    )
    if counter == "B":
        words[4] += -count % 8
    magic = 0xFF6C70726F667281 if bits == 64 else 0xFF6C70726F665281
    header = struct.pack(f"{order}{2 + len(words)}Q", magic, flags | version, *words)
    sections = [records, bytes(gap), padded(counters), bytes(gap), padded(bitmap), padded(names)]
    return header + ids + b"".join(sections) + values
