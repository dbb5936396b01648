#include "base/blake3.h"
#include "base/parallel.h"
#include "base/search.h"
#include "formats/chained_table.h"
#include "formats/memprof/radix_tree.h"
#include "formats/memprof/section.h"

enum { IDS_PER_TASK = 2048, ALLOCATIONS_PER_TASK = 16384, PREFETCH_DISTANCE = 16 };

/* Where a function's allocations go in the buffer, and where they start among those of all. */
struct gap {
    size_t place;
    uint32_t first;
};

struct writer {
    const pk_env *env;
    const struct memprof *profile;
    uint32_t version;
    struct buffer *to;
    uint64_t offset; /* of the buffer's start in the file */
    size_t last_header_word;

    struct memprof_sites sites;
    struct gap *gaps; /* by function */
    uint64_t *frame_ids;
    uint32_t *positions;  /* by stack, with a tree */
    uint64_t *stack_ids;  /* by stack, without one */
    VEC(uint32_t) stacks; /* without one: in order of first use */
};

static void writer_free(struct writer *writer)
{
    memprof_sites_free(&writer->sites);
    free(writer->gaps);
    free(writer->frame_ids);
    free(writer->positions);
    free(writer->stack_ids);
    vec_free(&writer->stacks);
}

/* Fills the header's next offset with a place in the buffer. */
static pk_error *note_offset(struct writer *writer, uint64_t place)
{
    TRY(buffer_check(writer->to));
    writer->last_header_word += sizeof place;
    store_u64(writer->to->data + writer->last_header_word, writer->offset + place);
    return NULL;
}

static pk_error *write_header(struct writer *writer)
{
    struct buffer *to = writer->to;
    writer->last_header_word = to->size;
    buffer_u64(to, writer->version);
    size_t offsets = writer->version < MEMPROF_RADIX_VERSION ? 5 : writer->version;
    buffer_repeat(to, 0, offsets * sizeof(uint64_t));
    if (writer->version >= MEMPROF_DATA_VERSION) {
        struct memprof_summary summary;
        TRY(memprof_summarize(writer->env, writer->profile, false, &summary));
        buffer_u32(to, MEMPROF_SUMMARY_FIELDS);
        buffer_bytes(to, &summary, sizeof summary);
    }
    uint32_t schema = memprof_schema(writer->profile);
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
    TRY(chained_table_plan(writer->env, &table, keys, count));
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
    TRY(chained_table_finish(writer->env, &table, sizes, &start, to));
    return note_offset(writer, start - writer->offset);
}

static size_t reference_size(const struct writer *writer)
{
    return writer->positions ? sizeof *writer->positions : sizeof *writer->stack_ids;
}

static const void *reference_to(const struct writer *writer, uint32_t stack)
{
    return writer->positions ? (const void *)&writer->positions[stack] : &writer->stack_ids[stack];
}

static size_t allocation_size(const struct writer *writer)
{
    return reference_size(writer) + memprof_stats_size(writer->profile);
}

/* Leaves a gap for the allocations, of which one function may have most. */
static void put_record(const struct writer *writer, uint32_t function)
{
    const struct memprof *profile = writer->profile;
    const uint32_t *starts = &writer->sites.contexts.starts[function];
    const struct distribution *calls = &writer->sites.calls;
    size_t gap_size = (starts[1] - starts[0]) * allocation_size(writer);
    buffer_u64(writer->to, starts[1] - starts[0]);
    writer->gaps[function] = (struct gap){writer->to->size, starts[0]};
    if (buffer_space(writer->to, gap_size))
        writer->to->size += gap_size;
    buffer_u64(writer->to, calls->starts[function + 1] - calls->starts[function]);
    for (size_t i = calls->starts[function]; i < calls->starts[function + 1]; i++) {
        const struct memprof_call *call = &profile->calls.items[calls->items[i]];
        buffer_bytes(writer->to, reference_to(writer, call->stack), reference_size(writer));
        if (writer->version < MEMPROF_DATA_VERSION)
            continue;
        buffer_u64(writer->to, call->callee_count);
        for (size_t callee = 0; callee < call->callee_count; callee++)
            buffer_u64(writer->to, profile->callees.items[call->first_callee + callee]);
    }
}

