/*
 * Indexed files as runs of a layout. The shards of one program's coverage differ only in their
 * counters, which lie scattered through the table. So a merge keeps one file's table with the
 * counters zeroed, and where they lie. For each later file it moves the counters out, and compares
 * the rest. A file that matches is as sound as the first, and needs no decoding.
 */
#ifndef FORMATS_INSTR_INDEXED_LAYOUT_H
#define FORMATS_INSTR_INDEXED_LAYOUT_H

#include "formats/instr/indexed.h"
#include "formats/instr/raw.h"

/* What all files of one layout have in common. */
struct raw_shape indexed_shape(const struct indexed_header *header);

/* Whether a file that was read into this profile has nothing in its records but counters. */
bool indexed_can_be_layout(const struct indexed_header *header, const pk_instr_profile *profile);
/* Turns such a file into a layout, and a run of it. raw_layout_free() is needed even if this fails.
 */
MUST_USE pk_error *indexed_make_layout(const pk_env *env, const struct input_file *infile,
                                       const struct indexed_header *header,
                                       const pk_instr_profile *profile, struct raw_layout *layout,
                                       struct raw_runs *runs);

/* If the file's table has this layout, the empty `runs` gets it as one run. */
MUST_USE pk_error *indexed_read_run(struct buffer *scratch, const struct input_file *infile,
                                    const struct indexed_header *header,
                                    const struct raw_layout *layout, struct raw_runs *runs);

#endif
