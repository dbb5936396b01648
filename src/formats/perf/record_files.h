/* Going through all records of a recording: once in order, and then on all cores. */
#ifndef FORMATS_PERF_RECORD_FILES_H
#define FORMATS_PERF_RECORD_FILES_H

#include "base/arena.h"
#include "base/input_file.h"
#include "base/memory.h"

/* {0} is empty. */
struct record_files {
    VEC(struct record_file *) files;
    VEC(struct record_chunk) chunks; /* what the first pass has cut the files into */
    bool has_trace;                  /* the first pass met a hardware trace */
    struct arena arena;
};

/* The file must outlive the list. */
MUST_USE pk_error *record_files_add(struct record_files *list, const struct input_file *infile,
                                    uint64_t start, uint64_t end);
/* Adds MAIN.0, MAIN.1 and so on, in which `perf record --threads` puts each thread's records. */
MUST_USE pk_error *record_files_add_numbered(struct record_files *list,
                                             const struct input_file *main_file);
void record_files_free(struct record_files *list);

/* `position` is the size of all records before these, decompressed. */
typedef pk_error *records_visitor(void *context, struct str records, uint64_t position,
                                  unsigned worker);

/* Visits them in order, on one thread at a time. */
MUST_USE pk_error *record_files_survey(const pk_env *env, struct record_files *list,
                                       records_visitor *visit, void *context);
/* After that, visits them in any order. Fails if a file has changed meanwhile. */
MUST_USE pk_error *record_files_read(const pk_env *env, const struct record_files *list,
                                     records_visitor *visit, void *context);

#endif
