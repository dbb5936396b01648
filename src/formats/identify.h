/* Telling the kinds of profile apart by their first bytes. */
#ifndef FORMATS_IDENTIFY_H
#define FORMATS_IDENTIFY_H

#include "base/input_file.h"

MUST_USE pk_error *identify_input(struct input_file *infile, pk_kind *kind);

#endif
