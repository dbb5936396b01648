"""A program that allocates, and a YAML profile that uses every part of the format."""
import os

from tests.programs import build
from tests.support import run

FLAGS = ["--driver-mode=g++", "-O1", "-g", "-fdebug-info-for-profiling", "-fno-omit-frame-pointer"]
HEAP = """extern "C" {
int atoi(const char *);
static inline __attribute__((always_inline)) char *wrap(int n) { return new char[n]; }
__attribute__((noinline, disable_tail_calls)) char *grab(int n) { return wrap(n); }
__attribute__((noinline)) void busy(int n) {
  volatile char *p = grab(n);
  for (int i = 0; i < n; i++) p[i] = 1;
  delete[] p;
}
int main(int argc, char **argv) {
  char *volatile idle = grab(512);
  for (int i = atoi(argv[1]); i--;) busy(16);
  delete[] idle;
}
}
"""

YAML = """\
HeapProfileRecords:
  - GUID:            0x10
    AllocSites:
      - Callstack:
          - { Function: 0x10, LineOffset: 1, Column: 2, IsInlineFrame: true }
          - { Function: 0xffffffffffffffff, LineOffset: 4294967295, Column: 123,\x20
              IsInlineFrame: false }
        MemInfoBlock:
          AllocCount:      2
          TotalSize:       64
          TotalLifetime:   400000
          TotalLifetimeAccessDensity: 1
    CallSites:
      - Frames:
          - { Function: 0x10, LineOffset: 3, Column: 4, IsInlineFrame: false }
        CalleeGuids:     [ 0x20, 0x30 ]
DataAccessProfiles:
  SampledRecords:
    - Symbol:          table
      AccessCount:     9
      Locations:
        - FileName:        'src/it''s.c'
          Line:            7
        - FileName:        "größe.c"
          Line:            8
    - Hash:            5
      AccessCount:     3
  KnownColdSymbols:
    - '12'
    - unused
  KnownColdStrHashes: [ 1, 2 ]
...
"""
HEAP_YAML = YAML[: YAML.index("DataAccessProfiles")]


def build_heap(path, *flags):
    return build(path, HEAP, *FLAGS, "-fmemory-profile", *flags)


def raw_profile(program, *arguments):
    environment = {**os.environ, "MEMPROF_OPTIONS": "log_path=stdout"}
    return run(program, *arguments, env=environment, text=False).stdout
