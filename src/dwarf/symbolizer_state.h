/* What the two halves of the symbolizer share. */
#ifndef DWARF_SYMBOLIZER_STATE_H
#define DWARF_SYMBOLIZER_STATE_H

#include "base/per_worker.h"
#include "base/u64_map.h"
#include "dwarf/code_entry.h"
#include "dwarf/line_table.h"
#include "dwarf/symbolizer.h"
#include "os/thread.h"

struct unit_lines {
    struct os_mutex lock;
    atomic_bool is_open;
    struct line_table table;
};

/* Code of one scope, including that of the scopes inlined into it. */
struct scope_extent {
    struct address_range range;
    uint32_t scope;
};

struct open_scope {
    size_t entry_depth;
    uint32_t scope;
};

struct symbolizer_worker {
    VEC(struct function_range) found;
    struct u64_map identity_of_origin; /* an entry's place in memory -> index into identities */
    VEC(struct function_identity) identities;

    const struct function_range *mapped; /* what scopes and spans describe */
    VEC(struct source_scope) scopes;
    VEC(struct source_span) spans;

    address_ranges ranges;
    VEC(struct open_scope) open_scopes;
    VEC(struct scope_extent) extents, covering;
    VEC(struct keyed) order;
    line_rows rows;
};

struct symbolizer_workers {
    PER_WORKER(struct symbolizer_worker) all;
};

static inline struct symbolizer_worker *worker_of(const struct symbolizer *symbolizer,
                                                  size_t worker)
{
    return per_worker_at(&symbolizer->workers->all, worker);
}

/* Reads an entry, with its ranges into worker->ranges and, if it has any, its whole identity. */
MUST_USE pk_error *worker_read_entry(struct symbolizer_worker *worker,
                                     const struct debug_unit *unit, Dwarf_Die *die,
                                     struct code_entry *entry);

static inline const char *identity_name(const struct function_identity *identity)
{
    const char *name = identity->linkage_name ? identity->linkage_name : identity->name;
    return name && *name ? name : NULL;
}

#endif
