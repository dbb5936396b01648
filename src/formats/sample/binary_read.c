/* The binary format, and the compact one of LLVM 16 and older: MD5 names and a trailing table. */
#include "formats/sample/binary.h"
#include "formats/sample/name_table.h"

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

pk_error *sample_read_binary(struct sample_reading *reading)
{
    bool compact = reading->format == PK_SAMPLE_COMPACT;
    struct str bytes;
    TRY(source_view_all(reading->env, reading->source, &bytes));
    struct cursor cursor = cursor_over(bytes.data, bytes.size);
    TRY(binary_decode_header(&cursor));
    TRY(binary_decode_summary(&cursor, &reading->summary));
    reading->version = SAMPLE_BINARY_VERSION;
    reading->has_summary = true;

    SCOPED(name_table_free) struct name_table names = {0};
    TRY(name_table_read(&cursor, compact ? NAMES_ULEB_MD5 : NAMES_PLAIN, &names));
    if (compact)
        TRY(drop_offset_table(&cursor));
    AUTO_FREE name_id *ids = NULL;
    TRY(name_table_intern(&names, reading, &ids));
    struct binary_tables tables = {.ids = ids,
                                   .name_count = names.count,
                                   .mask = sample_loc_mask(reading->options, reading->flags)};
    uint64_t offset = cursor.pos;
    TRY(binary_decode_functions(&tables, cursor_str(&cursor, cursor_left(&cursor)), offset,
                                reading->work, &reading->functions));
    /* Nothing else shows that a file was cut between two functions. */
    if (reading->functions.count < reading->summary.functions)
        return error_new(PK_TRUNCATED,
                         "the file has %zu of the %" PRIu64 " functions in its summary",
                         reading->functions.count, reading->summary.functions);
    return NULL;
}
