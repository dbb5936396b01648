#include "formats/perf/record_files.h"

#include "base/per_worker.h"
#include "formats/perf/record_stream.h"

/* Compressed records can only be read in order, so their readers take turns with one stream. */
struct record_file {
    struct record_stream stream;
    struct record_window window;
    struct os_mutex lock;
    size_t reader_count; /* 0 unless it is compressed */
    bool has_failed;
    struct input_file own_file;
};

/* The records that start from `offset` up to `limit`, or a place among a compressed file's readers.
 */
struct record_chunk {
    struct record_file *file;
    uint64_t offset, limit, position;
};

static pk_error *new_file(struct record_files *list, struct record_file **file)
{
    TRY_ALLOC(*file = ARENA_ZEROED(&list->arena, struct record_file, 1));
    TRY_ALLOC(vec_push(&list->files, *file));
    return NULL;
}

pk_error *record_files_add(struct record_files *list, const struct input_file *infile,
                           uint64_t start, uint64_t end)
{
    struct record_file *file;
    TRY(new_file(list, &file));
    file->stream = (struct record_stream){.infile = infile, .offset = start, .end = end};
    return NULL;
}

/* The highest N of the files named PATH.N, or 0. */
static pk_error *find_last_number(const char *path, uint64_t *last)
{
    const char *name = os_base_name(path);
    SCOPED(buffer_free) struct buffer directory = {0};
    buffer_printf(&directory, "%.*s.%c", (int)(name - path), path, 0);
    TRY(buffer_check(&directory));
    SCOPED(os_listing_free) struct os_listing listing = {0};
    int failure = os_list_directory(directory.data, &listing);
    if (failure)
        return error_from_errno(failure, directory.data, "list the files of the recording");
    *last = 0;
    for (size_t i = 0; i < listing.count; i++) {
        struct str rest = str_of(listing.entries[i].name);
        uint64_t number;
        if (str_skip(&rest, str_of(name)) && str_skip(&rest, STR(".")) && str_to_u64(rest, &number))
            *last = MAX(*last, number);
    }
    return NULL;
}

pk_error *record_files_add_numbered(struct record_files *list, const struct input_file *main_file)
{
    if (!main_file->is_file || main_file->is_spooled)
        return error_remedy(error_new(PK_NOT_FOUND, "its samples are in other files beside it"),
                            "give the directory that perf record --threads wrote");
    const char *path = main_file->path;
    uint64_t last = 0;
    TRY(find_last_number(path, &last));
    SCOPED(buffer_free) struct buffer name = {0};
    for (size_t number = 0; number <= last; number++) {
        struct record_file *file;
        name.size = 0;
        buffer_printf(&name, "%s.%zu%c", path, number, 0);
        TRY(buffer_check(&name));
        TRY(new_file(list, &file));
        TRY(input_file_open_spooled(&file->own_file, &(const pk_input){.path = name.data}));
        file->stream =
            (struct record_stream){.infile = &file->own_file, .end = file->own_file.size};
    }
    return NULL;
}

void record_files_free(struct record_files *list)
{
    for (size_t i = 0; i < list->files.count; i++) {
        record_stream_free(&list->files.items[i]->stream);
        buffer_free(&list->files.items[i]->window.bytes);
        input_file_close(&list->files.items[i]->own_file);
    }
    vec_free(&list->files);
    vec_free(&list->chunks);
    arena_free(&list->arena);
}

struct pass {
    records_visitor *visit;
    void *context;
    PER_WORKER(struct record_window) windows;

    const struct record_chunk *chunks; /* in the second pass */
    struct record_files *list;         /* this and the rest, in the first */
    struct record_file *file;
    struct record_stream stream;
};

static void free_window(struct record_window *window)
{
    buffer_free(&window->bytes);
}

static void free_pass(struct pass *pass)
{
    per_worker_free(&pass->windows, free_window);
    record_stream_free(&pass->stream);
}

static pk_error *visit_window(const struct pass *pass, struct record_stream *stream,
                              unsigned worker)
{
    for (;;) {
        struct str records;
        uint64_t position = stream->delivered;
        TRY(record_stream_next(stream, per_worker_at(&pass->windows, worker), &records));
        if (!records.size)
            return NULL;
        TRY(error_in_file(pass->visit(pass->context, records, position, worker),
                          stream->infile->path));
    }
}

static pk_error *fetch_window(void *context, size_t index, unsigned worker)
{
    struct pass *pass = context;
    uint64_t offset = pass->file->stream.offset + (index * RECORD_WINDOW_SIZE);
    return record_window_read(per_worker_at(&pass->windows, worker), &pass->file->stream, offset,
                              offset + RECORD_WINDOW_SIZE);
}

