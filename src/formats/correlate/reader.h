/* What the readers of debug info and of profile sections share. */
#ifndef FORMATS_CORRELATE_READER_H
#define FORMATS_CORRELATE_READER_H

#include "base/u64_map.h"
#include "dwarf/debug_info.h"
#include "formats/correlate/correlation.h"
#include "profkit/correlate.h"

#define UNABLE_TO_CORRELATE "unable to correlate profile"

/* Start zeroed, with the first four set. It must not be moved once open. */
struct correlation_reader {
    const pk_env *env;
    struct correlation *result;
    const struct object *object;
    uint32_t max_warnings; /* 0 is no limit */

    struct debug_info debug_info;
    uint64_t counters_address, warning_count;
    bool has_losses;
    /*
     * A bit for each offset that a function has, in pages, since the section's size is unchecked.
     */
    struct u64_map first_word_of_page;
    VEC(uint64_t) taken;
};

MUST_USE pk_error *correlation_reader_open(struct correlation_reader *reader);
void correlation_reader_close(struct correlation_reader *reader);

/* Adds a function unless its counters have one: units may share a function's definition. */
MUST_USE pk_error *correlation_add(struct correlation_reader *reader,
                                   struct correlated_function function);
MUST_USE pk_error *correlation_warn(struct correlation_reader *reader, pk_error *warning);
/* The same, where a function's counters are left out. */
MUST_USE pk_error *correlation_warn_of_loss(struct correlation_reader *reader, pk_error *warning);
/* Counts the warnings that were left out, and fails if no function was found. */
MUST_USE pk_error *correlation_finish(struct correlation_reader *reader, const char *place);

struct address_span {
    uint64_t address, size;
};

/* The part of the counters or bitmaps section that a raw profile holds. Empty for NULL. */
struct address_span raw_span_of(const struct object *object, const struct object_section *section);
/* A section that must be there. */
MUST_USE pk_error *correlation_section(const struct correlation_reader *reader,
                                       enum section_role role,
                                       const struct object_section **section);

MUST_USE pk_error *read_profile_sections(struct correlation_reader *reader,
                                         enum section_role records, enum section_role names);
/* With `yaml`, it describes each function there, and keeps no names. */
MUST_USE pk_error *read_debug_probes(struct correlation_reader *reader, pk_output *yaml);

/* Only PK_CORRELATE_ANY takes a program that was built without correlation. */
MUST_USE pk_error *correlation_read(const pk_env *env, const struct object *object,
                                    pk_correlation_kind kind, uint32_t max_warnings,
                                    struct correlation *correlation);

#endif
