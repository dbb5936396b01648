#include "base/spool.h"

#include "base/compress.h"
#include "base/memory.h"
#include "os/file.h"

enum { CHUNK = 256 << 10 };

static pk_error *check_spooling(int failure, const char *path, const char *action)
{
    return error_remedy(os_check(failure, path, action), "set TMPDIR to a directory with room");
}

pk_error *spool_create(int *fd)
{
    return check_spooling(os_open_temporary(fd), os_temporary_directory(),
                          "create a temporary file");
}

static pk_error *write_all(int fd, struct str bytes)
{
    return check_spooling(os_write(fd, bytes.data, bytes.size), NULL, "write its temporary copy");
}

static pk_error *read_chunk(int fd, char *room, struct str *chunk)
{
    chunk->data = room;
    return os_check(os_read(fd, room, CHUNK, &chunk->size), NULL, "read the file");
}

pk_error *spool_copy(int from, int to)
{
    AUTO_FREE char *room = NEW_ARRAY(char, CHUNK);
    TRY_ALLOC(room);
    struct str chunk;
    do {
        TRY(read_chunk(from, room, &chunk));
        TRY(write_all(to, chunk));
    } while (chunk.size == CHUNK);
    return NULL;
}

struct spooling {
    int from, to;
    char *room;
};

static pk_error *exchange(struct decompress_job *job)
{
    const struct spooling *files = job->context;
    TRY(write_all(files->to, buffer_text(job->to)));
    job->to->size = 0;
    if (job->compressed.size || job->is_last)
        return NULL;
    TRY(read_chunk(files->from, files->room, &job->compressed));
    job->is_last = job->compressed.size < CHUNK;
    return NULL;
}

pk_error *spool_decompress(int from, int to)
{
    AUTO_FREE char *room = NEW_ARRAY(char, CHUNK);
    TRY_ALLOC(room);
    SCOPED(buffer_free) struct buffer plain = {0};
    struct decompress_job job = {
        .to = &plain, .exchange = exchange, .context = &(struct spooling){from, to, room}};
    TRY(os_check(os_rewind(from), NULL, "read the file"));
    TRY(exchange(&job));
    return is_compressed_file(job.compressed)
               ? decompress_in_steps(&job)
               : error_new(PK_IO, "the file changed while it was being read");
}
