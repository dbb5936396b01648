#include "formats/instr/read.h"

#include "formats/identify.h"
#include "formats/instr/indexed.h"
#include "formats/instr/raw.h"
#include "formats/instr/text.h"

static pk_error *unrecognized(const char *cause, const char *remedy)
{
    pk_error *error = error_remedy(error_new(PK_UNRECOGNIZED, "%s", cause), "%s", remedy);
    return error_headline(error, "unrecognized instrumentation profile encoding format");
}

static bool looks_like_text(struct str head)
{
    /* Later on, a name may hold any byte. */
    for (size_t i = 0; i < MIN(head.size, sizeof(uint64_t)); i++)
        if ((unsigned char)head.data[i] < ' ' && !is_blank(head.data[i]))
            return false;
    return (unsigned char)head.data[0] != 0xff && (unsigned char)head.data[0] != 0x81;
}

/* The reader can say more of a text profile with a slip near its start than "not a profile". */
static bool has_a_number_line(struct str head)
{
    struct lines lines = {.rest = head};
    uint64_t number;
    for (struct str line; lines.number < 12 && lines_next(&lines, &line);)
        if (str_to_u64(str_trim(line), &number) || str_starts_with(line, STR("# Func Hash")))
            return true;
    return false;
}

/* Files that often stand where a profile should. */
static pk_error *recognize_stand_in(struct str head)
{
    enum { TAR_MAGIC_OFFSET = 257 };
    if (str_starts_with(head, STR("version https://git-lfs.")))
        return unrecognized("it is a Git LFS pointer", "get the file itself with 'git lfs pull'");
    if (str_starts_with(head, STR("PK\3\4")) ||
        str_starts_with(str_from(head, MIN(head.size, TAR_MAGIC_OFFSET)), STR("ustar")))
        return unrecognized("it is a zip or tar archive, not a profile",
                            "unpack it, and give its directory");
    if (str_starts_with(head, STR("\177ELF")))
        return unrecognized("it is a program or an object file, not a profile",
                            "give the raw profiles that its runs write");
    return NULL;
}

static pk_error *find_format(struct str head, pk_kind kind, enum instr_format *format)
{
    *format = is_raw_profile(head) ? INSTR_RAW : INSTR_INDEXED;
    if (is_raw_profile(head) || is_indexed_profile(head))
        return NULL;
    if (!head.size)
        return error_remedy(
            error_headline(error_new(PK_EMPTY, "it has no bytes, so it adds nothing"),
                           "empty raw profile file"),
            "check that the program exits normally");
    *format = INSTR_TEXT;
    if (is_gcov_file(head))
        return unrecognized(
            "it is a gcov file, as --coverage and GCC's -fprofile-generate write them",
            "read it with gcov and merge it with gcov-tool, or build with clang's "
            "-fprofile-instr-generate");
    if (kind == PK_KIND_UNKNOWN)
        TRY(recognize_stand_in(head));
    if (kind == PK_KIND_SAMPLE)
        return unrecognized("it is a sample profile",
                            "keep the two kinds apart, and use " SETTING(sample) " for this one");
    if (kind == PK_KIND_MEMPROF)
        return unrecognized("it is a MemProf profile",
                            "merge it first, or show it with " SETTING(memory));
    if (looks_like_text(head) && (kind != PK_KIND_UNKNOWN || has_a_number_line(head)))
        return NULL;
    if (str_find(head, '\0') == 1 && head.size > 3 && !head.data[3] && head.data[2])
        return unrecognized("it seems to be UTF-16 text without a byte order mark",
                            "save it as UTF-8");
    return error_note(
        unrecognized("it is not a profile, or its start is damaged", "check the path"),
        "Perhaps you forgot to use the --sample or --memory option?");
}

pk_error *instr_format_of(const struct input_file *infile, pk_kind kind, enum instr_format *format)
{
    return error_in_file(find_format(input_file_head(infile), kind, format), infile->path);
}

pk_error *instr_detect(struct input_file *infile, enum instr_format *format)
{
    pk_kind kind;
    TRY(identify_input(infile, &kind));
    return instr_format_of(infile, kind, format);
}

pk_error *instr_scan(const pk_env *env, const struct input_file *infile, enum instr_format format,
                     pk_instr_profile *profile, const struct instr_scan *scan,
                     uint64_t *memprof_offset)
{
    *memprof_offset = 0;
    if (format == INSTR_RAW)
        return raw_scan(env, infile, profile, scan);
    if (format == INSTR_TEXT)
        return instr_text_scan(env, infile, profile, scan);
    struct indexed_header header;
    TRY(indexed_read_header(infile, &header));
    *memprof_offset = header.offsets[SECTION_MEMPROF];
    return indexed_scan(env, infile, &header, profile, scan);
}

static pk_error *keep_chunk(void *context, const struct instr_chunk *chunk, unsigned worker)
{
    pk_instr_profile *profile = context;
    TRY_ALLOC(vec_reserve(&profile->records, chunk->count));
    for (size_t i = 0; i < chunk->count; i++)
        profile->records.items[profile->records.count++] = chunk->records[i];
    return NULL;
}

pk_error *instr_read(const pk_env *env, const struct input_file *infile, enum instr_format format,
                     pk_instr_profile *profile, uint64_t *memprof_offset)
{
    const struct instr_scan keep = {.keeps = true, .in_order = keep_chunk, .context = profile};
    TRY(instr_scan(env, infile, format, profile, &keep, memprof_offset));
    if (format != INSTR_RAW)
        profile->versions = version_range_of(profile);
    return NULL;
}

bool pk_input_is_raw(const pk_input *input)
{
    SCOPED(input_file_close) struct input_file infile = {0};
    pk_error *error = input_file_open_start(&infile, input);
    bool is_raw = !error && is_raw_profile(input_file_head(&infile));
    pk_error_free(error);
    return is_raw;
}
