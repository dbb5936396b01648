/* Reading a raw file: one or more runs back to back, each a layout and what was counted. */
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
    const struct raw_layout *layout;
    size_t first_counter; /* in raw_runs.counters */
    uint8_t *bitmap;      /* these two point into the profile's arena */
    struct raw_values *values;
    size_t value_list_count;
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

/* Reads a run's value data, turning addresses into name keys. Sets *end to the offset after it. */
MUST_USE pk_error *raw_read_values(struct raw_reader *reader, const struct input_file *infile,
                                   const struct raw_header *header, struct arena *arena,
                                   struct raw_run *run, uint64_t *end);

#endif
