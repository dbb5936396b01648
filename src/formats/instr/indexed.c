/* The indexed format's header, records and trailing sections. */
#include "formats/instr/indexed.h"

#include "formats/instr/binary_ids.h"
#include "formats/instr_errors.h"
#include "formats/name_blob.h"

/* Set in files that LLVM merged from correlated profiles, where it means nothing. */
#define FLAG_WAS_CORRELATED (UINT64_C(1) << 59)

enum { MAX_SUMMARY_FIELDS = 64, MAX_HEADER_SIZE = 8 << 10 };

size_t indexed_section_count(uint32_t version)
{
    static const uint8_t since[INDEXED_SECTIONS] = {1, INDEXED_MEMPROF, INDEXED_BINARY_IDS,
                                                    INDEXED_TRACES, INDEXED_VTABLE_NAMES};
    size_t count = 0;
    while (count < INDEXED_SECTIONS && since[count] <= version)
        count++;
    return count;
}

static pk_error *read_summary(struct cursor *cursor, pk_summary *summary)
{
    uint64_t *fields[] = {&summary->functions,          &summary->counts,
                          &summary->max_function_count, &summary->max_count,
                          &summary->max_internal_count, &summary->total_count};
    size_t start = cursor->pos;
    uint64_t field_count = cursor_u64(cursor);
    uint64_t cutoff_count = cursor_u64(cursor);
    if (field_count > MAX_SUMMARY_FIELDS || cutoff_count > PK_MAX_CUTOFFS)
        return error_at_byte(MALFORMED("the summary claims %" PRIu64 " fields and %" PRIu64
                                       " cutoffs",
                                       field_count, cutoff_count),
                             start);
    for (size_t i = 0; i < field_count; i++) {
        uint64_t value = cursor_u64(cursor);
        if (i < COUNT_OF(fields))
            *fields[i] = value;
    }
    summary->cutoff_count = cutoff_count;
    for (size_t i = 0; i < cutoff_count; i++) {
        summary->cutoffs[i].cutoff = cursor_u64(cursor);
        summary->cutoffs[i].min_count = cursor_u64(cursor);
        summary->cutoffs[i].counts = cursor_u64(cursor);
    }
    return NULL;
}

static pk_error *read_version(struct cursor *cursor, struct indexed_header *header)
{
    cursor_u64(cursor);
    uint64_t word = cursor_u64(cursor);
    cursor_u64(cursor);
    uint64_t hash_type = cursor_u64(cursor);
    header->flags = word & INSTR_ALL_FLAGS;
    uint64_t version = word & ~(INSTR_ALL_FLAGS | FLAG_WAS_CORRELATED);
    header->version = (uint32_t)version;
    if (cursor->failed)
        return NULL;
    if (!version || version > NEWEST_INDEXED_VERSION) {
        pk_error *error =
            error_new(PK_UNSUPPORTED, "its indexed version is %" PRIu64 ", and 1 to %d are known",
                      version, NEWEST_INDEXED_VERSION);
        return error_remedy(
            error_headline(error, "unsupported instrumentation profile format version"),
            "update profkit");
    }
    if (hash_type)
        return error_headline(error_new(PK_MALFORMED, "the header's hash type is not MD5"),
                              "unsupported instrumentation profile hash type");
    return NULL;
}

static pk_error *check_sections(const struct input_file *infile, struct indexed_header *header)
{
    static const char *const names[INDEXED_SECTIONS] = {"table", "MemProf data", "binary ids",
                                                        "traces", "vtable names"};
    if (!(header->flags & PK_INSTR_MEMPROF))
        header->offsets[SECTION_MEMPROF] = 0;
    if (!(header->flags & PK_INSTR_TEMPORAL))
        header->offsets[SECTION_TRACES] = 0;
    for (size_t i = 0; i < indexed_section_count(header->version); i++) {
        bool expected = (i != SECTION_MEMPROF || header->flags & PK_INSTR_MEMPROF) &&
                        (i != SECTION_TRACES || header->flags & PK_INSTR_TEMPORAL);
        uint64_t needed =
            saturating_add(header->offsets[i], (i == SECTION_TABLE ? 2 : 1) * sizeof(uint64_t));
        if (needed > infile->size)
            return cut_short(HEADLINE_TRUNCATED, names[i], infile->size, needed);
        if (expected && header->offsets[i] < header->items_offset)
            return MALFORMED("the offset of the %s points into the header", names[i]);
    }
    if (!header->offsets[SECTION_MEMPROF])
        header->flags &= ~PK_INSTR_MEMPROF;
    return NULL;
}

