/* The binary format, and the compact one of LLVM 16 and older: MD5 names and a trailing table. */
#include "formats/sample/binary.h"
#include "formats/sample/chunks.h"
#include "formats/sample/name_table.h"
#include "formats/sample/numbers.h"

#include <inttypes.h>

/* The functions end where the table of their offsets starts. */
static pk_error *drop_offset_table(struct cursor *cursor)
{
    uint64_t table = cursor_u64(cursor);
    if (cursor->failed || table >= cursor->size)
        return error_new(PK_TRUNCATED, "the file ends before its table of functions");
    if (table < cursor->pos)
        return error_at_byte(error_new(PK_MALFORMED, "the table of functions lies in the header"),
                             cursor->pos);
    cursor->size = table;
    return NULL;
}

/* It follows the four numbers that come before an inlinee's lines, or a function's three. */
static void skip_body(struct cursor *from, unsigned depth)
{
    struct cursor cursor = *from; /* a copy stays in registers */
    for (uint64_t lines = cursor_uleb(&cursor); lines && !cursor.failed; lines--) {
        cursor_skip_numbers(&cursor, 3);
        for (uint64_t calls = cursor_uleb(&cursor); calls && !cursor.failed; calls--)
            cursor_skip_numbers(&cursor, 2);
    }
    uint64_t inlinees = cursor_uleb(&cursor);
    from->pos = cursor.pos;
    from->failed = cursor.failed || depth > PK_SAMPLE_MAX_DEPTH;
    for (; inlinees && !from->failed; inlinees--) {
        cursor_skip_numbers(from, 4);
        skip_body(from, depth + 1);
    }
}

struct decoding {
    const struct binary_tables *tables;
    const char *file;
    const size_t *cuts;
    const sample_workers *workers;
};

static pk_error *decode_chunk(void *context, size_t chunk, unsigned worker, sample_functions *found)
{
    const struct decoding *job = context;
    size_t start = job->cuts[chunk];
    struct str bytes = {job->file + start, job->cuts[chunk + 1] - start};
    return binary_decode_functions(job->tables, bytes, start, per_worker_at(job->workers, worker),
                                   found);
}

/* Damage ends the cutting, and is left for the decoder of the last chunk to describe. */
static pk_error *read_functions(struct sample_reading *reading, const struct binary_tables *tables,
                                struct cursor cursor)
{
    AUTO_FREE sample_cuts cuts = {0};
    while (cursor_left(&cursor) && !cursor.failed) {
        TRY_ALLOC(sample_may_cut_at(&cuts, cursor.pos));
        cursor_skip_numbers(&cursor, 3);
        skip_body(&cursor, 0);
    }
    TRY_ALLOC(vec_push(&cuts, cursor.size));
    struct decoding job = {tables, (const char *)cursor.data, cuts.items, &reading->workers};
    return sample_read_chunks(reading->env, cuts.count - 1, decode_chunk, &job, tables->name_count,
                              &reading->functions);
}

pk_error *sample_read_binary(struct sample_reading *reading)
{
    bool compact = reading->format == PK_SAMPLE_COMPACT;
    struct str bytes;
    TRY(input_file_view_all(reading->env, reading->infile, &bytes));
    struct cursor cursor = cursor_over(bytes.data, bytes.size);
    TRY(binary_decode_header(&cursor));
    TRY(binary_decode_summary(&cursor, &reading->summary));
    reading->version = SAMPLE_BINARY_VERSION;
    reading->has_summary = true;

    SCOPED(arena_free) struct arena arena = {0};
    struct name_table names = {.encoding = compact ? NAMES_ULEB_MD5 : NAMES_PLAIN};
    TRY(name_table_skip(&cursor, &names));
    TRY(name_table_open(reading->env, &arena, &names));
    if (compact)
        TRY(drop_offset_table(&cursor));
    AUTO_FREE name_id *ids = NULL;
    TRY(name_table_intern(&names, reading, false, &ids));
    struct binary_tables tables = {.ids = ids,
                                   .name_count = names.count,
                                   .mask = sample_loc_mask(reading->options, reading->flags)};
    TRY(read_functions(reading, &tables, cursor));
    /* Nothing else shows that a file was cut between two functions. */
    if (reading->functions.count < reading->summary.functions)
        return error_new(PK_TRUNCATED,
                         "the file has %zu of the %" PRIu64 " functions in its summary",
                         reading->functions.count, reading->summary.functions);
    return NULL;
}
