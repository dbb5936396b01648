/* What the readers of debug info and of profile sections share. */
#ifndef FORMATS_CORRELATE_READER_H
#define FORMATS_CORRELATE_READER_H

#include "base/u64_map.h"
#include "dwarf/debug_info.h"
#include "formats/correlate/correlation.h"
#include "profkit/correlate.h"

#define UNABLE_TO_CORRELATE "unable to correlate profile"

/* Start zeroed, with the first three set. It must not be moved once open. */
struct correlation_reader {
    const pk_env *env;
    struct correlation *result;
    uint32_t max_warnings; /* 0 is no limit */

    struct object object;
    struct debug_info debug_info;
    uint64_t counters_address, warning_count;
    /*
     * A bit for each offset that a function has, in pages, since the section's size is unchecked.
     */
    struct u64_map first_word_of_page;
    VEC(uint64_t) taken;
};

MUST_USE pk_error *correlation_reader_open(struct correlation_reader *reader, const char *path);
void correlation_reader_close(struct correlation_reader *reader);

/* Adds a function unless its counters have one: units may share a function's definition. */
MUST_USE pk_error *correlation_add(struct correlation_reader *reader,
                                   struct correlated_function function);
MUST_USE pk_error *correlation_warn(struct correlation_reader *reader, pk_error *warning);
/* Counts the warnings that were left out, and fails if no function was found. */
MUST_USE pk_error *correlation_finish(struct correlation_reader *reader, const char *place);
/* A section that must be there. */
MUST_USE pk_error *correlation_section(const struct correlation_reader *reader, const char *name,
                                       const struct object_section **section);

MUST_USE pk_error *read_profile_sections(struct correlation_reader *reader, const char *records,
                                         const char *names);
/* With `yaml`, it describes each function there, and keeps no names. */
MUST_USE pk_error *read_debug_probes(struct correlation_reader *reader, pk_output *yaml);

/* Only PK_CORRELATE_ANY takes a program that was built without correlation. */
MUST_USE pk_error *correlation_read(const pk_env *env, const char *path, pk_correlation_kind kind,
                                    uint32_t max_warnings, struct correlation *correlation);

#endif
