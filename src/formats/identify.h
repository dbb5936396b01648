/* Telling the kinds of profile apart by their first bytes. */
#ifndef FORMATS_IDENTIFY_H
#define FORMATS_IDENTIFY_H

#include "base/input_file.h"

MUST_USE pk_error *identify_input(struct input_file *infile, pk_kind *kind);
/* A .gcda or .gcno file, which is of no kind that a merge reads. */
bool is_gcov_file(struct str head);

#endif
