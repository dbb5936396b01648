#include "formats/instr/raw_header.h"

#include "formats/instr/binary_ids.h"
#include "formats/instr_errors.h"

#define MAGIC_64 UINT64_C(0xff6c70726f667281)
#define MAGIC_32 UINT64_C(0xff6c70726f665281)

enum { MAX_HEADER_WORDS = 19 };

/* The number of words in each version's header, then each field's word, or 0 if it has none. */
static const struct raw_version {
    uint8_t words, binary_ids, records, before_counters, counters, after_counters, bitmap,
        after_bitmap, gpu_counters, names, counters_delta, bitmap_delta, vtables, vtable_names;
    bool relative_pointers;
} raw_versions[NEWEST_RAW_VERSION - OLDEST_RAW_VERSION + 1] = {
    // clang-format off
    { 8,  0, 2, 0, 3, 0, 0, 0, 0,  4,  5,  0,  0,  0, false}, /*  4: LLVM 4 to 9 */
    {10,  0, 2, 3, 4, 5, 0, 0, 0,  6,  7,  0,  0,  0, false}, /*  5: 10 to 12 */
    {11, 10, 2, 3, 4, 5, 0, 0, 0,  6,  7,  0,  0,  0, false}, /*  6: between 12 and 13 */
    {11,  2, 3, 4, 5, 6, 0, 0, 0,  7,  8,  0,  0,  0, false}, /*  7: 13 */
    {11,  2, 3, 4, 5, 6, 0, 0, 0,  7,  8,  0,  0,  0, true},  /*  8: 14 to 17 */
    {14,  2, 3, 4, 5, 6, 7, 8, 0,  9, 10, 11,  0,  0, true},  /*  9: 18 */
    {16,  2, 3, 4, 5, 6, 7, 8, 0,  9, 10, 11, 13, 14, true},  /* 10: 19 to 22 */
    {19,  2, 3, 4, 5, 6, 7, 8, 9, 12, 13, 14, 16, 17, true},  /* 11: 23 */
    // clang-format on
};

static bool is_magic(uint64_t word)
{
    return word == MAGIC_64 || word == MAGIC_32;
}

bool is_raw_profile(struct str head)
{
    return head.size >= sizeof(uint64_t) &&
           (is_magic(load_u64(head.data)) || is_magic(__builtin_bswap64(load_u64(head.data))));
}

static pk_error *unknown_version(uint64_t version)
{

    pk_error *error =
        error_new(PK_UNSUPPORTED, "profkit reads %d to %d", OLDEST_RAW_VERSION, NEWEST_RAW_VERSION);
    error = error_headline(
        error,
        "raw profile version mismatch: Profile uses raw profile format version = %" PRIu64
        "; expected version = %d",
        version, NEWEST_RAW_VERSION);
    return error_sequel(error, "PLEASE update this tool to version in the raw profile, or "
                               "regenerate raw profile with expected version.");
}

static pk_error *header_is_cut(const struct input_file *infile, uint64_t start, size_t words)
{
    return cut_short(start ? HEADLINE_MALFORMED ": not enough space for another header"
                           : HEADLINE_BAD_HEADER,
                     "header", infile->size, start + (words * sizeof(uint64_t)));
}

/* Fills words[], where word 0 reads as 0 so that a missing field does too. */
static pk_error *read_words(const struct input_file *infile, struct raw_header *header,
                            uint64_t *words)
{
    size_t available = MIN((infile->size - header->start) / sizeof *words, MAX_HEADER_WORDS);
    if (available < raw_versions[0].words)
        return header_is_cut(infile, header->start, raw_versions[0].words);
    TRY(input_file_read(infile, header->start, words, available * sizeof *words));
    if (!is_raw_profile((struct str){(const char *)words, sizeof *words}))
        return error_at_byte(
            error_headline(
                error_new(PK_MALFORMED, "what follows the profile is not another profile"),
                "invalid instrumentation profile data (bad magic)"),
            header->start);
    header->shape.magic = words[0];
    header->big_endian = !is_magic(words[0]);
    for (size_t i = 0; header->big_endian && i < available; i++)
        words[i] = __builtin_bswap64(words[i]);
    header->pointer_size = words[0] == MAGIC_64 ? 8 : 4;
    words[0] = 0;
    header->shape.version_word = words[1];
    header->flags = words[1] & (INSTR_ALL_FLAGS | RAW_FLAG_DEBUG_INFO) & ~PK_INSTR_MEMPROF;
    header->version = (uint32_t)words[1];
    if (header->version - OLDEST_RAW_VERSION >= COUNT_OF(raw_versions))
        return unknown_version(header->version);
    if (words[1] != (header->flags | header->version))
        return error_remedy(error_new(PK_UNSUPPORTED, "the header has unknown flags, %#" PRIx64,
                                      words[1] & ~(header->flags | UINT32_MAX)),
                            "update profkit");
    size_t needed = raw_versions[header->version - OLDEST_RAW_VERSION].words;
    return available < needed ? header_is_cut(infile, header->start, needed) : NULL;
}