static pk_error *read_table_size(const struct input_file *infile, struct indexed_header *header)
{
    uint64_t offset = header->offsets[SECTION_TABLE];
    uint64_t sizes[2];
    TRY(input_file_read(infile, offset, sizes, sizeof sizes));
    header->bucket_count = sizes[0];
    header->name_count = sizes[1];
    header->buckets_offset = offset + sizeof sizes;
    if (__builtin_popcountll(header->bucket_count) != 1 ||
        header->name_count > (offset - header->items_offset) / INDEXED_ITEM_HEADER_SIZE)
        return error_at_byte(MALFORMED("the table claims %" PRIu64 " buckets and %" PRIu64 " names",
                                       sizes[0], sizes[1]),
                             offset);
    uint64_t needed = saturating_add(header->buckets_offset,
                                     saturating_mul(header->bucket_count, sizeof(uint64_t)));
    return needed > infile->size ? cut_short(HEADLINE_TRUNCATED, "table", infile->size, needed)
                                 : NULL;
}

static pk_error *read_header(const struct input_file *infile, struct indexed_header *header)
{
    uint8_t bytes[MAX_HEADER_SIZE];
    struct cursor cursor = cursor_over(bytes, MIN(infile->size, sizeof bytes));
    TRY(input_file_read(infile, 0, bytes, cursor.size));
    *header = (struct indexed_header){0};
    TRY(read_version(&cursor, header));
    for (size_t i = 0; i < indexed_section_count(header->version); i++)
        header->offsets[i] = cursor_u64(&cursor);
    if (header->version >= INDEXED_SUMMARY)
        TRY(read_summary(&cursor, &header->summary));
    if (header->version >= INDEXED_SUMMARY && header->flags & PK_INSTR_CONTEXT_SENSITIVE)
        TRY(read_summary(&cursor, &header->context_summary));
    if (cursor.failed)
        return cut_short(HEADLINE_TRUNCATED, "header", infile->size, cursor.pos + sizeof(uint64_t));
    header->items_offset = cursor.pos;
    TRY(check_sections(infile, header));
    return read_table_size(infile, header);
}

pk_error *indexed_read_header(const struct input_file *infile, struct indexed_header *header)
{
    return error_in_file(read_header(infile, header), infile->path);
}

static pk_error *read_vtable_names(const pk_env *env, const struct input_file *infile,
                                   uint64_t offset, pk_instr_profile *profile)
{
    uint64_t size;
    TRY(input_file_read(infile, offset, &size, sizeof size));
    offset += sizeof size;
    if (size > infile->size - offset)
        return cut_short(HEADLINE_TRUNCATED, "vtable names", infile->size,
                         saturating_add(offset, size));
    if (!size)
        return NULL;
    SCOPED(arena_free) struct arena arena = {0};
    AUTO_FREE str_list names = {0};
    char *blob = ARENA_ARRAY(&arena, char, size);
    TRY_ALLOC(blob);
    TRY(input_file_read(infile, offset, blob, size));
    TRY(error_at_byte(
        error_headline(name_blob_decode(env, (struct str){blob, size}, false, &arena, &names),
                       HEADLINE_MALFORMED),
        offset));
    uint64_t *keys = ARENA_ARRAY(&arena, uint64_t, names.count);
    TRY_ALLOC(keys && vec_reserve(&profile->vtable_names, names.count));
    profile->vtable_names.count = names.count;
    return dictionary_intern(env, profile->dictionary, names.items, names.count, NULL, keys,
                             profile->vtable_names.items);
}

static pk_error *read_traces(const struct input_file *infile, uint64_t offset,
                             pk_instr_profile *profile)
{
    uint64_t size = infile->size - offset;
    uint64_t *words = ARENA_ARRAY(&profile->arena, uint64_t, (size + 7) / 8);
    TRY_ALLOC(words);
    TRY(input_file_read(infile, offset, words, size));
    struct cursor cursor = cursor_over(words, size);
    uint64_t count = cursor_u64(&cursor);
    profile->traces_seen = cursor_u64(&cursor);
    for (uint64_t i = 0; i < count && !cursor.failed; i++) {
        struct instr_trace trace = {.weight = cursor_u64(&cursor)};
        trace.count = cursor_u64(&cursor);
        trace.keys = words + (cursor.pos / 8);
        if (cursor_take(&cursor, trace.count, sizeof(uint64_t)))
            TRY_ALLOC(vec_push(&profile->traces, trace));
    }
    return cursor.failed ? cut_short(HEADLINE_TRUNCATED, "traces", infile->size, infile->size + 1)
                         : NULL;
}

pk_error *indexed_read_extras(const pk_env *env, const struct input_file *infile,
                              const struct indexed_header *header, pk_instr_profile *profile)
{
    profile->format = INSTR_INDEXED;
    profile->version = header->version;
    profile->flags = header->flags;
    if (header->offsets[SECTION_BINARY_IDS]) {
        uint64_t size;
        TRY(input_file_read(infile, header->offsets[SECTION_BINARY_IDS], &size, sizeof size));
        TRY(binary_ids_read(
            infile,
            (struct binary_ids_place){header->offsets[SECTION_BINARY_IDS] + sizeof size, size,
                                      .is_padded = true},
            profile));
    }
    if (header->offsets[SECTION_VTABLE_NAMES])
        TRY(read_vtable_names(env, infile, header->offsets[SECTION_VTABLE_NAMES], profile));
    return header->offsets[SECTION_TRACES]
               ? read_traces(infile, header->offsets[SECTION_TRACES], profile)
               : NULL;
}
