/* Dividing a binary's code among named functions. */
#include "ops/gen/binary.h"
#include "symbol/name.h"

static pk_error *add_part(struct binary *binary, struct str name, uint64_t start, uint64_t end,
                          const struct function_range *dwarf)
{
    struct part part = {code_byte(&binary->code, start), code_from(&binary->code, end),
                        .next = (uint32_t)binary->parts.count, .dwarf = dwarf};
    if (!part.start || part.start >= part.end)
        return NULL;
    TRY_ALLOC(hash_index_reserve(&binary->function_index, 1));
    struct hash_probe probe =
        hash_index_probe(&binary->function_index, hash_bytes(name.data, name.size));
    do
        part.function = hash_probe_next(&probe);
    while (part.function != NO_INDEX &&
           !str_equal(binary->functions.items[part.function].name, name));
    if (part.function == NO_INDEX) {
        part.function = (uint32_t)binary->functions.count;
        TRY_ALLOC(vec_push(&binary->functions, (struct function){name, .first_part = NO_INDEX}));
        hash_index_insert(&binary->function_index, &probe, part.function);
    }
    TRY_ALLOC(vec_push(&binary->parts, part));
    return NULL;
}

/* Until the parts are linked, `next` is the order in which they were found. */
static int compare_parts(const void *left, const void *right)
{
    const struct part *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->next, b->next);
}

/* Of sorted parts that overlap, the later start wins; of aliases, the first. */
static void drop_overlaps(struct binary *binary)
{
    struct part *parts = binary->parts.items;
    size_t kept = 0;
    for (size_t i = 0; i < binary->parts.count; i++) {
        if (kept && parts[kept - 1].start == parts[i].start)
            continue;
        if (kept)
            parts[kept - 1].end = MIN(parts[kept - 1].end, parts[i].start);
        parts[kept++] = parts[i];
    }
    binary->parts.count = kept;
}

static pk_error *index_parts(struct binary *binary)
{
    drop_overlaps(binary);
    size_t count = 1 + (binary->code.end / CODE_BLOCK_SIZE);
    if (!binary->first_parts)
        TRY_ALLOC(binary->first_parts = NEW_ARRAY(uint32_t, count));
    for (uint32_t block = 0, part = 0; block < count; block++) {
        while (part < binary->parts.count &&
               binary->parts.items[part].end <= block * CODE_BLOCK_SIZE)
            part++;
        binary->first_parts[block] = part;
    }
    return NULL;
}

struct part *binary_part_of_symbol(const struct binary *binary, const struct object_symbol *symbol)
{
    return symbol->section ? binary_part_at(binary, code_byte(&binary->code, symbol->address))
                           : NULL;
}

static pk_error *add_functions_without_dwarf(struct binary *binary)
{
    AUTO_FREE VEC(const struct object_symbol *) missing = {0};
    for (size_t i = 0; i < binary->symbols.count; i++) {
        const struct object_symbol *symbol = &binary->symbols.items[i];
        if (symbol->kind != SYMBOL_FUNCTION || !symbol->size)
            continue;
        const struct part *part = binary_part_of_symbol(binary, symbol);
        if (!part) {
            TRY_ALLOC(vec_push(&missing, symbol));
            continue;
        }
        struct function *function = &binary->functions.items[part->function];
        function->has_other_name |=
            !str_equal(function->name, strip_symbol_suffixes(str_of(symbol->name)));
    }
    for (size_t i = 0; i < missing.count; i++) {
        const struct object_symbol *symbol = missing.items[i];
        TRY(add_part(binary, strip_symbol_suffixes(str_of(symbol->name)), symbol->address,
                     saturating_add(symbol->address, symbol->size), NULL));
    }
    if (binary->parts.count)
        qsort(binary->parts.items, binary->parts.count, sizeof(struct part), compare_parts);
    return index_parts(binary);
}

/* Of several parts, the entry is the one whose symbol has the function's own name. */
static void mark_entries(struct binary *binary)
{
    for (size_t i = 0; i < binary->symbols.count; i++) {
        const struct object_symbol *symbol = &binary->symbols.items[i];
        struct part *part = binary_part_of_symbol(binary, symbol);
        if (!part || part->is_entry)
            continue;
        const struct function *function = &binary->functions.items[part->function];
        part->is_entry = binary->parts.items[function->first_part].next == NO_INDEX ||
                         str_equal(function->name, strip_clone_suffixes(str_of(symbol->name)));
    }
}

pk_error *binary_list_functions(struct binary *binary, bool from_symbols_too)
{
    for (size_t i = 0; i < binary->symbolizer.ranges.count; i++) {
        const struct function_range *range = &binary->symbolizer.ranges.items[i];
        TRY(add_part(binary, str_of(range->name), range->start, range->end, range));
    }
    TRY(index_parts(binary));
    if (from_symbols_too)
        TRY(add_functions_without_dwarf(binary));
    for (size_t i = binary->parts.count; i--;) {
        struct function *function = &binary->functions.items[binary->parts.items[i].function];
        binary->parts.items[i].next = function->first_part;
        function->first_part = (uint32_t)i;
    }
    mark_entries(binary);
    return NULL;
}
