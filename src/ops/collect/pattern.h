/*
 * Choosing LLVM_PROFILE_FILE. The profile runtime has three ways to write, one variable picks one
 * for all programs, and each way fails some of them:
 *
 *   merge       %p-%m      Locks the file and adds to it, so forks and reused process ids are safe.
 *                          But each __llvm_profile_write_file() doubles the counts so far, and
 *                          temporal profiles and those of clang 16's debug-info correlation cannot
 *                          be added to. With %1000m, a fork gets a file of its own instead.
 *   append      %p         Does not double, but forks that write at the same time garble the file.
 *   continuous  %c%p-%m    Counts survive a crash, but a program not built for it writes nothing.
 *
 * So the choice goes by the programs that the command names or, failing that, by those nearby.
 * One that both forks and writes early has no safe way. It gets that of the caller's own pattern;
 * without one it merges, and fold.c looks for doubling.
 * Pools (%4m) would be cheaper but lose counts: the runtime drops a run whose program differs from
 * the pool's only in a function's hash, and adds up call targets by address, which ASLR changes.
 */
#ifndef OPS_COLLECT_PATTERN_H
#define OPS_COLLECT_PATTERN_H

#include "base/buffer.h"
#include "ops/collect/directory.h"
#include "profkit/collect.h"

/* {0} is empty. */
struct survey {
    VEC(const char *) named; /* the files and directories that the command's words name */
    size_t programs, continuous_programs;
    uint64_t bytes;                                      /* of those programs */
    uint32_t clang;                                      /* the release that built them all, or 0 */
    bool cannot_merge, writes_early, is_stripped, forks; /* true of any of those programs */
    bool adds_continuous_flag; /* the command itself puts %c into the variable */
    struct arena arena;
};

MUST_USE pk_error *survey_command(struct survey *survey, char *const *argv);
void survey_free(struct survey *survey);

pk_collect_mode choose_mode(const struct survey *survey);
/* Whether a file's counts may have been doubled, and would show it. */
bool may_show_doubling(const struct survey *survey, pk_collect_mode mode, bool forks_keep_apart);
bool keeps_forks_apart(const struct survey *survey);
/* Ends in a NUL. */
void put_pattern(struct buffer *to, const struct directory *directory, const struct survey *survey,
                 pk_collect_mode mode);

#endif
