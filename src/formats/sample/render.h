/* The parts of a line that the text format and `show` print alike. */
#ifndef FORMATS_SAMPLE_RENDER_H
#define FORMATS_SAMPLE_RENDER_H

#include "model/sample/profile.h"

/* " NAME:COUNT" for each call that follows records[line]. */
void sample_render_calls(struct buffer *to, const struct str *names, const pk_sample_node *node,
                         size_t line, sample_records *scratch);

/* Whether this is a location's first vtable, and belongs among the lines and not the inlinees. */
bool sample_vtables_start_in_body(const pk_sample_node *node, size_t record);
/* The line "LOCATION: LABELNAME:COUNT ...", if the location has vtables. */
void sample_render_vtables(struct buffer *to, const struct str *names, const pk_sample_node *node,
                           sample_loc loc, size_t indent, const char *label);

#endif
