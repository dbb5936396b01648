/*
 * Reading a raw file, as compiler-rt's InstrProfilingWriter.c writes it. A file holds one run of
 * each image (the program and its shared libraries), back to back with optional zero padding.
 * Numbers are in the program's byte order, and each section is padded to 8 bytes.
 *
 *     header            magic, version and flags, then sizes and addresses (raw_header.c)
 *     binary ids        from version 6 (binary_ids.h)
 *     records           one for each function (formats/raw_record.h)                 layout
 *     counters          u64s, or bytes; in continuous mode, padded to whole pages
 *     bitmaps           from version 9, for MC/DC
 *     names             in chunks, mostly compressed (formats/name_blob.h)           layout
 *     vtable records    from version 10
 *     vtable names      from version 10                                              layout
 *     value data        no size is given, and it may be absent (value_data.h)
 *
 * The sections marked "layout" are the same in every run of one binary, but for addresses.
 */
#ifndef FORMATS_INSTR_RAW_H
#define FORMATS_INSTR_RAW_H

#include "formats/instr/raw_layout.h"
#include "formats/instr/scan.h"

/* The values of one function, which has some. */
struct raw_values {
    uint32_t function, count;
    pk_value *items;
};

struct raw_run {
    struct raw_header header;
    const struct raw_layout *layout;
    size_t first_counter; /* in raw_runs.counters */
    uint8_t *bitmap;      /* these two point into the profile's arena */
    struct raw_values *values;
    size_t value_list_count;
    bool has_impossible_count; /* only if the reader tolerates them */
};

/* {0} is empty. Reusing one for the next file saves its memory. */
struct raw_runs {
    VEC(struct raw_run) runs;
    VEC(uint64_t) counters;
};

/* Supplies the layout for a header. It must stay valid while the runs are in use. */
typedef pk_error *raw_layout_finder(void *context, struct raw_reader *reader,
                                    const struct input_file *infile,
                                    const struct raw_header *header,
                                    const pk_instr_profile *profile,
                                    const struct raw_layout **layout);

struct raw_hooks {
    raw_layout_finder *find_layout;
    /* May be NULL. Called when a run has been appended; it may empty the counters. */
    pk_error *(*after_run)(void *context, pk_instr_profile *profile);
    void *context;
};

/* Checks the whole file. The empty profile gets all of it but the records, which stay in `runs`. */
MUST_USE pk_error *raw_read_runs(struct raw_reader *reader, const struct input_file *infile,
                                 struct raw_hooks hooks, struct raw_runs *runs,
                                 pk_instr_profile *profile);
/* The same, but the records are handed out. */
MUST_USE pk_error *raw_scan(const pk_env *env, const struct input_file *infile,
                            pk_instr_profile *profile, const struct instr_scan *scan);

void raw_runs_free(struct raw_runs *runs);
void raw_reader_free(struct raw_reader *reader);

/* No run counts this high, so a larger counter is damage. */
#define RAW_MAX_COUNT (UINT64_C(1) << 56)

/* The error for a record with a counter above RAW_MAX_COUNT, or NULL. It has no remedy. */
MUST_USE pk_error *raw_check_counts(struct dictionary *dictionary, const struct raw_run *run,
                                    const struct raw_function *function, const uint64_t *counters);

/* Reads a run's value data, if it has any, and then sets *end to the offset after it. */
MUST_USE pk_error *raw_read_values(struct raw_reader *reader, const struct input_file *infile,
                                   struct arena *arena, struct raw_run *run, uint64_t *end);

/*
 * For a file that changed while it was read. If a program is counting in it, or it has come to rest
 * at the same size, *content gets a copy for the caller to free. Otherwise it stays NULL.
 */
MUST_USE pk_error *raw_copy_live_file(const struct input_file *infile, uint64_t **content);

#endif
