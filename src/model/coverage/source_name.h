/* Telling which of the compiled functions that start at one place are one function of the source.
 */
#ifndef MODEL_COVERAGE_SOURCE_NAME_H
#define MODEL_COVERAGE_SOURCE_NAME_H

#include "base/buffer.h"

/*
 * Equal for the instances of a template or generic, for the copies of a static function, and for a
 * Rust function in two builds of its crate. The caller checks `scratch` for failure.
 */
uint64_t source_name_hash(struct str name, struct buffer *scratch);

#endif
