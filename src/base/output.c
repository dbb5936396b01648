#include "base/output.h"

#include "base/memory.h"
#include "base/per_worker.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

enum { GATHER_SIZE = 32 << 10, MAX_LINKS = 40, MAX_NAME_ATTEMPTS = 1000, NEW_FILE_MODE = 0666 };

struct pk_output {
    char *path; /* as given, for messages; NULL for memory */
    int fd;
    int folder;              /* of the file to replace, or -1 when writing straight through */
    char name[NAME_MAX + 1]; /* in that folder */
    char temporary[64];      /* the new file's name there; empty while it has none */
    bool broken;             /* bytes are missing, so it must never be committed */
    struct buffer pending;
};

static pk_error *failure(pk_output *output, const char *action)
{
    output->broken = true;
    return error_from_errno(errno, output->path, action);
}

/* Moves (folder, name) to `path`, which is relative to the present folder. */
static bool step_to(pk_output *output, char *path)
{
    char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    if (strlen(name) > NAME_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    memcpy(output->name, name, strlen(name) + 1);
    if (slash)
        slash[1] = '\0';
    int folder = openat(output->folder < 0 ? AT_FDCWD : output->folder, slash ? path : ".",
                        O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return false;
    if (output->folder >= 0)
        close(output->folder);
    output->folder = folder;
    return true;
}

/* Follows symlinks, dangling ones too. /dev/stdout and /dev/fd/N name an open file, not a place. */
static pk_error *find_place(pk_output *output, bool *is_descriptor)
{
    char path[PATH_MAX + 1];
    errno = ENAMETOOLONG;
    if (snprintf(path, sizeof path, "%s", output->path) >= PATH_MAX)
        return failure(output, "create the output");
    for (int links = 0; links < MAX_LINKS; links++) {
        struct statfs system;
        if (!step_to(output, path))
            return failure(output, "open the output's folder");
        ssize_t size = readlinkat(output->folder, output->name, path, PATH_MAX);
        *is_descriptor =
            size >= 0 && !fstatfs(output->folder, &system) && system.f_type == PROC_SUPER_MAGIC;
        if (size < 0 || *is_descriptor)
            return NULL;
        path[size] = '\0';
    }
    errno = ELOOP;
    return failure(output, "create the output");
}

/* Gives the open file a temporary name or, if none is open, creates one with such a name. */
static bool take_temporary_name(pk_output *output)
{
    char self[32];
    (void)snprintf(self, sizeof self, "/proc/self/fd/%d", output->fd);
    for (int attempt = 0; attempt < MAX_NAME_ATTEMPTS; attempt++) {
        (void)snprintf(output->temporary, sizeof output->temporary, ".profkit-%d-%d.tmp", gettid(),
                       attempt);
        int result =
            output->fd >= 0
                ? linkat(AT_FDCWD, self, output->folder, output->temporary, AT_SYMLINK_FOLLOW)
                : (output->fd = openat(output->folder, output->temporary,
                                       O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, NEW_FILE_MODE));
        if (result >= 0)
            return true;
        if (errno != EEXIST)
            break;
    }
    output->temporary[0] = '\0';
    return false;
}

static pk_error *create_replacement(pk_output *output, const struct stat *old)
{
    if (old && faccessat(output->folder, output->name, W_OK, AT_EACCESS))
        return failure(output, "replace the output");
    /* A nameless file leaves nothing behind after a kill. Naming it later needs /proc. */
    if (access("/proc/self/fd", X_OK) == 0)
        output->fd = openat(output->folder, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, NEW_FILE_MODE);
    if (output->fd < 0 && !take_temporary_name(output))
        return failure(output, "create a file in the output's folder");
    if (!old)
        return NULL;
    /* Only root may keep the owner; others may still keep the group. */
    bool kept_group = !fchown(output->fd, old->st_uid, old->st_gid) ||
                      !fchown(output->fd, (uid_t)-1, old->st_gid);
    mode_t group_as_others = (old->st_mode & (S_IRWXU | S_IRWXO)) | (old->st_mode & S_IRWXO) << 3;
    (void)fchmod(output->fd, kept_group ? old->st_mode & ACCESSPERMS : group_as_others);
    return NULL;
}

static pk_error *open_path(pk_output *output)
{
    if (strcmp(output->path, "-") == 0) {
        output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
        return output->fd < 0 ? failure(output, "write to standard output") : NULL;
    }
    struct stat old;
    bool exists = stat(output->path, &old) == 0;
    bool is_descriptor = false;
    if (!exists || S_ISREG(old.st_mode)) {
        TRY(find_place(output, &is_descriptor));
        if (!is_descriptor)
            return create_replacement(output, exists ? &old : NULL);
        close(output->folder);
        output->folder = -1;
    }
    output->fd = open(output->path, O_WRONLY | O_CLOEXEC | (is_descriptor ? O_APPEND : 0));
    return output->fd < 0 ? failure(output, "open the output") : NULL;
}

pk_error *pk_output_open_memory(pk_output **output)
{
    TRY_ALLOC(*output = NEW_ZEROED(pk_output, 1));
    (*output)->fd = (*output)->folder = -1;
    return NULL;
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

static pk_error *write_fully(pk_output *output, struct str data)
{
    while (data.size) {
        ssize_t written = write(output->fd, data.data, data.size);
        if (written >= 0)
            data = str_from(data, (size_t)written);
        else if (errno != EINTR)
            return failure(output, "write the output");
    }
    return NULL;
}

static pk_error *flush(pk_output *output)
{
    struct str pending = buffer_text(&output->pending);
    output->pending.size = 0;
    return write_fully(output, pending);
}

pk_error *pk_output_write(pk_output *output, const void *data, size_t size)
{
    if (output->path && output->pending.size + size > GATHER_SIZE) {
        TRY(flush(output));
        if (size > GATHER_SIZE)
            return write_fully(output, (struct str){data, size});
    }
    buffer_bytes(&output->pending, data, size);
    output->broken |= output->pending.failed;
    return buffer_check(&output->pending);
}

static pk_error *sync_folder(pk_output *output)
{
    int folder = openat(output->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    pk_error *error =
        folder < 0 || fsync(folder) ? failure(output, "sync the output's folder") : NULL;
    if (folder >= 0)
        close(folder);
    return error;
}

static pk_error *commit(pk_output *output, bool durably)
{
    if (output->broken)
        return error_in_file(error_new(PK_IO, "an earlier write to the output failed"),
                             output->path);
    if (!output->path)
        return NULL;
    TRY(flush(output));
    if (output->folder < 0)
        return NULL;
    if ((durably && fsync(output->fd)) || (!output->temporary[0] && !take_temporary_name(output)))
        return failure(output, "write the output");
    /* Network file systems report a full disk only here. */
    int closed = close(output->fd);
    output->fd = -1;
    if (closed || renameat(output->folder, output->temporary, output->folder, output->name))
        return failure(output, "replace the output");
    output->temporary[0] = '\0';
    output->broken = true; /* a second commit would install an empty file */
    return durably ? sync_folder(output) : NULL;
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
    if (output->temporary[0])
        unlinkat(output->folder, output->temporary, 0);
    if (output->fd >= 0)
        close(output->fd);
    if (output->folder >= 0)
        close(output->folder);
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
