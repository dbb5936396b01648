/* Pairing the names of a profile with the symbols of a newer build. */
#ifndef OPS_REMAP_RENAMING_H
#define OPS_REMAP_RENAMING_H

#include "base/source.h"
#include "model/name_map.h"
#include "ops/remap/equivalents.h"

/* Start as {0}. It must not be moved. */
struct renaming {
    struct source symbol_file;
    struct names symbols;
    struct equivalents equivalents;
    pk_name_map *renames;
    pk_remap_report report;
};

MUST_USE pk_error *renaming_start(struct renaming *renaming, const pk_env *env,
                                  const pk_remapper *remapper, const pk_input *symbols);
/* Adds to `renames` and `report`. The names are all different. */
MUST_USE pk_error *renaming_match(struct renaming *renaming, const pk_env *env,
                                  const struct str *names, size_t count);
/* "OLD NEW" lines. */
MUST_USE pk_error *renaming_list(const struct renaming *renaming, pk_output *output);
void renaming_free(struct renaming *renaming);

#endif
