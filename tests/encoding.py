"""Encodings that several profile formats share."""
import hashlib
from typing import Union


def key(name: Union[str, bytes]) -> int:
    """The number that stands for a name: the low half of its MD5."""
    text = name.encode() if isinstance(name, str) else name
    return int.from_bytes(hashlib.md5(text).digest()[:8], "little")


def uleb(*numbers: int) -> bytes:
    out = bytearray()
    for number in numbers:
        while number >= 0x80:
            out.append(number & 0x7F | 0x80)
            number >>= 7
        out.append(number)
    return bytes(out)


def padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 8)
