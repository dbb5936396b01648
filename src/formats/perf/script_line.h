/* The lines that `perf script` prints. */
#ifndef FORMATS_PERF_SCRIPT_LINE_H
#define FORMATS_PERF_SCRIPT_LINE_H

#include "formats/perf/address_map.h"

enum script_line_kind {
    LINE_OTHER,    /* blank, a comment, an event, or the heading of a call chain */
    LINE_ADDRESS,  /* a frame, or the whole of a sample without branches */
    LINE_BRANCHES, /* 0xFROM/0xTO/... entries, newest first */
};

struct script_line {
    enum script_line_kind kind;
    bool has_address; /* also before branches */
    bool is_damaged;  /* a frame that cannot be parsed, which stands as one outside the binary */
    uint64_t address;
    uint64_t period, event; /* 0 unless the line has a heading that gives them */
    struct str branches;
    struct str file; /* that holds the address, if the line names it */
};

struct script_line script_line_parse(struct str line);

enum { MAX_RECORDED_BUILD_ID = 20 };

/* Parses a PERF_RECORD_MMAP or MMAP2 line. The mapping points into the line and into `id`. */
bool script_line_mapping(struct str line, struct perf_mapping *mapping,
                         char id[MAX_RECORDED_BUILD_ID]);

/* Takes up to 16 leading hexadecimal digits. False if there are none. */
static inline bool take_hex(struct str *text, uint64_t *value)
{
    /* One more than the digit's value. */
    static const uint8_t digits[256] = {['0'] = 1,  2,  3,          4,  5,  6,  7,  8,
                                        9,          10, ['a'] = 11, 12, 13, 14, 15, 16,
                                        ['A'] = 11, 12, 13,         14, 15, 16};
    uint64_t number = 0;
    size_t used = 0;
    for (size_t most = MIN(text->size, 16); used < most && digits[(uint8_t)text->data[used]];
         used++)
        number = number << 4 | (digits[(uint8_t)text->data[used]] - 1U);
    *text = str_from(*text, used);
    *value = number;
    return used;
}

/* The same after 0x, which perf leaves out before a lone 0. */
static inline bool take_prefixed_hex(struct str *text, uint64_t *value)
{
    if (text->size > 2 && text->data[0] == '0' && text->data[1] == 'x')
        *text = str_from(*text, 2);
    return take_hex(text, value);
}

#endif
