/* Making and writing the profile of each binary, for `gen` and `record`. */
#ifndef CLI_PROFGEN_PROFILES_H
#define CLI_PROFGEN_PROFILES_H

#include "profgen/gen_options.h"

/*
 * The flags have an output and some binaries. Exits unless those exist and can each have an output
 * that replaces no input. Call it before any long work.
 */
void gen_check_files(const struct gen_flags *flags);
/* After that, exits unless the outputs can be made. Gives what is wrong with a binary, if anything.
 */
pk_error *gen_try_files(const struct cli *cli, const struct gen_flags *flags);
/* After gen_check_files(), makes all profiles and then writes them, or exits. */
void gen_write_profiles(struct cli *cli, const struct gen_flags *flags, const pk_input *inputs,
                        size_t count);

/* Exits, in llvm-profgen's words, if there is no such file. */
void gen_need_file(const char *what, const char *path);

#endif
