"""A small program with coverage in each format, its object file, and files of several objects."""
import os
import sys

from tests.objects import INTEL_MAC, MACOS, WASM, WINDOWS, WINDOWS_32, cross_build
from tests.support import run, write

os.chdir(sys.argv[1])
source = write("a.c", "int __llvm_profile_runtime;\nint main(void) { return 0; }\n")
for name, triple, link in [
    ("elf", "powerpc-linux-gnu", ["-N"]),
    ("macho", MACOS, []),
    ("intel", INTEL_MAC, []),
    ("pe", WINDOWS, ["/debug:symtab"]),
    ("pe32", WINDOWS_32, []),
    ("wasm", WASM, []),
]:
    cross_build(triple, source, name, "-fprofile-instr-generate", "-fcoverage-mapping", link=link)
source.unlink()
os.rename("pe32.o", "a_name_of_over_16_bytes.o")
run("llvm-ar-22", "rc", "--format=gnu", "gnu.a", "elf.o", "a_name_of_over_16_bytes.o")
run("llvm-ar-22", "rc", "--thin", "thin.a", "elf.o")
run("llvm-libtool-darwin-22", "-static", "-o", "universal.a", "macho.o", "intel.o")
