/* Pseudo-probes: two bytes give the size of the descriptors, and the probes follow those. */
#include "base/cursor.h"
#include "object/probes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static pk_error *parse(struct cursor in)
{
    SCOPED(probes_free) struct probes probes = {0};
    SCOPED(u64_map_free) struct u64_map wanted = {0};
    TRY(probes_parse_descriptors(&probes, cursor_str(&in, cursor_u16(&in))));
    for (size_t i = 0; i < probes.descriptors.count; i++)
        TRY_ALLOC(u64_map_insert(&wanted, probes.descriptors.items[i].guid, i << 8));
    TRY(probes_parse(&probes, cursor_str(&in, cursor_left(&in)), &wanted));
    for (size_t i = 0; i < probes.all.count; i++) {
        const struct probe *probe = &probes.all.items[i];
        const struct probe_scope *scope = &probes.scopes.items[probe->scope];
        if (i - scope->first_probe >= scope->probe_count ||
            (probe->is_call && !probes_call_at(&probes, probe->address)))
            abort();
    }
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    pk_error_free(parse(cursor_over(data, size)));
    return 0;
}
