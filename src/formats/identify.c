#include "formats/identify.h"

#include "base/cursor.h"

enum { TEXT_LOOKAHEAD = 64 << 10 };

bool is_gcov_file(struct str head)
{
    if (head.size < 3 * sizeof(uint32_t) || str_find(head, '\0') == head.size)
        return false;
    struct str magic = str_before(head, 4);
    /* AutoFDO borrows the magic of a .gcda file, but has no time stamp or no GCC's version. */
    if (str_equal(magic, STR("adcg")))
        return memcmp(head.data + 8, "\0\0\0\0", 4) != 0 && head.data[7] >= '3';
    return str_equal(magic, STR("oncg")) || str_equal(magic, STR("gcda")) ||
           str_equal(magic, STR("gcno"));
}

static pk_kind identify_binary(struct str head)
{
    if (head.size < sizeof(uint64_t))
        return PK_KIND_UNKNOWN;
    /* "\xff" "lprof" or "mprof", a letter for the variant, "\x81"; in either byte order. */
    uint64_t word = load_u64(head.data);
    uint64_t magic = ((uint8_t)word == 0xff ? __builtin_bswap64(word) : word) & ~UINT64_C(0xff00);
    if (magic == UINT64_C(0xff6c70726f660081))
        return PK_KIND_INSTR;
    if (magic == UINT64_C(0xff6d70726f660081))
        return PK_KIND_MEMPROF;
    struct cursor cursor = cursor_over(head.data, head.size);
    bool is_llvm_sample = cursor_uleb(&cursor) >> 8 == UINT64_C(0x5350524f463432); /* "SPROF42" */
    bool is_autofdo = str_starts_with(head, STR("adcg")) && str_find(head, '\0') < head.size &&
                      !is_gcov_file(head);
    return is_llvm_sample || is_autofdo ? PK_KIND_SAMPLE : PK_KIND_UNKNOWN;
}

static bool drop_last_number(struct str *line)
{
    size_t colon = str_find_last(*line, ':');
    uint64_t number;
    if (colon == line->size || !str_to_u64(str_trim(str_from(*line, colon + 1)), &number))
        return false;
    *line = str_before(*line, colon);
    return true;
}

/* The first two lines of content decide: "name:1:2" may also name an instrumented function. */
static pk_kind identify_text(struct str first, struct str second)
{
    uint64_t hash;
    if (!first.size)
        return PK_KIND_EMPTY;
    if (str_starts_with(first, STR("---")) || str_starts_with(first, STR("HeapProfileRecords:")) ||
        str_starts_with(first, STR("DataAccessProfiles:")))
        return PK_KIND_MEMPROF;
    if (*first.data == ':')
        return PK_KIND_INSTR;
    bool has_head_count = drop_last_number(&first);
    bool starts_as_sample = has_head_count && drop_last_number(&first);
    if (str_to_u64_any_radix(second, &hash) && !(starts_as_sample && second.data[-1] == ' '))
        return PK_KIND_INSTR;
    return starts_as_sample ? PK_KIND_SAMPLE : PK_KIND_UNKNOWN;
}

pk_error *identify_input(struct input_file *infile, pk_kind *kind)
{
    struct str head = input_file_head(infile);
    *kind = identify_binary(head);
    if (*kind != PK_KIND_UNKNOWN || str_find(head, '\0') < head.size)
        return NULL;
    for (uint64_t size = TEXT_LOOKAHEAD;; size *= 4) {
        struct lines lines = {0};
        TRY(input_file_view(infile, 0, MIN(size, infile->size), &lines.rest));
        struct str found[2] = {0};
        for (size_t i = 0; i < COUNT_OF(found); i++)
            if (!lines_next_content(&lines, &found[i]))
                found[i] = STR("");
        if (lines.rest.size || size >= infile->size) {
            *kind = identify_text(found[0], found[1]);
            return NULL;
        }
    }
}

pk_error *pk_input_identify(const pk_input *input, pk_kind *kind)
{
    SCOPED(input_file_close) struct input_file infile = {0};
    TRY(input_file_open_start(&infile, input));
    return identify_input(&infile, kind);
}
