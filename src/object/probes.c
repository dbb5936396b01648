/*
 * The two sections, as LLVM's MCPseudoProbe.h gives them. Numbers without a size are LEB128.
 *
 *   descriptor   GUID 8, checksum 8, the name's size, name
 *   scope        [the index of its call probe, if inlined], GUID 8, probe count, inlinee count,
 *                the probes, then a scope for each inlinee
 *   probe        index, flags 1, then an address 8 or a signed step from the previous probe,
 *                [discriminator]
 *
 * A sentinel probe has a GUID in place of its address: later steps count from that symbol. This is
 * how the cold part of a split function starts.
 */
#include "object/probes.h"

#include "base/cursor.h"
#include "base/search.h"

#define DESCRIPTOR_SECTION ".pseudo_probe_desc"
#define PROBE_SECTION ".pseudo_probe"

enum {
    KIND_MASK = 0x0f, /* 0 is a block; 1 and 2 are indirect and direct calls */
    IS_SENTINEL = 0x20,
    HAS_DISCRIMINATOR = 0x40,
    HAS_ADDRESS_DELTA = 0x80,
    MAX_SCOPE_DEPTH = 900,
};

static pk_error *damaged(const char *section, size_t offset)
{
    return error_new(PK_MALFORMED, "Pseudo Probe decoder fail in %s section, at byte %zu of it",
                     section, offset);
}

bool object_has_probes(const struct object *object)
{
    return object_find_role(object, ROLE_PROBE_DESCRIPTORS) &&
           object_find_role(object, ROLE_PROBES);
}

pk_error *probes_parse_descriptors(struct probes *probes, struct str section)
{
    struct cursor in = cursor_over(section.data, section.size);
    while (cursor_left(&in)) {
        struct probe_descriptor descriptor;
        descriptor.guid = cursor_u64(&in);
        descriptor.checksum = cursor_u64(&in);
        descriptor.name = cursor_str(&in, cursor_uleb(&in));
        if (in.failed)
            return damaged(DESCRIPTOR_SECTION, in.pos);
        TRY_ALLOC(vec_push(&probes->descriptors, descriptor));
        TRY_ALLOC(u64_map_insert(&probes->descriptor_of_guid, descriptor.guid,
                                 probes->descriptors.count - 1));
    }
    return NULL;
}

pk_error *probes_read_descriptors(struct probes *probes, const struct object *object)
{
    struct str section;
    TRY(object_read_section(object, object_find_section(object, DESCRIPTOR_SECTION), &probes->arena,
                            &section));
    return error_in_file(probes_parse_descriptors(probes, section), object->path);
}

struct probe_parser {
    struct probes *probes;
    const struct u64_map *wanted;
    struct cursor in;
    uint64_t address;
    bool address_is_known;
    bool is_absolute; /* before LLVM 16, deltas ran on from one function to the next */
};

static void start_at_symbol(struct probe_parser *parser, uint64_t guid)
{
    const uint64_t *address = u64_map_find(parser->wanted, guid);
    parser->address = address ? *address : 0;
    parser->address_is_known = parser->address != 0;
}

/* Keeps the probe unless the scope is NO_INDEX. */
static pk_error *parse_probe(struct probe_parser *parser, uint32_t scope)
{
    struct cursor *in = &parser->in;
    struct probe probe = {.scope = scope, .index = (uint32_t)cursor_uleb(in)};
    uint8_t flags = cursor_u8(in);
    if (flags & HAS_ADDRESS_DELTA) {
        parser->address += (uint64_t)cursor_sleb(in);
    } else if (flags & IS_SENTINEL) {
        start_at_symbol(parser, cursor_u64(in));
    } else {
        parser->address = cursor_u64(in);
        parser->is_absolute = parser->address_is_known = true;
    }
    probe.address = parser->address;
    probe.discriminator = flags & HAS_DISCRIMINATOR ? (uint32_t)cursor_uleb(in) : 0;
    probe.is_call = flags & KIND_MASK;
    if (scope == NO_INDEX || flags & IS_SENTINEL || !parser->address_is_known)
        return NULL;
    struct probes *probes = parser->probes;
    TRY_ALLOC(vec_push(&probes->by_address, (struct keyed){probe.address, probes->all.count}));
    TRY_ALLOC(vec_push(&probes->all, probe));
    probes->scopes.items[scope].probe_count++;
    return NULL;
}

