/*
 * From addresses to source lines and inlined calls. Opening lists the functions; the rest of a
 * function's DWARF is read only when it is asked for. Calls with different workers may run at once.
 */
#ifndef DWARF_SYMBOLIZER_H
#define DWARF_SYMBOLIZER_H

#include "dwarf/debug_info.h"

/* One contiguous part of a function. */
struct function_range {
    uint64_t start, end;
    const char *name; /* the linkage name, or else the plain one */
    uint64_t entry;   /* its offset, for debug_info_entry() */
    uint32_t unit;
    /* As -gline-tables-only leaves it without -fdebug-info-for-profiling: offsets are unknown. */
    bool lacks_start_line;
};

/* {0} is closed. Names live as long as the debug info, which must outlive it. */
struct symbolizer {
    struct debug_info *info;
    VEC(struct function_range) ranges;  /* by start; of those that share one, the first */
    VEC(struct function_range) missing; /* the code of .dwo files that are missing, named by them */

    uint64_t lowest_code, highest_code;
    struct unit_lines *lines;
    struct symbolizer_workers *workers;
    size_t line_count;
};

/* symbolizer_close() is needed even if this fails. Use the env that opened the debug info. */
MUST_USE pk_error *symbolizer_open(const pk_env *env, struct symbolizer *symbolizer,
                                   struct debug_info *info);
void symbolizer_close(struct symbolizer *symbolizer);

/* The range that holds an address, or NULL. */
const struct function_range *symbolizer_find(const struct symbolizer *symbolizer, uint64_t address);

enum { MAX_INLINE_DEPTH = 900 };

/* The function, which is scope 0, or a call inlined into it. A parent precedes its children. */
struct source_scope {
    const char *name; /* NULL if the DWARF has none */
    uint32_t parent, start_line;
    uint32_t call_line, call_column, call_discriminator;
};

/* The code from this address up to the next span's, or to the end of the range. */
struct source_span {
    uint64_t address;
    uint32_t scope, line, column, discriminator, file; /* line 0 stands for none */
};

struct source_map {
    const struct source_scope *scopes;
    const struct source_span *spans; /* the first is at the start of the range */
    size_t scope_count, span_count;
};

/*
 * Indexes a unit's lines, if that is not done. Threads that map its functions wait for this, so
 * call it first, for many units at once.
 */
MUST_USE pk_error *symbolizer_prepare(struct symbolizer *symbolizer, size_t unit);

/* The map of one of the ranges, valid until this worker's next call. */
MUST_USE pk_error *symbolizer_map(struct symbolizer *symbolizer, unsigned worker,
                                  const struct function_range *range, struct source_map *map);

struct source_frame {
    const char *name; /* or NULL */
    uint32_t start_line, line, column, discriminator;
};

/* The caller frees `frames` with vec_free(). */
struct inline_stack {
    VEC(struct source_frame) frames; /* innermost first; none if no function has the address */
    uint32_t unit, file;             /* of the innermost, for file_table_read() */
};

/* Replaces the content of *stack. Asking in order of address maps each function once. */
MUST_USE pk_error *symbolizer_stack(struct symbolizer *symbolizer, unsigned worker,
                                    uint64_t address, struct inline_stack *stack);

#endif
