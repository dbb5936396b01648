/* The functions of a binary's DWARF, which also knows those that exist only inlined. */
#ifndef OPS_CHECK_DEBUG_SURVEY_H
#define OPS_CHECK_DEBUG_SURVEY_H

#include "object/object.h"
#include "ops/check/program.h"

/* How a DWARF discriminator holds the base discriminator, by which a profile goes. */
enum discriminator_form { DISCRIMINATORS_UNUSED, DISCRIMINATORS_ENCODED, DISCRIMINATORS_PLAIN };

struct survey_options {
    bool wants_lines; /* and not only names */
    enum discriminator_form discriminators;
};

/* Adds flags and anchors to the program. */
MUST_USE pk_error *survey_debug_info(const pk_env *env, const struct object *object,
                                     struct survey_options options, struct program *program,
                                     bool *has_dwarf);

#endif
