/* Which compilers load a profile as it is. */
#ifndef OPS_CHECK_COMPILERS_H
#define OPS_CHECK_COMPILERS_H

#include "ops/check/verdict.h"

/*
 * The finding fails if clang `target_llvm` is not among them. If that is 0, the clang that built
 * the binary takes its place, for a file that some clang loads. Either may be 0.
 */
MUST_USE pk_error *check_compilers(const pk_env *env, const struct weights *profile,
                                   uint32_t target_llvm, uint32_t binary_llvm,
                                   struct finding *finding);

#endif
