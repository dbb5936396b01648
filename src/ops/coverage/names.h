/* Records are joined to counts by the MD5 of their names, so only what prints names needs them. */
#ifndef OPS_COVERAGE_NAMES_H
#define OPS_COVERAGE_NAMES_H

#include "base/names.h"
#include "model/coverage/map.h"

/*
 * Names the functions that are defined in chosen files, or all. A name that its program lacks gets
 * a warning, and its key stands in for it. Does nothing if the map has its names.
 */
MUST_USE pk_error *cov_load_names(const pk_env *env, struct cov_map *map, bool names_all);
/* Before that, takes the names that a table has, whose texts must then outlive the map. */
void cov_borrow_names(struct cov_map *map, const struct names *names);

#endif
