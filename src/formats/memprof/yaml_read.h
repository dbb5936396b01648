/* Reading the YAML form of a MemProf profile. */
#ifndef FORMATS_MEMPROF_YAML_READ_H
#define FORMATS_MEMPROF_YAML_READ_H

#include "base/input_file.h"
#include "model/memprof/profile.h"

/* Fills an empty profile. *schema gets the fields that occur. */
MUST_USE pk_error *memprof_read_yaml(const pk_env *env, const struct input_file *file,
                                     struct memprof *profile, uint32_t *schema);

#endif
