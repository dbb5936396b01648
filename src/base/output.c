#include "base/output.h"

#include "base/memory.h"
#include "base/per_worker.h"
#include "os/file.h"
#include "os/output.h"

enum { GATHER_SIZE = 32 << 10 };

struct pk_output {
    char *path; /* as given, for messages; NULL for memory */
    struct os_output *file;
    bool broken; /* bytes are missing, so it must never be committed */
    struct buffer pending;
};

pk_error *pk_output_open_memory(pk_output **output)
{
    TRY_ALLOC(*output = NEW_ZEROED(pk_output, 1));
    return NULL;
}

static pk_error *open_path(pk_output *output)
{
    const char *action;
    int failure = os_output_open(output->path, &output->file, &action);
    return os_check(failure, output->path, action);
}

pk_error *pk_output_open(const char *path, pk_output **output)
{
    TRY(pk_output_open_memory(output));
    (*output)->path = strdup(path);
    pk_error *error = (*output)->path ? open_path(*output) : error_no_memory();
    if (error) {
        pk_output_free(*output);
        *output = NULL;
    }
    return error;
}

static pk_error *check_whole(const pk_output *output)
{
    if (!output->broken)
        return NULL;
    pk_error *error =
        error_new(PK_IO, "an earlier write to the output failed, or it has been committed");
    return error_in_file(error, output->path);
}

static pk_error *write_fully(pk_output *output, struct str data)
{
    int failure = os_write(os_output_fd(output->file), data.data, data.size);
    output->broken |= failure != 0;
    return os_check(failure, output->path, "write the output");
}

static pk_error *flush(pk_output *output)
{
    struct str pending = buffer_text(&output->pending);
    output->pending.size = 0;
    return write_fully(output, pending);
}

pk_error *pk_output_write(pk_output *output, const void *data, size_t size)
{
    TRY(check_whole(output));
    if (output->path && output->pending.size + size > GATHER_SIZE) {
        TRY(flush(output));
        if (size > GATHER_SIZE)
            return write_fully(output, (struct str){data, size});
    }
    buffer_bytes(&output->pending, data, size);
    output->broken |= output->pending.failed;
    return buffer_check(&output->pending);
}

static pk_error *commit(pk_output *output, bool durably)
{
    TRY(check_whole(output));
    if (!output->path)
        return NULL;
    TRY(flush(output));
    output->broken = os_output_is_staged(output->file); /* it can be committed only once */
    const char *action;
    int failure = os_output_commit(output->file, durably, &action);
    return os_check(failure, output->path, action);
}

pk_error *pk_output_commit(pk_output *output)
{
    return commit(output, false);
}

pk_error *output_commit_durably(pk_output *output)
{
    return commit(output, true);
}

const char *output_path(const pk_output *output)
{
    return output->path;
}

const void *pk_output_data(const pk_output *output, size_t *size)
{
    *size = output->pending.size;
    return buffer_text(&output->pending).data;
}

void pk_output_free(pk_output *output)
{
    if (!output)
        return;
    os_output_close(output->file);
    buffer_free(&output->pending);
    free(output->path);
    free(output);
}

pk_error *output_drain(pk_output *output, struct buffer *buffer)
{
    TRY(buffer_check(buffer));
    size_t size = buffer->size;
    buffer->size = 0;
    return pk_output_write(output, buffer->data, size);
}

struct rendering {
    pk_output *output;
    size_t count, grain;
    output_renderer *render;
    void *context;
    PER_WORKER(struct buffer) buffers;
};

static pk_error *render_chunk(void *context, size_t chunk, unsigned worker)
{
    struct rendering *job = context;
    size_t begin = chunk * job->grain;
    return job->render(job->context, begin, MIN(begin + job->grain, job->count), worker,
                       per_worker_at(&job->buffers, worker));
}

static pk_error *write_chunk(void *context, size_t chunk, unsigned worker)
{
    struct rendering *job = context;
    return output_drain(job->output, per_worker_at(&job->buffers, worker));
}

pk_error *output_render(const pk_env *env, pk_output *output, size_t count, size_t grain,
                        output_renderer *render, void *context)
{
    struct rendering job = {
        .output = output, .count = count, .grain = grain, .render = render, .context = context};
    TRY_ALLOC(per_worker_reserve(&job.buffers, env));
    pk_error *error =
        parallel_pipeline(env, (count + grain - 1) / grain, render_chunk, write_chunk, &job);
    per_worker_free(&job.buffers, buffer_free);
    return error;
}
