/* Decoding a section of functions, or some of them. Its offset table lets all cores share that. */
#include "formats/sample/chunks.h"
#include "formats/sample/ext.h"

/* Adjacent functions, which are read at once. */
struct run {
    uint64_t begin, end;
};

struct decoding {
    const struct ext_file *file;
    const struct ext_section *section;
    const struct binary_tables *tables;
    const sample_workers *workers;
    VEC(struct run) runs;
    VEC(size_t) chunk_ends; /* among the runs */
    uint64_t chunk_size;
};

static void free_decoding(struct decoding *job)
{
    vec_free(&job->runs);
    vec_free(&job->chunk_ends);
}

static pk_error *add_range(struct decoding *job, uint64_t begin, uint64_t end)
{
    bool new_chunk = !job->runs.count || job->chunk_size >= SAMPLE_CHUNK_SIZE;
    if (new_chunk) {
        job->chunk_size = 0;
        TRY_ALLOC(vec_push(&job->chunk_ends, 0));
    }
    if (new_chunk || job->runs.items[job->runs.count - 1].end != begin)
        TRY_ALLOC(vec_push(&job->runs, (struct run){.begin = begin}));
    job->runs.items[job->runs.count - 1].end = end;
    job->chunk_ends.items[job->chunk_ends.count - 1] = job->runs.count;
    job->chunk_size += end - begin;
    return NULL;
}

/* A wrong offset cannot give wrong counts: the run before it would end inside a function. */
static pk_error *decode_chunk(void *context, size_t chunk, unsigned worker, sample_functions *found)
{
    const struct decoding *job = context;
    const struct ext_section *section = job->section;
    SCOPED(buffer_free) struct buffer copy = {0};
    for (size_t i = chunk ? job->chunk_ends.items[chunk - 1] : 0; i < job->chunk_ends.items[chunk];
         i++) {
        struct run run = job->runs.items[i];
        struct str bytes = {.size = run.end - run.begin};
        if (section->content.data) {
            bytes.data = section->content.data + run.begin;
        } else {
            TRY_ALLOC(bytes.data = buffer_space(&copy, bytes.size));
            TRY(input_file_read(job->file->infile, section->offset + run.begin, copy.data,
                                bytes.size));
        }
        TRY(binary_decode_functions(job->tables, bytes, section->offset + run.begin,
                                    per_worker_at(job->workers, worker), found));
    }
    return NULL;
}

pk_error *ext_decode_section(const pk_env *env, const struct ext_file *file,
                             const struct ext_section *section, const struct binary_tables *tables,
                             const struct ext_offsets *offsets, const bool *chosen,
                             const sample_workers *workers, sample_functions *functions)
{
    SCOPED(free_decoding)
    struct decoding job = {.file = file, .section = section, .tables = tables, .workers = workers};
    uint64_t size = ext_content_size(section);
    if (!chosen)
        TRY(add_range(&job, 0, offsets->count ? offsets->items[0].key : size));
    size_t expected = 0;
    for (size_t i = 0; i < offsets->count; i++) {
        if (chosen && !chosen[offsets->items[i].value])
            continue;
        TRY(add_range(&job, offsets->items[i].key,
                      i + 1 < offsets->count ? offsets->items[i + 1].key : size));
        expected++;
    }
    size_t first = functions->count;
    TRY(sample_read_chunks(env, job.chunk_ends.count, decode_chunk, &job,
                           chosen ? 0 : binary_entry_count(tables), functions));

    if (functions->count - first < expected)
        return ext_fault_in(section, error_new(PK_MALFORMED, "the section lacks some of the "
                                                             "functions in its offset table"));
    for (size_t i = first; section->flags & EXT_FLAT && i < functions->count; i++)
        functions->items[i].flags |= SAMPLE_IS_FLAT;
    return NULL;
}