static pk_error *survey_window(void *context, size_t index, unsigned worker)
{
    struct pass *pass = context;
    struct record_chunk chunk = {pass->file, pass->stream.offset,
                                 per_worker_at(&pass->windows, worker)->limit,
                                 pass->stream.delivered};
    if (chunk.offset < chunk.limit)
        TRY_ALLOC(vec_push(&pass->list->chunks, chunk));
    return visit_window(pass, &pass->stream, worker);
}

static pk_error *survey_file(const pk_env *env, struct pass *pass, struct record_file *file)
{
    size_t earlier_chunks = pass->list->chunks.count;
    file->stream.delivered = pass->stream.delivered;
    record_stream_free(&pass->stream);
    pass->stream = file->stream;
    pass->file = file;
    uint64_t size = file->stream.end - file->stream.offset;
    TRY(parallel_pipeline(env, (size + RECORD_WINDOW_SIZE - 1) / RECORD_WINDOW_SIZE, fetch_window,
                          survey_window, pass));
    pass->list->has_trace |= pass->stream.has_trace;
    if (pass->stream.decompressor) {
        size = pass->stream.delivered - file->stream.delivered;
        file->reader_count = MIN(parallel_workers(env), 1 + (size / RECORD_WINDOW_SIZE));
        pass->list->chunks.count = earlier_chunks;
    }
    return NULL;
}

pk_error *record_files_survey(const pk_env *env, struct record_files *list, records_visitor *visit,
                              void *context)
{
    SCOPED(free_pass) struct pass pass = {visit, context, .list = list};
    TRY_ALLOC(per_worker_reserve(&pass.windows, env));
    for (size_t i = 0; i < list->files.count; i++)
        TRY(survey_file(env, &pass, list->files.items[i]));
    /* Each compressed file gets its first reader before any gets a second. */
    for (size_t reader = 0; reader < parallel_workers(env); reader++)
        for (size_t i = 0; i < list->files.count; i++)
            if (reader < list->files.items[i]->reader_count)
                TRY_ALLOC(
                    vec_push(&list->chunks, (struct record_chunk){.file = list->files.items[i]}));
    return NULL;
}

/* Appends nothing at the end. */
static pk_error *copy_next_records(struct record_file *file, struct buffer *copy)
{
    struct record_stream *stream = &file->stream;
    struct str records;
    TRY(record_stream_next(stream, &file->window, &records));
    while (!records.size && stream->offset < stream->end) {
        TRY(record_window_read(&file->window, stream, stream->offset,
                               stream->offset + RECORD_WINDOW_SIZE));
        TRY(record_stream_next(stream, &file->window, &records));
    }
    buffer_str(copy, records);
    return buffer_check(copy);
}

static pk_error *read_compressed(struct pass *pass, struct record_file *file, unsigned worker)
{
    struct buffer *copy = &per_worker_at(&pass->windows, worker)->bytes;
    do {
        os_lock(&file->lock);
        uint64_t position = file->stream.delivered;
        copy->size = 0;
        pk_error *error = file->has_failed ? NULL : copy_next_records(file, copy);
        file->has_failed |= error != NULL;
        os_unlock(&file->lock);
        TRY(error);
        TRY(pass->visit(pass->context, buffer_text(copy), position, worker));
    } while (copy->size);
    return NULL;
}

static pk_error *read_chunk(void *context, size_t index, unsigned worker)
{
    struct pass *pass = context;
    struct record_chunk chunk = pass->chunks[index];
    if (chunk.file->reader_count)
        return read_compressed(pass, chunk.file, worker);
    SCOPED(record_stream_free) struct record_stream stream = chunk.file->stream;
    stream.offset = chunk.offset;
    stream.delivered = chunk.position;
    TRY(record_window_read(per_worker_at(&pass->windows, worker), &stream, chunk.offset,
                           chunk.limit));
    return visit_window(pass, &stream, worker);
}

pk_error *record_files_read(const pk_env *env, const struct record_files *list,
                            records_visitor *visit, void *context)
{
    SCOPED(free_pass) struct pass pass = {visit, context, .chunks = list->chunks.items};
    TRY_ALLOC(per_worker_reserve(&pass.windows, env));
    TRY(parallel_for(env, list->chunks.count, read_chunk, &pass));
    for (size_t i = 0; i < list->files.count; i++)
        TRY(input_file_check_unchanged(list->files.items[i]->stream.infile));
    return NULL;
}
