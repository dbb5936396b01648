/*
 * Recording the branches of a running program without hardware support, for pk_gen(). It works on
 * x86-64 Linux; elsewhere the first call fails with PK_UNSUPPORTED. Include <profkit.h>.
 */
#ifndef PROFKIT_RECORD_H
#define PROFKIT_RECORD_H

#include "core.h"

typedef struct pk_record_options {
    size_t size;
    /*
     * The most that the program is slowed, in percent. By default that is 3 for an attached
     * process. For a command it starts at 150 and falls to 2, so that a run of 10 s takes 5 s more.
     */
    double overhead;
    uint32_t duration_ms; /* stop recording after so long; 0: when the program ends */
    bool contexts;        /* record call stacks too, which needs frame pointers */
    bool reserved[3];
} pk_record_options;

/* A file whose code was seen to run. */
typedef struct pk_record_binary {
    const char *path; /* "//anon" stands for all code that is in no file */
    uint64_t bursts;  /* that passed through it */
    double share;     /* of all the code that was executed, from 0 to 1 */
    double overlap;   /* how alike two halves of the recording are in it, from 0 to 1 */
} pk_record_binary;

typedef struct pk_record_report {
    /* The command's exit status, or 128 plus `signal` if one ended it. 0 if it was not waited for.
     */
    int32_t status, signal;
    uint64_t bursts, instructions, threads, processes;
    double seconds_traced;            /* about how long threads were held, in all */
    const pk_record_binary *binaries; /* the largest share first */
    size_t binary_count;
} pk_record_report;

/*
 * A recording under way. A child process of the caller does the tracing, and attaches to a thread
 * only for the moment of each burst. If the caller dies, the program goes on unharmed.
 */
typedef struct pk_record pk_record;

/*
 * Starts a command, found on PATH, and records it with its threads and descendants. `argv` ends in
 * NULL. *pid may be sent signals until pk_record_wait() returns; it is not the caller's child.
 * *env and the options are copied. The caller frees *record with pk_record_free().
 */
PK_API pk_error *pk_record_start(const pk_env *env, char *const *argv,
                                 const pk_record_options *options, pk_record **record,
                                 int32_t *pid);
/* The same for a process that is already running. */
PK_API pk_error *pk_record_attach(const pk_env *env, int32_t pid, const pk_record_options *options,
                                  pk_record **record);
/* Leaves the program running. Accepts NULL. */
PK_API void pk_record_free(pk_record *record);

/*
 * Gathers bursts until the program ends or pk_record_stop() is called; for an attached process,
 * also until duration_ms is over. Call it once. *report lives as long as the recording.
 */
PK_API pk_error *pk_record_wait(pk_record *record, const pk_record_report **report);
/* Makes pk_record_wait() return soon. Any thread or signal handler may call this. */
PK_API void pk_record_stop(const pk_record *record);

/*
 * After pk_record_wait(), appends the recording as perf.data with branch records and build ids.
 * Fails with PK_EMPTY if there was no burst. The caller commits.
 */
PK_API pk_error *pk_record_write(const pk_record *record, pk_output *output);

#endif