static pk_error *fill_gaps(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct writer *writer = context;
    const struct memprof *profile = writer->profile;
    const uint32_t *contexts = writer->sites.contexts.items;
    size_t function = COUNT_UP_TO(writer->gaps, memprof_function_count(profile), first, begin) - 1;
    for (size_t i = begin; i < end; i++) {
        while (writer->sites.contexts.starts[function + 1] <= i)
            function++;
        uint32_t ahead = contexts[MIN(i + PREFETCH_DISTANCE, end - 1)];
        __builtin_prefetch(reference_to(writer, profile->context_stacks.items[ahead]));
        __builtin_prefetch(memprof_packed_stats(profile, ahead));
        struct gap gap = writer->gaps[function];
        char *to = writer->to->data + gap.place + ((i - gap.first) * allocation_size(writer));
        to = put_bytes(to, reference_to(writer, profile->context_stacks.items[contexts[i]]),
                       reference_size(writer));
        put_bytes(to, memprof_packed_stats(profile, contexts[i]), memprof_stats_size(profile));
    }
    return NULL;
}

static pk_error *write_records(struct writer *writer)
{
    size_t count = memprof_function_count(writer->profile);
    AUTO_FREE uint64_t *keys = NEW_ARRAY(uint64_t, count);
    TRY_ALLOC(keys && (writer->gaps = NEW_ARRAY(struct gap, count)));
    for (size_t i = 0; i < count; i++)
        keys[i] = memprof_function_key(writer->profile, i);
    TRY(write_table(writer, keys, count, true, put_record));
    return parallel_ranges(writer->env, writer->profile->allocations.count, ALLOCATIONS_PER_TASK,
                           fill_gaps, writer);
}

static void put_frame_ids(const struct writer *writer, size_t index, struct buffer *to)
{
    struct memprof_stack stack = writer->profile->stacks.all.items[index];
    for (size_t i = 0; i < stack.depth; i++)
        buffer_u64(to, writer->frame_ids[stack.frames[i]]);
}

static pk_error *hash_frames(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct writer *writer = context;
    for (size_t i = begin; i < end; i++) {
        char bytes[FRAME_SIZE];
        put_frame(bytes, writer->profile->stacks.frames.items[i]);
        writer->frame_ids[i] = blake3_key(bytes, sizeof bytes);
    }
    return NULL;
}

static pk_error *hash_stacks(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct writer *writer = context;
    SCOPED(buffer_free) struct buffer ids = {0};
    for (size_t i = begin; i < end; i++) {
        ids.size = 0;
        put_frame_ids(writer, i, &ids);
        writer->stack_ids[i] = blake3_key(ids.data, ids.size);
    }
    return buffer_check(&ids);
}

static void list_stack(struct writer *writer, uint32_t stack, bool *is_listed)
{
    if (!is_listed[stack])
        writer->stacks.items[writer->stacks.count++] = stack;
    is_listed[stack] = true;
}

