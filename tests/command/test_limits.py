"""Input past each limit in docs/limits.md is refused, in little memory and time."""
import lzma
import resource
import struct
import zlib
from pathlib import Path

import pytest

from tests import samples
from tests.gen_support import PROBES, build, script
from tests.memprof_samples import YAML
from tests.merged import merged_counters
from tests.encoding import key, uleb
from tests.raw_profiles import Function, raw
from tests.samples import ext_binary
from tests.support import is_sanitized, profkit, run, write
from tests.tree import EMULATOR

MIB = 1 << 20
MEMORY_CAP, PROCESSOR_SECONDS = 400 * MIB, 10
PACKERS = {"gzip": ["gzip"], "zstd": ["zstd"], "xz": ["xz", "-0"]}


def capped(*arguments, status):
    def cap():
        if not is_sanitized() and not EMULATOR:
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
            resource.setrlimit(resource.RLIMIT_CPU, (PROCESSOR_SECONDS, PROCESSOR_SECONDS))

    return profkit(*arguments, "-j2", "-o", "out", status=status, preexec_fn=cap)


def refusal(content, *command):
    message = capped(*(command or ["merge"]), write("in", content), status=1).stderr
    assert not Path("out").exists()
    return message


def packed(tool, data):
    return run(*PACKERS[tool], input=data, text=False).stdout


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return build(tmp_path_factory.mktemp("limits") / "app", PROBES)


@pytest.mark.parametrize("tool", PACKERS)
def test_a_packed_file_of_20_gib(tool):
    bomb = packed(tool, bytes(8 * MIB)) * 2560
    assert "limit of 512 MiB or 500 times its compressed size; if the file is sound" in refusal(
        bomb
    )


def test_a_packed_recording_does_not_fill_the_disk(app):
    bomb = packed("zstd", bytes(8 * MIB)) * 2560
    assert "limit of 512 MiB or 500 times" in refusal(bomb, "gen", "-b", app.path)


def test_a_real_profile_may_pack_beyond_the_ratio():
    profile = raw([Function("f", [7])], gap=24 * MIB)
    write("in", packed("zstd", profile))
    assert len(profile) > 5000 * Path("in").stat().st_size
    assert merged_counters("in") == {"f": [7]}


def test_the_window_of_a_packed_file():
    def zstd_with_window(bits):
        text = samples.BASE.encode()
        block = (len(text) << 3 | 1).to_bytes(3, "little") + text
        return b"\x28\xb5\x2f\xfd\0" + bytes([bits - 10 << 3]) + block

    assert "zstd window is over the limit of 256 MiB" in refusal(zstd_with_window(31))
    assert samples.as_text(write("in", zstd_with_window(28))) == samples.BASE

    xz = lzma.compress(b"f:1:1\n", preset=0)
    header = xz[12:16] + b"\x27" + xz[17:20]  # a dictionary of 3 GiB
    xz = xz[:12] + header + struct.pack("<I", zlib.crc32(header)) + xz[24:]
    assert "xz window is over the limit of 256 MiB" in refusal(xz)


