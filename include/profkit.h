/*
 * libprofkit: read, merge, inspect, look up and generate LLVM instrumentation profiles and
 * AutoFDO sample profiles. This is the only header to include; it also compiles as C++.
 *
 * Unless a function says otherwise:
 * - It returns NULL on success, or an error that the caller frees with pk_error_free().
 * - Its arguments are borrowed for the call only.
 * - Different objects may be used on different threads at once, and so may one object through
 *   const pointers. Any other use of one object needs the caller's lock.
 * - An options struct starts with its own size (see PK_OPTIONS), a zero field means the default,
 *   and NULL stands for all defaults. It ends in `reserved`, which must be zero: later releases
 *   put their fields there, and this one refuses a field that it cannot honour.
 *
 * The library has no global state, and never prints, exits or aborts.
 */
#ifndef PROFKIT_H
#define PROFKIT_H

#include "profkit/account.h"
#include "profkit/collect.h"
#include "profkit/compare.h"
#include "profkit/core.h"
#include "profkit/correlate.h"
#include "profkit/cov_report.h"
#include "profkit/coverage.h"
#include "profkit/gen.h"
#include "profkit/inspect.h"
#include "profkit/instr.h"
#include "profkit/lookup.h"
#include "profkit/memprof.h"
#include "profkit/record.h"
#include "profkit/remap.h"
#include "profkit/sample.h"

#endif
