/*
 * A program in continuous mode maps its raw file and counts in it, so the file may never hold
 * still. Such a file must be told from one that is being rewritten, whose halves must not be mixed.
 * Nothing in the header tells, but successive copies do: counting leaves the size alone and only
 * moves words in one direction.
 */
#include "formats/instr/raw.h"

/* Threads that race for a counter can set it back, so some copies are allowed to fail. */
enum { MAX_COPIES = 32, STEPS_THAT_PROVE_COUNTING = 4 };

static bool has_counted_on(const uint64_t *before, const uint64_t *after, size_t count)
{
    /* A single-byte counter is cleared when its block runs. */
    bool clears_bytes = count > 1 && after[1] & PK_INSTR_BYTE_COVERAGE;
    for (size_t i = 0; i < count; i++)
        if (after[i] < before[i] && !(clears_bytes && (after[i] | before[i]) == before[i]))
            return false;
    return true;
}

pk_error *raw_copy_live_file(const struct input_file *infile, uint64_t **content)
{
    size_t words = (infile->size + 7) / 8;
    AUTO_FREE uint64_t *before = NEW_ZEROED(uint64_t, words);
    AUTO_FREE uint64_t *after = NEW_ZEROED(uint64_t, words);
    TRY_ALLOC(before && after);
    for (unsigned copies = 0, steps = 0; copies < MAX_COPIES; copies++) {
        uint64_t *oldest = before;
        before = after;
        after = oldest;
        SCOPED(input_file_close) struct input_file again = {0};
        TRY(input_file_open(&again, &(pk_input){.path = infile->path}));
        if (again.size != infile->size)
            break;
        TRY(input_file_read(&again, 0, after, again.size));
        if (!copies)
            continue;
        steps = has_counted_on(before, after, words) ? steps + 1 : 0;
        if (steps == STEPS_THAT_PROVE_COUNTING || memcmp(before, after, again.size) == 0) {
            *content = after;
            after = NULL;
            break;
        }
    }
    return NULL;
}