def claim(size):
    """A compressed piece that is just long enough for zlib to hold that size."""
    return uleb(size, size // 1000) + bytes(size // 1000)


def test_a_compressed_section_of_a_sample_profile():
    profile = ext_binary([(samples.NAMES, 1, claim(2000 * MIB))])
    assert "limit of 32 MiB or 500 times" in refusal(profile)


@pytest.mark.parametrize("pieces", [1, 100])
def test_the_compressed_names_of_a_raw_profile(pieces):
    names = claim(2000 * MIB // pieces) * pieces
    profile = raw([Function("f", [1])])
    header, body = bytearray(profile[:128]), profile[128:-16]
    struct.pack_into("<Q", header, 72, len(names))
    assert "limit of 32 MiB or 500 times" in refusal(header + body + names + bytes(-len(names) % 8))


NAMED = {
    "raw": lambda name: raw([Function(name, [1])]),
    "instr text": lambda name: f"{name}\n1\n1\n1\n",
    "sample text": lambda name: f"{name}:1:1\n",
    "ext-binary": lambda name: ext_binary(
        [(samples.NAMES, 0, b"\1%s\0" % name.encode()), (samples.FUNCTIONS, 0, bytes(5))]
    ),
}


@pytest.mark.parametrize("form", NAMED)
def test_the_length_of_a_name(form):
    assert "over the limit of 16777216" in refusal(NAMED[form]("f" * (16 * MIB + 1)))


def nested_text(levels):
    return "f:0:0\n" + "".join(f"{' ' * level}1: f:0\n" for level in range(1, levels + 1))


def nested_binary(levels):
    body = uleb(0, 0) + uleb(0, 0, 1, 1, 0, 0) * levels + uleb(0, 0, 0)
    return ext_binary([(samples.NAMES, 0, b"\1f\0"), (samples.FUNCTIONS, 0, body)])


@pytest.mark.parametrize("make", [nested_text, nested_binary])
def test_levels_of_inlined_callees(make):
    assert "depth limit of 1000" in refusal(make(1001))
    capped("merge", write("in", make(1000)), status=0)


def test_a_context_that_is_too_deep_to_nest():
    context = "".join(f"[{'f:1 @ ' * callers}f]:1:1\n 1: 1\n" for callers in range(1002))
    assert "depth limit of 1000" in refusal(
        context, "merge", "--convert-sample-profile-layout=nest"
    )


def test_sections_and_cutoffs():
    assert "over the limit of 1024" in refusal(ext_binary([(77, 0, b"")] * 1025))
    summary = uleb(0, 0, 0, 0, 0, 129) + uleb(1, 1, 1) * 129
    assert "over the limit of 128" in refusal(ext_binary([(samples.SUMMARY, 0, summary)]))


def test_functions_that_share_counters():
    count, record_size = 2000, 64
    functions = [Function("f", [1] * count)] + [Function("f", [], i) for i in range(count)]
    profile = bytearray(raw(functions))
    (first,) = struct.unpack_from("<Q", profile, 128 + 16)
    for offset in range(0, len(functions) * record_size, record_size):
        struct.pack_into("<q", profile, 128 + offset + 16, first - offset)
        struct.pack_into("<I", profile, 128 + offset + 48, count)
    assert "more than the limit of 64 times" in refusal(profile)


def test_frames_in_a_call_stack():
    frame = "          - { Function: 0x10, LineOffset: 1, Column: 2, IsInlineFrame: true }\n"
    assert "more than 16384 frames" in refusal(YAML.replace(frame, frame * 16384))


def test_response_files():
    for level in range(65):
        write(f"deep{level}", f"@deep{level + 1}")
    for level in range(3):
        write(f"wide{level}", f"@wide{level + 1} " * 1000)
    write("wide3", "")
    for start in ("@deep0", "@wide0"):
        assert "limit of 64 levels" in refusal("", "merge", start)
    write("long", "x" * 100_000)
    assert "limit of 256 MiB" in refusal("", "merge", f"@{write('many', '@long ' * 90_000)}")


def test_a_line_of_a_recording(app):
    line = " 0x1600/0x1700/P/-/-/0 " * 800_000
    assert "no sample ends within 16 MiB" in refusal(f"1600 {line}\n", "gen", "-b", app.path)


def test_levels_of_pseudo_probes(app):
    scope = struct.pack("<Q", key("main")) + uleb(0, 1)
    write("probes", (scope + uleb(1)) * 100_000)
    run("llvm-objcopy-22", "--update-section=.pseudo_probe=probes", app.path, "app")
    assert "inlined more than 900 deep" in refusal(script(app).read_text(), "gen", "-b", "app")


def test_a_mangled_name_that_is_too_deep_matches_only_itself():
    def renamed(levels):
        write("symbols", f"_ZN5fresh1fE{'P' * levels}i\n")
        write("in", f"_ZN3old1fE{'P' * levels}i:1:1\n")
        capped("remap", "-r", write("rules", "name 3old 5fresh\n"), "-s", "symbols", "in", status=0)
        return "fresh" in samples.as_text("out")

    assert renamed(400) and not renamed(1_000_000)
