/* What the two listings share: the summary, and going through all sites on all cores. */
#ifndef FORMATS_MEMPROF_SITE_TEXT_H
#define FORMATS_MEMPROF_SITE_TEXT_H

#include "base/output.h"
#include "model/memprof/summary.h"

struct site_text;

/* Each callback appends one item, given by its index. */
typedef void item_renderer(const struct site_text *text, uint32_t index, struct buffer *to);

struct site_text {
    const struct memprof *profile;
    item_renderer *frame, *function, *context, *call;
    const void *user;

    struct memprof_sites sites;
    struct buffer frames; /* each is formatted once */
    size_t *frame_starts;
};

/* Set the fields of the first group, and zero the others. */
MUST_USE pk_error *site_text_write(const pk_env *env, struct site_text *text, pk_output *output);
/* For the callbacks: appends the stack's frames, each after `lead`. */
void site_text_stack(const struct site_text *text, uint32_t stack, struct str lead,
                     struct buffer *to);

void memprof_put_summary(const struct memprof_summary *summary, struct buffer *to);

#endif