static pk_error *place_sections(const struct input_file *infile, struct raw_header *header,
                                const struct raw_version *version, const uint64_t *words)
{
    const struct raw_shape *shape = &header->shape;
    const struct {
        const char *name;
        uint64_t *offset;
        uint64_t size, padding;
    } sections[] = {
        {"function records", &header->records,
         saturating_mul(shape->record_count, header->fields.size), words[version->before_counters]},
        {"counters", &header->counters, saturating_mul(shape->counter_count, header->counter_size),
         words[version->after_counters]},
        {"bitmaps", &header->bitmap, shape->bitmap_size, words[version->after_bitmap]},
        {"names", &header->names, shape->names_size, -shape->names_size % 8},
        {"vtable records", &header->vtables,
         saturating_mul(shape->vtable_count, header->vtable_record_size), 0},
        {"vtable names", &header->vtable_names, shape->vtable_names_size,
         -shape->vtable_names_size % 8},
    };
    const char *cut = NULL;
    uint64_t end = header->start + (version->words * sizeof *words) + words[version->binary_ids];
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        *sections[i].offset = end;
        end = saturating_add(saturating_add(end, sections[i].size), sections[i].padding);
        if (end > infile->size && !cut)
            cut = sections[i].name;
    }
    header->values = end;
    return cut ? cut_short(HEADLINE_BAD_HEADER, cut, infile->size, end) : NULL;
}

pk_error *raw_read_header(const struct input_file *infile, uint64_t start,
                          struct raw_header *header, pk_instr_profile *profile)
{
    uint64_t words[MAX_HEADER_WORDS] = {0};
    *header = (struct raw_header){.start = start, .first_binary_id = profile->binary_ids.count};
    TRY(read_words(infile, header, words));
    const struct raw_version *version = &raw_versions[header->version - OLDEST_RAW_VERSION];
    if (words[version->gpu_counters])
        return error_remedy(
            error_new(PK_UNSUPPORTED, "it has GPU uniformity counters, which profkit cannot keep"),
            "merge it with its compiler's llvm-profdata");
    header->fields = raw_record_fields(header->version, header->pointer_size);
    header->relative_pointers = version->relative_pointers;
    header->counter_size = header->flags & PK_INSTR_BYTE_COVERAGE ? 1 : 8;
    header->vtable_record_size = (uint8_t)align_up(8U + header->pointer_size + 4, 8);
    struct raw_shape *shape = &header->shape;
    shape->record_count = words[version->records];
    shape->counter_count = words[version->counters];
    shape->bitmap_size = words[version->bitmap];
    shape->names_size = words[version->names];
    shape->vtable_count = words[version->vtables];
    shape->vtable_names_size = words[version->vtable_names];
    /* LLVM 19 to 22 write a GPU's function names in the place of the vtable names. */
    if (shape->record_count && !shape->names_size && !shape->vtable_count) {
        shape->names_size = shape->vtable_names_size;
        shape->vtable_names_size = 0;
    }
    shape->bitmap_delta = shape->bitmap_size ? words[version->bitmap_delta] : 0;
    *(version->relative_pointers ? &shape->counters_delta : &header->counters_address) =
        words[version->counters_delta];
    /* LLVM 13 does not pad its binary ids, which leaves all later sections unaligned. */
    struct binary_ids_place ids = {start + (version->words * sizeof *words),
                                   words[version->binary_ids], header->big_endian,
                                   .is_padded = header->version > 7};
    TRY(binary_ids_read(infile, ids, profile));
    TRY(place_sections(infile, header, version, words));
    if ((shape->record_count | shape->counter_count | shape->bitmap_size) > INT32_MAX)
        return error_new(PK_LIMIT,
                         "it has more than the limit of 2^31 functions, counters or bitmap bytes");
    return NULL;
}
