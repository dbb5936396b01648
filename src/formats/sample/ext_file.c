/* The section table of an ext-binary file, and getting at the bytes of its sections. */
#include "base/compress.h"
#include "base/parallel.h"
#include "formats/sample/ext.h"

#include <inttypes.h>

enum { READ_STEP = 2 << 20 };

static const struct {
    uint64_t section;
    uint32_t profile;
} summary_flags[] = {
    {EXT_SUMMARY_PARTIAL, PK_SAMPLE_PARTIAL},
    {EXT_SUMMARY_CONTEXTS, PK_SAMPLE_CONTEXTS},
    {EXT_SUMMARY_FLOW_SENSITIVE, PK_SAMPLE_FLOW_SENSITIVE},
    {EXT_SUMMARY_PRE_INLINED, PK_SAMPLE_PRE_INLINED},
};

uint64_t ext_summary_flags(uint32_t profile_flags)
{
    uint64_t flags = 0;
    for (size_t i = 0; i < COUNT_OF(summary_flags); i++)
        flags |= profile_flags & summary_flags[i].profile ? summary_flags[i].section : 0;
    return flags;
}

const char *ext_type_name(uint64_t type)
{
    static const char *const names[] = {
        [EXT_SUMMARY] = "ProfileSummarySection",    [EXT_NAMES] = "NameTableSection",
        [EXT_SYMBOLS] = "ProfileSymbolListSection", [EXT_OFFSETS] = "FuncOffsetTableSection",
        [EXT_METADATA] = "FunctionMetadata",        [EXT_CONTEXTS] = "CSNameTableSection",
        [EXT_FUNCTIONS] = "LBRProfileSection",
    };
    return type < COUNT_OF(names) ? names[type] : NULL;
}

pk_error *ext_fault_in(const struct ext_section *section, pk_error *error)
{
    return error_at_byte(error, section ? section->offset : 0);
}

struct section_read {
    const struct input_file *infile;
    uint64_t offset;
    char *to;
};

static pk_error *read_range(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct section_read *job = context;
    return input_file_read(job->infile, job->offset + begin, job->to + begin, end - begin);
}

static pk_error *read_stored(const pk_env *env, struct input_file *infile,
                             const struct ext_section *section, struct arena *arena,
                             struct str *stored)
{
    if (!infile->is_file)
        return input_file_view(infile, section->offset, section->size, stored);
    struct section_read job = {infile, section->offset, ARENA_ARRAY(arena, char, section->size)};
    TRY_ALLOC(job.to);
    TRY(parallel_ranges(env, section->size, READ_STEP, read_range, &job));
    *stored = (struct str){job.to, section->size};
    return NULL;
}

static pk_error *decompress(struct str stored, struct arena *arena, struct str *content)
{
    struct cursor cursor = cursor_over(stored.data, stored.size);
    uint64_t size = cursor_uleb(&cursor);
    struct str compressed = cursor_str(&cursor, cursor_uleb(&cursor));
    if (cursor.failed)
        return error_new(PK_MALFORMED, "the compressed data is longer than its section");
    TRY(zlib_check_size(compressed.size, size));
    char *plain = ARENA_ARRAY(arena, char, size);
    TRY_ALLOC(plain);
    TRY(zlib_decompress(compressed, plain, size));
    *content = (struct str){plain, size};
    return NULL;
}

pk_error *ext_load(const pk_env *env, const struct ext_file *file, struct ext_section *section,
                   struct arena *arena)
{
    if (!section->size)
        section->content = STR("");
    if (section->content.data)
        return NULL;
    if (!(section->flags & EXT_COMPRESSED))
        return read_stored(env, file->infile, section, arena, &section->content);
    SCOPED(arena_free) struct arena compressed = {0};
    struct str stored;
    TRY(read_stored(env, file->infile, section, &compressed, &stored));
    return ext_fault_in(section, error_headline(decompress(stored, arena, &section->content),
                                                "Uncompress failure"));
}

struct compressed_section {
    const struct ext_file *file;
    struct ext_section *section;
    struct arena arena;
};

static pk_error *load_compressed(void *context, size_t index, unsigned worker)
{
    struct compressed_section *compressed = (struct compressed_section *)context + index;
    return ext_load(&ONE_THREAD, compressed->file, compressed->section, &compressed->arena);
}

pk_error *ext_load_tables(const pk_env *env, struct ext_file *file, bool with_symbols)
{
    /* Tables that would outgrow small blocks share a huge page, which is cheaper to fault in. */
    for (size_t i = 0; i < file->count; i++)
        if (file->sections[i].type == EXT_NAMES || file->sections[i].type == EXT_OFFSETS)
            file->tables.shared += file->sections[i].size;
    AUTO_FREE VEC(struct compressed_section) compressed = {0};
    uint64_t compressed_size = 0;
    for (size_t i = 0; i < file->count; i++) {
        struct ext_section *section = &file->sections[i];
        if (!ext_type_name(section->type) || (section->type == EXT_SYMBOLS && !with_symbols))
            continue;
        if (section->flags & EXT_COMPRESSED) {
            compressed_size += section->size;
            TRY_ALLOC(vec_push(&compressed,
                               (struct compressed_section){.file = file, .section = section}));
        } else if (!ext_is_streamed(section)) {
            TRY(ext_load(env, file, section, &file->tables));
        }
    }
    pk_error *error = parallel_for(threads_if(compressed_size >= INPUT_HEAD_SIZE, env),
                                   compressed.count, load_compressed, compressed.items);
    for (size_t i = 0; i < compressed.count; i++)
        arena_adopt(&file->tables, &compressed.items[i].arena);
    return error;
}

