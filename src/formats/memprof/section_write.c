#include "base/blake3.h"
#include "formats/chained_table.h"
#include "formats/memprof/radix_tree.h"
#include "formats/memprof/section.h"

enum { FIRST_LLVM = 19, FIRST_LLVM_WITH_DATA = 21, PREFETCH_DISTANCE = 16 };

struct writer {
    const struct memprof *profile;
    uint32_t version;
    uint64_t offset;
    struct buffer *to;
    size_t next_header_word;

    struct memprof_sites sites;
    uint64_t *frame_ids;
    uint32_t *stack_refs; /* by stack: its word in the tree, or 1 + its index in the two below */
    VEC(uint32_t) stacks;
    VEC(uint64_t) stack_ids;
};

static void writer_free(struct writer *writer)
{
    memprof_sites_free(&writer->sites);
    free(writer->frame_ids);
    free(writer->stack_refs);
    vec_free(&writer->stacks);
    vec_free(&writer->stack_ids);
}

/* Fills the header's next offset with a place in the buffer. */
static pk_error *note_offset(struct writer *writer, uint64_t place)
{
    TRY(buffer_check(writer->to));
    store_u64(writer->to->data + ++writer->next_header_word * sizeof place, writer->offset + place);
    return NULL;
}

static pk_error *write_header(struct writer *writer)
{
    struct buffer *to = writer->to;
    buffer_u64(to, writer->version);
    size_t offsets = writer->version < MEMPROF_RADIX_VERSION ? 5 : writer->version;
    buffer_repeat(to, 0, offsets * sizeof(uint64_t));
    if (writer->version >= MEMPROF_DATA_VERSION) {
        struct memprof_summary summary;
        TRY(memprof_summarize(writer->profile, false, &summary));
        buffer_u32(to, MEMPROF_SUMMARY_FIELDS);
        buffer_bytes(to, &summary, sizeof summary);
    }
    uint32_t schema = writer->profile->full ? MEMPROF_FULL_SCHEMA : MEMPROF_BRIEF_SCHEMA;
    buffer_u64(to, (uint64_t)__builtin_popcount(schema));
    for (; schema; schema &= schema - 1)
        buffer_u64(to, (uint64_t)__builtin_ctz(schema) + 1);
    return NULL;
}

typedef void item_writer(const struct writer *writer, uint32_t item);

/* An item is its key as a hash, perhaps the key's size, the data's size, the key and the data. */
static pk_error *write_table(struct writer *writer, const uint64_t *keys, size_t count,
                             bool has_key_size, item_writer *write)
{
    struct buffer *to = writer->to;
    SCOPED(chained_table_free) struct chained_table table = {0};
    AUTO_FREE uint64_t *sizes = NEW_ARRAY(uint64_t, count);
    TRY_ALLOC(sizes);
    TRY(chained_table_plan(&table, keys, count));
    uint64_t start = writer->offset + to->size;
    for (size_t bucket = 0; bucket < table.bucket_count; bucket++) {
        chained_table_begin_bucket(&table, bucket, to);
        for (size_t i = table.starts[bucket]; i < table.starts[bucket + 1]; i++) {
            uint32_t item = table.order[i];
            size_t item_start = to->size;
            buffer_u64(to, keys[item]);
            if (has_key_size)
                buffer_u64(to, sizeof *keys);
            size_t size_at = to->size;
            buffer_u64(to, 0);
            buffer_u64(to, keys[item]);
            write(writer, item);
            TRY(buffer_check(to));
            store_u64(to->data + size_at, to->size - size_at - 2 * sizeof(uint64_t));
            sizes[item] = to->size - item_start;
        }
    }
    return note_offset(writer, chained_table_finish(&table, start, sizes, to) - writer->offset);
}

static void put_stack_ref(const struct writer *writer, uint32_t stack)
{
    if (writer->version >= MEMPROF_RADIX_VERSION)
        buffer_u32(writer->to, writer->stack_refs[stack]);
    else
        buffer_u64(writer->to, writer->stack_ids.items[writer->stack_refs[stack] - 1]);
}

