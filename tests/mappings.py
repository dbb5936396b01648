"""Coverage mappings in LLVM's test format, for versions and faults that no compiler here writes."""
import struct
import zlib

from tests.encoding import key, padded, uleb

BRANCH, DECISION, CONDITION = 4 << 3, 5 << 3, 6 << 3


def counter(index):
    return index << 2 | 1


def difference(index):
    return index << 2 | 2


def expansion(scope):
    return scope << 3 | 4


def key_of(data):
    return struct.pack("<Q", key(data))


def body(*scopes, expressions=()):
    """Each scope is (path index, regions), and each region (head numbers, start, end)."""
    numbers = [len(scopes), *(path for path, _ in scopes), len(expressions)]
    numbers += [operand for pair in expressions for operand in pair]
    for _, regions in scopes:
        numbers.append(len(regions))
        previous = 0
        for head, (line, column), (end_line, end_column) in regions:
            numbers += [*head, line - previous, column, end_line - line, end_column]
            previous = line
    return uleb(*numbers)


def mapping(paths, functions, version=7, compressed=False):
    """`functions` has (name, hash, body). From version 6, the first path is a directory."""
    strings = b"".join(uleb(len(path)) + path.encode() for path in paths)
    stored = zlib.compress(strings) if compressed else b""
    sizes = uleb(len(strings)) + uleb(len(stored)) if version >= 4 else b""
    files = uleb(len(paths)) + sizes + (stored or strings)
    names = b"\1".join(name.encode() for name, _, _ in functions)
    records = bodies = covfun = b""
    for name, hash, data in functions:
        name_key = key_of(name.encode())
        if version == 1:
            name_key = struct.pack("<QI", 4096 + names.index(name.encode()), len(name))
        record = name_key + struct.pack("<IQ", len(data), hash)
        if version >= 4:
            covfun += padded(record + key_of(files) + data)
        else:
            records, bodies = records + record, bodies + data
    if version > 1:
        names = uleb(len(names)) + b"\0" + names
    count = len(functions) if records else 0
    covmap = struct.pack("<4I", count, len(files), len(bodies), version - 1)
    covmap += records + files + bodies
    start = b"llvmcovm" + struct.pack("<Q", 1) + uleb(len(names)) + uleb(4096) + names
    whole = padded(start + uleb(len(covmap))) + covmap
    return padded(whole) + covfun if covfun else whole


SOURCE = """#define TWICE(x) ((x) + (x))
int f(int a, int b) {
  if (a && b)
    return TWICE(a);
  return 0;
}
"""


def example_body(path, bitmap_place=3):
    """That of SOURCE. LLVM 18 gives a decision's first byte, and later versions its end bit."""
    own = [
        ([counter(0)], (2, 21), (6, 2)),
        ([DECISION, bitmap_place, 2], (3, 7), (3, 13)),
        ([CONDITION, counter(2), difference(0), 1, 2, 0], (3, 7), (3, 8)),
        ([CONDITION, counter(1), difference(1), 2, 0, 0], (3, 12), (3, 13)),
        ([counter(1)], (4, 5), (4, 20)),
        ([expansion(1)], (4, 12), (4, 17)),
        ([difference(2)], (5, 3), (5, 11)),
    ]
    macro = [([counter(1)], (1, 18), (1, 29))]
    expressions = [(counter(0), counter(2)), (counter(2), counter(1)), (counter(0), counter(1))]
    return body((path, own), (path, macro), expressions=expressions)


def example_profile(bitmap):
    """Five calls, of which three had `a` true and two had both."""
    return f"f\n7\n3\n5\n2\n3\n$1\n{bitmap:#x}\n"
