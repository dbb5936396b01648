/* Judging the counter probes of a program's debug info, and listing them as YAML. */
#ifndef FORMATS_CORRELATE_PROBE_H
#define FORMATS_CORRELATE_PROBE_H

#include "dwarf/counter_probes.h"
#include "dwarf/file_table.h"
#include "formats/correlate/reader.h"

static inline bool counter_probe_is_complete(const struct counter_probe *probe)
{
    return probe->name && *probe->name && probe->hash.is_set && probe->address.is_set &&
           probe->counter_count.value && probe->counter_count.value <= UINT32_MAX;
}

static inline bool counter_probe_lies_in(const struct counter_probe *probe,
                                         struct address_span counters)
{
    return probe->address.value - counters.address < counters.size;
}

/* {0} is empty. */
struct probe_description {
    struct buffer text;

    struct file_table files;
    struct buffer path, file_line;
};

/* Appends those that are complete and lie in the section, as items of a YAML list. */
MUST_USE pk_error *describe_counter_probes(const struct debug_info *info, size_t unit,
                                           counter_probes *probes, struct address_span counters,
                                           struct probe_description *description);
void probe_description_free(struct probe_description *description);

#endif
