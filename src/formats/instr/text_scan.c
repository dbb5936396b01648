/* Reading a text profile on all cores, in pieces that each start with a function. */
#include "formats/instr/text.h"

#include "base/parallel.h"
#include "formats/instr/text_parse.h"

enum { PIECE_SIZE = 128 << 10, SEARCH_SIZE = 2 << 10 };

/* The line that starts a piece. */
struct piece_start {
    uint64_t offset, end;
};

struct text_worker {
    _Alignas(64) struct buffer bytes;
    struct arena arena;
    struct text_parser parser;
    VEC(name_id) vtable_names;
    pk_error *fault; /* waits for its turn, when its line is known */
};

struct text_scanning {
    const pk_env *env_per_piece;
    const struct input_file *infile;
    pk_instr_profile *profile;
    const struct instr_scan *scan;
    VEC(struct piece_start) starts; /* and the end of the file */
    size_t pieces_done;
    uint64_t lines_done;
    struct text_worker *workers;
};

static pk_error *read_range(const struct input_file *infile, uint64_t offset, uint64_t end,
                            struct buffer *bytes, struct str *text)
{
    char *space = buffer_space(bytes, end - offset);
    TRY_ALLOC(space);
    *text = (struct str){space, end - offset};
    return input_file_read(infile, offset, space, text->size);
}

/* Starts a piece soon after `offset`, if a function does. */
static pk_error *cut_near(struct text_scanning *job, uint64_t offset)
{
    struct str window;
    TRY(read_range(job->infile, offset, offset + SEARCH_SIZE, &job->workers->bytes, &window));
    struct str rest = window;
    str_take_until(&rest, '\n');
    while (rest.size) {
        struct str line = str_take_until(&rest, '\n');
        uint64_t start = offset + (uint64_t)(line.data - window.data);
        if (rest.size && text_must_be_function_name(str_trim(line))) {
            TRY_ALLOC(vec_push(&job->starts, (struct piece_start){start, start + line.size}));
            break;
        }
    }
    return NULL;
}

static pk_error *cut_into_pieces(struct text_scanning *job)
{
    uint64_t size = job->infile->size;
    TRY_ALLOC(vec_push(&job->starts, (struct piece_start){0}));
    for (uint64_t offset = PIECE_SIZE; offset + SEARCH_SIZE < size; offset += PIECE_SIZE)
        TRY(cut_near(job, offset));
    if (job->starts.count > 1) {
        struct str first;
        TRY(read_range(job->infile, 0, job->starts.items[1].offset, &job->workers->bytes, &first));
        if (text_starts_with_traces(first))
            job->starts.count = 1;
    }
    TRY_ALLOC(vec_push(&job->starts, (struct piece_start){size, size}));
    return NULL;
}

static pk_error *resolve_names(const struct text_scanning *job, struct text_worker *worker,
                               const pk_instr_profile *header)
{
    const struct text_parser *parser = &worker->parser;
    AUTO_FREE uint64_t *keys = NEW_ARRAY(uint64_t, parser->names.count);
    AUTO_FREE name_id *ids = NEW_ARRAY(name_id, parser->names.count);
    TRY_ALLOC(keys && ids);
    TRY(dictionary_intern(job->env_per_piece, job->profile->dictionary, parser->names.items,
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

static pk_error *read_piece(void *context, size_t index, unsigned number)
{
    const struct text_scanning *job = context;
    struct text_worker *worker = &job->workers[number];
    const struct piece_start *start = &job->starts.items[job->pieces_done + index];
    pk_instr_profile *header = start->offset ? NULL : job->profile;
    if (!job->scan->keeps)
        arena_reset(&worker->arena);
    worker->parser.arena = header ? &header->arena : &worker->arena;
    struct str text;
    TRY(read_range(job->infile, start->offset, start[1].end, &worker->bytes, &text));
    worker->fault = text_parse(&worker->parser, text, job->infile->size - start[1].end, header);
    if (worker->fault)
        return NULL;
    if (job->scan->keeps)
        TRY(resolve_names(job, worker, header));
    struct instr_chunk chunk = chunk_of(&worker->parser);
    return job->scan->visit ? job->scan->visit(job->scan->context, &chunk, number) : NULL;
}

static pk_error *deliver_piece(void *context, size_t index, unsigned number)
{
    struct text_scanning *job = context;
    struct text_worker *worker = &job->workers[number];
    job->lines_done += worker->parser.lines.number;
    pk_error *fault = worker->fault;
    worker->fault = NULL;
    TRY(error_at_line(fault, job->lines_done));
    job->lines_done--; /* the next piece starts with this one's last */
    for (size_t i = 0; i < worker->vtable_names.count; i++)
        TRY_ALLOC(vec_push(&job->profile->vtable_names, worker->vtable_names.items[i]));
    worker->vtable_names.count = 0;
    struct instr_chunk chunk = chunk_of(&worker->parser);
    return job->scan->in_order(job->scan->context, &chunk, number);
}

static pk_error *scan_pieces(const pk_env *env, struct text_scanning *job)
{
    TRY(cut_into_pieces(job));
    /* The first goes alone, because its directives say what the others mean. */
    TRY(parallel_pipeline(env, 1, read_piece, deliver_piece, job));
    job->pieces_done = 1;
    job->env_per_piece = &ONE_THREAD;
    TRY(parallel_pipeline(env, job->starts.count - 2, read_piece, deliver_piece, job));
    return input_file_check_unchanged(job->infile);
}

pk_error *instr_text_scan(const pk_env *env, const struct input_file *infile,
                          pk_instr_profile *profile, const struct instr_scan *scan)
{
    profile->format = INSTR_TEXT;
    struct text_worker workers[MAX_WORKERS];
    size_t used = MIN(parallel_workers(env), (infile->size / PIECE_SIZE) + 1);
    struct text_scanning job = {env, infile, profile, scan,
                                .workers = memset(workers, 0, used * sizeof *workers)};
    pk_error *error = scan_pieces(env, &job);
    for (struct text_worker *worker = workers; worker < workers + used; worker++) {
        buffer_free(&worker->bytes);
        arena_adopt(&profile->arena, &worker->arena);
        text_parser_free(&worker->parser);
        vec_free(&worker->vtable_names);
        pk_error_free(worker->fault);
    }
    vec_free(&job.starts);
    return error_in_file(error, infile->path);
}
