/* Which compilers load a profile as it is. */
#ifndef OPS_CHECK_COMPILERS_H
#define OPS_CHECK_COMPILERS_H

#include "ops/check/verdict.h"

/* The finding fails only if `target_llvm` is not 0 and that clang is not among them. */
MUST_USE pk_error *check_compilers(const pk_env *env, const struct weights *profile,
                                   uint32_t target_llvm, struct finding *finding);

#endif