static pk_error *parse_scope(struct probe_parser *parser, uint32_t parent, unsigned depth)
{
    struct probes *probes = parser->probes;
    struct cursor *in = &parser->in;
    if (depth > MAX_SCOPE_DEPTH)
        return error_new(PK_LIMIT, "probes are inlined more than %d deep", MAX_SCOPE_DEPTH);
    uint32_t call_index = depth ? (uint32_t)cursor_uleb(in) : 0;
    uint64_t guid = cursor_u64(in);
    uint64_t probe_count = cursor_uleb(in);
    uint64_t inlinee_count = cursor_uleb(in);
    if (!depth && !parser->is_absolute)
        start_at_symbol(parser, guid);

    uint32_t scope = NO_INDEX;
    bool is_wanted = depth ? parent != NO_INDEX : u64_map_find(parser->wanted, guid) != NULL;
    const uint64_t *descriptor = is_wanted ? u64_map_find(&probes->descriptor_of_guid, guid) : NULL;
    if (descriptor) {
        scope = (uint32_t)probes->scopes.count;
        TRY_ALLOC(vec_push(&probes->scopes,
                           (struct probe_scope){(uint32_t)*descriptor, parent, call_index,
                                                .first_probe = (uint32_t)probes->all.count}));
    }
    for (; probe_count && !in->failed; probe_count--)
        TRY(parse_probe(parser, scope));
    for (; inlinee_count && !in->failed; inlinee_count--)
        TRY(parse_scope(parser, scope, depth + 1));
    return in->failed ? damaged(PROBE_SECTION, in->pos) : NULL;
}

/* There are at most as many blocks as probes, so a look-up mostly searches just a few. */
static pk_error *index_addresses(struct probes *probes)
{
    struct keyed *sorted = probes->by_address.items;
    size_t count = probes->by_address.count;
    if (!count)
        return NULL;
    TRY_ALLOC(sort_keyed(sorted, count));
    uint64_t span = sorted[count - 1].key - sorted[0].key;
    while (span >> probes->block_shift >= count)
        probes->block_shift++;
    size_t block_count = (span >> probes->block_shift) + 1;
    TRY_ALLOC(probes->block_starts = ARENA_ARRAY(&probes->arena, uint32_t, block_count + 1));
    for (uint32_t block = 0, i = 0; block <= block_count; block++) {
        while (i < count && (sorted[i].key - sorted[0].key) >> probes->block_shift < block)
            i++;
        probes->block_starts[block] = i;
    }
    return NULL;
}

pk_error *probes_parse(struct probes *probes, struct str section, const struct u64_map *wanted)
{
    struct probe_parser parser = {probes, wanted, .in = cursor_over(section.data, section.size)};
    while (cursor_left(&parser.in))
        TRY(parse_scope(&parser, NO_INDEX, 0));
    return index_addresses(probes);
}

pk_error *probes_read(struct probes *probes, const struct object *object,
                      const struct u64_map *wanted)
{
    SCOPED(arena_free) struct arena scratch = {0};
    struct str section;
    TRY(object_read_section(object, object_find_section(object, PROBE_SECTION), &scratch,
                            &section));
    return error_in_file(probes_parse(probes, section, wanted), object->path);
}

size_t probes_first_from(const struct probes *probes, uint64_t address)
{
    const struct keyed *sorted = probes->by_address.items;
    size_t count = probes->by_address.count;
    if (!count || address <= sorted[0].key)
        return 0;
    if (address > sorted[count - 1].key)
        return count;
    const uint32_t *block = &probes->block_starts[(address - sorted[0].key) >> probes->block_shift];
    return block[0] + COUNT_UP_TO(sorted + block[0], block[1] - block[0], key, address - 1);
}

const struct probe *probes_call_at(const struct probes *probes, uint64_t address)
{
    for (size_t i = probes_first_from(probes, address);
         i < probes->by_address.count && probes->by_address.items[i].key == address; i++) {
        const struct probe *probe = &probes->all.items[probes->by_address.items[i].value];
        if (probe->is_call)
            return probe;
    }
    return NULL;
}

void probes_free(struct probes *probes)
{
    vec_free(&probes->descriptors);
    vec_free(&probes->scopes);
    vec_free(&probes->all);
    vec_free(&probes->by_address);
    u64_map_free(&probes->descriptor_of_guid);
    arena_free(&probes->arena);
}
