/* The source names of C++ and Rust symbols. Both forms also take Mach-O's extra underscore. */
#ifndef SYMBOL_DEMANGLE_H
#define SYMBOL_DEMANGLE_H

#include "base/buffer.h"

/* A few bytes of a mangled name can stand for gigabytes, so no demangled name is longer. */
enum { MAX_DEMANGLED_SIZE = 16 << 10 };

/*
 * Appends the form for tables: no return type, a file prefix as " [FILE]" at the end, and "..."
 * where the name is too long. Any other name is appended as it is, and gives false.
 */
bool demangle(struct str name, struct buffer *to);

/*
 * Appends what c++filt gives for C++ and rustfilt for Rust, with a file prefix left in place. A
 * name that is not mangled, or is too long to give whole, is appended as it is, and gives false.
 */
bool demangle_full(struct str name, struct buffer *to);

#endif
