#include "model/coverage/source_name.h"

#include "base/hash.h"
#include "symbol/demangle.h"
#include "symbol/name.h"

/*
 * The identifiers of an Itanium name up to its first template arguments or parameters, on which all
 * instances agree. Demangling the rest would cost more than the whole report.
 */
static uint64_t itanium_hash(struct str rest)
{
    uint64_t hash = 0;
    bool is_nested = false;
    while (rest.size) {
        uint64_t size;
        if (str_take_u64(&rest, &size) && size <= rest.size) {
            hash = hash_pair(hash, hash_bytes(rest.data, size));
            rest = str_from(rest, size);
            if (!is_nested)
                break;
        } else if (!str_skip(&rest, STR("St"))) {
            if (!rest.size || str_find(STR("NZLKVROB"), *rest.data) == STR("NZLKVROB").size) {
                /* An operator, a constructor or a destructor, whose variants are one function. */
                bool is_operator = rest.size >= 2 && *rest.data >= 'a';
                return hash_pair(hash, is_operator ? load_u16(rest.data)
                                                   : rest.size && *rest.data == 'D');
            }
            is_nested |= *rest.data == 'N';
            rest = str_from(rest, 1);
        }
    }
    return hash;
}

/* The last part of a demangled Rust path, outside any angle brackets. */
static struct str last_rust_identifier(struct str path)
{
    size_t start = 0;
    size_t end = 0;
    size_t depth = 0;
    for (size_t i = 0; i < path.size; i++) {
        char byte = path.data[i];
        if (byte == '<') {
            depth++;
        } else if (byte == '>' && depth && path.data[i - 1] != '-') {
            depth--;
        } else if (!depth && byte != ':') {
            start = end == i ? start : i;
            end = i + 1;
        }
    }
    return str_from(str_before(path, end), start);
}

static bool is_legacy_rust(struct str symbol)
{
    const size_t tail = sizeof "17h0123456789abcdefE" - 1;
    return symbol.size > tail && str_ends_with(symbol, STR("E")) &&
           str_starts_with(str_from(symbol, symbol.size - tail), STR("17h"));
}

uint64_t source_name_hash(struct str name, struct buffer *scratch)
{
    struct str symbol = strip_unique_suffix(without_file_prefix(name));
    if (str_starts_with(symbol, STR("_R")) || is_legacy_rust(symbol)) {
        scratch->size = 0;
        if (demangle_full(symbol, scratch))
            symbol = last_rust_identifier(buffer_text(scratch));
    } else if (str_skip(&symbol, STR("_Z"))) {
        return itanium_hash(symbol);
    } else if (str_starts_with(symbol, STR("?"))) {
        symbol = str_before(symbol, str_find(symbol, '@'));
    }
    return hash_bytes(symbol.data, symbol.size);
}