static pk_error *list_stacks(struct writer *writer)
{
    const struct memprof *profile = writer->profile;
    const struct distribution *contexts = &writer->sites.contexts;
    const struct distribution *calls = &writer->sites.calls;
    AUTO_FREE bool *is_listed = NEW_ZEROED(bool, profile->stacks.all.count);
    TRY_ALLOC(is_listed && vec_reserve(&writer->stacks, profile->stacks.all.count));
    for (size_t function = 0; function < memprof_function_count(profile); function++) {
        for (size_t i = contexts->starts[function]; i < contexts->starts[function + 1]; i++)
            list_stack(writer, profile->context_stacks.items[contexts->items[i]], is_listed);
        for (size_t i = calls->starts[function]; i < calls->starts[function + 1]; i++)
            list_stack(writer, profile->calls.items[calls->items[i]].stack, is_listed);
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

static pk_error *write_stack_table(struct writer *writer)
{
    TRY(list_stacks(writer));
    AUTO_FREE uint64_t *keys = NEW_ARRAY(uint64_t, writer->stacks.count);
    TRY_ALLOC(keys);
    for (size_t i = 0; i < writer->stacks.count; i++)
        keys[i] = writer->stack_ids[writer->stacks.items[i]];
    return write_table(writer, keys, writer->stacks.count, false, put_stack_item);
}

static pk_error *write_with_tables(struct writer *writer)
{
    const struct memprof_stacks *stacks = &writer->profile->stacks;
    TRY_ALLOC(writer->stack_ids = NEW_ARRAY(uint64_t, stacks->all.count));
    TRY(parallel_ranges(writer->env, stacks->all.count, IDS_PER_TASK, hash_stacks, writer));
    TRY(write_records(writer));
    TRY(note_offset(writer, writer->to->size));
    TRY(write_table(writer, writer->frame_ids, stacks->frames.count, true, put_frame_item));
    TRY(note_offset(writer, writer->to->size));
    return write_stack_table(writer);
}

static pk_error *write_with_tree(struct writer *writer)
{
    const struct memprof_stacks *stacks = &writer->profile->stacks;
    size_t tree_start;
    TRY_ALLOC(writer->positions = NEW_ARRAY(uint32_t, stacks->all.count));
    TRY(radix_tree_write(writer->env, stacks, writer->frame_ids, writer->to, &tree_start,
                         writer->positions));
    TRY(note_offset(writer, tree_start));
    TRY(note_offset(writer, writer->to->size));
    TRY(write_records(writer));
    if (writer->version < MEMPROF_DATA_VERSION || data_access_is_empty(&writer->profile->data))
        return NULL;
    TRY(note_offset(writer, writer->to->size));
    return data_access_write(&writer->profile->data, writer->to);
}

static pk_error *write_section(struct writer *writer)
{
    const struct memprof *profile = writer->profile;
    const struct memprof_stacks *stacks = &profile->stacks;
    /* One block that is likely large enough, so that it is not copied as it grows. */
    size_t estimate = stacks->arena.reserved + (profile->allocations.count *
                                                (memprof_stats_size(profile) + sizeof(uint64_t)));
    TRY_ALLOC(buffer_space(writer->to, estimate) &&
              (writer->frame_ids = NEW_ARRAY(uint64_t, stacks->frames.count)));
    TRY(parallel_ranges(writer->env, stacks->frames.count, IDS_PER_TASK, hash_frames, writer));
    TRY(memprof_sites_group(profile, &writer->sites));
    TRY(write_header(writer));
    return writer->version < MEMPROF_RADIX_VERSION ? write_with_tables(writer)
                                                   : write_with_tree(writer);
}

static bool can_read(uint32_t target_llvm, uint32_t version)
{
    return !target_llvm || target_llvm >= oldest_llvm_for_memprof(version);
}

pk_error *memprof_section_write(const pk_env *env, const struct memprof *profile,
                                uint32_t target_llvm, uint64_t offset, struct buffer *to)
{
    bool needs_data_version = profile->callees.count || !data_access_is_empty(&profile->data);
    uint32_t version = profile->version;
    if (!version)
        version = needs_data_version && can_read(target_llvm, MEMPROF_DATA_VERSION)
                      ? MEMPROF_DATA_VERSION
                      : MEMPROF_RADIX_VERSION;
    if (!can_read(target_llvm, version))
        return error_new(PK_UNSUPPORTED, "LLVM %u cannot read MemProf version %u; target LLVM %u",
                         target_llvm, version, oldest_llvm_for_memprof(version));
    if (needs_data_version && version < MEMPROF_DATA_VERSION)
        TRY(warn(env, error_as_loss(error_new(
                          PK_NOTICE,
                          "MemProf version %u cannot hold callees and data accesses, so they are "
                          "left out; " SETTING(memprof_version) "=4 keeps them",
                          version))));
    SCOPED(writer_free)
    struct writer writer = {
        .env = env, .profile = profile, .version = version, .to = to, .offset = offset - to->size};
    return write_section(&writer);
}
