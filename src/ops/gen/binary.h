/* The profiled binary: its code, and the functions that the code belongs to. */
#ifndef OPS_GEN_BINARY_H
#define OPS_GEN_BINARY_H

#include "base/hash.h"
#include "dwarf/symbolizer.h"
#include "formats/perf/address_map.h"
#include "ops/gen/code.h"
#include "profkit/gen.h"

/* Contiguous code of one function. */
struct part {
    code_pos start, end;
    uint32_t function;
    uint32_t next; /* of the same function, or NO_INDEX */
    bool is_entry;
    const struct function_range *dwarf; /* NULL if only the symbol table has it */
};

/* All code under one name. */
struct function {
    struct str name;
    uint32_t first_part;
    bool has_other_name; /* in the symbol table */
};

enum { CODE_BLOCK_SIZE = 128 };

/* {0} is closed. It must not be moved while open. */
struct binary {
    struct object object;
    struct debug_info debug_info;
    struct symbolizer symbolizer;
    object_symbols symbols;
    struct code code;
    VEC(struct part) parts; /* by start, without overlap */
    uint32_t *first_parts;  /* for each block of code: the first part that ends after its start */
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
MUST_USE pk_error *binary_open(const pk_env *env, struct binary *binary, const char *path,
                               const pk_gen_options *options);
void binary_close(struct binary *binary);

/* The file that has the pseudo-probes, or NULL. */
const struct object *binary_probe_file(const struct binary *binary);

/* Fills in the parts and the functions. */
MUST_USE pk_error *binary_list_functions(struct binary *binary, bool from_symbols_too);

/* The index of the first part that ends after `pos`. */
static inline size_t binary_part_from(const struct binary *binary, code_pos pos)
{
    size_t index = binary->first_parts[pos / CODE_BLOCK_SIZE];
    while (index < binary->parts.count && binary->parts.items[index].end <= pos)
        index++;
    return index;
}

/* NULL if no function has that byte. */
static inline struct part *binary_part_at(const struct binary *binary, code_pos pos)
{
    size_t index = binary_part_from(binary, pos);
    bool found = index < binary->parts.count && binary->parts.items[index].start <= pos;
    return found ? &binary->parts.items[index] : NULL;
}

/* NO_INDEX if no function has that byte. */
static inline uint32_t binary_function_at(const struct binary *binary, code_pos pos)
{
    const struct part *part = binary_part_at(binary, pos);
    return part ? part->function : NO_INDEX;
}

/* NULL if no function has the symbol's address. */
struct part *binary_part_of_symbol(const struct binary *binary, const struct object_symbol *symbol);

#endif
