/* Reading a text profile on all cores, in chunks that each start with a function. */
#include "formats/instr/text.h"

#include "base/per_worker.h"
#include "base/text_chunks.h"
#include "formats/instr/text_parse.h"

enum { CHUNK_SIZE = 128 << 10, USUAL_NAME_SIZE = 256 };

struct text_worker {
    struct buffer bytes;
    struct arena arena;
    struct text_parser parser;
    VEC(name_id) vtable_names;
    pk_error *fault; /* waits for its turn, when its line is known */
};

struct text_scanning {
    const pk_env *env_per_chunk;
    const struct input_file *infile;
    pk_instr_profile *profile;
    const struct instr_scan *scan;
    struct text_chunks chunks;
    size_t chunks_done;
    uint64_t lines_done;
    PER_WORKER(struct text_worker) workers;
};

static bool starts_function(struct str previous_line, struct str line)
{
    return text_must_be_function_name(str_trim(line));
}

/* Reads a chunk and the first line of the next, by which the parser knows that a record ends. */
static pk_error *read_with_next_name(const struct text_scanning *job, size_t index,
                                     struct buffer *bytes, struct str *text)
{
    uint64_t start = job->chunks.starts[index];
    size_t size = job->chunks.starts[index + 1] - start;
    for (size_t more = USUAL_NAME_SIZE;; more *= 16) {
        *text = (struct str){.size = MIN(size + more, job->infile->size - start)};
        char *space = buffer_space(bytes, text->size);
        TRY_ALLOC(text->data = space);
        TRY(input_file_read(job->infile, start, space, text->size));
        size_t end = size + str_find(str_from(*text, size), '\n');
        if (end < size + more) {
            text->size = end;
            return NULL;
        }
    }
}

static pk_error *cut_into_chunks(const pk_env *env, struct text_scanning *job)
{
    TRY(text_chunks_cut(env, job->infile, CHUNK_SIZE, starts_function, &job->chunks));
    if (job->chunks.count == 1)
        return NULL;
    struct str first;
    TRY(text_chunk_read(job->infile, &job->chunks, 0, &per_worker_at(&job->workers, 0)->bytes,
                        &first));
    /* A trace looks like a function's name. */
    if (text_starts_with_traces(first)) {
        job->chunks.starts[1] = job->infile->size;
        job->chunks.count = 1;
    }
    return NULL;
}

static pk_error *resolve_names(const struct text_scanning *job, struct text_worker *worker,
                               const pk_instr_profile *header)
{
    const struct text_parser *parser = &worker->parser;
    AUTO_FREE uint64_t *keys = NEW_ARRAY(uint64_t, parser->names.count);
    AUTO_FREE name_id *ids = NEW_ARRAY(name_id, parser->names.count);
    TRY_ALLOC(keys && ids);
    TRY(dictionary_intern(job->env_per_chunk, job->profile->dictionary, parser->names.items,
                          parser->names.count, NULL, keys, ids));
    for (size_t r = 0; r < parser->records.count; r++) {
        struct instr_record *record = &parser->records.items[r];
        record->name = ids[record->name];
        for (size_t i = 0; i < record->value_count; i++) {
            pk_value *value = &record->values[i];
            if (!instr_value_is_name(value->kind) || !value->value)
                continue;
            if (value->kind == PK_VALUE_VTABLE)
                TRY_ALLOC(vec_push(&worker->vtable_names, ids[value->value - 1]));
            value->value = keys[value->value - 1];
        }
    }
    for (size_t t = 0; header && t < header->traces.count; t++)
        for (size_t i = 0; i < header->traces.items[t].count; i++)
            header->traces.items[t].keys[i] = keys[header->traces.items[t].keys[i]];
    return NULL;
}

static struct instr_chunk chunk_of(const struct text_parser *parser)
{
    return (struct instr_chunk){parser->records.items, parser->records.count, parser->names.items,
                                NULL};
}

static pk_error *read_chunk(void *context, size_t index, unsigned number)
{
    const struct text_scanning *job = context;
    struct text_worker *worker = per_worker_at(&job->workers, number);
    index += job->chunks_done;
    pk_instr_profile *header = index ? NULL : job->profile;
    if (!job->scan->keeps)
        arena_reset(&worker->arena);
    worker->parser.arena = header ? &header->arena : &worker->arena;
    struct str text;
    TRY(read_with_next_name(job, index, &worker->bytes, &text));
    uint64_t bytes_after = job->infile->size - job->chunks.starts[index] - text.size;
    worker->fault = text_parse(&worker->parser, text, bytes_after, header);
    if (worker->fault)
        return NULL;
    if (job->scan->keeps)
        TRY(resolve_names(job, worker, header));
    struct instr_chunk chunk = chunk_of(&worker->parser);
    return job->scan->visit ? job->scan->visit(job->scan->context, &chunk, number) : NULL;
}

static pk_error *deliver_chunk(void *context, size_t index, unsigned number)
{
    struct text_scanning *job = context;
    struct text_worker *worker = per_worker_at(&job->workers, number);
    job->lines_done += worker->parser.lines.number;
    pk_error *fault = worker->fault;
    worker->fault = NULL;
    TRY(error_at_line(fault, job->lines_done));
    job->lines_done--; /* the next chunk starts with this one's last */
    for (size_t i = 0; i < worker->vtable_names.count; i++)
        TRY_ALLOC(vec_push(&job->profile->vtable_names, worker->vtable_names.items[i]));
    worker->vtable_names.count = 0;
    struct instr_chunk chunk = chunk_of(&worker->parser);
    return job->scan->in_order(job->scan->context, &chunk, number);
}

static pk_error *scan_chunks(const pk_env *env, struct text_scanning *job)
{
    TRY_ALLOC(per_worker_reserve(&job->workers, env));
    TRY(cut_into_chunks(env, job));
    /* The first goes alone, because its directives say what the others mean. */
    TRY(parallel_pipeline(env, 1, read_chunk, deliver_chunk, job));
    job->chunks_done = 1;
    job->env_per_chunk = &ONE_THREAD;
    TRY(parallel_pipeline(env, job->chunks.count - 1, read_chunk, deliver_chunk, job));
    return input_file_check_unchanged(job->infile);
}

pk_error *instr_text_scan(const pk_env *env, const struct input_file *infile,
                          pk_instr_profile *profile, const struct instr_scan *scan)
{
    profile->format = INSTR_TEXT;
    struct text_scanning job = {env, infile, profile, .scan = scan};
    pk_error *error = scan_chunks(env, &job);
    FOR_EACH_WORKER (worker, &job.workers) {
        buffer_free(&worker->bytes);
        arena_adopt(&profile->arena, &worker->arena);
        text_parser_free(&worker->parser);
        vec_free(&worker->vtable_names);
        pk_error_free(worker->fault);
    }
    per_worker_free(&job.workers, (void));
    text_chunks_free(&job.chunks);
    return error_in_file(error, infile->path);
}
