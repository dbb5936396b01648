/* Readable names, for display only. */
#ifndef SYMBOL_DEMANGLE_H
#define SYMBOL_DEMANGLE_H

#include "base/buffer.h"

/* A few bytes of a mangled name can stand for gigabytes, so the text ends in "..." past this. */
enum { MAX_DEMANGLED_SIZE = 16 << 10 };

/* Instrumentation profiles put "FILE;" or "FILE:" before the name of a static function. */
struct str without_file_prefix(struct str name);

/*
 * Appends a C++ or Rust function's source name. A file prefix becomes " [FILE]" at the end. Any
 * other name is appended as it is, and gives false.
 */
bool demangle(struct str name, struct buffer *to);

#endif
