#include "base/text_chunks.h"

#include "base/memory.h"
#include "base/parallel.h"

enum { FIRST_WINDOW = 2 << 10, CUTS_PER_TASK = 128, COUNTING_STEP = 32 << 10 };

struct cutting {
    const struct input_file *file;
    size_t size;
    cut_predicate *may_cut;
    uint64_t *starts;
};

static pk_error *read_range(const struct input_file *file, uint64_t offset, size_t size,
                            struct buffer *scratch, struct str *text)
{
    scratch->size = 0;
    TRY_ALLOC(buffer_space(scratch, size));
    *text = (struct str){scratch->data, size};
    return input_file_read(file, offset, scratch->data, size);
}

/* The offset of the first cut in a window that may start and end within a line, or 0. */
static size_t first_cut(struct str window, cut_predicate *may_cut)
{
    struct str rest = window;
    str_take_until(&rest, '\n');
    struct str previous = str_take_until(&rest, '\n');
    while (rest.size) {
        struct str line = str_take_until(&rest, '\n');
        if (rest.size && may_cut(previous, line))
            return (size_t)(line.data - window.data);
        previous = line;
    }
    return 0;
}

/* A search ends where the next one starts, so the work is linear however few cuts there are. */
static pk_error *find_cuts(void *context, size_t begin, size_t end, unsigned worker)
{
    const struct cutting *job = context;
    SCOPED(buffer_free) struct buffer scratch = {0};
    for (size_t i = MAX(begin, 1); i < end; i++) {
        uint64_t offset = i * job->size;
        size_t limit = MIN(job->size, job->file->size - offset), cut = 0;
        for (struct str window = {0}; !cut && window.size < limit;) {
            size_t size = MIN(MAX(4 * window.size, FIRST_WINDOW), limit);
            TRY(read_range(job->file, offset, size, &scratch, &window));
            cut = first_cut(window, job->may_cut);
        }
        job->starts[i] = cut ? offset + cut : 0;
    }
    return NULL;
}

pk_error *text_chunks_cut(const pk_env *env, const struct input_file *file, size_t size,
                          cut_predicate *may_cut, struct text_chunks *chunks)
{
    size_t most = (file->size / size) + 1;
    *chunks = (struct text_chunks){NEW_ZEROED(uint64_t, most + 1), 1};
    TRY_ALLOC(chunks->starts);
    struct cutting job = {file, size, may_cut, chunks->starts};
    TRY(parallel_ranges(env, most, CUTS_PER_TASK, find_cuts, &job));
    for (size_t i = 1; i < most; i++)
        if (chunks->starts[i])
            chunks->starts[chunks->count++] = chunks->starts[i];
    chunks->starts[chunks->count] = file->size;
    return NULL;
}

void text_chunks_free(struct text_chunks *chunks)
{
    free(chunks->starts);
    *chunks = (struct text_chunks){0};
}

pk_error *text_chunk_read(const struct input_file *file, const struct text_chunks *chunks,
                          size_t index, struct buffer *scratch, struct str *text)
{
    uint64_t start = chunks->starts[index];
    return read_range(file, start, chunks->starts[index + 1] - start, scratch, text);
}

pk_error *text_line_number(const struct input_file *file, uint64_t offset, uint64_t *line)
{
    char bytes[COUNTING_STEP];
    uint64_t newlines = 0;
    for (uint64_t done = 0; done < offset; done += sizeof bytes) {
        size_t size = MIN(offset - done, sizeof bytes);
        TRY(input_file_read(file, done, bytes, size));
        for (size_t i = 0; i < size; i++)
            newlines += bytes[i] == '\n';
    }
    *line = newlines + 1;
    return NULL;
}

pk_error *error_at_line_of_offset(pk_error *error, const struct input_file *file, uint64_t offset)
{
    if (!error)
        return NULL;
    uint64_t line = 0;
    pk_error *unreadable = text_line_number(file, offset, &line);
    pk_error_free(unreadable);
    return line ? error_at_line(error, line) : error_at_byte(error, offset);
}
