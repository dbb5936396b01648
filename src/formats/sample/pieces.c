#include "formats/sample/pieces.h"

struct piece {
    sample_functions found;
    size_t first; /* among the functions of all pieces */
};

struct joining {
    sample_piece_reader *read;
    void *context;
    struct piece *pieces;
    size_t piece_count;
    uint32_t *places; /* of each function, unless they keep their order */
    struct sample_function *joined;
};

static void free_joining(struct joining *job)
{
    for (size_t i = 0; job->pieces && i < job->piece_count; i++)
        vec_free(&job->pieces[i].found);
    free(job->pieces);
    free(job->places);
}

static pk_error *read_piece(void *context, size_t index, unsigned worker)
{
    const struct joining *job = context;
    sample_functions found = {0}; /* apart from the cache lines of other tasks */
    pk_error *error = job->read(job->context, index, worker, &found);
    job->pieces[index].found = found;
    return error;
}

/* A stable counting sort. */
static pk_error *place_by_entry(struct joining *job, size_t count, size_t table_size)
{
    AUTO_FREE uint32_t *next = NEW_ZEROED(uint32_t, table_size + 1);
    TRY_ALLOC(next && (job->places = NEW_ARRAY(uint32_t, count)));
    for (const struct piece *piece = job->pieces; piece < job->pieces + job->piece_count; piece++)
        for (size_t i = 0; i < piece->found.count; i++)
            next[(job->places[piece->first + i] = piece->found.items[i].entry) + 1]++;
    for (size_t entry = 1; entry < table_size; entry++)
        next[entry] += next[entry - 1];
    for (size_t i = 0; i < count; i++)
        job->places[i] = next[job->places[i]]++;
    return NULL;
}

static pk_error *move_piece(void *context, size_t index, unsigned worker)
{
    const struct joining *job = context;
    const struct piece *piece = &job->pieces[index];
    for (size_t i = 0, at = piece->first; i < piece->found.count; i++, at++)
        job->joined[job->places ? job->places[at] : at] = piece->found.items[i];
    return NULL;
}

pk_error *sample_read_pieces(const pk_env *env, size_t piece_count, sample_piece_reader *read,
                             void *context, size_t table_size, sample_functions *functions)
{
    SCOPED(free_joining)
    struct joining job = {.read = read, .context = context, .piece_count = piece_count};
    TRY_ALLOC(job.pieces = NEW_ZEROED(struct piece, piece_count));
    TRY(parallel_for(env, piece_count, read_piece, &job));
    size_t count = 0;
    for (size_t i = 0; i < piece_count; i++) {
        job.pieces[i].first = count;
        count += job.pieces[i].found.count;
    }
    if (!count)
        return NULL;
    TRY(sample_check_function_count(functions->count + count));
    if (table_size)
        TRY(place_by_entry(&job, count, table_size));
    TRY_ALLOC(vec_reserve(functions, count));
    job.joined = functions->items + functions->count;
    functions->count += count;
    return parallel_for(threads_if(count > SAMPLE_LIGHT_GRAIN, env), piece_count, move_piece, &job);
}