struct binary_tables ext_tables_of(const struct ext_file *file,
                                   const pk_sample_read_options *options,
                                   const sample_functions *contexts)
{
    return (struct binary_tables){.contexts = file->flags & PK_SAMPLE_CONTEXTS ? contexts : NULL,
                                  .mask = sample_loc_mask(options, file->flags),
                                  .has_vtables = file->has_vtables};
}

static pk_error *read_section_table(struct ext_file *file)
{
    struct str head = input_file_head(file->infile);
    struct cursor cursor = cursor_over(head.data, head.size);
    TRY(binary_decode_header(&cursor));
    uint64_t count = cursor_u64(&cursor);
    if (cursor.failed || count > (file->infile->size - cursor.pos) / EXT_ENTRY_SIZE)
        return error_new(PK_TRUNCATED, "the section table is cut short");
    if (count > EXT_MAX_SECTIONS)
        return error_new(PK_LIMIT, "%" PRIu64 " sections are over the limit of %d", count,
                         EXT_MAX_SECTIONS);
    AUTO_FREE uint64_t *words = mem_alloc(count, EXT_ENTRY_SIZE);
    TRY_ALLOC(words && (file->sections = NEW_ARRAY(struct ext_section, count)));
    TRY(input_file_read(file->infile, cursor.pos, words, count * EXT_ENTRY_SIZE));
    for (const uint64_t *entry = words; file->count < count; entry += 4)
        file->sections[file->count++] = (struct ext_section){
            .type = entry[0], .flags = entry[1], .offset = entry[2], .size = entry[3]};
    return NULL;
}

static pk_error *check_places(const struct ext_file *file)
{
    uint64_t total = 0;
    for (size_t i = 0; i < file->count; i++) {
        const struct ext_section *section = &file->sections[i];
        uint64_t end = saturating_add(section->offset, section->size);
        if (section->size && end > file->infile->size)
            return error_new(PK_TRUNCATED,
                             "section %zu ends at byte %" PRIu64 ", but the file has %" PRIu64,
                             i + 1, end, file->infile->size);
        total += section->size;
        if (total > file->infile->size)
            return error_new(PK_MALFORMED, "the sections overlap");
    }
    return NULL;
}

static pk_error *read_summary(struct ext_file *file, struct ext_section *section)
{
    for (size_t i = 0; i < COUNT_OF(summary_flags); i++)
        file->flags |= section->flags & summary_flags[i].section ? summary_flags[i].profile : 0;
    file->has_vtables |= (section->flags & EXT_SUMMARY_VTABLES) != 0;
    file->has_summary = true;
    TRY(ext_load(NULL, file, section, &file->tables));
    struct cursor cursor = ext_cursor_in(section);
    return ext_fault_in(section, binary_decode_summary(&cursor, &file->summary));
}

static pk_error *check_contexts(const struct ext_file *file)
{
    if (!(file->flags & PK_SAMPLE_CONTEXTS) || !file->summary.functions ||
        ext_table_for(file, file->sections, EXT_CONTEXTS))
        return NULL;
    pk_error *error =
        error_new(PK_UNSUPPORTED, "its contexts have no table, as in LLVM 13 and older");
    return error_remedy(error, "convert it to text with the llvm-profdata that wrote it");
}

pk_error *ext_open(struct input_file *infile, struct ext_file *file)
{
    *file = (struct ext_file){.infile = infile};
    TRY(read_section_table(file));
    TRY(check_places(file));
    for (size_t i = 0; i < file->count; i++) {
        struct ext_section *section = &file->sections[i];
        if (!section->size)
            continue;
        if (section->type == EXT_SUMMARY)
            TRY(read_summary(file, section));
        if (section->type == EXT_NAMES && section->flags & (EXT_NAMES_MD5 | EXT_NAMES_FIXED_MD5))
            file->flags |= PK_SAMPLE_MD5;
        if (section->type == EXT_NAMES && section->flags & EXT_NAMES_UNIQ_SUFFIX)
            file->has_uniq_suffix = true;
        if (section->type == EXT_METADATA && section->flags & EXT_METADATA_CHECKSUMS)
            file->flags |= PK_SAMPLE_PROBES;
    }
    return check_contexts(file);
}

void ext_close(struct ext_file *file)
{
    arena_free(&file->tables);
    free(file->sections);
    *file = (struct ext_file){0};
}

struct ext_section *ext_table_for(const struct ext_file *file, const struct ext_section *section,
                                  enum ext_type type)
{
    struct ext_section *found = NULL;
    for (size_t i = 0; i < file->count; i++) {
        struct ext_section *table = &file->sections[i];
        if (table->type == type && table->size && (!found || table < section))
            found = table;
    }
    return found;
}
