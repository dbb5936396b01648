/* Dividing a binary's code among named functions. */
#include "ops/gen/binary/binary.h"

#include "base/search.h"
#include "base/sort.h"
#include "symbol/name.h"

static pk_error *add_fragment(struct binary *binary, struct str name, uint64_t start, uint64_t end,
                              const struct function_range *dwarf)
{
    struct fragment fragment = {code_byte(&binary->code, start), code_from(&binary->code, end),
                                .next = (uint32_t)binary->fragments.count, .dwarf = dwarf};
    if (!fragment.start || fragment.start >= fragment.end)
        return NULL;
    TRY_ALLOC(HASH_FIND_OR_PUSH(&binary->function_index, &binary->functions,
                                hash_bytes(name.data, name.size), fragment.function,
                                str_equal(binary->functions.items[fragment.function].name, name),
                                (struct function){name, .first_fragment = NO_INDEX}));
    TRY_ALLOC(vec_push(&binary->fragments, fragment));
    return NULL;
}

/* Until the fragments are linked, `next` is the order in which they were found. */
static int compare_fragments(const void *left, const void *right)
{
    const struct fragment *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->next, b->next);
}

/* Of sorted fragments that overlap, the later start wins; of aliases, the first. */
static void drop_overlaps(struct binary *binary)
{
    struct fragment *fragments = binary->fragments.items;
    size_t kept = 0;
    for (size_t i = 0; i < binary->fragments.count; i++) {
        if (kept && fragments[kept - 1].start == fragments[i].start)
            continue;
        if (kept)
            fragments[kept - 1].end = MIN(fragments[kept - 1].end, fragments[i].start);
        fragments[kept++] = fragments[i];
    }
    binary->fragments.count = kept;
}

static pk_error *index_fragments(struct binary *binary)
{
    drop_overlaps(binary);
    size_t count = 1 + (binary->code.end / CODE_BLOCK_SIZE);
    if (!binary->first_fragments)
        TRY_ALLOC(binary->first_fragments = NEW_ARRAY(uint32_t, count));
    for (uint32_t block = 0, fragment = 0; block < count; block++) {
        while (fragment < binary->fragments.count &&
               binary->fragments.items[fragment].end <= block * CODE_BLOCK_SIZE)
            fragment++;
        binary->first_fragments[block] = fragment;
    }
    return NULL;
}

struct fragment *binary_fragment_of_symbol(const struct binary *binary,
                                           const struct object_symbol *symbol)
{
    return symbol->section ? binary_fragment_at(binary, code_byte(&binary->code, symbol->address))
                           : NULL;
}

static pk_error *add_functions_without_dwarf(struct binary *binary)
{
    AUTO_FREE VEC(const struct object_symbol *) missing = {0};
    for (size_t i = 0; i < binary->symbols.count; i++) {
        const struct object_symbol *symbol = &binary->symbols.items[i];
        if (symbol->kind != SYMBOL_FUNCTION || !symbol->size)
            continue;
        const struct fragment *fragment = binary_fragment_of_symbol(binary, symbol);
        if (!fragment) {
            TRY_ALLOC(vec_push(&missing, symbol));
            continue;
        }
        struct function *function = &binary->functions.items[fragment->function];
        function->has_other_name |=
            !str_equal(function->name, strip_symbol_suffixes(str_of(symbol->name)));
    }
    for (size_t i = 0; i < missing.count; i++) {
        const struct object_symbol *symbol = missing.items[i];
        TRY(add_fragment(binary, strip_symbol_suffixes(str_of(symbol->name)), symbol->address,
                         saturating_add(symbol->address, symbol->size), NULL));
    }
    if (binary->fragments.count)
        qsort(binary->fragments.items, binary->fragments.count, sizeof(struct fragment),
              compare_fragments);
    return index_fragments(binary);
}

/* Of several fragments, the entry is the one whose symbol has the function's own name. */
static void mark_entries(struct binary *binary)
{
    for (size_t i = 0; i < binary->symbols.count; i++) {
        const struct object_symbol *symbol = &binary->symbols.items[i];
        struct fragment *fragment = binary_fragment_of_symbol(binary, symbol);
        if (!fragment || fragment->is_entry)
            continue;
        const struct function *function = &binary->functions.items[fragment->function];
        fragment->is_entry = binary->fragments.items[function->first_fragment].next == NO_INDEX ||
                             str_equal(function->name, strip_clone_suffixes(str_of(symbol->name)));
    }
}

static bool is_mangled(struct str name)
{
    return str_starts_with(name, STR("_Z"));
}

static struct str without_suffixes(const char *symbol)
{
    struct str name = str_of(symbol);
    return str_take_until(&name, '.');
}

/* The symbols of functions, by address. */
typedef VEC(struct keyed) symbol_order;

/*
 * g++ gives a function with internal linkage only its bare name in the DWARF, which others may
 * share, but looks it up by its symbol. Of a constructor's aliases, the greatest has the body.
 */
static struct str name_of(const struct binary *binary, const symbol_order *symbols,
                          const struct function_range *range)
{
    struct str bare = str_of(range->name), best = {0};
    if (is_mangled(bare))
        return bare;
    for (size_t i = COUNT_UP_TO(symbols->items, symbols->count, key, range->start);
         i-- && symbols->items[i].key == range->start;) {
        struct str name = without_suffixes(binary->symbols.items[symbols->items[i].value].name);
        if (str_equal(name, bare))
            return bare;
        if (is_mangled(name) && (!best.data || str_compare(name, best) > 0))
            best = name;
    }
    return best.data ? best : bare;
}

pk_error *binary_list_functions(struct binary *binary, bool from_symbols_too)
{
    AUTO_FREE symbol_order symbols = {0};
    for (size_t i = 0; i < binary->symbols.count; i++)
        if (binary->symbols.items[i].kind == SYMBOL_FUNCTION)
            TRY_ALLOC(vec_push(&symbols, (struct keyed){binary->symbols.items[i].address, i}));
    TRY_ALLOC(sort_keyed(symbols.items, symbols.count));
    for (size_t i = 0; i < binary->symbolizer.ranges.count; i++) {
        const struct function_range *range = &binary->symbolizer.ranges.items[i];
        if (binary->has_probes || !range->lacks_start_line)
            TRY(add_fragment(binary, name_of(binary, &symbols, range), range->start, range->end,
                             range));
    }
    TRY(index_fragments(binary));
    if (from_symbols_too)
        TRY(add_functions_without_dwarf(binary));
    for (size_t i = binary->fragments.count; i--;) {
        struct function *function = &binary->functions.items[binary->fragments.items[i].function];
        binary->fragments.items[i].next = function->first_fragment;
        function->first_fragment = (uint32_t)i;
    }
    mark_entries(binary);
    return NULL;
}