static void put_record(const struct writer *writer, uint32_t function)
{
    const struct memprof *profile = writer->profile;
    const struct memprof_group *contexts = &writer->sites.contexts;
    const struct memprof_group *calls = &writer->sites.calls;
    buffer_u64(writer->to, contexts->starts[function + 1] - contexts->starts[function]);
    for (size_t i = contexts->starts[function]; i < contexts->starts[function + 1]; i++) {
        size_t ahead = contexts->items[MIN(i + PREFETCH_DISTANCE, profile->allocations.count - 1)];
        __builtin_prefetch(&writer->stack_refs[profile->context_stacks.items[ahead]]);
        __builtin_prefetch(memprof_packed_stats(profile, ahead));
        put_stack_ref(writer, profile->context_stacks.items[contexts->items[i]]);
        buffer_bytes(writer->to, memprof_packed_stats(profile, contexts->items[i]),
                     memprof_stats_size(profile));
    }
    buffer_u64(writer->to, calls->starts[function + 1] - calls->starts[function]);
    for (size_t i = calls->starts[function]; i < calls->starts[function + 1]; i++) {
        const struct memprof_call *call = &profile->calls.items[calls->items[i]];
        put_stack_ref(writer, call->stack);
        if (writer->version < MEMPROF_DATA_VERSION)
            continue;
        buffer_u64(writer->to, call->callee_count);
        for (size_t callee = 0; callee < call->callee_count; callee++)
            buffer_u64(writer->to, profile->callees.items[call->first_callee + callee]);
    }
}

static pk_error *write_records(struct writer *writer)
{
    size_t count = memprof_function_count(writer->profile);
    AUTO_FREE uint64_t *keys = NEW_ARRAY(uint64_t, count);
    TRY_ALLOC(keys);
    for (size_t i = 0; i < count; i++)
        keys[i] = memprof_function_key(writer->profile, i);
    return write_table(writer, keys, count, true, put_record);
}

static void put_frame_ids(const struct writer *writer, uint32_t stack, struct buffer *to)
{
    const struct memprof_stack *nodes = writer->profile->stacks.nodes.items;
    for (; stack != MEMPROF_EMPTY_STACK; stack = nodes[stack].callers)
        buffer_u64(to, writer->frame_ids[nodes[stack].frame]);
}

static pk_error *list_stack(struct writer *writer, uint32_t stack, struct buffer *scratch)
{
    if (writer->stack_refs[stack])
        return NULL;
    scratch->size = 0;
    put_frame_ids(writer, stack, scratch);
    TRY_ALLOC(!scratch->failed && vec_push(&writer->stacks, stack) &&
              vec_push(&writer->stack_ids, blake3_key(scratch->data, scratch->size)));
    writer->stack_refs[stack] = (uint32_t)writer->stacks.count;
    return NULL;
}

static pk_error *list_stacks(struct writer *writer)
{
    const struct memprof *profile = writer->profile;
    const struct memprof_group *contexts = &writer->sites.contexts;
    const struct memprof_group *calls = &writer->sites.calls;
    SCOPED(buffer_free) struct buffer scratch = {0};
    for (size_t function = 0; function < memprof_function_count(profile); function++) {
        for (size_t i = contexts->starts[function]; i < contexts->starts[function + 1]; i++)
            TRY(list_stack(writer, profile->context_stacks.items[contexts->items[i]], &scratch));
        for (size_t i = calls->starts[function]; i < calls->starts[function + 1]; i++)
            TRY(list_stack(writer, profile->calls.items[calls->items[i]].stack, &scratch));
    }
    return NULL;
}

static void put_frame_item(const struct writer *writer, uint32_t frame)
{
    char bytes[FRAME_SIZE];
    put_frame(bytes, writer->profile->stacks.frames.items[frame]);
    buffer_bytes(writer->to, bytes, sizeof bytes);
}

