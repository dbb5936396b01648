"""Programs for other systems, linked by lld with no library. They are read, and never run."""
from tests.support import run

MACOS, INTEL_MAC = "arm64-apple-macos11", "x86_64-apple-macos11"
WINDOWS, WINDOWS_32 = "x86_64-windows-msvc", "i686-windows-msvc"
WASM = "wasm32-wasip1"


def cross_build(triple, source, output, *flags, link=()):
    """Leaves the object file as OUTPUT.o. An instrumented source defines the runtime's symbol."""
    unit = f"{output}.o"
    run("clang-22", f"--target={triple}", *flags, "-c", source, "-o", unit)
    if "apple" in triple:
        system = ["-arch", triple.split("-")[0], "-platform_version", "macos", "11", "11"]
        run("ld64.lld-22", *system, "-undefined", "dynamic_lookup", *link, unit, "-o", output)
    elif "windows" in triple:
        system = ["/entry:main", "/subsystem:console", "/nodefaultlib", "/force:unresolved"]
        run("lld-link-22", *system, "/build-id", *link, unit, f"/out:{output}")
    else:
        linker = "wasm-ld-22" if triple == WASM else "ld.lld-22"
        run(linker, "--no-gc-sections", "--build-id", "-e", "main", *link, unit, "-o", output)
    return output
