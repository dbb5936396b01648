/*
 * Making errors and warnings. A message reads "FILE: HEADLINE: PLACE: CAUSE; REMEDY".
 * The function that finds the fault gives the cause; its callers add what they know. Each error_*
 * decorator takes ownership, passes NULL through and keeps a part that is already set.
 */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "base/common.h"
#include "profkit/core.h"

#define ERROR_MAKER MUST_USE __attribute__((returns_nonnull, cold))

ERROR_MAKER pk_error *error_no_memory(void);
/* An empty cause suits an error whose headline says it all. */
ERROR_MAKER PRINTF_LIKE(2, 3) pk_error *error_new(pk_code code, const char *cause, ...);
/* The headline is the system's text for the errno value. */
ERROR_MAKER pk_error *error_from_errno(int number, const char *path, const char *action);
ERROR_MAKER pk_error *error_copy(const pk_error *error);
/* For a message that becomes a part of another text. Takes the error, which may be NULL. */
MUST_USE pk_error *error_respell(pk_error *error, const pk_env *env);
/* For what a function of src/os returns: NULL for 0. */
static inline MUST_USE pk_error *os_check(int failure, const char *path, const char *action)
{
    return failure ? error_from_errno(failure, path, action) : NULL;
}

/*
 * Whether the job ran out of memory, descriptors, threads or disk space, or was cancelled. That is
 * no fault of an input, so it must end the job where a bad input would be skipped.
 */
bool error_is_shortage(const pk_error *error);

MUST_USE pk_error *error_in_file(pk_error *error, const char *path);
MUST_USE pk_error *error_at_byte(pk_error *error, uint64_t offset);
MUST_USE pk_error *error_at_line(pk_error *error, uint64_t line);
/* The same, for the faults that LLVM prints as "FILE:LINE: HEADLINE". */
MUST_USE pk_error *error_at_line_as_llvm(pk_error *error, uint64_t line);
/* LLVM's words for this fault, which scripts match. */
MUST_USE PRINTF_LIKE(2, 3) pk_error *error_headline(pk_error *error, const char *format, ...);
/* Without one, the usual remedy for the error's code is shown. */
MUST_USE PRINTF_LIKE(2, 3) pk_error *error_remedy(pk_error *error, const char *format, ...);
/* A second line of LLVM's: error_note() starts it with "note: ", error_sequel() with nothing. */
MUST_USE PRINTF_LIKE(2, 3) pk_error *error_note(pk_error *error, const char *format, ...);
MUST_USE pk_error *error_sequel(pk_error *error, const char *text);

/* Marks a warning of lost counts. Those of PK_CONFLICT and PK_OVERFLOW need no mark. */
MUST_USE pk_error *error_as_loss(pk_error *warning);

/*
 * Within a message, these name a field of an options struct and a public function. The command
 * shows its own words for them: SETTING(skip_missing_dwo) as --skip-missing-dwo.
 */
#define NAME_STARTS "\x1e"
#define NAME_ENDS "\x1f"
#define SETTING(field) NAME_STARTS #field NAME_ENDS
#define OPERATION(function) NAME_STARTS #function NAME_ENDS

/* Hands a warning to env's callback and frees it. Fails only if it could not be built. */
MUST_USE pk_error *warn(const pk_env *env, pk_error *warning);

/* Gives PK_CANCELLED if env's callback asks for it, and refuses an env of a newer release. */
MUST_USE pk_error *check_cancelled(const pk_env *env);

/* Returns the error of a call, if it gave one. */
#define TRY(...)                                                                                   \
    do {                                                                                           \
        pk_error *try_error = (__VA_ARGS__);                                                       \
        if (UNLIKELY(try_error))                                                                   \
            return try_error;                                                                      \
    } while (0)

/* Returns the out-of-memory error if an allocation gave NULL or false. */
#define TRY_ALLOC(...)                                                                             \
    do {                                                                                           \
        if (UNLIKELY(!(__VA_ARGS__)))                                                              \
            return error_no_memory();                                                              \
    } while (0)

/*
 * Copies a caller's options over zeroed ones of ours. Each options struct ends in `reserved`, which
 * takes the place of padding. A byte that is set from there on is a field that we cannot honour.
 */
#define OPTIONS_LOAD(ours, theirs)                                                                 \
    options_copy(ours, sizeof *(ours), offsetof(__typeof__(*(ours)), reserved), theirs)
MUST_USE pk_error *options_copy(void *ours, size_t our_size, size_t known_size, const void *theirs);

#endif
