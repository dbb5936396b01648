#include "formats/memprof/raw.h"

#include "base/cursor.h"
#include "formats/instr_errors.h"

#define RAW_MAGIC UINT64_C(0xff6d70726f667281)

enum {
    FIRST_VERSION = 3,
    VERSION_WITH_HISTOGRAMS = 4,
    VERSION_WITH_SHORT_COUNTS = 5,
    LAST_VERSION = 5,
    HEADER_SIZE = 48,
    MAX_BUILD_ID_SIZE = 32,
    SEGMENT_SIZE = 32 + MAX_BUILD_ID_SIZE,
    PREFETCH_DISTANCE = 16,
};

bool is_raw_memprof(struct str head)
{
    return head.size >= sizeof(uint64_t) && load_u64(head.data) == RAW_MAGIC;
}

void raw_memprof_free(struct raw_memprof *raw)
{
    vec_free(&raw->segments);
    vec_free(&raw->contexts);
    vec_free(&raw->stacks);
    hash_index_free(&raw->stack_index);
    arena_free(&raw->arena);
}

struct memprof_block raw_context_block(const struct raw_context *context)
{
    struct memprof_block block = {0};
    memcpy(&block, context->stats, memprof_fields[MEMPROF_HISTOGRAM_SIZE].offset);
    memprof_set(&block, MEMPROF_HISTOGRAM_SIZE, context->histogram_count);
    return block;
}

static pk_error *malformed(const struct cursor *cursor, const char *cause)
{
    return error_at_byte(MALFORMED("%s", cause), cursor->pos);
}

static bool same_segment(const struct raw_segment *a, const struct raw_segment *b)
{
    return a->start == b->start && a->end == b->end && a->offset == b->offset &&
           str_equal(a->build_id, b->build_id);
}

static pk_error *parse_segments(struct raw_memprof *raw, struct cursor cursor, bool is_first)
{
    static const char differs[] = "memprof raw profile has different segment information";
    uint64_t count = cursor_u64(&cursor);
    if (!cursor_has(&cursor, count, SEGMENT_SIZE))
        return malformed(&cursor, "the segments run past the end of the dump");
    if (!is_first && count != raw->segments.count)
        return malformed(&cursor, differs);
    for (size_t i = 0; i < count; i++) {
        struct raw_segment segment;
        segment.start = cursor_u64(&cursor);
        segment.end = cursor_u64(&cursor);
        segment.offset = cursor_u64(&cursor);
        uint64_t id_size = cursor_u64(&cursor);
        if (id_size > MAX_BUILD_ID_SIZE)
            return malformed(&cursor, "a build id is longer than its field");
        segment.build_id = str_before(cursor_str(&cursor, MAX_BUILD_ID_SIZE), id_size);
        if (is_first)
            TRY_ALLOC(vec_push(&raw->segments, segment));
        else if (!same_segment(&segment, &raw->segments.items[i]))
            return malformed(&cursor, differs);
    }
    return NULL;
}

static uint32_t find_stack(const struct raw_memprof *raw, uint64_t id)
{
    uint32_t at;
    return HASH_FIND(&raw->stack_index, hash_u64(id), at, raw->stacks.items[at].id == id)
               ? at
               : NO_INDEX;
}

/* Keeps those of the `count` stacks after the last one that have a new id. */
static bool keep_new_stacks(struct raw_memprof *raw, size_t count)
{
    struct raw_stack *stacks = raw->stacks.items;
    for (size_t i = raw->stacks.count, end = i + count; i < end; i++) {
        hash_index_prefetch(&raw->stack_index,
                            hash_u64(stacks[MIN(i + PREFETCH_DISTANCE, end - 1)].id));
        uint32_t known = find_stack(raw, stacks[i].id);
        if (known == NO_INDEX) {
            hash_index_add(&raw->stack_index, hash_u64(stacks[i].id), (uint32_t)raw->stacks.count);
            stacks[raw->stacks.count++] = stacks[i];
        } else if (stacks[known].count != stacks[i].count ||
                   memcmp(stacks[known].addresses, stacks[i].addresses,
                          stacks[i].count * sizeof(uint64_t)) != 0) {
            return false;
        }
    }
    return true;
}

static pk_error *parse_stacks(struct raw_memprof *raw, struct cursor cursor)
{
    static const char overrun[] = "the call stacks run past the end of the dump";
    const struct cursor start = cursor;
    uint64_t count = cursor_u64(&cursor);
    if (!cursor_has(&cursor, count, 2 * sizeof(uint64_t)) || count > INT32_MAX - raw->stacks.count)
        return malformed(&cursor, overrun);
    TRY_ALLOC(vec_reserve(&raw->stacks, count) && hash_index_reserve(&raw->stack_index, count));
    for (size_t i = 0; i < count; i++) {
        uint64_t id = cursor_u64(&cursor);
        uint64_t depth = cursor_u64(&cursor);
        const uint8_t *addresses = cursor_take(&cursor, depth, sizeof(uint64_t));
        if (!addresses || depth > UINT32_MAX)
            return malformed(&cursor, overrun);
        raw->stacks.items[raw->stacks.count + i] =
            (struct raw_stack){id, addresses, (uint32_t)depth, NO_INDEX};
    }
    return keep_new_stacks(raw, count)
               ? NULL
               : malformed(&start, "memprof raw profile got different call stack for same id");
}