static void put_stack_item(const struct writer *writer, uint32_t item)
{
    put_frame_ids(writer, writer->stacks.items[item], writer->to);
}

static pk_error *write_with_tables(struct writer *writer)
{
    TRY(list_stacks(writer));
    TRY(write_records(writer));
    TRY(note_offset(writer, writer->to->size));
    TRY(write_table(writer, writer->frame_ids, writer->profile->stacks.frames.count, true,
                    put_frame_item));
    TRY(note_offset(writer, writer->to->size));
    return write_table(writer, writer->stack_ids.items, writer->stacks.count, false,
                       put_stack_item);
}

static pk_error *write_with_tree(struct writer *writer)
{
    size_t tree_start;
    TRY(radix_tree_write(writer->profile, writer->frame_ids, writer->to, &tree_start,
                         writer->stack_refs));
    TRY(note_offset(writer, tree_start));
    TRY(note_offset(writer, writer->to->size));
    TRY(write_records(writer));
    if (writer->version < MEMPROF_DATA_VERSION || data_access_is_empty(&writer->profile->data))
        return NULL;
    TRY(note_offset(writer, writer->to->size));
    return data_access_write(&writer->profile->data, writer->to);
}

static pk_error *write_section(const struct memprof *profile, uint32_t version, uint64_t offset,
                               struct buffer *to)
{
    const struct memprof_stacks *stacks = &profile->stacks;
    SCOPED(writer_free)
    struct writer writer = {.profile = profile,
                            .version = version,
                            .offset = offset,
                            .to = to,
                            .frame_ids = NEW_ARRAY(uint64_t, stacks->frames.count),
                            .stack_refs = NEW_ZEROED(uint32_t, stacks->nodes.count)};
    /* One block of about the right size, so that it is not copied as it grows. */
    size_t estimate = (stacks->nodes.count + 2 * profile->context_stacks.count) * sizeof(uint32_t) +
                      profile->allocations.count * (memprof_stats_size(profile) + sizeof(uint64_t));
    TRY_ALLOC(writer.frame_ids && writer.stack_refs && buffer_space(to, estimate));
    for (size_t i = 0; i < stacks->frames.count; i++) {
        char bytes[FRAME_SIZE];
        put_frame(bytes, stacks->frames.items[i]);
        writer.frame_ids[i] = blake3_key(bytes, sizeof bytes);
    }
    TRY(memprof_sites_group(profile, &writer.sites));
    TRY(write_header(&writer));
    return version < MEMPROF_RADIX_VERSION ? write_with_tables(&writer) : write_with_tree(&writer);
}

pk_error *memprof_section_write(const pk_env *env, const struct memprof *profile,
                                uint32_t target_llvm, uint64_t offset, struct buffer *to)
{
    bool needs_data_version = profile->callees.count || !data_access_is_empty(&profile->data);
    uint32_t newest = !target_llvm || target_llvm >= FIRST_LLVM_WITH_DATA ? MEMPROF_LAST_VERSION
                      : target_llvm >= FIRST_LLVM                         ? MEMPROF_RADIX_VERSION
                                                                          : 0;
    uint32_t version = profile->version;
    if (!version)
        version = needs_data_version && newest >= MEMPROF_DATA_VERSION ? MEMPROF_DATA_VERSION
                                                                       : MEMPROF_RADIX_VERSION;
    if (version > newest)
        return error_new(PK_UNSUPPORTED, "LLVM %u cannot read MemProf version %u; target LLVM %d",
                         target_llvm, version,
                         version < MEMPROF_DATA_VERSION ? FIRST_LLVM : FIRST_LLVM_WITH_DATA);
    if (needs_data_version && version < MEMPROF_DATA_VERSION)
        TRY(warn(env,
                 error_new(PK_NOTICE,
                           "MemProf version %u cannot hold callees and data accesses, so they are "
                           "left out; --memprof-version=4 keeps them",
                           version)));
    return write_section(profile, version, offset, to);
}
