/* A collection, as collect.c runs it and verdict.c judges it. */
#ifndef OPS_COLLECT_STATE_H
#define OPS_COLLECT_STATE_H

#include "ops/collect/fold.h"
#include "ops/collect/pattern.h"
#include "ops/collect/processes.h"
#include "ops/collect/runs.h"
#include "ops/collect/shortfall.h"
#include "ops/collect/watcher.h"

struct pk_collect {
    pk_collect_options options; /* after the start, with the mode that was chosen */
    char *output, *shortfall_path, *resume_command;
    struct directory directory;
    struct folding folding;
    struct survey survey;
    VEC(char *) words; /* the command's, for as long as its programs are still to be found */
    struct command command;
    struct watcher watcher;
    VEC(const char *) paths; /* for pk_collect_paths() */

    bool may_extend_output; /* it is resumed, and all that is left of it is the output */
    bool owes_output;       /* a command has run, so what is at the output's path is out of date */
    uint64_t due_ms, saved_batch, published_batch;
    uint64_t waiting_size; /* of the files that the last round could not take */

    /* What the verdict goes by. */
    struct shortfall earlier; /* what the output lacked when this call resumed it */
    bool was_deleted, was_full;
    enum survivors survivors;
    uint64_t skipped;
    pid_list lost_runs;
    bool has_noted_miscounts, is_complete;
};

/* Records for later calls that the counts are wrong, if that is known by now. */
void collect_note_miscounts(pk_collect *collect);
/* After the output is written: warns, and fails unless the output holds all that it should. */
MUST_USE pk_error *collect_verdict(pk_collect *collect);

#endif