/* A short count has a 4-bit exponent over a 12-bit mantissa. */
static uint64_t histogram_count(const uint8_t *at, size_t size)
{
    return size == sizeof(uint64_t) ? load_u64(at)
                                    : (uint64_t)(load_u16(at) & 0xfff) << (load_u16(at) >> 12);
}

static pk_error *parse_context(struct raw_memprof *raw, struct cursor *cursor, bool histograms,
                               struct raw_context *context)
{
    size_t common_size = memprof_fields[MEMPROF_HISTOGRAM_SIZE].offset;
    uint64_t id = cursor_u64(cursor);
    *context = (struct raw_context){.stats = cursor_take(cursor, common_size, 1)};
    if (raw->version >= VERSION_WITH_HISTOGRAMS) {
        context->histogram_count = cursor_u32(cursor);
        cursor_u64(cursor);
    }
    size_t size = raw->version >= VERSION_WITH_SHORT_COUNTS ? sizeof(uint16_t) : sizeof(uint64_t);
    const uint8_t *counts = cursor_take(cursor, context->histogram_count, size);
    if (!counts)
        return malformed(cursor, "the allocations run past the end of the dump");
    /* The runtime lists contexts and stacks in one order. */
    size_t guess = raw->contexts.count;
    bool is_right = guess < raw->stacks.count && raw->stacks.items[guess].id == id;
    context->stack = is_right ? (uint32_t)guess : find_stack(raw, id);
    if (context->stack == NO_INDEX)
        return malformed(cursor, "memprof callstack record does not contain id");
    if (histograms && context->histogram_count) {
        TRY_ALLOC(context->histogram =
                      ARENA_ARRAY(&raw->arena, uint64_t, context->histogram_count));
        for (size_t i = 0; i < context->histogram_count; i++)
            context->histogram[i] = histogram_count(counts + i * size, size);
    }
    return NULL;
}

static pk_error *combine(struct raw_memprof *raw, struct raw_context *context,
                         struct raw_context later)
{
    struct memprof_block block = raw_context_block(context);
    struct memprof_block later_block = raw_context_block(&later);
    memprof_combine(&block, &later_block);
    TRY_ALLOC(context->stats = arena_copy(&raw->arena, &block, sizeof block));
    struct raw_context shorter = later;
    if (later.histogram_count > context->histogram_count) {
        shorter = *context;
        context->histogram = later.histogram;
        context->histogram_count = later.histogram_count;
    }
    for (size_t i = 0; shorter.histogram && i < shorter.histogram_count; i++)
        context->histogram[i] = saturating_add(context->histogram[i], shorter.histogram[i]);
    return NULL;
}

static pk_error *parse_contexts(struct raw_memprof *raw, struct cursor cursor, bool histograms)
{
    uint64_t count = cursor_u64(&cursor);
    if (cursor.failed)
        return malformed(&cursor, "the allocations start past the end of the dump");
    TRY_ALLOC(vec_reserve(&raw->contexts, raw->stacks.count - raw->contexts.count));
    for (size_t i = 0; i < count; i++) {
        struct raw_context context;
        TRY(parse_context(raw, &cursor, histograms, &context));
        uint32_t *index = &raw->stacks.items[context.stack].context;
        if (*index != NO_INDEX) {
            TRY(combine(raw, &raw->contexts.items[*index], context));
        } else {
            *index = (uint32_t)raw->contexts.count++;
            raw->contexts.items[*index] = context;
        }
    }
    return NULL;
}

/* Reads the next offset of the header, which counts from `start`. */
static struct cursor next_section(struct cursor *header, size_t start)
{
    struct cursor section = *header;
    cursor_seek(&section, saturating_add(start, cursor_u64(header)));
    return section;
}

static pk_error *parse_dump(struct raw_memprof *raw, struct cursor *file, bool histograms)
{
    size_t start = file->pos;
    struct cursor header = *file;
    uint64_t magic = cursor_u64(&header);
    raw->version = cursor_u64(&header);
    uint64_t size = cursor_u64(&header);
    if (!header.failed && (magic != RAW_MAGIC || size < HEADER_SIZE))
        return malformed(file, "no MemProf dump starts here");
    if (!header.failed && (raw->version < FIRST_VERSION || raw->version > LAST_VERSION))
        return error_headline(error_new(PK_UNSUPPORTED,
                                        "raw MemProf version %" PRIu64
                                        " is not among %d to %d; use the "
                                        "llvm-profdata of the compiler that built the program",
                                        raw->version, FIRST_VERSION, LAST_VERSION),
                              "unsupported instrumentation profile format version");
    if (header.failed || !cursor_take(file, size, 1))
        return cut_short(HEADLINE_TRUNCATED, "last dump", file->size,
                         saturating_add(start, MAX(size, HEADER_SIZE)));
    header.size = file->pos;
    struct cursor segments = next_section(&header, start);
    struct cursor contexts = next_section(&header, start);
    TRY(parse_segments(raw, segments, start == 0));
    TRY(parse_stacks(raw, next_section(&header, start)));
    return parse_contexts(raw, contexts, histograms);
}

pk_error *raw_memprof_parse(struct raw_memprof *raw, struct str file, bool histograms)
{
    struct cursor cursor = cursor_over(file.data, file.size);
    do
        TRY(parse_dump(raw, &cursor, histograms));
    while (cursor_left(&cursor));
    hash_index_free(&raw->stack_index);
    return NULL;
}
