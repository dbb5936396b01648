#include "ops/report/page_names.h"

#include "symbol/demangle.h"

enum { MAX_SHOWN_SIZE = 800 };

/* Writes the scratch text, and gives true if it had to be cut. */
static bool write_short(struct page_names *names, const char *key)
{
    struct buffer *text = &names->scratch;
    bool is_long = text->size > MAX_SHOWN_SIZE;
    if (is_long) {
        text->size = MAX_SHOWN_SIZE;
        buffer_c_str(text, "...");
    }
    json_str(&names->json, key, buffer_text(text));
    names->text.failed |= text->failed;
    text->size = 0;
    return is_long;
}

uint64_t page_name(struct page_names *names, struct str symbol)
{
    size_t count = names->number_of_address.entries.count;
    const uint64_t *number =
        u64_map_insert(&names->number_of_address, (uintptr_t)symbol.data, count);
    names->text.failed |= !number;
    if (!number || *number < count)
        return number ? *number : 0;
    json_object(&names->json, NULL);
    bool is_mangled = demangle(symbol, &names->scratch);
    bool is_long = write_short(names, "name");
    if (is_mangled) {
        buffer_str(&names->scratch, symbol);
        is_long |= write_short(names, "symbol");
    }
    json_end_object(&names->json);
    names->shortened += is_long;
    return count;
}

void page_names_free(struct page_names *names)
{
    buffer_free(&names->text);
    buffer_free(&names->scratch);
    u64_map_free(&names->number_of_address);
}
