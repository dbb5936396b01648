/* The profiled binary: its code, and the functions that the code belongs to. */
#ifndef OPS_GEN_BINARY_BINARY_H
#define OPS_GEN_BINARY_BINARY_H

#include "base/hash.h"
#include "dwarf/symbolizer.h"
#include "formats/perf/address_map.h"
#include "ops/gen/binary/code.h"
#include "profkit/gen.h"

/* Contiguous code of one function. */
struct fragment {
    code_pos start, end;
    uint32_t function;
    uint32_t next; /* of the same function, or NO_INDEX */
    bool is_entry;
    const struct function_range *dwarf; /* NULL if only the symbol table has it */
};

static inline bool fragment_has_lines(const struct fragment *fragment)
{
    return fragment && fragment->dwarf && !fragment->dwarf->lacks_start_line;
}

/* All code under one name. */
struct function {
    struct str name;
    uint32_t first_fragment;
    bool has_other_name; /* in the symbol table */
};

static inline uint32_t setting_or(pk_gen_setting setting, uint32_t fallback)
{
    return setting.is_set ? setting.value : fallback;
}

enum { CODE_BLOCK_SIZE = 128 };

/* {0} is closed. It must not be moved while open. */
struct binary {
    const char *label; /* for warnings: the path if there are several binaries, and else NULL */
    struct object object;
    struct debug_info debug_info;
    struct symbolizer symbolizer;
    object_symbols symbols;
    struct code code;
    VEC(struct fragment) fragments; /* by start, without overlap */
    uint32_t
        *first_fragments; /* for each block of code: the first fragment that ends after its start */
    VEC(struct function) functions;
    struct perf_target target;
    uint64_t first_page, first_code_page;
    bool has_probes, is_flow_sensitive;
    bool has_plain_discriminators; /* they do not pack a base and a duplication factor */

    struct hash_index function_index;
    VEC(struct perf_segment) segments;
    char *real_path;
};

/* binary_close() is needed even if this fails. */
MUST_USE pk_error *binary_open(const pk_env *env, struct binary *binary, const pk_gen_binary *files,
                               const pk_gen_options *options);
void binary_close(struct binary *binary);

ERROR_MAKER pk_error *binary_lacks_debug_info(void);
/* With -gline-tables-only alone, the offsets of a function's lines cannot be known. */
ERROR_MAKER pk_error *binary_lacks_start_line(const struct binary *binary, const char *function);

/* The file that has the pseudo-probes, or NULL. */
const struct object *binary_probe_file(const struct binary *binary);

/* Fills in the fragments and the functions. */
MUST_USE pk_error *binary_list_functions(struct binary *binary, bool from_symbols_too);

/* The index of the first fragment that ends after `pos`. */
static inline size_t binary_fragment_from(const struct binary *binary, code_pos pos)
{
    size_t index = binary->first_fragments[pos / CODE_BLOCK_SIZE];
    while (index < binary->fragments.count && binary->fragments.items[index].end <= pos)
        index++;
    return index;
}

/* NULL if no function has that byte. */
static inline struct fragment *binary_fragment_at(const struct binary *binary, code_pos pos)
{
    size_t index = binary_fragment_from(binary, pos);
    bool found = index < binary->fragments.count && binary->fragments.items[index].start <= pos;
    return found ? &binary->fragments.items[index] : NULL;
}

/* NO_INDEX if no function has that byte. */
static inline uint32_t binary_function_at(const struct binary *binary, code_pos pos)
{
    const struct fragment *fragment = binary_fragment_at(binary, pos);
    return fragment ? fragment->function : NO_INDEX;
}

/* NULL if no function has the symbol's address. */
struct fragment *binary_fragment_of_symbol(const struct binary *binary,
                                           const struct object_symbol *symbol);

#endif
